"""Distance thresholds of the memory, in units of `DistanceScale.unit`: about the border between one object and two."""

from dataclasses import dataclass

import numpy as np

from mgc_ros.features.describer import Describer
from mgc_ros.ferns.patch import SKETCH_SIZE

PUBLISHED_UNIT = 0.1  # the thesis's signature has no stated scale; this is where its objects begin to meet

MIN_VIEW_GAP = 0.4  # between `with_sketch` points; a nearer view adds nothing. Sensor noise stays below it
NEW_SKETCH_SHARE = 0.025  # the change of a sketch, as a share of white, that makes a view new by itself
SURE_MATCH_DISTANCE = 0.5  # two objects hardly ever look this alike
SAME_CLASS_DISTANCE = 0.85  # a signature this near to a class is recognised
SAME_MANIFOLD_DISTANCE = 1.1  # the same for the median of a whole manifold's views, which no single odd view can sway
PARTIAL_MATCH_DISTANCE = 1.3  # the same, for the final label of an object that was never seen whole
SWITCH_MARGIN = 0.3  # by which another class must be nearer before a track leaves its own
MAX_STEP_DISTANCE = 1.2  # one object's signature changes less than this between frames


@dataclass(frozen=True)
class DistanceScale:
    """The signature distance that counts as 1 in the thresholds above."""

    unit: float

    @classmethod
    def of(cls, describer: Describer, tolerance: float = 1) -> "DistanceScale":
        return cls((describer.reach or PUBLISHED_UNIT) * tolerance)

    def with_sketch(self, signatures: np.ndarray, sketches: np.ndarray) -> np.ndarray:
        """Signatures joined with 8 x 8 sketches, which tell the sides of an object apart as a signature does not."""
        weight = np.float32(MIN_VIEW_GAP / (255 * NEW_SKETCH_SHARE * SKETCH_SIZE**0.5))
        return np.concatenate([signatures / np.float32(self.unit), sketches * weight], axis=-1)

    def between(self, one: np.ndarray, other: np.ndarray) -> float:
        gap = one - other
        return float(gap @ gap) ** 0.5 / self.unit
