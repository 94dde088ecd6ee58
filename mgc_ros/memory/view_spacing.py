"""Decide whether a view adds anything to those that are kept. This saves room, and decides nothing about identity."""

from dataclasses import dataclass

import numpy as np

from mgc_ros.features.describer import Describer
from mgc_ros.ferns.patch import SKETCH_SIZE

MIN_VIEW_GAP = 0.4  # between `with_sketch` points; a nearer view is a duplicate. Sensor noise stays below it
NEW_SKETCH_SHARE = 0.025  # the change of a sketch, as a share of white, that makes a view new by itself


@dataclass(frozen=True)
class DistanceScale:
    """The signature distance that counts as 1."""

    unit: float

    @classmethod
    def of(cls, describer: Describer, tolerance: float = 1) -> "DistanceScale":
        return cls(describer.unit * tolerance)

    def with_sketch(self, signatures: np.ndarray, sketches: np.ndarray) -> np.ndarray:
        """Signatures joined with 8 x 8 sketches, which tell the sides of an object apart as a signature does not."""
        weight = np.float32(MIN_VIEW_GAP / (255 * NEW_SKETCH_SHARE * SKETCH_SIZE**0.5))
        return np.concatenate([signatures / np.float32(self.unit), sketches * weight], axis=-1)
