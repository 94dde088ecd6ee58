"""Measure the chosen table: its tiles, its surface as the sensor warps it, and the walls around it."""

from typing import NamedTuple

import numpy as np

from mgc_ros.segmentation.jit import allocating_helper, fastmath_helper, fastmath_kernel
from mgc_ros.segmentation.plane_frames import plane_axes
from mgc_ros.segmentation.surfaces.table_search.planes import Planes, are_perpendicular, dilate_tiles, height_over

MIN_NOISE = 1e-4  # 1/m
BEND_PENALTY = 1e-3  # ridge penalty on the quadratic terms, since the few tiles of a small table would fit any bend
QUADRATIC_TERMS = 6  # of a quadratic in x and y
MIN_DROP = 0.05  # metres below the table from which a tile separates two surfaces
BRIDGED_TILES = 3  # the table's tiles are dilated by this many, to connect them across objects and holes
BEHIND_WALL_DISTANCE = 0.03  # metres


class Table(NamedTuple):
    plane: np.ndarray  # (a, b, c, d)
    axes: np.ndarray  # (3, 3), from `plane_axes`
    tiles: np.ndarray  # (rows, columns) bool
    surface: np.ndarray  # inverse depth as a quadratic of the ray: a depth camera bends a plane by millimetres
    noise: float  # 1/m
    walls: np.ndarray  # (n, 4): planes too large to belong to an object


@fastmath_kernel
def measure_table(planes: Planes, support: int, large: np.ndarray, wanted: np.ndarray) -> Table:
    """`large` tells which planes are longer than any object, and `wanted` which tiles are in the workspace."""
    own, plane = main_component(planes, support, wanted), planes.equations[support]
    tiles, count = np.empty(len(own), np.int64), 0
    for tile in planes.order:
        tiles[count], count = tile, count + own[tile]
    noise = max(planes.scatter[tiles[count // 2]], MIN_NOISE)
    surface = fit_surface(planes.points, tiles[:count], noise)
    walls = find_walls(planes, support, large, tiles[:count])
    return Table(plane, plane_axes(plane), own.reshape(-1, planes.columns), surface, noise, walls)


@allocating_helper
def main_component(planes: Planes, support: int, wanted: np.ndarray) -> np.ndarray:
    """The tiles of the plane's largest connected component, without other surfaces of the same height.

    Tiles that are separated by objects or holes count as connected. Those separated by a drop do not.
    """
    count, columns = len(planes.owner), planes.columns
    own = np.empty(count, np.bool_)
    for tile in range(count):
        own[tile] = planes.owner[tile] == support
    free = dilate_tiles(own.reshape(-1, columns), BRIDGED_TILES).ravel()
    for tile in range(count):
        free[tile] &= own[tile] or planes.points[tile, 2] == 0 or height_over(planes, support, tile) >= -MIN_DROP
    components, stack, best, most = np.full(count, -1), np.empty(count, np.int64), 0, 0
    for seed in range(count):
        stack[0], top, size = seed, int(free[seed]), 0
        free[seed] = False
        while top:
            top -= 1
            tile = stack[top]
            components[tile], size, column = seed, size + (own[tile] and wanted[tile]), tile % columns
            for other in (tile - columns, tile + columns, tile - (column > 0), tile + (column < columns - 1)):
                if 0 <= other < count and free[other]:
                    free[other], stack[top], top = False, other, top + 1
        if size > most:
            best, most = seed, size
    for tile in range(count):
        own[tile] &= components[tile] == best
    return own


@allocating_helper
def fit_surface(points: np.ndarray, tiles: np.ndarray, noise: float) -> np.ndarray:
    """Fit the table's warped surface by reweighted least squares, so that flat objects on it count for little."""
    surface, terms, system = (
        np.zeros(QUADRATIC_TERMS),
        np.empty(QUADRATIC_TERMS + 1),
        np.empty((QUADRATIC_TERMS, QUADRATIC_TERMS + 1)),
    )
    for attempt in range(3):
        for row in range(QUADRATIC_TERMS):
            for column in range(QUADRATIC_TERMS + 1):
                system[row, column] = (row == column) * (BEND_PENALTY if row > 2 else 1e-9)
        for tile in tiles:
            w = 1 / points[tile, 2]
            x, y = points[tile, 0] * w, points[tile, 1] * w
            terms[0], terms[1], terms[2], terms[3], terms[4], terms[5], terms[6] = 1, x, y, x * x, x * y, y * y, w
            for row in range(QUADRATIC_TERMS):
                w -= surface[row] * terms[row]
            weight = 1 / (1 + (w / (2 * noise)) ** 4) if attempt else 1.0
            for row in range(QUADRATIC_TERMS):
                for column in range(row, QUADRATIC_TERMS + 1):
                    system[row, column] += weight * terms[row] * terms[column]
        for row in range(QUADRATIC_TERMS):
            for column in range(row):
                system[row, column] = system[column, row]
        solve(system, surface)
    return surface


@fastmath_helper
def solve(system: np.ndarray, solution: np.ndarray) -> None:
    """Gauss-Jordan elimination of a positive definite matrix, with the right-hand side as its last column."""
    size = len(solution)
    for pivot in range(size):
        for row in range(size):
            factor = system[row, pivot] / system[pivot, pivot] * (row != pivot)
            for column in range(size + 1):
                system[row, column] -= factor * system[pivot, column]
    for row in range(size):
        solution[row] = system[row, size] / system[row, row]


@allocating_helper
def find_walls(planes: Planes, support: int, large: np.ndarray, tiles: np.ndarray) -> np.ndarray:
    """A wall has no table behind it, which tells it from a large flat object."""
    walls, count = np.empty((len(large), 4)), 0
    for plane in range(len(large)):
        if large[plane] and are_perpendicular(planes, plane, support):
            behind = 0
            for tile in tiles:
                behind += height_over(planes, plane, tile) < -BEHIND_WALL_DISTANCE
            for term in range(4):
                walls[count, term] = planes.equations[plane, term]
            count += behind < 0.02 * len(tiles)
    return walls[:count]
