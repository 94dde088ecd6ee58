"""The parts of the default signature that come from depth: metric size and curvature."""

import math

import cv2
import numpy as np
from numba import njit

from mgc_ros.features.histograms import line
from mgc_ros.features.outline import Outline, Parts
from mgc_ros.features.surface import fit_normals
from mgc_ros.records.scene import Crop

SMALLEST, SIZE_STEP, SIZE_BINS = 0.008, 0.4, 14  # metres, and steps of their logarithm: from 8 mm to 1.4 m
SIZE_TOLERANCE = 0.3  # log metres: how much an object's visible size changes with the view
DEPTH_NOISE = 0.01  # metres
FEWEST_POINTS = 8
TRUSTED = 0.35  # of an object's length, to each side of its middle depth
PAIRS = 1500
EVEN_PAIRS = np.full(PAIRS, 1 / PAIRS)
GENTLE = 8.0  # 1/metres: curvature is binned evenly below this and by its logarithm above
CURVATURE_RANGE = 5.0  # on that scale, from a hollow to a ball of 2 cm radius


def solid(cells: Crop, outline: Outline) -> Parts:
    assert cells.depth is not None and cells.camera is not None
    camera, measured = cells.camera, np.sort(cells.depth[cells.depth > 0])
    middle = float(measured[len(measured) // 2])
    pitch = middle / math.sqrt(camera.fx * camera.fy)  # metres from cell to cell
    intrinsics = float(camera.fx), float(camera.fy), float(camera.cx), float(camera.cy)
    spreads = cv2.eigen(_scatter(cells.depth, outline, intrinsics, middle, TRUSTED * outline.length * pitch))[1]
    length, breadth = (math.sqrt(12 * abs(spreads.item(axis)) + DEPTH_NOISE**2) for axis in (0, 1))
    points, normals = fit_normals(cells.depth, *intrinsics)
    curvatures = _curvatures(points, normals) if len(points) >= FEWEST_POINTS else np.zeros(PAIRS)
    return {
        "length": _bump(length),
        "breadth": _bump(breadth),
        "width": _bump(outline.width * pitch),
        "area": _bump(math.sqrt(len(outline.x)) * pitch),
        "curvature": line(np.arcsinh(curvatures / GENTLE) / CURVATURE_RANGE + 0.5, EVEN_PAIRS, 13),
        "facing": normals[:, 0] @ normals[:, :2] / max(len(normals), 1),
    }


@njit(cache=True, nogil=True, error_model="numpy")
def _scatter(
    depth: np.ndarray, outline: Outline, intrinsics: tuple[float, ...], middle: float, reach: float
) -> np.ndarray:
    """The covariance of the cells in space. Depth at an outline is often the background's, so it is kept in reach."""
    fx, fy, cx, cy = intrinsics
    mean, scatter = np.zeros(3), np.zeros((3, 3))
    for i in range(len(outline.rows)):
        v, u = outline.rows[i], outline.columns[i]
        z = min(max(float(depth[v, u]), middle - reach), middle + reach) if depth[v, u] > 0 else middle
        point = (u - cx) / fx * z, (v - cy) / fy * z, z
        for j in range(3):
            mean[j] += outline.weights[i] * point[j]
            for k in range(3):
                scatter[j, k] += outline.weights[i] * point[j] * point[k]
    for j in range(3):
        for k in range(3):
            scatter[j, k] -= mean[j] * mean[k]
    return scatter


@njit(cache=True, nogil=True, error_model="numpy")
def _bump(metres: float) -> np.ndarray:
    """A unit bump on the scale of sizes. Two are never more than √2 apart, so one bad size cannot outvote the rest."""
    place = min(max(math.log(metres / SMALLEST), 0.0), SIZE_STEP * (SIZE_BINS - 1))
    bump, total = np.empty(SIZE_BINS), 0.0
    for i in range(SIZE_BINS):
        bump[i] = math.exp(-0.5 * ((place - SIZE_STEP * i) / SIZE_TOLERANCE) ** 2)
        total += bump[i]
    for i in range(SIZE_BINS):
        bump[i] = math.sqrt(bump[i] / total)
    return bump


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
