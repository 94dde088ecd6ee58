"""Make and grow regions by colour where depth cannot: on objects as flat as the table, and in holes in the depth."""

import numpy as np

from mgc_ros.segmentation.jit import allocating_helper
from mgc_ros.segmentation.regions.bucket_queue import PRIORITIES, new_queue, pop, push
from mgc_ros.segmentation.regions.table_colour import contrast
from mgc_ros.segmentation.regions.watershed import MAX_REGIONS
from mgc_ros.segmentation.surfaces.height_map import HOLE, TABLE_LEVEL

SOFT_EDGE_CONTRAST = 14  # log colour across two pixels: the edge of a shadow or a reflection is no steeper
CONTRAST_PER_PRIORITY = 4
# Past the table's outline the background's colour is unknown, so only black objects, such as screens, grow there.
MAX_BLACK, MAX_BLACK_CONTRAST = 70, 16  # log colour
MIN_BLACK_HEIGHT = 0.03  # metres
MAX_BLACK_PIXELS = 110  # how far a region may grow into black, on the grid
MAX_BLACK_PIXELS_TO_BORDER = 45  # black that reaches the image's border from further off is background
# Further than this into a hole, a region grows only over its own colour: the rest may be a thing that returns no depth.
MAX_BLIND_FILL_PIXELS, MAX_FILL_CONTRAST = 3, 24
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
    pixels, count = np.empty(len(pixel_type), np.int64), 0
    for p in range(len(pixel_type)):
        if candidate[p]:
            pixels[count], count = p, count + 1
    return candidate, off_table, pixels[:count]


@allocating_helper
def drop_soft_edged(
    pixels: np.ndarray, candidate: np.ndarray, pixel_type: np.ndarray, log_colour: np.ndarray, columns: int
) -> None:
    """Drop the candidates that can be reached from the bare table without crossing a sharp edge, such as shadows."""
    for p in pixels:
        if max(contrast(log_colour, p - 1, p + 1), contrast(log_colour, p - columns, p + columns)) < SOFT_EDGE_CONTRAST:
            candidate[p] = SOFT_CANDIDATE
    stack, top = np.empty(len(pixels), np.int64), 0
    for p in pixels:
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
    stack = np.empty(len(pixels), np.int64)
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
    candidate: np.ndarray,
    off_table: np.ndarray,
    pixel_type: np.ndarray,
    height: np.ndarray,
    log_colour: np.ndarray,
    columns: int,
) -> np.ndarray:
    """Grow regions into the candidate holes, weakest colour edges first, and into black holes off the table.

    Gives, for each filled pixel, the pixel with depth that it grew from. An item of the queue is 4 times a pixel's
    index, plus the side from which it was reached.
    """
    source, priority, spilled = np.empty(len(pixel_type), np.int32), 0, False
    ends, following = new_queue(4 * len(pixel_type))
    sides = -1, 1, -columns, columns
    for p in range(columns, len(pixel_type) - columns):
        if regions[p] and not (
            pixel_type[p - 1] and pixel_type[p + 1] and pixel_type[p - columns] and pixel_type[p + columns]
        ):
            source[p] = p
            push(ends, following, 0, 4 * p)
    while True:
        item, priority = pop(ends, following, priority)
        if item < 0:
            break
        p = item // 4
        if pixel_type[p] == HOLE:
            if regions[p]:
                continue
            regions[p], source[p] = regions[p - sides[item % 4]], source[p - sides[item % 4]]
        start = int(source[p])
        for side in range(4):
            q = p + sides[side]
            if pixel_type[q] != HOLE or regions[q]:
                continue
            distance = abs(q // columns - start // columns) + abs(q % columns - start % columns)
            if candidate[q]:
                if distance > MAX_BLIND_FILL_PIXELS and contrast(log_colour, start, q) > MAX_FILL_CONTRAST:
                    continue
            else:
                black = max(log_colour[start, 0], log_colour[start, 1], log_colour[start, 2]) <= MAX_BLACK
                if not (
                    off_table[q]
                    and black
                    and height[start] > MIN_BLACK_HEIGHT
                    and contrast(log_colour, start, q) <= MAX_BLACK_CONTRAST
                ):
                    continue
                at_border = q < 2 * columns or q >= len(pixel_type) - 2 * columns or (q + 2) % columns < 4
                spilled |= distance > (MAX_BLACK_PIXELS_TO_BORDER if at_border else MAX_BLACK_PIXELS)
                if spilled:
                    continue
            push(
                ends,
                following,
                max(priority, min(contrast(log_colour, p, q) // CONTRAST_PER_PRIORITY, PRIORITIES - 1)),
                4 * q + side,
            )
    for p in range(len(pixel_type) * spilled):  # the black spread too far, so it was background: undo that growth
        if pixel_type[p] == HOLE and not candidate[p]:
            regions[p] = 0
    return source
