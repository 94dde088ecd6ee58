"""Use colour where depth says nothing: in its holes, and on things as flat as the table."""

import cv2
import numpy as np

from mgc_ros.segmentation.grid import Grid
from mgc_ros.segmentation.kernel import kernel
from mgc_ros.segmentation.planes import TILE
from mgc_ros.segmentation.relief import HOLE, LEVEL, Relief
from mgc_ros.segmentation.table import Table

# Tones are logarithms, so that shade shifts all channels alike. The offset keeps the noise of dark pixels down.
DARK = 24.0
TONES = np.round(100 * np.log1p(np.arange(256) / DARK)).astype(np.uint8)
ODD = 30  # the least oddness of something that is not the table
ODD_SPREADS = 3.0
HUE_WEIGHT = 2
SOFT = 14  # tones across two pixels: the edge of a shadow or a reflection is no steeper
ALIKE = 16  # tones
HUE = 8
GRAD = 10
BLACK = 70
OFF_TABLE_REACH = 110  # grid pixels
PLAIN, OPEN, STRANGE = 0, 1, 2  # what colour says of a pixel
LEVELS = 32


def find_strange(grid: Grid, table: Table, relief: Relief) -> tuple[np.ndarray, np.ndarray]:
    """The tones, and which pixels do not look like the table there."""
    tones = cv2.LUT(grid.colour, TONES)
    rows, columns = table.tiles.shape
    coarse = table_tones(tones, table.tiles)
    expected = cv2.resize(cv2.medianBlur(coarse, 5), (columns * TILE, rows * TILE))
    if expected.shape != tones.shape:
        expected = cv2.copyMakeBorder(expected, 0, len(tones) % TILE, 0, tones.shape[1] % TILE, cv2.BORDER_REPLICATE)
    odd = oddness(tones.ravel(), expected.ravel()).reshape(relief.kind.shape)
    # A patterned cloth is odd all over, and so raises the bar.
    sample = odd[::4, ::4][relief.kind[::4, ::4] == LEVEL]
    usual = np.partition(sample, len(sample) * 3 // 4)[len(sample) * 3 // 4] if len(sample) else 0
    strange = (odd > max(ODD, int(ODD_SPREADS * usual))).view(np.uint8)
    # A picture made from a cloud has no colour where it has no depth.
    in_holes = grid.colour[::4, ::4][relief.kind[::4, ::4] == HOLE]
    if np.count_nonzero(in_holes) < len(in_holes) / 2:
        strange[cv2.dilate((relief.kind == HOLE).view(np.uint8), None) > 0] = 0
    return tones, strange


@kernel
def table_tones(tones: np.ndarray, tiles: np.ndarray) -> np.ndarray:
    """The tones of each tile of the table, carried on outwards under the objects."""
    rows, columns = tiles.shape
    coarse, ring = np.zeros((rows, columns, 3), np.uint8), np.full((rows, columns), rows + columns)
    queue, tail = np.empty(tiles.size, np.int64), 0
    hues = np.zeros((2, 512), np.int64)
    for row in range(rows):
        for column in range(columns):
            if tiles[row, column]:
                for channel in range(3):
                    total = 0
                    for v in range(1, TILE, 2):
                        for u in range(1, TILE, 2):
                            total += tones[row * TILE + v, column * TILE + u, channel]
                    coarse[row, column, channel] = total * 4 // (TILE * TILE)
                for side in range(2):
                    hues[side, 256 + np.int64(coarse[row, column, 2 * side]) - coarse[row, column, 1]] += 1
    usual = [np.searchsorted(np.cumsum(hues[side]), hues[side].sum() / 2) - 256 for side in range(2)]
    for limit in (HUE, 1000):
        if tail:
            break
        for row in range(rows):
            for column in range(columns):
                c = coarse[row, column]
                if (
                    tiles[row, column]
                    and max(abs(np.int64(c[0]) - c[1] - usual[0]), abs(np.int64(c[2]) - c[1] - usual[1])) < limit
                ):
                    ring[row, column], queue[tail] = 0, row * columns + column
                    tail += 1
    head = 0
    flat = coarse.reshape(-1, 3)
    while head < tail:
        row, column = queue[head] // columns, queue[head] % columns
        for v in range(max(row - 1, 0), min(row + 2, rows)):
            for u in range(max(column - 1, 0), min(column + 2, columns)):
                if tiles[v, u] and ring[v, u] and contrast(flat, queue[head], v * columns + u) < GRAD:
                    ring[v, u], queue[tail] = 0, v * columns + u
                    tail += 1
        head += 1
    for head in range(tiles.size):
        row, column = queue[head] // columns, queue[head] % columns
        here, blue, green, red, count = ring[row, column], 0, 0, 0, 0
        for v in range(max(row - 1, 0), min(row + 2, rows)):
            for u in range(max(column - 1, 0), min(column + 2, columns)):
                if ring[v, u] < here:
                    blue, green, red = blue + coarse[v, u, 0], green + coarse[v, u, 1], red + coarse[v, u, 2]
                    count += 1
                elif ring[v, u] == rows + columns:
                    ring[v, u], queue[tail] = here + 1, v * columns + u
                    tail += 1
        if count:
            coarse[row, column, 0] = (blue + count // 2) // count
            coarse[row, column, 1] = (green + count // 2) // count
            coarse[row, column, 2] = (red + count // 2) // count
    return coarse


@kernel
def oddness(tones: np.ndarray, expected: np.ndarray) -> np.ndarray:
    odd = np.empty(len(tones) // 3, np.uint8)
    for i in range(len(odd)):
        blue = np.float32(tones[3 * i]) - np.float32(expected[3 * i])
        green = np.float32(tones[3 * i + 1]) - np.float32(expected[3 * i + 1])
        red = np.float32(tones[3 * i + 2]) - np.float32(expected[3 * i + 2])
        hue = max(max(blue, green), red) - min(min(blue, green), red)
        shade = (blue + green + red) * np.float32(1 / 3)
        odd[i] = np.int32(min(np.sqrt(np.float32(HUE_WEIGHT**2) * hue * hue + shade * shade), np.float32(255)))
    return odd


@kernel
def contrast(tones: np.ndarray, p: int, q: int) -> int:
    blue, green = np.int32(tones[p, 0]) - np.int32(tones[q, 0]), np.int32(tones[p, 1]) - np.int32(tones[q, 1])
    return max(abs(blue), abs(green), abs(np.int32(tones[p, 2]) - np.int32(tones[q, 2])))


def grow_by_colour(
    faces: np.ndarray, count: int, relief: Relief, tones: np.ndarray, strange: np.ndarray
) -> tuple[int, np.ndarray]:
    """Add flat faces and fill holes, in place. Gives the new count, and the measured pixel that each pixel grew from."""
    over_table = cv2.fillConvexPoly(np.zeros_like(strange), relief.corners, (1,))
    claimed = (strange & over_table).ravel()
    kind, columns, tones = relief.kind.ravel(), faces.shape[1], tones.reshape(-1, 3)
    marks = drop_soft(claimed, kind, tones, columns)
    count = add_faces(faces.ravel(), count, marks, claimed, kind, LEVEL, columns)
    source = fill_holes(
        faces.ravel(), claimed, strange.ravel(), over_table.ravel(), kind, relief.height.ravel(), tones, columns
    )
    return add_faces(faces.ravel(), count, marks, claimed, kind, HOLE, columns), source


@kernel
def drop_soft(claimed: np.ndarray, kind: np.ndarray, tones: np.ndarray, columns: int) -> np.ndarray:
    """Give back to the table what can be reached from it with no sharp edge on the way. Lists what was claimed."""
    marks, found = np.empty(len(kind), np.int32), 0
    for p in range(len(kind)):
        claimed[p] &= kind[p] <= LEVEL
    for p in range(len(kind)):
        if claimed[p]:
            marks[found] = p
            found += 1
    stack, top = np.empty(found + 1, np.int32), 0
    for p in marks[:found]:
        if max(contrast(tones, p - 1, p + 1), contrast(tones, p - columns, p + columns)) < SOFT:
            claimed[p] = 2
    for p in marks[:found]:
        if claimed[p] == 2:
            for q in (p - 1, p + 1, p - columns, p + columns):
                if claimed[q] == 0 and kind[q] == LEVEL:
                    stack[top], claimed[p], top = p, 0, 1
            while top:
                top -= 1
                at = stack[top]
                for q in (at - 1, at + 1, at - columns, at + columns):
                    if claimed[q] == 2:
                        stack[top], claimed[q] = q, 0
                        top += 1
    return marks[:found]


@kernel
def add_faces(
    faces: np.ndarray, count: int, marks: np.ndarray, claimed: np.ndarray, kind: np.ndarray, wanted: int, columns: int
) -> int:
    """Make a face of each patch of claimed pixels of the wanted kind."""
    stack = np.empty(len(marks) + 1, np.int32)
    for p in marks:
        if claimed[p] and kind[p] == wanted and faces[p] == 0:
            stack[0], faces[p], top = p, count, 1
            while top:
                top -= 1
                at = stack[top]
                for row in range(at - columns, at + columns + 1, columns):
                    for q in range(row - 1, row + 2):
                        if claimed[q] and kind[q] == wanted and faces[q] == 0:
                            stack[top], faces[q] = q, count
                            top += 1
            count += 1
    return count


@kernel
def fill_holes(
    faces: np.ndarray,
    claimed: np.ndarray,
    strange: np.ndarray,
    over_table: np.ndarray,
    kind: np.ndarray,
    height: np.ndarray,
    tones: np.ndarray,
    columns: int,
) -> np.ndarray:
    """Faces grow into holes, across the weakest colour edges first. Off the table, only while the colour stays theirs."""
    source, owner = np.empty(len(kind), np.int32), np.empty(len(kind), np.int32)
    best = np.full(len(kind), LEVELS, np.uint8)
    heads, tails = np.full(LEVELS, -1, np.int32), np.full(LEVELS, -1, np.int32)
    pixels, following, used = np.empty(5 * len(kind), np.int32), np.empty(5 * len(kind), np.int32), 0
    for p in range(columns, len(kind) - columns):
        if faces[p] and not (kind[p - 1] and kind[p + 1] and kind[p - columns] and kind[p + columns]):
            source[p], owner[p], pixels[used], following[used], heads[0] = p, faces[p], p, heads[0], used
            tails[0] = used if tails[0] < 0 else tails[0]
            used += 1
    level, spilled = 0, False
    while level < LEVELS:
        if heads[level] < 0:
            level += 1
            continue
        p = pixels[heads[level]]
        heads[level] = following[heads[level]]
        if kind[p] == HOLE and faces[p]:
            continue
        faces[p], start = owner[p], source[p]
        for q in (p - 1, p + 1, p - columns, p + columns):
            if kind[q] != HOLE or faces[q] or not strange[q]:
                continue
            if not claimed[q]:
                distance = abs(q // columns - start // columns) + abs(q % columns - start % columns)
                if (
                    over_table[q]
                    or height[start] < 0.03
                    or tones[start].max() > BLACK
                    or contrast(tones, start, q) > ALIKE
                ):
                    continue
                spilled |= distance > OFF_TABLE_REACH
                if spilled:
                    continue
            at = max(level, min(contrast(tones, p, q) // 4, LEVELS - 1))
            if at < best[q]:
                best[q], owner[q], source[q], pixels[used], following[used] = at, faces[p], start, q, -1
                if heads[at] < 0:
                    heads[at] = used
                else:
                    following[tails[at]] = used
                tails[at] = used
                used += 1
    if spilled:  # the black was the background's
        for p in range(len(kind)):
            if kind[p] == HOLE and not claimed[p]:
                faces[p] = 0
    return source
