"""Find every level surface in view, by growing cells of a few pixels that lie flat at one height."""

from typing import NamedTuple

import numpy as np

from mgc_ros.segmentation.jit import allocating_helper, fastmath_helper, fastmath_kernel
from mgc_ros.segmentation.surfaces.height_map import TABLE_LEVEL, HeightMap
from mgc_ros.segmentation.surfaces.surface import measure_insets
from mgc_ros.segmentation.surfaces.table_search.planes import TILE_SIDE
from mgc_ros.segmentation.surfaces.table_search.table import Table

CELL_SIDE = TILE_SIDE // 2  # grid pixels
MAX_SLOPE = 0.25
MIN_TOLERANCE, TOLERANCE_SIGMAS = 0.003, 2.5  # a cell lies in a level within these metres, or this much depth noise
BRIDGED_CELLS = 7  # a level goes on behind objects and holes that are this wide
MAX_BRIDGE = 0.4  # metres
MIN_CELLS = 8
MAX_LEVELS = 64
MAX_DEPTH = 4.0  # metres: further off, a depth camera shows no objects
TILT_PENALTY = 0.002  # m²: keeps the plane of a level's first few cells level
STANDING_HEIGHTS = (0.015, 0.15)  # metres above a level at which a cell counts as something standing on it
MIN_STEP = 0.004  # metres
NO_LEVEL = -1


class Levels(NamedTuple):
    """Cells are in row order. Level 0 is the table."""

    cells: np.ndarray  # (cells, 4) float32: x and y in plan, height above the table, and depth, which is 0 if unknown
    owner: np.ndarray  # (cells,) the level that each lies in, or NO_LEVEL
    planes: np.ndarray  # (levels, 3): each level's height is ax + by + c
    areas: np.ndarray  # (levels,) m² that are seen of each
    middles: np.ndarray  # (levels, 3): the mean of each level's cells in plan, and a 1
    crisp: np.ndarray  # (levels,) whether it ends in a step down, as a board does and a bulge in the depth does not
    border: np.ndarray  # (n, 2) float32: points in plan on the levels' borders
    border_owner: np.ndarray  # (n,) their levels


@fastmath_kernel
def find_levels(height_map: HeightMap, table: Table, focal: float) -> Levels:
    cells, tolerance, flat, bare = measure_cells(height_map, table)
    columns, count = height_map.height.shape[1] // CELL_SIDE, 1
    owner, planes = np.full(len(cells), NO_LEVEL), np.zeros((MAX_LEVELS, 3))
    # For each cell: the last search that reached it (from 1), from which cell of the level, and in how many steps.
    visits, queue = np.zeros((len(cells), 3), np.int64), np.empty(4 * len(cells), np.int64)
    seeds, tried = 0, np.zeros(len(cells), np.bool_)
    for row in range(2 * table.tiles.shape[0]):
        for column in range(2 * table.tiles.shape[1]):
            queue[seeds] = row * columns + column
            seeds += table.tiles[row >> 1, column >> 1] & bare[row * columns + column]
    grow(cells, tolerance, bare, columns, owner, visits, queue, seeds, len(cells), 0, planes[0])
    for seed in range(1, len(cells) - 1):
        if count < MAX_LEVELS and flat[seed - 1] & flat[seed] & flat[seed + 1] and owner[seed] < 0 and not tried[seed]:
            queue[0] = seed
            size, reached = grow(cells, tolerance, flat, columns, owner, visits, queue, 1, seed, count, planes[count])
            for cell in queue[: reached * (size < MIN_CELLS)]:
                if owner[cell] == count:
                    owner[cell], tried[cell] = NO_LEVEL, True
            count += size >= MIN_CELLS
    border, border_owner, crisp = trace_borders(height_map, cells, tolerance, owner, planes[:count])
    areas, middles = np.zeros(count), np.zeros((count, 3))
    for cell in range(len(cells)):
        level = owner[cell]
        if level >= 0:
            areas[level] += (CELL_SIDE / focal) ** 2 * cells[cell, 3] ** 3 / abs(table.plane[3] - cells[cell, 2])
            middles[level, 0] += cells[cell, 0]
            middles[level, 1] += cells[cell, 1]
            middles[level, 2] += 1
    for level in range(count):
        for axis in range(3):
            middles[level, axis] /= max(middles[level, 2], 1)
    return Levels(cells, owner, planes[:count], areas, middles, crisp, border, border_owner)


