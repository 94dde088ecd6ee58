"""Follow one target from one box, on colour alone."""

from collections.abc import Iterable, Iterator, Sequence

import cv2
import numpy as np

from mgc_ros.ferns.tracking.boxes import Sighting, centred, clipped, repaired
from mgc_ros.ferns.tracking.published import PublishedFollower
from mgc_ros.ferns.tracking.pyramid import Pyramid
from mgc_ros.ferns.tracking.settings import TargetSettings
from mgc_ros.ferns.tracking.single_target.dcf_tracker import Follower


class TargetTracker:
    """Images are uint8, BGR or grey. A box that cannot be put right raises `InputError`."""

    def __init__(self, image: np.ndarray, box: Sequence[float], settings: TargetSettings | None = None) -> None:
        settings = settings or TargetSettings()
        self._shape = image.shape[:2]
        start = repaired(box, self._shape)
        kind = PublishedFollower if settings.method == "published" else Follower
        self._follower = kind(Pyramid(image), centred(start), settings)
        self.sighting = Sighting(start, 1.0)

    def update(self, image: np.ndarray) -> Sighting:
        """An image of another size is taken to show the same field of view; the box is in that image's pixels."""
        shape = image.shape[:2]
        if shape != self._shape:
            image = cv2.resize(image, self._shape[::-1], interpolation=cv2.INTER_AREA)
        found, confidence = self._follower.update(Pyramid(image))
        stretch = np.tile(np.divide(shape, self._shape)[::-1], 2)
        self.sighting = Sighting(clipped(self._follower.box * stretch, shape) if found else None, confidence)
        return self.sighting


def follow(
    images: Iterable[np.ndarray], box: Sequence[float], settings: TargetSettings | None = None
) -> Iterator[tuple[np.ndarray, Sighting]]:
    """Each image, with where the target is in it. `box` is its x, y, width and height in the first."""
    tracker = None
    for image in images:
        if tracker is None:
            tracker = TargetTracker(image, box, settings)
        else:
            tracker.update(image)
        yield image, tracker.sighting
