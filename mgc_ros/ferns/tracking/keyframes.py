"""Keyframe selection: decide in which frames a track sends a view to the clustering stage."""

import numpy as np

from mgc_ros.ferns.patch import SKETCH_SIZE
from mgc_ros.ferns.tracking.gallery import Gallery
from mgc_ros.records.scene import Crop

MAX_KEYFRAMES = 32  # sketches remembered, so that an object that rocks between a few poses sends each once
FIRST_REPEAT_SECONDS, MAX_REPEAT_SECONDS = 0.25, 5.0


class KeyframeSelector:
    """Selects patches that differ from the recent keyframes by `change`, an RMS difference as a share of white.

    It also selects unchanged patches at growing intervals, for a subscriber that started late.
    """

    def __init__(self, change: float) -> None:
        self._sent = Gallery(MAX_KEYFRAMES, SKETCH_SIZE, 255 * change * SKETCH_SIZE**0.5)
        self._last, self._wait = -np.inf, FIRST_REPEAT_SECONDS

    def passes(self, sketch: np.ndarray, seconds: float) -> bool:
        """`sketch` is the patch's, as float32."""
        if not self._sent.add(sketch):
            if seconds - self._last < self._wait:
                return False
            self._wait = min(2 * self._wait, MAX_REPEAT_SECONDS)
        self._last = seconds
        return True


def detached(crop: Crop) -> Crop:
    """A copy that does not keep the whole frame alive."""
    depth = None if crop.depth is None else crop.depth.copy()
    return Crop(crop.colour.copy(), crop.mask, depth, crop.camera, crop.plane)
