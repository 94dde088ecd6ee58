"""Box geometry in pixels. The trackers use centred boxes: arrays of centre x, centre y, width and height."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mgc_ros.errors import InputError

MIN_SIDE_PIXELS = 4  # a narrower box has too few pixels to compare
MAX_SIDE_OVER_IMAGE = 1.5


@dataclass(frozen=True)
class Sighting:
    """Where the target is in one image, in pixels from the top left, and how well it matches."""

    box: tuple[float, float, float, float] | None  # x, y, width, height, within the image; None while lost
    confidence: float  # from 0 to 1; from 0.5 up the tracker learns from the box


def centred(box: Sequence[float]) -> np.ndarray:
    """The centred form of a box given as left, top, width and height."""
    x, y, width, height = box
    return np.array([x + width / 2, y + height / 2, width, height])


def clipped(box: np.ndarray, shape: tuple[int, ...]) -> tuple[float, float, float, float]:
    """The x, y, width and height of the part of a centred box that lies in an image of this shape."""
    x, y, width, height = box.tolist()
    left, right = (min(max(edge, 0.0), shape[1]) for edge in (x - width / 2, x + width / 2))
    top, bottom = (min(max(edge, 0.0), shape[0]) for edge in (y - height / 2, y + height / 2))
    return left, top, right - left, bottom - top


def share_inside(box: np.ndarray, shape: tuple[int, ...]) -> float:
    _, _, width, height = clipped(box, shape)
    return width * height / float(box[2] * box[3])


def within_limits(box: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The box, resized if it has become too small to follow or much larger than the image."""
    _, _, width, height = box.tolist()
    factor = max(
        min(1.0, MAX_SIDE_OVER_IMAGE * shape[1] / width, MAX_SIDE_OVER_IMAGE * shape[0] / height),
        MIN_SIDE_PIXELS / min(width, height),
    )
    return box * (1, 1, factor, factor)


def overlap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union of centred boxes (..., 4)."""
    intersection = (first[..., 2:] + second[..., 2:]) / 2 - np.abs(first[..., :2] - second[..., :2])
    sides = np.maximum(np.minimum(intersection, np.minimum(first[..., 2:], second[..., 2:])), 0)
    both = sides[..., 0] * sides[..., 1]
    return both / (first[..., 2] * first[..., 3] + second[..., 2] * second[..., 3] - both)


def checked_box(box: Sequence[float], shape: tuple[int, ...] | None) -> tuple[float, float, float, float]:
    """A user's x, y, width and height: turned round if reversed, and cut to the image where its shape is known."""
    text = ",".join(f"{number:g}" for number in box)
    if len(box) != 4 or not np.isfinite(box).all():
        raise InputError(f"a box is four finite numbers, X,Y,WIDTH,HEIGHT, not {text}")
    middle = centred(box)
    middle[2:] = np.abs(middle[2:])
    if min(middle[2:]) < MIN_SIDE_PIXELS:
        raise InputError(f"the box {text} is empty or too small: each side needs {MIN_SIDE_PIXELS} pixels or more")
    if shape is None:
        return box[0], box[1], box[2], box[3]
    inside = clipped(middle, shape)
    if min(inside[2:]) < MIN_SIDE_PIXELS:
        raise InputError(f"the box {text} lies outside the {shape[1]}×{shape[0]} image, or all but a sliver of it does")
    return inside
