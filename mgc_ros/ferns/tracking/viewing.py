"""When a track's picture is worth sending on."""

from collections import deque

import cv2
import numpy as np

from mgc_ros.records.scene import Crop

SKETCH = (8, 8)  # coarse enough that sensor noise and a ragged outline average out
REMEMBERED = 32  # an object that rocks between a few looks sends each once
FIRST_REPEAT, LAST_REPEAT = 0.25, 5.0  # seconds


class ViewGate:
    """Passes a look unlike those lately sent. It also repeats, ever more slowly, for a listener that came late."""

    def __init__(self, change: float) -> None:
        self._change = 255 * change
        self._sent: deque[np.ndarray] = deque(maxlen=REMEMBERED)
        self._last, self._wait = -np.inf, FIRST_REPEAT

    def passes(self, patch: np.ndarray, seconds: float) -> bool:
        sketch = cv2.resize(patch, SKETCH, interpolation=cv2.INTER_AREA)
        limit = self._change * np.sqrt(sketch.size)
        if all(cv2.norm(sketch, sent) > limit for sent in reversed(self._sent)):
            self._sent.append(sketch)
        elif seconds - self._last >= self._wait:
            self._wait = min(2 * self._wait, LAST_REPEAT)
        else:
            return False
        self._last = seconds
        return True


def detached(crop: Crop) -> Crop:
    """A copy that does not keep the whole frame alive."""
    depth = None if crop.depth is None else crop.depth.copy()
    return Crop(crop.colour.copy(), crop.mask, depth, crop.camera, crop.plane)
