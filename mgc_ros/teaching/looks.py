"""Choose the views by which a class is shown, and frame them."""

from functools import lru_cache

import cv2
import numpy as np

from mgc_ros.clustering.distances import pairwise_distances
from mgc_ros.memory.storage.capacity import farthest_point_sample
from mgc_ros.memory.storage.pictures import Pictures

JPEG_QUALITY = 85
ZOOMED_OUT = 1.2  # a square's side, at most, in lengths of its object
KEPT_SQUARES = 500  # a few pages' worth, since a page is drawn again after each edit


def unlike(signatures: np.ndarray, most: int) -> list[int]:
    """The row of the most typical view, then of those most unlike it and each other. A foreign object shows in them."""
    typical = int(np.linalg.norm(signatures - signatures.mean(axis=0), axis=1).argmin())
    return farthest_point_sample(signatures, most, typical)[0]


def most_alike_pair(ours: np.ndarray, theirs: np.ndarray) -> tuple[int, int]:
    gaps = pairwise_distances(ours, theirs)
    return divmod(int(gaps.argmin()), gaps.shape[1])


@lru_cache(maxsize=KEPT_SQUARES)
def square(view: Pictures) -> bytes:
    """A view as a square JPEG. Its background is continued in one colour, so that none of the object is cut off."""
    crop = view.picture()
    x, y, width, height = cv2.boundingRect(crop.mask.view(np.uint8))
    reach = ZOOMED_OUT * max(width, height) / 2
    rows, columns = (
        slice(max(int(middle - reach), 0), int(middle + reach) + 1) for middle in (y + height / 2, x + width / 2)
    )
    colour = crop.colour[rows, columns]
    height, width = colour.shape[:2]
    side, edge = max(height, width), np.concatenate([colour[0], colour[-1], colour[:, 0], colour[:, -1]])
    top, left, fill = (side - height) // 2, (side - width) // 2, np.median(edge, axis=0).tolist()
    framed = cv2.copyMakeBorder(
        colour, top, side - height - top, left, side - width - left, cv2.BORDER_CONSTANT, value=fill
    )
    return cv2.imencode(".jpg", framed, (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))[1].tobytes()
