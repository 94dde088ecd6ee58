"""The small square pictures that the view ferns read."""

import cv2
import numpy as np

from mgc_ros.records.scene import Crop

PATCH_SIZE = 32
BACKDROP = 128  # mid grey, so that the outlines of dark and of light objects both show
SMALLEST_MARGIN_WINDOW = 4  # pixels; anything smaller has no texture to learn from
MOST_OBJECT_SHARE = 0.25  # of a negative window


def patch_of(crop: Crop) -> np.ndarray:
    """The object alone, centred on a square of plain backdrop: uint8 (32, 32, 3). A margin changes nothing.

    The proportions are kept, because for many objects they are what tells one side from another.
    """
    x, y, width, height = cv2.boundingRect(crop.mask.astype(np.uint8))
    patch = np.full((PATCH_SIZE, PATCH_SIZE, 3), BACKDROP, np.uint8)
    if not width:
        return patch
    window = np.s_[y : y + height, x : x + width]
    alone = np.full((height, width, 3), BACKDROP, np.uint8)
    cv2.copyTo(crop.colour[window], crop.mask[window].view(np.uint8), alone)
    # Even sides, so that the object is centred exactly and does not jump by a pixel when its box grows by one.
    wide, tall = (2 * max(round(side * PATCH_SIZE / 2 / max(width, height)), 1) for side in (width, height))
    left, top = (PATCH_SIZE - wide) // 2, (PATCH_SIZE - tall) // 2
    patch[top : top + tall, left : left + wide] = shrink(alone, wide, tall)
    return patch


def margin_patches(crop: Crop, rng: np.random.Generator, count: int) -> np.ndarray:
    """Up to `count` windows of the crop that show little of the object: uint8 (n, 32, 32, 3). None without a margin."""
    height, width = crop.mask.shape
    tries = 8 * count
    sides = (min(height, width) * rng.uniform(0.15, 0.5, tries)).astype(int)
    x, y = rng.integers(0, width - sides + 1), rng.integers(0, height - sides + 1)
    total = cv2.integral(crop.mask.astype(np.uint8))
    covered = total[y + sides, x + sides] - total[y, x + sides] - total[y + sides, x] + total[y, x]
    chosen = np.flatnonzero((sides >= SMALLEST_MARGIN_WINDOW) & (covered <= MOST_OBJECT_SHARE * sides**2))[:count]
    windows = (crop.colour[y[i] : y[i] + sides[i], x[i] : x[i] + sides[i]] for i in chosen)
    patches = [shrink(window, PATCH_SIZE, PATCH_SIZE) for window in windows]
    return np.array(patches, np.uint8).reshape(-1, PATCH_SIZE, PATCH_SIZE, 3)


def shrink(image: np.ndarray, width: int, height: int) -> np.ndarray:
    """Resize with little aliasing. OpenCV's area filter is fast only for whole factors, so go by way of one."""
    factor = 2 if image.shape[1] < 6 * width else 4
    larger = cv2.resize(image, (factor * width, factor * height), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(larger, (width, height), interpolation=cv2.INTER_AREA)
