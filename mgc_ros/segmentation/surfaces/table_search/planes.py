"""Find the frame's planes by growing patches of small flat tiles.

A plane is linear in inverse depth, 1/z = a·x/z + b·y/z + c, and a depth camera's noise is nearly even in inverse depth.
So every fit here is ordinary least squares, from sums that add up when tiles join.
"""

from typing import NamedTuple

import numpy as np

from mgc_ros.segmentation.grid import Grid
from mgc_ros.segmentation.jit import allocating_helper, fastmath_helper, fastmath_kernel
from mgc_ros.segmentation.surfaces.argsort import argsort

TILE_SIDE = 8  # grid pixels
MIN_DEPTH_SHARE = 0.3  # of a tile's pixels; it is low because a dark table is full of holes
MIN_TILES = 2
MAX_PLANES = 32  # generous, since the visible bits of a covered table rank after the boxes on it
FLAT_SCATTER = 0.003  # 1/m: the most scatter of a flat tile; a Kinect gives about a third of this
MAX_FLAT_SCATTER = 0.02  # 1/m: the limit for a noisy sensor; with more, the frame is only noise
PLANE_TOLERANCE = 0.005  # metres at a depth of 1 m
SAME_NORMAL_COSINE = 0.9  # loose, because one tile's normal is noisy
PARALLEL_COSINE, PERPENDICULAR_COSINE = 0.94, 0.5  # within 20° of parallel, and within 30° of perpendicular


class Planes(NamedTuple):
    """Tiles are in row order. Planes are (a, b, c, d) with the unit normal towards the camera, largest first."""

    points: np.ndarray  # (tiles, 3): each tile's centre, 0 where it has too little depth
    scatter: np.ndarray  # (tiles,) 1/m, about the tile's own plane
    owner: np.ndarray  # (tiles,) the plane that each lies in, or -1
    equations: np.ndarray  # (planes, 4)
    order: np.ndarray  # the tiles, flattest first
    columns: int  # tiles in a row


@fastmath_helper
def are_perpendicular(planes: Planes, one: int, other: int) -> bool:
    return abs(cosine(planes.equations[one], planes.equations[other])) < PERPENDICULAR_COSINE


@fastmath_helper
def cosine(first: np.ndarray, second: np.ndarray) -> float:
    """The cosine of the angle between two unit normals."""
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2]


@fastmath_helper
def height_over(planes: Planes, plane: int, tile: int) -> float:
    equations, points = planes.equations, planes.points
    x, y, z = points[tile, 0], points[tile, 1], points[tile, 2]
    return equations[plane, 0] * x + equations[plane, 1] * y + equations[plane, 2] * z + equations[plane, 3]


