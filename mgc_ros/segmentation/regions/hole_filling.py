"""Use colour where depth says nothing: on things as flat as the table, and in holes."""

import numpy as np

from mgc_ros.segmentation.jit import step
from mgc_ros.segmentation.regions.bucket_queue import LEVELS, new_queue, pop, push
from mgc_ros.segmentation.regions.table_colour import contrast
from mgc_ros.segmentation.regions.watershed import MAX_FACES
from mgc_ros.segmentation.surfaces.height_map import HOLE, LEVEL

SOFT = 14  # tones across two pixels: the edge of a shadow or a reflection is no steeper
TONES_PER_LEVEL = 4
# Past the table's outline, all that is known of the background is that it is seldom the very black of a screen.
BLACK, SAME_BLACK = 70, 16  # tones
MIN_BLACK_HEIGHT = 0.03  # metres
MAX_BLACK_REACH = 110  # grid pixels
MAX_BORDER_REACH = 45  # black that runs out of the image from further off is background
DOUBTED = 2  # in the mask of claimed pixels


@step
def claim(strange: np.ndarray, over_table: np.ndarray, kind: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Masks of strange pixels: flat on the table or in its holes, and off the table. Then the first as a list."""
    claimed, off_table = np.empty(len(kind), np.uint8), np.empty(len(kind), np.bool_)
    for p in range(len(kind)):
        claimed[p], off_table[p] = strange[p] & over_table[p] & (kind[p] <= LEVEL), strange[p] > over_table[p]
    pixels, count = np.empty(len(kind), np.int64), 0
    for p in range(len(kind)):
        if claimed[p]:
            pixels[count], count = p, count + 1
    return claimed, off_table, pixels[:count]


@step
def drop_soft(pixels: np.ndarray, claimed: np.ndarray, kind: np.ndarray, tones: np.ndarray, columns: int) -> None:
    """Give back to the table what can be reached from it with no sharp edge on the way."""
    for p in pixels:
        if max(contrast(tones, p - 1, p + 1), contrast(tones, p - columns, p + columns)) < SOFT:
            claimed[p] = DOUBTED
    stack, top = np.empty(len(pixels), np.int64), 0
    for p in pixels:
        if claimed[p] == DOUBTED:
            for q in (p - 1, p + 1, p - columns, p + columns):
                if claimed[q] == 0 and kind[q] == LEVEL:
                    stack[0], claimed[p], top = p, 0, 1
        while top:
            top -= 1
            at = stack[top]
            for q in (at - 1, at + 1, at - columns, at + columns):
                if claimed[q] == DOUBTED:
                    stack[top], claimed[q], top = q, 0, top + 1


@step
def add_faces(
    faces: np.ndarray, count: int, pixels: np.ndarray, claimed: np.ndarray, kind: np.ndarray, wanted: int, columns: int
) -> int:
    """Make a face of each patch of claimed pixels of the wanted kind."""
    stack = np.empty(len(pixels), np.int64)
    for p in pixels:
        if claimed[p] and kind[p] == wanted and faces[p] == 0 and count < MAX_FACES:
            stack[0], faces[p], top = p, count, 1
            while top:
                top -= 1
                at = stack[top]
                for row in range(-1, 2):
                    for q in range(at + row * columns - 1, at + row * columns + 2):
                        if claimed[q] and kind[q] == wanted and faces[q] == 0:
                            stack[top], faces[q], top = q, count, top + 1
            count += 1
    return count


@step
def fill_holes(
    faces: np.ndarray,
    claimed: np.ndarray,
    off_table: np.ndarray,
    kind: np.ndarray,
    height: np.ndarray,
    tones: np.ndarray,
    columns: int,
) -> np.ndarray:
    """Faces grow into claimed holes, across the weakest colour edges first, and into black that runs off the table.

    Gives the pixel that each filled one grew from. An item of the queue is a pixel and the side that offers it.
    """
    source, level, spilled = np.empty(len(kind), np.int32), 0, False
    ends, following = new_queue(4 * len(kind))
    sides = -1, 1, -columns, columns
    for p in range(columns, len(kind) - columns):
        if faces[p] and not (kind[p - 1] and kind[p + 1] and kind[p - columns] and kind[p + columns]):
            source[p] = p
            push(ends, following, 0, 4 * p)
    while True:
        item, level = pop(ends, following, level)
        if item < 0:
            break
        p = item // 4
        if kind[p] == HOLE:
            if faces[p]:
                continue
            faces[p], source[p] = faces[p - sides[item % 4]], source[p - sides[item % 4]]
        start = int(source[p])
        for side in range(4):
            q = p + sides[side]
            if kind[q] != HOLE or faces[q]:
                continue
            if not claimed[q]:
                black = max(tones[start, 0], tones[start, 1], tones[start, 2]) <= BLACK
                if not (
                    off_table[q]
                    and black
                    and height[start] > MIN_BLACK_HEIGHT
                    and contrast(tones, start, q) <= SAME_BLACK
                ):
                    continue
                at_border = q < 2 * columns or q >= len(kind) - 2 * columns or (q + 2) % columns < 4
                reach = abs(q // columns - start // columns) + abs(q % columns - start % columns)
                spilled |= reach > (MAX_BORDER_REACH if at_border else MAX_BLACK_REACH)
                if spilled:
                    continue
            push(ends, following, max(level, min(contrast(tones, p, q) // TONES_PER_LEVEL, LEVELS - 1)), 4 * q + side)
    for p in range(len(kind) * spilled):  # the black was the background's after all
        if kind[p] == HOLE and not claimed[p]:
            faces[p] = 0
    return source
