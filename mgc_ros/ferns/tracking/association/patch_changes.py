"""Measure how two patches differ in outline, print and tone, allowing for a small turn of the object."""

import numpy as np

from mgc_ros.ferns.patch import BACKDROP, PATCH_SIZE
from mgc_ros.ferns.tracking.association.appearance import LOG_LEVELS
from mgc_ros.support.jit import helper, kernel

BLOCK, MAX_SHIFT = 8, 3  # patch pixels: each block is aligned by itself, which follows a turn of about 15°
BLOCKS, SHIFTS = PATCH_SIZE // BLOCK, 2 * MAX_SHIFT + 1
# A patch is unpacked into four padded planes: its log colours less their means, and 1 inside the object. They lie in
# one flat array, since with constant strides the compiler unrolls and vectorises the comparison.
ROW = PATCH_SIZE + 2 * MAX_SHIFT
PLANE = ROW * ROW
MASK, CORNER = 3 * PLANE, MAX_SHIFT * ROW + MAX_SHIFT
LEAST_CONTRAST = 0.005


def patch_changes(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """(pairs, 6) for two stacks of patches.

    One minus the masks' overlap; the RMS difference of the colours once each block is at its best shift; that over the
    patches' contrast; the shifts of hue and of lightness; and the first patch's contrast.
    """
    results = np.empty((len(before), 6))
    one, other = np.zeros((2, 4 * PLANE), np.float32)
    _compare(before, after, one, other, np.empty(2 * PATCH_SIZE + 2 * BLOCKS, np.float32), results)
    return results


@helper(fastmath=True)
def _unpack(patches: np.ndarray, index: int, planes: np.ndarray) -> tuple[float, float, float, float]:
    """Fill the planes. Gives the mean log colours, and their standard deviation.

    Pixels on the outline are left out, as they mix with the backdrop.
    """
    for y in range(PATCH_SIZE):  # for now the first plane holds the mask with its outline
        for x in range(PATCH_SIZE):
            odd = (patches[index, y, x, 0] ^ BACKDROP) | (patches[index, y, x, 1] ^ BACKDROP)
            planes[CORNER + y * ROW + x] = (odd | (patches[index, y, x, 2] ^ BACKDROP)) != 0
    for at in range(ROW, PLANE - ROW):
        planes[MASK + at] = planes[at] * planes[at - 1] * planes[at + 1] * planes[at - ROW] * planes[at + ROW]
    for y in range(PATCH_SIZE):
        for x in range(PATCH_SIZE):
            for channel in range(3):
                planes[channel * PLANE + CORNER + y * ROW + x] = LOG_LEVELS[patches[index, y, x, channel]]
    count, blue, green, red, square = np.float32(1e-9), np.float32(0), np.float32(0), np.float32(0), np.float32(0)
    for at in range(PLANE):
        inside = planes[MASK + at]
        count, blue = count + inside, blue + inside * planes[at]
        green, red = green + inside * planes[PLANE + at], red + inside * planes[2 * PLANE + at]
    blue, green, red = blue / count, green / count, red / count
    for at in range(PLANE):
        inside = planes[MASK + at]
        b, g, r = planes[at] - blue, planes[PLANE + at] - green, planes[2 * PLANE + at] - red
        planes[at], planes[PLANE + at], planes[2 * PLANE + at] = inside * b, inside * g, inside * r
        square += inside * (b * b + g * g + r * r)
    return np.float64(blue), np.float64(green), np.float64(red), np.sqrt(square / (3.0 * count))


@kernel(fastmath=True)
def _compare(
    before: np.ndarray, after: np.ndarray, one: np.ndarray, other: np.ndarray, sums: np.ndarray, results: np.ndarray
) -> None:
    """`sums` is room for a row of blocks: each column's squares and count, then each block's area and best residual."""
    counts, areas, best = PATCH_SIZE, 2 * PATCH_SIZE, 2 * PATCH_SIZE + BLOCKS
    for pair in range(len(before)):
        blue, green, red, contrast = _unpack(before, pair, one)
        new_blue, new_green, new_red, new_contrast = _unpack(after, pair, other)
        shared, both, total = 1e-9, np.float32(2e-9), 0.0
        for at in range(MASK, MASK + PLANE):
            both += one[at] + other[at]
        for row in range(BLOCKS):
            for turn in range(SHIFTS**2):
                shift = (turn + SHIFTS**2 // 2) % SHIFTS**2  # no shift comes first, which gives the blocks' areas
                ours, theirs = CORNER + row * BLOCK * ROW, (row * BLOCK + shift // SHIFTS) * ROW + shift % SHIFTS
                for x in range(PATCH_SIZE):
                    squares = count = np.float32(0)
                    for y in range(BLOCK):
                        i, j = ours + y * ROW + x, theirs + y * ROW + x
                        weight = one[np.uint64(MASK + i)] * other[np.uint64(MASK + j)]
                        b = one[np.uint64(i)] - other[np.uint64(j)]
                        g = one[np.uint64(PLANE + i)] - other[np.uint64(PLANE + j)]
                        r = one[np.uint64(2 * PLANE + i)] - other[np.uint64(2 * PLANE + j)]
                        squares, count = squares + weight * (b * b + g * g + r * r), count + weight
                    sums[x], sums[counts + x] = squares, count
                for column in range(BLOCKS):
                    squares = count = np.float32(0)
                    for x in range(BLOCK):
                        squares, count = squares + sums[column * BLOCK + x], count + sums[counts + column * BLOCK + x]
                    if turn == 0:
                        sums[areas + column], sums[best + column] = count, 1e9
                    if count + count > sums[areas + column] and squares < count * sums[best + column]:
                        sums[best + column] = squares / count
            for column in range(BLOCKS):
                shared, total = shared + sums[areas + column], total + sums[areas + column] * sums[best + column]
        residual = np.sqrt(total / (3 * shared))
        blue, green, red = new_blue - blue, new_green - green, new_red - red
        results[pair, 0], results[pair, 1] = 1 - shared / max(np.float64(both) - shared, shared), residual
        results[pair, 2] = residual / (contrast + new_contrast + LEAST_CONTRAST)
        results[pair, 3] = max(max(blue, green), red) - min(min(blue, green), red)
        results[pair, 4], results[pair, 5] = (blue + green + red) / 3, contrast
