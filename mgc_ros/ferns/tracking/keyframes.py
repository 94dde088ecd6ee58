"""When a track's picture is worth sending on."""

import numpy as np

from mgc_ros.ferns.patch import SKETCH_SIZE, sketch_of
from mgc_ros.records.scene import Crop

REMEMBERED = 32  # an object that rocks between a few looks sends each once
FIRST_REPEAT, LAST_REPEAT = 0.25, 5.0  # seconds


class ViewGate:
    """Passes a look unlike those lately sent. It also repeats, ever more slowly, for a listener that came late."""

    def __init__(self, change: float) -> None:
        self._least_square = (255 * change) ** 2 * SKETCH_SIZE
        self._sent = np.empty((0, SKETCH_SIZE), np.float32)  # the latest first
        self._last, self._wait = -np.inf, FIRST_REPEAT

    def passes(self, patch: np.ndarray, seconds: float) -> bool:
        sketch = sketch_of(patch)
        gaps = self._sent - sketch
        if (np.einsum("ij,ij->i", gaps, gaps) > self._least_square).all():
            self._sent = np.concatenate([sketch[None], self._sent[: REMEMBERED - 1]])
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
