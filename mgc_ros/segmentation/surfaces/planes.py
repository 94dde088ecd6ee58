"""Find the frame's planes by growing regions of small flat tiles.

A plane is linear in inverse depth, 1/z = a·x/z + b·y/z + c, and a depth camera's noise is nearly even in inverse depth.
So every fit here is ordinary least squares, from sums that add up when tiles join.
"""

from typing import NamedTuple

import numpy as np

from mgc_ros.segmentation.grid import Grid
from mgc_ros.segmentation.jit import helper, kernel, step
from mgc_ros.segmentation.surfaces.argsort import ranked

TILE = 8  # grid pixels
MIN_FILL = 0.3  # a dark table is full of holes
MIN_TILES = 2
MAX_PLANES = 32  # the scraps of a covered table come after the boxes on it
FLAT = 0.003  # 1/m: the scatter of a flat tile from a Kinect is about a third of this
MAX_FLAT = 0.02  # 1/m: past this, a frame is noise
NEAR_PLANE = 0.005  # metres at a depth of 1 m
SAME_DIRECTION = 0.9  # cosine; a tile's own normal is rough
PARALLEL, UPRIGHT = 0.94, 0.5  # cosines between two planes: within 20° of parallel, and within 30° of square


class Planes(NamedTuple):
    """Tiles are in row order. Planes are (a, b, c, d) with the unit normal towards the camera, largest first."""

    points: np.ndarray  # (tiles, 3): each tile's centre, 0 where it has too little depth
    scatter: np.ndarray  # (tiles,) 1/m, about the tile's own plane
    owner: np.ndarray  # (tiles,) the plane that each lies in, or -1
    equations: np.ndarray  # (planes, 4)
    order: np.ndarray  # the tiles, flattest first
    columns: int  # of tiles


@helper
def are_square(planes: Planes, one: int, other: int) -> bool:
    return abs(cosine(planes.equations[one], planes.equations[other])) < UPRIGHT


@helper
def cosine(first: np.ndarray, second: np.ndarray) -> float:
    """Between two normals."""
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2]


@helper
def height_over(planes: Planes, plane: int, tile: int) -> float:
    equations, points = planes.equations, planes.points
    x, y, z = points[tile, 0], points[tile, 1], points[tile, 2]
    return equations[plane, 0] * x + equations[plane, 1] * y + equations[plane, 2] * z + equations[plane, 3]


