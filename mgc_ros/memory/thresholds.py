"""The distances at which the memory acts. They are in units of `Scale.unit`, the border between one object and two."""

from dataclasses import dataclass

import numpy as np

from mgc_ros.features.describer import Describer
from mgc_ros.ferns.patch import SKETCH_SIZE

PUBLISHED_UNIT = 0.1  # the thesis's signature has no stated scale; this is where its objects begin to meet

NEW_VIEW = 0.4  # between `Scale.sided` points: a view nearer to a stored one adds nothing; sensor noise stays below it
NEW_SKETCH = 0.025  # the change of a sketch, as a share of white, that makes a view new by itself
SURE = 0.5  # two objects hardly ever look this alike
SAME_CLASS = 0.85  # a look is recognised within this of a class
SAME_MANIFOLD = 1.1  # the same for the median of a whole manifold's views, which no single odd view can sway
CUT_OFF = 1.3  # the same, with hindsight, for a thing that was never seen whole
CLEAR_LEAD = 0.3  # by which another class must be nearer before a track leaves its own
JUMP = 1.2  # one thing's look does not change by more from one frame to the next


@dataclass(frozen=True)
class Scale:
    unit: float

    @classmethod
    def of(cls, describer: Describer, tolerance: float = 1) -> "Scale":
        return cls((describer.reach or PUBLISHED_UNIT) * tolerance)

    def sided(self, signatures: np.ndarray, sketches: np.ndarray) -> np.ndarray:
        """Points that tell the sides of one thing apart, which a signature is made not to do."""
        weight = np.float32(NEW_VIEW / (255 * NEW_SKETCH * SKETCH_SIZE**0.5))
        return np.concatenate([signatures / np.float32(self.unit), sketches * weight], axis=-1)

    def between(self, one: np.ndarray, other: np.ndarray) -> float:
        gap = one - other
        return float(gap @ gap) ** 0.5 / self.unit


def least_novelty(spacing: float) -> float:
    """How far a view must be from a class's stored ones. Past its thinning, or else the same would come and go."""
    return max(NEW_VIEW, spacing * 1.001)
