"""Measure the plane that things stand on: its tiles, its true surface, and the walls around it."""

from typing import NamedTuple

import numpy as np

from mgc_ros.segmentation.boxes import plane_axes
from mgc_ros.segmentation.jit import helper, kernel, step
from mgc_ros.segmentation.surfaces.planes import Planes, are_square, height_over, widened

MIN_NOISE = 1e-4  # 1/m
STIFFNESS = 1e-3  # a small table may bend little, as its few tiles would fit anything
TERMS = 6  # of a quadratic in x and y
DROP = 0.05  # metres below the table
PARTED = 3  # tiles from each side over which two pieces of a table reach for each other
BEHIND = 0.03  # metres


class Table(NamedTuple):
    plane: np.ndarray  # (a, b, c, d)
    axes: np.ndarray  # (3, 3), from `plane_axes`
    tiles: np.ndarray  # (rows, columns) bool
    surface: np.ndarray  # inverse depth as a quadratic of the ray: a depth camera bends a plane by millimetres
    noise: float  # 1/m
    walls: np.ndarray  # (n, 4): planes too large to belong to an object


@kernel
def measure_table(planes: Planes, support: int, large: np.ndarray, wanted: np.ndarray) -> Table:
    """`large` tells which planes are longer than any object, and `wanted` which tiles are in the workspace."""
    own, plane = main_piece(planes, support, wanted), planes.equations[support]
    tiles, count = np.empty(len(own), np.int64), 0
    for tile in planes.order:
        tiles[count], count = tile, count + own[tile]
    noise = max(planes.scatter[tiles[count // 2]], MIN_NOISE)
    surface = fit_surface(planes.points, tiles[:count], noise)
    walls = find_walls(planes, support, large, tiles[:count])
    return Table(plane, plane_axes(plane), own.reshape(-1, planes.columns), surface, noise, walls)


@step
def main_piece(planes: Planes, support: int, wanted: np.ndarray) -> np.ndarray:
    """Leave out what only shares the table's height. Pieces parted by objects or holes, not by a drop, are one."""
    count, columns = len(planes.owner), planes.columns
    own = np.empty(count, np.bool_)
    for tile in range(count):
        own[tile] = planes.owner[tile] == support
    free = widened(own.reshape(-1, columns), PARTED).ravel()
    for tile in range(count):
        free[tile] &= own[tile] or planes.points[tile, 2] == 0 or height_over(planes, support, tile) >= -DROP
    pieces, stack, best, most = np.full(count, -1), np.empty(count, np.int64), 0, 0
    for seed in range(count):
        stack[0], top, size = seed, int(free[seed]), 0
        free[seed] = False
        while top:
            top -= 1
            tile = stack[top]
            pieces[tile], size, column = seed, size + (own[tile] and wanted[tile]), tile % columns
            for other in (tile - columns, tile + columns, tile - (column > 0), tile + (column < columns - 1)):
                if 0 <= other < count and free[other]:
                    free[other], stack[top], top = False, other, top + 1
        if size > most:
            best, most = seed, size
    for tile in range(count):
        own[tile] &= pieces[tile] == best
    return own


@step
def fit_surface(points: np.ndarray, tiles: np.ndarray, noise: float) -> np.ndarray:
    """The table's bent surface, fitted so that flat things on it count for little."""
    surface, terms, system = np.zeros(TERMS), np.empty(TERMS + 1), np.empty((TERMS, TERMS + 1))
    for attempt in range(3):
        for row in range(TERMS):
            for column in range(TERMS + 1):
                system[row, column] = (row == column) * (STIFFNESS if row > 2 else 1e-9)
        for tile in tiles:
            w = 1 / points[tile, 2]
            x, y = points[tile, 0] * w, points[tile, 1] * w
            terms[0], terms[1], terms[2], terms[3], terms[4], terms[5], terms[6] = 1, x, y, x * x, x * y, y * y, w
            for row in range(TERMS):
                w -= surface[row] * terms[row]
            weight = 1 / (1 + (w / (2 * noise)) ** 4) if attempt else 1.0
            for row in range(TERMS):
                for column in range(TERMS + 1):
                    system[row, column] += weight * terms[row] * terms[column]
        solve(system, surface)
    return surface


@helper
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


@step
def find_walls(planes: Planes, support: int, large: np.ndarray, tiles: np.ndarray) -> np.ndarray:
    """A wall has no table behind it, which tells it from a large flat object."""
    walls, count = np.empty((len(large), 4)), 0
    for plane in range(len(large)):
        if large[plane] and are_square(planes, plane, support):
            behind = 0
            for tile in tiles:
                behind += height_over(planes, plane, tile) < -BEHIND
            for term in range(4):
                walls[count, term] = planes.equations[plane, term]
            count += behind < 0.02 * len(tiles)
    return walls[:count]