@kernel
def find_planes(grid: Grid) -> Planes:
    sums, columns = tile_sums(grid.depth, grid.across, grid.down), grid.depth.shape[1] // TILE
    points, normals, scatter = fit_tiles(sums)
    order, known, flats = ranked(scatter), 0, 0
    for tile in range(len(order)):
        known += points[tile, 2] > 0
    # A noisier sensor raises the bar for flatness.
    flat = min(max(FLAT, 2.5 * scatter[order[known // 3]]), MAX_FLAT) if known else FLAT
    while flats < known and scatter[order[flats]] < flat:
        flats += 1
    near = NEAR_PLANE * flat / FLAT
    regions, totals = grow_regions(sums, points, normals, order[:flats], columns, near)
    owner, equations = join_regions(regions, totals, near)
    return Planes(points, scatter, owner, equations, order, columns)


@step
def tile_sums(depth: np.ndarray, across: np.ndarray, down: np.ndarray) -> np.ndarray:
    """For each tile, the sums of 1, x, y, w, xx, xy, yy, xw, yw and ww, where (x, y) is the ray and w is 1/z."""
    rows, columns = depth.shape[0] // TILE, depth.shape[1] // TILE
    sums = np.zeros((rows * columns, 10))
    strip = np.empty((6, depth.shape[1]))
    for row in range(rows):
        strip[:] = 0
        for v in range(row * TILE, (row + 1) * TILE):
            y = np.float64(down[v])
            for u in range(depth.shape[1]):
                z = depth[v, u]
                known = 1.0 if z > 0 else 0.0
                w = known * (np.float32(1) / max(z, np.float32(1e-3)))
                strip[0, u] += known
                strip[1, u] += known * y
                strip[2, u] += known * y * y
                strip[3, u] += w
                strip[4, u] += w * y
                strip[5, u] += w * w
        for u in range(columns * TILE):
            x, n, sy, sw = np.float64(across[u]), strip[0, u], strip[1, u], strip[3, u]
            terms = (n, n * x, sy, sw, n * x * x, sy * x, strip[2, u], sw * x, strip[4, u], strip[5, u])
            for term in range(10):
                sums[row * columns + u // TILE, term] += terms[term]
    return sums


@helper
def fit(sums: np.ndarray) -> tuple[float, float, float, float, float]:
    """The plane (a, b, c, d) that fits these sums, and the scatter about it."""
    n = sums[0]
    x, y, w = sums[1] / n, sums[2] / n, sums[3] / n
    xx, xy, yy = sums[4] / n - x * x, sums[5] / n - x * y, sums[6] / n - y * y
    xw, yw, ww = sums[7] / n - x * w, sums[8] / n - y * w, sums[9] / n - w * w
    determinant = max(xx * yy - xy * xy, 1e-24)
    a, b = (xw * yy - yw * xy) / determinant, (yw * xx - xw * xy) / determinant
    c = w - a * x - b * y
    d = 1 / np.sqrt(a * a + b * b + c * c)
    return -a * d, -b * d, -c * d, d, np.sqrt(max(ww - a * xw - b * yw, 0.0))


@step
def fit_tiles(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    points, normals, scatter = np.zeros((len(sums), 3)), np.zeros((len(sums), 3)), np.zeros(len(sums))
    for tile in range(len(sums)):
        n, x, y, w = sums[tile, 0], sums[tile, 1], sums[tile, 2], sums[tile, 3]
        scatter[tile] = 1e9
        if n >= MIN_FILL * TILE * TILE:
            normals[tile, 0], normals[tile, 1], normals[tile, 2], _, scatter[tile] = fit(sums[tile])
            points[tile, 0], points[tile, 1], points[tile, 2] = x / w, y / w, n / w
    return points, normals, scatter


@step
def grow_regions(
    sums: np.ndarray, points: np.ndarray, normals: np.ndarray, order: np.ndarray, columns: int, near: float
) -> tuple[np.ndarray, np.ndarray]:
    """Grow from the flattest tiles first, refitting as a region grows. Gives each tile's region, and their sums."""
    free, regions = np.zeros(len(sums), np.bool_), np.full(len(sums), -1)
    for tile in order:
        free[tile] = True
    totals, queue, count = np.zeros((len(order), 10)), np.empty(len(sums), np.int64), 0
    for seed in order:
        if not free[seed]:
            continue
        free[seed], queue[0], head, tail = False, seed, 0, 1
        total = totals[count]
        while head < tail:
            tile = queue[head]
            head += 1
            regions[tile] = count
            for term in range(10):
                total[term] += sums[tile, term]
            a, b, c, d, _ = fit(total)
            column = tile % columns
            for other in (tile - columns, tile + columns, tile - (column > 0), tile + (column < columns - 1)):
                if 0 <= other < len(sums) and free[other]:
                    z = points[other, 2]
                    off = abs(a * points[other, 0] + b * points[other, 1] + c * z + d)
                    facing = a * normals[other, 0] + b * normals[other, 1] + c * normals[other, 2]
                    if off < near * max(z, z * z, 0.8) and facing > SAME_DIRECTION:
                        free[other], queue[tail] = False, other
                        tail += 1
        count += 1
    return regions, totals[:count]


@step
def join_regions(regions: np.ndarray, totals: np.ndarray, near: float) -> tuple[np.ndarray, np.ndarray]:
    """Join regions that lie in one plane, as the parts of a table seen between the things on it do."""
    plane_of, equations = np.full(len(totals), -1), np.zeros((MAX_PLANES, 4))
    joined, count = np.zeros((MAX_PLANES, 10)), 0
    minus_sizes = np.empty(len(totals))
    for region in range(len(totals)):
        minus_sizes[region] = -totals[region, 0]
    for region in ranked(minus_sizes):
        n, x, y, w = totals[region, 0], totals[region, 1], totals[region, 2], totals[region, 3]
        a, b, c, _, _ = fit(totals[region])
        z, plane = n / w, 0
        while plane < count:
            pa, pb, pc, pd = equations[plane, 0], equations[plane, 1], equations[plane, 2], equations[plane, 3]
            off = abs((pa * x + pb * y + pc * n) / w + pd)
            if off < 1.5 * near * max(z, z * z, 0.8) and a * pa + b * pb + c * pc > 0.97:
                break
            plane += 1
        if plane == count and (count == MAX_PLANES or n < MIN_TILES * TILE * TILE * 0.9):
            continue
        plane_of[region], count = plane, max(count, plane + 1)
        for term in range(10):
            joined[plane, term] += totals[region, term]
        equations[plane, 0], equations[plane, 1], equations[plane, 2], equations[plane, 3], _ = fit(joined[plane])
    owner = np.full(len(regions), -1)
    for tile in range(len(regions)):
        if regions[tile] >= 0:
            owner[tile] = plane_of[regions[tile]]
    return owner, equations[:count]


@step
def widened(tiles: np.ndarray, reach: int) -> np.ndarray:
    """A mask of tiles (rows, columns), with all those added that are within `reach` of it each way."""
    rows, columns = tiles.shape
    wide, result = np.zeros(tiles.shape, np.bool_), np.zeros(tiles.shape, np.bool_)
    for v in range(rows):
        for u in range(columns):
            if tiles[v, u]:
                for other in range(max(u - reach, 0), min(u + reach + 1, columns)):
                    wide[v, other] = True
        for other in range(max(v - reach, 0), min(v + reach + 1, rows)):
            for u in range(columns):
                result[other, u] |= wide[v, u]
    return result
