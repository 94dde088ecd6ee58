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
CELLS = WINDOWS + 1  # along each side. A cell is STRIDE pixels square, and a window is two by two of them
STRIP = STRIDE + 2 * MAX_SLIDE  # the width that a column of cells can reach
SHIFTS = 176  # of a cell in its strip, row by row, and rounded up to whole vectors
STRIP_AREA = (SIDE - 1) * STRIP + SHIFTS
BARRED = 1e9  # lies around a patch, so that a window that leaves it matches nothing
WRAPPED = np.float32(BARRED) * np.array([i % STRIP > 2 * MAX_SLIDE or i // STRIP > 2 * MAX_RISE for i in range(SHIFTS)])
MIN_COVER = 0.7  # the share of a window that must lie on the object
SQUARE_2, SQUARE_3 = np.ones((2, 2), np.uint8), np.ones((3, 3), np.uint8)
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
    shown = cv2.morphologyEx(shown, cv2.MORPH_CLOSE, SQUARE_2)
    inner = cv2.erode(shown, SQUARE_3)
    return (inner if inner.any() else shown) > 0


def mismatch(one: np.ndarray, other: np.ndarray) -> tuple[float, float]:
    """How badly the print on two patches matches, and how much contrast they have to tell it by. Both are logarithms.

    The mismatch is about -0.1 for unrelated prints, and about -1.5 for neighbouring views of one.
    """
    return _mismatch(*sorted((one.tobytes(), other.tobytes())))


@lru_cache(CACHED_PAIRS)
def _mismatch(*patches: bytes) -> tuple[float, float]:
    one, other = map(_detail, patches)
    unexplained, weight, contrast, windows = _match(one, other)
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
def _match(one: np.ndarray, other: np.ndarray) -> tuple[float, float, float, float]:
    """Sums over the windows of both: of weight × the share of contrast left unexplained, weight, contrast, and 1."""
    unexplained = weights = contrast = windows = 0.0
    strip, errors = np.empty(3 * STRIP_AREA, np.float32), np.empty(CELLS**2 * SHIFTS, np.float32)
    energies, covers = np.empty(CELLS**2, np.float32), np.empty(CELLS**2, np.float32)
    for _ in range(2):
        _measure_windows(one, energies, covers)
        for column in range(CELLS):
            _measure_cells(one, other, column, covers, strip, errors)
        for window in range(CELLS**2):
            cover = covers[window]
            if cover == 0:
                continue
            least = np.float32(2 * energies[window]).view(np.int32)  # ordered alike, and only integers' min vectorises
            for shift in range(SHIFTS):
                at, error = window * SHIFTS + shift, WRAPPED[shift]
                for cell in range(4):
                    error += errors[np.uint64(at + (cell // 2 * CELLS + cell % 2) * SHIFTS)]
                least = min(least, np.float32(error).view(np.int32))
            power, share = energies[window] / cover, cover / WINDOW**2
            weight = share * power / (power + NOISE**2)
            unexplained += weight * (np.int32(least).view(np.float32) / cover + NOISE**2 / 2) / (power + NOISE**2)
            weights, contrast, windows = weights + weight, contrast + share * math.sqrt(power), windows + share
        one, other = other, one
    return unexplained, weights, contrast, windows


@helper()
def _measure_windows(detail: np.ndarray, energies: np.ndarray, covers: np.ndarray) -> None:
    """Write each window's energy and cover, by the number of its first cell. One that does not count has no cover."""
    for cell in range(CELLS**2):
        energy = cover = np.float32(0)
        for pixel in range(STRIDE**2):
            y = np.uint64(1 + cell // CELLS * STRIDE + pixel // STRIDE)
            x = np.uint64(1 + cell % CELLS * STRIDE + pixel % STRIDE)
            energy += detail[0, y, x] ** 2 + detail[1, y, x] ** 2 + detail[2, y, x] ** 2
            cover += detail[3, y, x]
        energies[cell], covers[cell] = energy, cover
    for cell in range(CELLS**2):
        row, column, cover = cell // CELLS, cell % CELLS, np.float32(0)
        if row < WINDOWS and column < WINDOWS:
            energies[cell] += energies[cell + 1] + energies[cell + CELLS] + energies[cell + CELLS + 1]
            cover = covers[cell] + covers[cell + 1] + covers[cell + CELLS] + covers[cell + CELLS + 1]
        # Some windows on the outline count too, or a thin object would have none.
        covers[cell] = cover if cover >= (MIN_COVER * WINDOW**2 if (row + column) % 2 else WINDOW) else np.float32(0)


@helper(fastmath=True)
def _measure_cells(
    one: np.ndarray, other: np.ndarray, column: int, covers: np.ndarray, strip: np.ndarray, errors: np.ndarray
) -> None:
    """For a column of the cells of `one`, write the sum of squared differences from `other` at each shift.

    The part of `other` that is within reach is copied to the flat `strip`. There a shift is only an offset, so the
    compiler vectorises the loop over them.
    """
    left = 1 + column * STRIDE
    for at in range(len(strip)):
        strip[at] = BARRED
    for channel in range(3):
        for x in range(max(left - MAX_SLIDE, 0), min(left + STRIDE + MAX_SLIDE, SIDE)):
            start = channel * STRIP_AREA + (MAX_RISE - 1) * STRIP + x - left + MAX_SLIDE
            for y in range(SIDE):
                strip[np.uint64(start + y * STRIP)] = other[channel, y, np.uint64(x)]
    for row in range(CELLS):
        cell = row * CELLS + column  # the last row and column have no windows, so an index may wrap round
        if covers[cell] + covers[cell - 1] + covers[cell - CELLS] + covers[cell - CELLS - 1] == 0:
            continue
        for shift in range(SHIFTS):
            total = np.float32(0)
            for channel in range(3):
                for y in range(STRIDE):
                    for x in range(STRIDE):
                        theirs = strip[np.uint64(channel * STRIP_AREA + (row * STRIDE + y) * STRIP + x + shift)]
                        difference = one[channel, np.uint64(1 + row * STRIDE + y), np.uint64(left + x)] - theirs
                        total += difference * difference
            errors[np.uint64(cell * SHIFTS + shift)] = total
