"""Make and grow regions by colour where depth cannot: on objects as flat as the table, and in holes in the depth."""

import numpy as np

from mgc_ros.segmentation.jit import allocating_helper, fastmath_helper
from mgc_ros.segmentation.pixel_lists import set_pixels
from mgc_ros.segmentation.regions.bucket_queue import PRIORITIES, new_queue, pop, push
from mgc_ros.segmentation.regions.table_colour import contrast
from mgc_ros.segmentation.regions.watershed import MAX_REGIONS
from mgc_ros.segmentation.surfaces.height_map import HOLE, TABLE_LEVEL

SOFT_EDGE_CONTRAST = 14  # log colour across two pixels: the edge of a shadow or a reflection is no steeper
CONTRAST_PER_PRIORITY = 4
# Further than this into a hole, a region grows only over its own colour: the rest may be a thing that returns no depth.
MAX_BLIND_FILL_PIXELS, MAX_FILL_CONTRAST = 3, 24  # on the grid; log colour
MAX_FILL_PIXELS, MAX_BLACK_FILL_PIXELS = (
    32,
    110,
)  # past the support's outline; screens are black, and large
MIN_OUTWARD_HEIGHT = 0.02  # metres: what is lower at the outline is the support's own edge
MAX_BLACK = 70  # log colour
MAX_GAP_PIXELS = 2
SOFT_CANDIDATE = 2  # in the mask of candidates, marks a pixel with no sharp edge