@fastmath_kernel
def find_planes(grid: Grid) -> Planes:
    sums, columns = tile_sums(grid.depth, grid.across, grid.down), grid.depth.shape[1] // TILE_SIDE
    points, normals, scatter = fit_tiles(sums)
    order, known, flats = argsort(scatter), 0, 0
    for tile in range(len(order)):
        known += points[tile, 2] > 0
    # A noisier sensor is allowed more scatter in a flat tile.
    flat = min(max(FLAT_SCATTER, 2.5 * scatter[order[known // 3]]), MAX_FLAT_SCATTER) if known else FLAT_SCATTER
    while flats < known and scatter[order[flats]] < flat:
        flats += 1
    tolerance = PLANE_TOLERANCE * flat / FLAT_SCATTER
    patches, totals = grow_patches(sums, points, normals, order[:flats], columns, tolerance)
    owner, equations = join_patches(patches, totals, tolerance)
    return Planes(points, scatter, owner, equations, order, columns)


@allocating_helper
def tile_sums(depth: np.ndarray, across: np.ndarray, down: np.ndarray) -> np.ndarray:
    """For each tile, the sums of 1, x, y, w, xx, xy, yy, xw, yw and ww, where (x, y) is the ray and w is 1/z."""
    rows, columns = depth.shape[0] // TILE_SIDE, depth.shape[1] // TILE_SIDE
    sums = np.zeros((rows * columns, 10))
    for row in range(rows):
        strip = np.zeros((6, depth.shape[1]))
        for v in range(row * TILE_SIDE, (row + 1) * TILE_SIDE):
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
        for u in range(columns * TILE_SIDE):
            x, n, sy, sw = np.float64(across[u]), strip[0, u], strip[1, u], strip[3, u]
            terms = (n, n * x, sy, sw, n * x * x, sy * x, strip[2, u], sw * x, strip[4, u], strip[5, u])
            for term in range(10):
                sums[row * columns + u // TILE_SIDE, term] += terms[term]
    return sums


@fastmath_helper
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


@allocating_helper
def fit_tiles(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    points, normals, scatter = np.zeros((len(sums), 3)), np.zeros((len(sums), 3)), np.zeros(len(sums))
    for tile in range(len(sums)):
        n, x, y, w = sums[tile, 0], sums[tile, 1], sums[tile, 2], sums[tile, 3]
        scatter[tile] = 1e9
        if n >= MIN_DEPTH_SHARE * TILE_SIDE * TILE_SIDE:
            normals[tile, 0], normals[tile, 1], normals[tile, 2], _, scatter[tile] = fit(sums[tile])
            points[tile, 0], points[tile, 1], points[tile, 2] = x / w, y / w, n / w
    return points, normals, scatter


@allocating_helper
def grow_patches(
    sums: np.ndarray, points: np.ndarray, normals: np.ndarray, order: np.ndarray, columns: int, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Grow from the flattest tiles first, refitting as a patch grows. Gives each tile's patch, and their sums."""
    free, patches = np.zeros(len(sums), np.bool_), np.full(len(sums), -1)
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
            patches[tile] = count
            for term in range(10):
                total[term] += sums[tile, term]
            a, b, c, d, _ = fit(total)
            column = tile % columns
            for other in (tile - columns, tile + columns, tile - (column > 0), tile + (column < columns - 1)):
                if 0 <= other < len(sums) and free[other]:
                    z = points[other, 2]
                    off = abs(a * points[other, 0] + b * points[other, 1] + c * z + d)
                    facing = a * normals[other, 0] + b * normals[other, 1] + c * normals[other, 2]
                    if off < tolerance * max(z, z * z, 0.8) and facing > SAME_NORMAL_COSINE:
                        free[other], queue[tail] = False, other
                        tail += 1
        count += 1
    return patches, totals[:count]


@allocating_helper
def join_patches(patches: np.ndarray, totals: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """Join patches that lie in one plane, such as the bits of a table seen between the objects on it."""
    plane_of, equations = np.full(len(totals), -1), np.zeros((MAX_PLANES, 4))
    joined, count = np.zeros((MAX_PLANES, 10)), 0
    minus_sizes = np.empty(len(totals))
    for patch in range(len(totals)):
        minus_sizes[patch] = -totals[patch, 0]
    for patch in argsort(minus_sizes):
        n, x, y, w = totals[patch, 0], totals[patch, 1], totals[patch, 2], totals[patch, 3]
        a, b, c, _, _ = fit(totals[patch])
        z, plane = n / w, 0
        while plane < count:
            pa, pb, pc, pd = equations[plane, 0], equations[plane, 1], equations[plane, 2], equations[plane, 3]
            off = abs((pa * x + pb * y + pc * n) / w + pd)
            if off < 1.5 * tolerance * max(z, z * z, 0.8) and a * pa + b * pb + c * pc > 0.97:
                break
            plane += 1
        if plane == count and (count == MAX_PLANES or n < MIN_TILES * TILE_SIDE * TILE_SIDE * 0.9):
            continue
        plane_of[patch], count = plane, max(count, plane + 1)
        for term in range(10):
            joined[plane, term] += totals[patch, term]
        equations[plane, 0], equations[plane, 1], equations[plane, 2], equations[plane, 3], _ = fit(joined[plane])
    owner = np.full(len(patches), -1)
    for tile in range(len(patches)):
        if patches[tile] >= 0:
            owner[tile] = plane_of[patches[tile]]
    return owner, equations[:count]


@allocating_helper
def dilate_tiles(tiles: np.ndarray, radius: int) -> np.ndarray:
    """Dilate a mask of tiles (rows, columns) by a square that extends `radius` tiles each way."""
    rows, columns = tiles.shape
    wide, result = np.zeros(tiles.shape, np.bool_), np.zeros(tiles.shape, np.bool_)
    for v in range(rows):
        for u in range(columns):
            if tiles[v, u]:
                for other in range(max(u - radius, 0), min(u + radius + 1, columns)):
                    wide[v, other] = True
        for other in range(max(v - radius, 0), min(v + radius + 1, rows)):
            for u in range(columns):
                result[other, u] |= wide[v, u]
    return result
