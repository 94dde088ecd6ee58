"""Keyframe selection: decide in which frames a track sends a view to the clustering stage."""

import numpy as np

from mgc_ros.ferns.patch import SKETCH_SIZE, sketch_of
from mgc_ros.records.scene import Crop

MAX_KEYFRAMES = 32  # sketchs remembered, so that an object that rocks between a few poses sends each once
FIRST_REPEAT_SECONDS, MAX_REPEAT_SECONDS = 0.25, 5.0


class KeyframeSelector:
    """Selects patches that differ from the recent keyframes by `change`, an RMS difference as a share of white.

    It also selects unchanged patches at growing intervals, for a subscriber that started late.
    """

    def __init__(self, change: float) -> None:
        self._min_squared_distance = (255 * change) ** 2 * SKETCH_SIZE
        self._sent = np.empty((0, SKETCH_SIZE), np.float32)  # the latest first
        self._last, self._wait = -np.inf, FIRST_REPEAT_SECONDS

    def passes(self, patch: np.ndarray, seconds: float) -> bool:
        sketch = sketch_of(patch)
        differences = self._sent - sketch
        if (np.einsum("ij,ij->i", differences, differences) > self._min_squared_distance).all():
            self._sent = np.concatenate([sketch[None], self._sent[: MAX_KEYFRAMES - 1]])
        elif seconds - self._last >= self._wait:
            self._wait = min(2 * self._wait, MAX_REPEAT_SECONDS)
        else:
            return False
        self._last = seconds
        return True


def detached(crop: Crop) -> Crop:
    """A copy that does not keep the whole frame alive."""
    depth = None if crop.depth is None else crop.depth.copy()
    return Crop(crop.colour.copy(), crop.mask, depth, crop.camera, crop.plane)
