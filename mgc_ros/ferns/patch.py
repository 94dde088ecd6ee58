"""Patches: an object's image, centred and scaled to 32×32 pixels, as the tracker and the view clusters read it."""

import math
from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from mgc_ros.records.scene import Crop, Scene, Segment

PATCH_SIZE = 32
SKETCH_SIDE = 8
SKETCH_SIZE = 3 * SKETCH_SIDE**2
BACKDROP = 128  # mid grey, so that the outlines of dark and of light objects both show
SIDE_PER_RADIUS = 3.6  # patch side over the mask's radius of gyration: a rod just fits, a disc fills 4/5 of the width
MIN_NEGATIVE_SIDE_PIXELS = 4  # pixels; anything smaller has no texture to learn from
MAX_NEGATIVE_OBJECT_SHARE = 0.25  # of the area of a background window


def patch_of(crop: Crop) -> np.ndarray:
    """The object alone, centred on a square of plain backdrop: uint8 (32, 32, 3). A margin changes nothing.

    Its centroid and spread place it, because a bounding box jumps with every speck in the mask. The proportions are
    kept, because for many objects they are what tells one side from another.
    """
    mask = np.asarray(crop.mask, bool).view(np.uint8)
    x, y, width, height = cv2.boundingRect(mask)
    if not width:
        return np.full((PATCH_SIZE, PATCH_SIZE, 3), BACKDROP, np.uint8)
    window = np.s_[y : y + height, x : x + width]
    return _shrunk([_square_round(crop.colour[window], mask[window])], PATCH_SIZE)[0]


def patches_of(scene: Scene, segments: Iterable[Segment]) -> np.ndarray:
    """`patch_of` each segment's crop: uint8 (segments, 32, 32, 3)."""
    squares = []
    for segment in segments:
        x, y, width, height = segment.box
        window = np.s_[y : y + height, x : x + width]
        mask = (scene.labels[window] == segment.label).view(np.uint8)
        squares.append(_square_round(scene.frame.colour[window], mask))
    return _shrunk(squares, PATCH_SIZE)


def _square_round(colour: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The patch at twice its size, from images that are cut to the mask's bounding box."""
    height, width = mask.shape
    if max(width, height) > 3 * PATCH_SIZE:
        size = [math.ceil(side * 2 * PATCH_SIZE / max(width, height)) for side in (width, height)]
        colour, mask = cv2.resize(colour, size), cv2.resize(mask, size)
    alone = cv2.copyTo(colour, mask, np.full(colour.shape, BACKDROP, np.uint8))
    moments = cv2.moments(mask)
    area = moments["m00"] or 1.0  # a few scattered pixels can vanish in the resizing
    side = max(SIDE_PER_RADIUS * math.sqrt((moments["mu20"] + moments["mu02"]) / area), 1.0)
    return _square_at(alone, moments["m10"] / area, moments["m01"] / area, side)


def sketch_of(patch: np.ndarray) -> np.ndarray:
    """The patch's sketch: a flat 8×8×3 copy, so coarse that noise and a ragged outline average out."""
    return sketches_of(patch[None])[0]


def sketches_of(patches: np.ndarray) -> np.ndarray:
    """`sketch_of` each of a stack of patches."""
    return _shrunk(patches, SKETCH_SIDE).reshape(-1, SKETCH_SIZE)


def _square_at(image: np.ndarray, x: float, y: float, side: float) -> np.ndarray:
    """The square around (x, y). It is sampled at twice the patch's size, to be averaged against aliasing."""
    size = 2 * PATCH_SIZE
    step = side / size
    to_image = np.array([[step, 0, x - (side - step) / 2], [0, step, y - (side - step) / 2]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, to_image, (size, size), flags=flags, borderValue=(BACKDROP,) * 3)


def _shrunk(squares: Sequence[np.ndarray] | np.ndarray, side: int) -> np.ndarray:
    """Square images of one size, each averaged down to (side, side, 3)."""
    if not len(squares):
        return np.empty((0, side, side, 3), np.uint8)
    stack = np.asarray(squares).reshape(-1, len(squares[0]), 3)
    return cv2.resize(stack, (side, len(squares) * side), interpolation=cv2.INTER_AREA).reshape(-1, side, side, 3)


def margin_patches(crop: Crop, rng: np.random.Generator, count: int) -> np.ndarray:
    """Up to `count` negatives: windows of the crop that show little of the object, as uint8 (n, 32, 32, 3)."""
    height, width = crop.mask.shape
    tries = 8 * count
    sides = (min(height, width) * rng.uniform(0.15, 0.5, tries)).astype(int)
    x, y = rng.integers(0, width - sides + 1), rng.integers(0, height - sides + 1)
    total = cv2.integral(crop.mask.astype(np.uint8))
    covered = total[y + sides, x + sides] - total[y, x + sides] - total[y + sides, x] + total[y, x]
    chosen = np.flatnonzero((sides >= MIN_NEGATIVE_SIDE_PIXELS) & (covered <= MAX_NEGATIVE_OBJECT_SHARE * sides**2))[
        :count
    ]
    squares = [
        _square_at(crop.colour, x[i] + (sides[i] - 1) / 2, y[i] + (sides[i] - 1) / 2, sides[i] - 1) for i in chosen
    ]
    return _shrunk(squares, PATCH_SIZE)
