"""Which part of the image the ferns scan next, and at what size, so that no frame costs much."""

import numpy as np

from mgc_ros.ferns.tracking.pyramid import Pyramid
from mgc_ros.ferns.tracking.single_target.detector import FernDetector, Scan

# Of the last known size; the likelier ones come round more often. An odd number, so each is tried near and far.
SCALES = (1.0, 1.25, 0.8, 1.0, 1.56, 0.64, 1.0, 1.25, 0.8, 1.0, 2.0, 0.5, 1.0, 2.6, 0.4)
SPREAD = np.array([0.7548776662, 0.5698402910])  # multiples of these, modulo 1, cover a square evenly


class Sweep:
    def __init__(self, detector: FernDetector) -> None:
        self._detector, self._count = detector, 0

    def scan(self, image: Pyramid, box: np.ndarray) -> Scan:
        """The whole image, if it is small beside the box; else, by turns, the box's surroundings and another part."""
        scale = SCALES[self._count % len(SCALES)]
        centre = self._count // 2 * SPREAD % 1 * image.shape[::-1] if self._count % 2 else box[:2]
        self._count += 1
        return self._detector.scan(image, np.array([*centre, *(scale * box[2:])]))