@allocating_helper
def measure_cells(height_map: HeightMap, table: Table) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """From each cell's corner pixels: its place, the tolerance on its height, if it is flat, and if it is table."""
    rows, columns = height_map.height.shape[0] // CELL_SIDE, height_map.height.shape[1] // CELL_SIDE
    plan, inverse_depth, pixel_type = height_map.plan, height_map.inverse_depth, height_map.pixel_type
    cells, tolerance = np.zeros((rows * columns, 4), np.float32), np.zeros(rows * columns, np.float32)
    flat, bare = np.zeros(len(cells), np.bool_), np.zeros(len(cells), np.bool_)
    for row in range(rows):
        for column in range(columns):
            known = on_table = 0
            x = y = h = w = xx = hh = 0.0
            for v in (row * CELL_SIDE, (row + 1) * CELL_SIDE - 1):
                for u in (column * CELL_SIDE, (column + 1) * CELL_SIDE - 1):
                    if inverse_depth[v, u] > 0:
                        a, b, c = np.float64(plan[0, v, u]), np.float64(plan[1, v, u]), np.float64(plan[2, v, u])
                        x, y, h, w, xx, hh = (
                            x + a,
                            y + b,
                            h + c,
                            w + inverse_depth[v, u],
                            xx + a * a + b * b,
                            hh + c * c,
                        )
                        known, on_table = known + 1, on_table + (pixel_type[v, u] == TABLE_LEVEL)
            if known:
                cell, share, z = row * columns + column, 1 / known, known / w
                x, y, h = x * share, y * share, h * share
                cells[cell, 0], cells[cell, 1], cells[cell, 2], cells[cell, 3] = x, y, h, z
                drop = table.plane[3] - h
                tolerance[cell] = max(MIN_TOLERANCE, TOLERANCE_SIGMAS * table.noise * z * drop)
                rise, run = hh * share - h * h, xx * share - x * x - y * y
                level = rise < MAX_SLOPE**2 * run / 2 + (tolerance[cell] / TOLERANCE_SIGMAS) ** 2
                flat[cell] = level and known > 2 and drop > 0 and z < MAX_DEPTH and run < (CELL_SIDE * z / 20) ** 2
                bare[cell] = level and on_table == known > 1
    return cells, tolerance, flat, bare


@fastmath_helper
def height_above(plane: np.ndarray, x: float, y: float, height: float) -> float:
    return height - plane[0] * x - plane[1] * y - plane[2]


