"""Compare the print on two patches, by finding each small window of one in the other.

Things of one brand share their colours and shape, and so their signature. Only their print tells them apart.
"""

import math
from functools import lru_cache

import cv2
import numpy as np

from mgc_ros.support.jit import helper, kernel

BACKDROP = 128  # the grey around the object in a patch
SIDE, STRIDE, WINDOW = 32, 3, 6  # pixels: of a patch, between windows, and of a window
WINDOWS = 9  # along each side
MAX_RISE, MAX_SLIDE = 6, 5  # pixels that a window may move, as the camera rises or the object turns
BARRED = 1e30  # the error of a window that has left the patch
MIN_COVER = 0.7  # the share of a window that must lie on the object
FINE_BLUR, BROAD_BLUR = 0.6, 4.0  # pixels; detail is what lies between these scales
NOISE = 0.03  # the contrast, in log units, of sensor noise and gentle shading
# Log blue, green and red to lightness and two opponent colours. Colour weighs more, as shading leaves it alone.
OPPONENTS = np.array([[0.33, 0.34, 0.33], [0, -1.4, 1.4], [-1.4, 0.7, 0.7], [0, 0, 0]], np.float32)
LOG_LEVELS = np.log(np.arange(256, dtype=np.float32) + 16)
# The two blurs as matrices, down and across. At this size a product is several times quicker than a filter.
BLURS = np.array([[cv2.GaussianBlur(np.eye(SIDE, dtype=np.float32), (1, 0), it)] for it in (FINE_BLUR, BROAD_BLUR)])
BLURS_ACROSS = BLURS[:, 0].transpose(0, 2, 1).copy()
# A growing set of views is compared with the same others again and again. Each cache holds up to about 10 MB.
CACHED_PAIRS, CACHED_DETAILS = 1536, 512


def inner_pixels(patch: np.ndarray) -> np.ndarray:
    """(32, 32) bool: the object without its outline, whose pixels are mixed with the backdrop; if thin, all of it."""
    shown = 255 - cv2.inRange(patch, (BACKDROP,) * 3, (BACKDROP,) * 3)
    shown = cv2.morphologyEx(shown, cv2.MORPH_CLOSE, np.ones((2, 2), np.uint8))
    inner = cv2.erode(shown, np.ones((3, 3), np.uint8))
    return (inner if inner.any() else shown) > 0


def mismatch(one: np.ndarray, other: np.ndarray) -> tuple[float, float]:
    """How badly the print on two patches matches, and how much contrast they have to tell it by. Both are logarithms.

    The mismatch is about -0.1 for unrelated prints, and about -1.5 for neighbouring views of one.
    """
    return _mismatch(*sorted((one.tobytes(), other.tobytes())))


@lru_cache(CACHED_PAIRS)
def _mismatch(*patches: bytes) -> tuple[float, float]:
    one, other = map(_detail, patches)
    unexplained, weight, contrast, windows = (_match(one, other) + _match(other, one)).tolist()
    return math.log((unexplained + 1e-3) / (weight + 1e-3)), math.log(contrast / max(windows, 1) + NOISE / 3)


@lru_cache(CACHED_DETAILS)
def _detail(pixels: bytes) -> np.ndarray:
    """(4, 32, 32): local contrast in log colour, which neither exposure nor a cast changes; then 1 on the object."""
    patch = np.frombuffer(pixels, np.uint8).reshape(SIDE, SIDE, 3)
    inside = inner_pixels(patch).astype(np.float32)
    layers = (OPPONENTS @ cv2.LUT(patch, LOG_LEVELS).reshape(-1, 3).T).reshape(4, SIDE, SIDE)
    layers[3] = 1
    blurred = BLURS @ ((layers * inside).reshape(-1, SIDE) @ BLURS_ACROSS).reshape(2, 4, SIDE, SIDE)
    blurred *= inside / (blurred[:, 3:] + 1e-6)
    detail = blurred[0] - blurred[1]
    detail[3] = inside
    return detail


@kernel(fastmath=True)
def _match(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Sums over the windows of `one`: of weight × the share of contrast left unexplained, weight, contrast, and 1."""
    sums, least = np.zeros(4), _least_errors(one, other)
    for row in range(WINDOWS):
        for column in range(WINDOWS):
            energy = cover = 0.0
            for y in range(1 + row * STRIDE, 1 + row * STRIDE + WINDOW):
                for x in range(1 + column * STRIDE, 1 + column * STRIDE + WINDOW):
                    energy += one[0, y, x] ** 2 + one[1, y, x] ** 2 + one[2, y, x] ** 2
                    cover += one[3, y, x]
            if cover < MIN_COVER * WINDOW**2 and (cover < WINDOW or (row + column) % 2):
                continue  # some windows on the outline count too, or a thin object would have none
            power, share = energy / cover, cover / WINDOW**2
            weight = share * power / (power + NOISE**2)
            sums[0] += weight * (min(least[row, column], 2 * energy) / cover + NOISE**2 / 2) / (power + NOISE**2)
            sums[1] += weight
            sums[2] += share * np.sqrt(power)
            sums[3] += share
    return sums


@helper(fastmath=True)
def _least_errors(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """For each window of `one`, its least sum of squared differences from a nearby window of `other`.

    Each shift is tried on flat copies of the whole patch, in loops that the compiler vectorises. So a window starts at
    every column, and a shift may wrap round the side: such windows are barred, and the unwanted columns dropped.
    """
    area, margin = SIDE * SIDE, (MAX_RISE + 1) * SIDE
    ours, unshifted, theirs = one.reshape(-1), other.reshape(-1), np.zeros(3 * area + 2 * margin, np.float32)
    for i in range(3 * area):
        theirs[margin + i] = unshifted[i]
    bands = np.zeros((WINDOWS + 2) * SIDE, np.float32)  # sums down STRIDE rows; a window is two bands high
    least, barred = np.full(WINDOWS * SIDE, BARRED, np.float32), np.empty(WINDOWS * SIDE, np.float32)
    for slide in range(-MAX_SLIDE, MAX_SLIDE + 1):
        for i in range(len(barred)):
            barred[i] = 0 if 0 <= i % SIDE + slide <= SIDE - WINDOW else BARRED
        for rise in range(-MAX_RISE, MAX_RISE + 1):
            first, last = max((1 - rise) // STRIDE, 0), min((SIDE - WINDOW - 1 - rise) // STRIDE, WINDOWS - 1)
            shift = np.uint64(margin + rise * SIDE + slide)
            for band in range(first, last + 2):
                start, sums_start = np.uint64((1 + band * STRIDE) * SIDE), np.uint64(band * SIDE)
                for x in range(np.uint64(SIDE)):
                    total = np.float32(0)
                    for channel in range(3):
                        for y in range(STRIDE):
                            at = start + x + np.uint64(channel * area + y * SIDE)
                            difference = ours[at] - theirs[at + shift]
                            total += difference * difference
                    bands[sums_start + x] = total
            for corner in range(np.uint64(first * SIDE), np.uint64((last + 1) * SIDE)):
                total = barred[corner]
                for step in range(WINDOW):
                    total += bands[corner + np.uint64(step)] + bands[corner + np.uint64(SIDE + step)]
                least[corner] = min(least[corner], total)
    return least.reshape(WINDOWS, SIDE)[:, 1::STRIDE]
