"""Follow one target from one box, on colour alone."""

from collections.abc import Iterable, Iterator, Sequence

import cv2
import numpy as np

from mgc_ros.ferns.tracking.boxes import Sighting, centred, checked_box, clipped
from mgc_ros.ferns.tracking.published import PublishedTracker
from mgc_ros.ferns.tracking.pyramid import Pyramid
from mgc_ros.ferns.tracking.settings import TargetSettings
from mgc_ros.ferns.tracking.single_target.dcf_tracker import DcfTracker


class TargetTracker:
    """Follows `box` (x, y, width, height in pixels of `image`) through later uint8 images, BGR or grey.

    `sighting` holds the latest result. An unusable box raises `InputError`.
    """

    def __init__(self, image: np.ndarray, box: Sequence[float], settings: TargetSettings | None = None) -> None:
        settings = settings or TargetSettings()
        self._shape = image.shape[:2]
        start = checked_box(box, self._shape)
        tracker_type = PublishedTracker if settings.method == "published" else DcfTracker
        self._tracker = tracker_type(Pyramid(image), centred(start), settings)
        self.sighting = Sighting(start, 1.0)

    def update(self, image: np.ndarray) -> Sighting:
        """An image of another size is taken to show the same field of view; the box is in that image's pixels."""
        shape = image.shape[:2]
        if shape != self._shape:
            image = cv2.resize(image, self._shape[::-1], interpolation=cv2.INTER_AREA)
        found, confidence = self._tracker.update(Pyramid(image))
        stretch = np.tile(np.divide(shape, self._shape)[::-1], 2)
        self.sighting = Sighting(clipped(self._tracker.box * stretch, shape) if found else None, confidence)
        return self.sighting


def follow(
    images: Iterable[np.ndarray], box: Sequence[float], settings: TargetSettings | None = None
) -> Iterator[tuple[np.ndarray, Sighting]]:
    """Track one target through a video.

    Args:
        images: uint8 frames, BGR (height, width, 3) or grey (height, width).
        box: The target in the first frame: x, y, width and height, in pixels from the top left.
        settings: The method, the seed and the number of ferns. None gives the defaults.

    Yields:
        Each image and its `Sighting`: `box` in the same form, or None while the target is lost, and `confidence` from 0
        to 1.

    Raises:
        InputError: The box is outside the image or has a side under 4 pixels, or an image has another type.
    """
    tracker = None
    for image in images:
        if tracker is None:
            tracker = TargetTracker(image, box, settings)
        else:
            tracker.update(image)
        yield image, tracker.sighting