@fastmath_helper
def grow(
    cells: np.ndarray,
    tolerance: np.ndarray,
    flat: np.ndarray,
    columns: int,
    owner: np.ndarray,
    visits: np.ndarray,
    queue: np.ndarray,
    seeds: int,
    search: int,
    level: int,
    plane: np.ndarray,
) -> tuple[int, int]:
    """Grow a level from the first cells of the queue. Gives its size, and how many cells the queue then holds.

    It passes behind what is higher and across holes, but not across anything lower, which parts two surfaces of one
    height. A small level bridges less, which saves time.
    The table takes every flat cell that it reaches; any other level refits its plane as it grows.
    """
    for cell in queue[:seeds]:
        visits[cell, 0], visits[cell, 1], visits[cell, 2], owner[cell] = search, cell, 0, level
    head, tail, n = 0, seeds, 0
    sx = sy = sh = sxx = sxy = syy = sxh = syh = 0.0
    while head < tail:
        cell, head = queue[head], head + 1
        if visits[cell, 2] == 0:
            x, y, h = np.float64(cells[cell, 0]), np.float64(cells[cell, 1]), np.float64(cells[cell, 2])
            n, sx, sy, sh = n + 1, sx + x, sy + y, sh + h
            sxx, sxy, syy, sxh, syh = sxx + x * x, sxy + x * y, syy + y * y, sxh + x * h, syh + y * h
            if level and (n < 8 or n % 8 == 0):
                xx, xy, yy = sxx - sx * sx / n + TILT_PENALTY, sxy - sx * sy / n, syy - sy * sy / n + TILT_PENALTY
                xh, yh, determinant = sxh - sx * sh / n, syh - sy * sh / n, xx * yy - xy * xy
                plane[0], plane[1] = (xh * yy - yh * xy) / determinant, (yh * xx - xh * xy) / determinant
                plane[2] = (sh - plane[0] * sx - plane[1] * sy) / n
        source, steps, column = visits[cell, 1], visits[cell, 2] + 1, cell % columns
        for other in (cell - columns, cell + columns, cell - (column > 0), cell + (column < columns - 1)):
            if not 0 <= other < len(cells) or owner[other] == level or tail == len(queue):
                continue
            if visits[other, 0] == search and visits[other, 2] <= max(steps - 3, 0):
                continue
            off = height_above(plane, cells[other, 0], cells[other, 1], cells[other, 2])
            gap = abs(cells[other, 0] - cells[source, 0]) + abs(cells[other, 1] - cells[source, 1])
            if flat[other] and owner[other] < 0 and (level == 0 or abs(off) < tolerance[other]) and gap < MAX_BRIDGE:
                visits[other, 1], visits[other, 2], owner[other] = other, 0, level
            elif visits[other, 0] == search and visits[other, 2] <= steps + 2:
                continue
            elif steps <= min(BRIDGED_CELLS, n // 2) and (cells[other, 3] == 0 or off > -2 * tolerance[other]):
                visits[other, 1], visits[other, 2] = source, steps
            else:
                continue
            visits[other, 0], queue[tail], tail = search, other, tail + 1
    return n, tail


@allocating_helper
def trace_borders(
    height_map: HeightMap, cells: np.ndarray, tolerance: np.ndarray, owner: np.ndarray, planes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From the outermost cells of each level in each row and column, walk on to the level's last pixel."""
    plan, shape = height_map.plan, height_map.height.shape
    rows, columns = shape[0] // CELL_SIDE, shape[1] // CELL_SIDE
    points, point_owner = (
        np.empty((2 * (rows + columns) * len(planes), 2), np.float32),
        np.empty(len(cells) * 4, np.int64),
    )
    last_line, count = np.full(len(planes), -1), 0
    steps = np.zeros(len(planes), np.int64)  # how many more of its ends are steps down than are gradual
    for side in range(4):
        dv, du = (side == 0) - (side == 1), (side == 2) - (side == 3)
        lines, length = (columns, rows) if dv else (rows, columns)
        for line in range(lines):
            for along in range(length):
                at = along if dv + du < 0 else length - 1 - along
                row, column = (at, line) if dv else (line, at)
                cell = row * columns + column
                level = owner[cell]
                if level < 0 or last_line[level] == 4 * line + side:
                    continue
                last_line[level], x, y = 4 * line + side, cells[cell, 0], cells[cell, 1]
                offset = height_above(planes[level], x, y, cells[cell, 2])
                v, u = row * CELL_SIDE + CELL_SIDE // 2, column * CELL_SIDE + CELL_SIDE // 2
                for _ in range(CELL_SIDE + 1):
                    v, u = v + dv, u + du
                    if not (0 <= v < shape[0] and 0 <= u < shape[1] and height_map.inverse_depth[v, u] > 0):
                        break
                    off = height_above(planes[level], plan[0, v, u], plan[1, v, u], plan[2, v, u]) - offset
                    if abs(off) > tolerance[cell] or abs(plan[0, v, u] - x) + abs(plan[1, v, u] - y) > MAX_BRIDGE / 4:
                        break
                    x, y = plan[0, v, u], plan[1, v, u]
                if min(v, u, shape[0] - 1 - v, shape[1] - 1 - u) > 1:
                    inner, outer = height_map.height[v - 2 * dv, u - 2 * du], height_map.height[v + 2 * dv, u + 2 * du]
                    known = height_map.inverse_depth[v + 2 * dv, u + 2 * du] > 0
                    steps[level] += known * ((inner - outer > MIN_STEP) - (abs(inner - outer) < MIN_STEP))
                points[count, 0], points[count, 1], point_owner[count], count = x, y, level, count + 1
    return points[:count], point_owner[:count], steps > 0


@fastmath_kernel
def survey(cells: np.ndarray, distance: float, plane: np.ndarray, edges: np.ndarray) -> tuple[int, int, int]:
    """Counts of the cells within an outline at a level: those that lie in it, stand on it, and are seen through it.

    `distance` is the camera's from the table, in metres.
    """
    count, camera = len(cells), np.float32(distance - plane[2])
    a, b, c, zero = np.float32(plane[0]), np.float32(plane[1]), np.float32(plane[2]), np.float32(0)
    xs, ys = np.empty(count, np.float32), np.empty(count, np.float32)
    heights, insets = np.empty(count, np.float32), np.empty(count, np.float32)
    for cell in range(count):
        x, y = cells[cell, 0], cells[cell, 1]
        heights[cell] = height = cells[cell, 2] - a * x - b * y - c
        share = camera / (camera - min(height, zero))  # of the way to the cell, at which its ray meets the level
        xs[cell], ys[cell] = share * x, share * y
    measure_insets(edges, xs, ys, insets)
    level = standing = through = 0
    for cell in range(count):
        height, inset, depth = heights[cell], insets[cell], cells[cell, 3]
        least = np.float32(STANDING_HEIGHTS[0]) * max(depth, np.float32(1))
        seen = (depth > zero) & (height < np.float32(STANDING_HEIGHTS[1]))
        level += seen & (inset > zero) & (abs(height + height) < least)
        standing += seen & (inset > least + least) & (height > least)
        through += seen & (camera > zero) & (inset > least) & (height + height < -least)
    return level, standing, through
