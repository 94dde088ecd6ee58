"""The parts of the default signature that come from the outline and from depth."""

import math

import numpy as np
from numba import njit

from mgc_ros.features.appearance import Parts
from mgc_ros.features.histograms import line, table
from mgc_ros.features.surface import surface_of
from mgc_ros.records.scene import Crop

SIZE_STEPS = math.log(0.008) + 0.4 * np.arange(14)  # log metres, from 8 mm to 1.4 m
SIZE_TOLERANCE = 0.3  # log metres: how much an object's visible size changes with the view
DEPTH_NOISE = 0.01  # metres
FEWEST_POINTS = 8
PAIRS = 1500
GENTLE = 8.0  # 1/metres: curvature is binned evenly below this and by its logarithm above


def outline(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray, float, float]:
    """Each cell's x and y in units of the object's radius, and the sides in cells of a rectangle with its moments."""
    v, u = np.nonzero(mask)
    x, y = u - u.sum() / len(u), v - v.sum() / len(v)
    xx, xy, yy = 12 * (x @ x) / len(x) + 1, 12 * (x @ y) / len(x), 12 * (y @ y) / len(x) + 1
    mean, spread = (xx + yy) / 2, math.hypot((xx - yy) / 2, xy)
    radius = math.sqrt(mean / 6)
    return x / radius, y / radius, math.sqrt(mean + spread), math.sqrt(mean - spread)


def silhouette(x: np.ndarray, y: np.ndarray, length: float, width: float) -> Parts:
    even = np.full(len(x), 1 / len(x))
    return {
        "elongation": np.array([math.log(length / width)]),
        "fill": np.array([math.log(len(x) / (length * width))]),
        "profile": table(y / 3.6 + 0.5, abs(x) / 1.3, even, 5, 3),
        "lean": np.array([x * y, x * x * x, x * y * y]) @ even,
    }


def solid(cells: Crop, length: float, width: float) -> Parts:
    """Metric size and curvature. `length` and `width` are the outline's, in cells."""
    assert cells.depth is not None and cells.camera is not None
    measured = np.sort(cells.depth[cells.depth > 0])
    middle = float(measured[len(measured) // 2])
    pitch = middle / math.sqrt(cells.camera.fx * cells.camera.fy)
    points, normals = surface_of(cells, cells.mask.size)
    near = abs(points[:, 2] - middle) < 1.2 * length * pitch  # the rest is background that leaked into the mask
    points, normals = points[near], normals[near]
    extents = np.array([0, width * pitch, length * pitch])
    curvatures = np.zeros(1)
    if len(points) >= FEWEST_POINTS:
        points -= np.ones(len(points)) @ points / len(points)
        extents = np.sqrt(abs(np.linalg.eigvalsh(points.T @ points)) * 12 / len(points))
        curvatures = _curvatures(points, normals)
    even = np.full(len(curvatures), 1 / len(curvatures))
    return {
        "length": _size(math.hypot(extents[2], DEPTH_NOISE)),
        "width": _size(width * pitch),
        "area": _size(math.sqrt(np.count_nonzero(cells.mask)) * pitch),
        "breadth": _size(math.hypot(extents[1], DEPTH_NOISE)),
        "curvature": line(np.arcsinh(curvatures / GENTLE) / 5 + 0.5, even, 13),
        "facing": np.ones(len(normals)) @ (normals[:, :2] * normals[:, :1]) / max(len(normals), 1),
    }


def _size(metres: float) -> np.ndarray:
    """A unit bump on the scale of sizes. Two bumps are never more than √2 apart, so one bad size cannot outvote all."""
    place = min(max(math.log(metres), SIZE_STEPS[0]), SIZE_STEPS[-1])
    bump = np.exp(-(((place - SIZE_STEPS) / (2 * SIZE_TOLERANCE)) ** 2))
    return bump / math.sqrt(bump @ bump)


@njit(cache=True, nogil=True, error_model="numpy")
def _curvatures(points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """How fast the normal turns between pairs of points, in 1/metres: 1/r on a ball, below 0 in a hollow."""
    curvatures = np.empty(PAIRS)
    for pair in range(PAIRS):
        # A Fibonacci lattice spreads the pairs evenly, with no random numbers.
        turn = pair * 0.618033988749895
        i, j = pair * len(points) // PAIRS, int((turn - int(turn)) * len(points))
        bend = square = 0.0
        for axis in range(3):
            step = points[j, axis] - points[i, axis]
            bend += (normals[j, axis] - normals[i, axis]) * step
            square += step * step
        curvatures[pair] = bend / (square + DEPTH_NOISE * math.sqrt(square) + 1e-12)
    return curvatures