@allocating_helper
def colour_candidates(
    colour_outlier: np.ndarray, over_table: np.ndarray, pixel_type: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Two masks of colour outliers, and the indices of the pixels in the first.

    The first holds the candidates, which lie flat on the table or in its holes. The second holds those off the table.
    """
    candidate, off_table = np.empty(len(pixel_type), np.uint8), np.empty(len(pixel_type), np.bool_)
    for p in range(len(pixel_type)):
        candidate[p], off_table[p] = (
            colour_outlier[p] & over_table[p] & (pixel_type[p] <= TABLE_LEVEL),
            colour_outlier[p] > over_table[p],
        )
    return candidate, off_table, set_pixels(candidate)


@allocating_helper
def drop_soft_edged(
    pixels: np.ndarray, candidate: np.ndarray, pixel_type: np.ndarray, log_colour: np.ndarray, columns: int
) -> None:
    """Drop the candidates that can be reached from the bare table without crossing a sharp edge, such as shadows."""
    for pixel in pixels:
        p = np.int64(pixel)
        if max(contrast(log_colour, p - 1, p + 1), contrast(log_colour, p - columns, p + columns)) < SOFT_EDGE_CONTRAST:
            candidate[p] = SOFT_CANDIDATE
    stack, top = np.empty(len(pixels), np.int64), 0
    for pixel in pixels:
        p = np.int64(pixel)
        if candidate[p] == SOFT_CANDIDATE:
            for q in (p - 1, p + 1, p - columns, p + columns):
                if candidate[q] == 0 and pixel_type[q] == TABLE_LEVEL:
                    stack[0], candidate[p], top = p, 0, 1
        while top:
            top -= 1
            at = stack[top]
            for q in (at - 1, at + 1, at - columns, at + columns):
                if candidate[q] == SOFT_CANDIDATE:
                    stack[top], candidate[q], top = q, 0, top + 1


@fastmath_helper
def close_gaps(pixels: np.ndarray, candidate: np.ndarray, pixel_type: np.ndarray, columns: int) -> None:
    """Make candidates of the narrow gaps between candidates, such as a glint leaves on a knife."""
    for pixel in pixels:
        p = np.int64(pixel)
        for offset in (1, columns):
            q = p + offset
            while (
                candidate[p] and not candidate[q] and pixel_type[q] == TABLE_LEVEL and q - p <= MAX_GAP_PIXELS * offset
            ):
                q += offset
            if candidate[q]:
                for between in range(p + offset, q, offset):
                    candidate[between] = 1


@allocating_helper
def add_regions(
    regions: np.ndarray,
    count: int,
    pixels: np.ndarray,
    candidate: np.ndarray,
    pixel_type: np.ndarray,
    wanted_type: int,
    columns: int,
) -> int:
    """Make a region of each connected set of candidates of the wanted pixel type. Gives the new count."""
    stack = np.empty(len(regions), np.int64)
    for p in pixels:
        if candidate[p] and pixel_type[p] == wanted_type and regions[p] == 0 and count < MAX_REGIONS:
            stack[0], regions[p], top = p, count, 1
            while top:
                top -= 1
                at = stack[top]
                for row in range(-1, 2):
                    for q in range(at + row * columns - 1, at + row * columns + 2):
                        if candidate[q] and pixel_type[q] == wanted_type and regions[q] == 0:
                            stack[top], regions[q], top = q, count, top + 1
            count += 1
    return count


@allocating_helper
def fill_holes(
    regions: np.ndarray,
    count: int,
    candidate: np.ndarray,
    off_table: np.ndarray,
    pixel_type: np.ndarray,
    height: np.ndarray,
    log_colour: np.ndarray,
    columns: int,
) -> tuple[int, np.ndarray]:
    """Grow regions into holes, across the weakest colour edges first.

    Past the support's outline the background's colour is unknown, so growth may be wrong. What a region gains there
    becomes a new region, for merging to judge.

    Gives the new count and, for each filled pixel, the pixel with depth that it grew from. An item of the queue is 4
    times a pixel's index, plus the side from which it was reached.
    """
    source, outgrowth, priority = np.empty(len(pixel_type), np.int32), np.zeros(count, np.int32), 0
    ends, following = new_queue(4 * len(pixel_type))
    sides = -1, 1, -columns, columns
    starts = np.zeros(len(pixel_type), np.uint8)
    for above in range(len(pixel_type) - 2 * columns):
        p = above + columns
        beside = (pixel_type[np.uint64(p - 1)] == HOLE) | (pixel_type[np.uint64(p + 1)] == HOLE)
        beside |= (pixel_type[above] == HOLE) | (pixel_type[np.uint64(p + columns)] == HOLE)
        starts[np.uint64(p)] = beside & (regions[np.uint64(p)] != 0)
    for first in set_pixels(starts):
        source[first] = first
        push(ends, following, 0, 4 * np.int64(first))
    while True:
        item, priority = pop(ends, following, priority)
        if item < 0:
            return count, source
        p, distance = item >> 2, 0
        if pixel_type[p] == HOLE:
            if regions[p]:
                continue
            start = source[p] = source[p - sides[item & 3]]
            regions[p] = parent = regions[start]
            distance = abs(p // columns - start // columns) + abs(p % columns - start % columns)
            if not candidate[p] and distance > MAX_BLIND_FILL_PIXELS:
                if outgrowth[parent] == 0:
                    outgrowth[parent], count = count, count + 1
                regions[p] = outgrowth[parent]
        start = np.int64(source[p])
        black = max(log_colour[start, 0], log_colour[start, 1], log_colour[start, 2]) <= MAX_BLACK
        outwards = height[start] > MIN_OUTWARD_HEIGHT and distance < (
            MAX_BLACK_FILL_PIXELS if black else MAX_FILL_PIXELS
        )
        for side in range(4):
            q = p + sides[side]
            if pixel_type[q] != HOLE or regions[q] or not (candidate[q] or (outwards and off_table[q])):
                continue
            if (candidate[q] and distance < MAX_BLIND_FILL_PIXELS) or contrast(
                log_colour, start, q
            ) <= MAX_FILL_CONTRAST:
                edge = min(contrast(log_colour, p, q) // CONTRAST_PER_PRIORITY, PRIORITIES - 1)
                push(ends, following, max(priority, edge), 4 * q + side)
