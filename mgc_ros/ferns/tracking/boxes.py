"""Boxes in pixels. Inside the trackers a box is an array: centre x, centre y, width, height."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mgc_ros.errors import InputError

SMALLEST_SIDE = 4  # pixels; a narrower box has too few to compare
LARGEST = 1.5  # times the image's side


@dataclass(frozen=True)
class Sighting:
    """Where the target is in one image."""

    box: tuple[float, float, float, float] | None  # x, y, width, height, within the image; None while lost
    confidence: float  # from 0 to 1; from 0.5 up the tracker learns from the box


def centred(box: Sequence[float]) -> np.ndarray:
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
    factor = max(min(1.0, LARGEST * shape[1] / width, LARGEST * shape[0] / height), SMALLEST_SIDE / min(width, height))
    return box * (1, 1, factor, factor)


def overlap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union of centred boxes (..., 4)."""
    reach = (first[..., 2:] + second[..., 2:]) / 2 - np.abs(first[..., :2] - second[..., :2])
    sides = np.maximum(np.minimum(reach, np.minimum(first[..., 2:], second[..., 2:])), 0)
    both = sides[..., 0] * sides[..., 1]
    return both / (first[..., 2] * first[..., 3] + second[..., 2] * second[..., 3] - both)


def repaired(box: Sequence[float], shape: tuple[int, ...] | None) -> tuple[float, float, float, float]:
    """A user's x, y, width and height: turned round if reversed, and cut to the image where its shape is known."""
    text = ",".join(f"{number:g}" for number in box)
    if len(box) != 4 or not np.isfinite(box).all():
        raise InputError(f"a box is four finite numbers, X,Y,WIDTH,HEIGHT, not {text}")
    middle = centred(box)
    middle[2:] = np.abs(middle[2:])
    if min(middle[2:]) < SMALLEST_SIDE:
        raise InputError(f"the box {text} is empty or too small: each side needs {SMALLEST_SIDE} pixels or more")
    if shape is None:
        return box[0], box[1], box[2], box[3]
    inside = clipped(middle, shape)
    if min(inside[2:]) < SMALLEST_SIDE:
        raise InputError(f"the box {text} lies outside the {shape[1]}×{shape[0]} image, or all but a sliver of it does")
    return inside
