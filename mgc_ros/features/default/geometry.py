"""Compute the default signature's features that need depth: metric size and curvature."""

import math

import numpy as np

from mgc_ros.features.default.cells import Cells
from mgc_ros.features.default.outline import Outline
from mgc_ros.features.fast_math import arcsinh
from mgc_ros.features.histograms import histogram_1d
from mgc_ros.features.surface import fit_normals
from mgc_ros.support.jit import helper

MIN_SIZE, SIZE_STEP = 0.008, 0.4  # metres, and steps of their logarithm: 14 bins reach from 8 mm to 1.4 m
SIZE_TOLERANCE = 0.3  # log metres: how much an object's visible size changes with the view
DEPTH_NOISE = 0.01  # metres
MIN_POINTS = 8
DEPTH_CLIP_SHARE = 0.35  # depths are clipped to this share of the object's length on each side of the median
CURVATURE_PAIRS = 1500
LINEAR_CURVATURE = 8.0  # 1/metres: curvature is binned evenly below this and by its logarithm above
CURVATURE_RANGE = 5.0  # on that scale, from a hollow to a ball of 2 cm radius
Covariance = tuple[float, float, float, float, float, float]  # xx, yy, zz, xy, xz and yz


@helper()
def add_geometry(record: np.void, cells: Cells, outline: Outline) -> None:
    middle = _median_depth(cells)
    pitch = middle / math.sqrt(cells.intrinsics[0] * cells.intrinsics[1])  # metres from cell to cell
    along, across = _greatest_variances(_covariance(cells, outline, middle, DEPTH_CLIP_SHARE * outline.length * pitch))
    _encode_size(record["length"][:], math.sqrt(12 * abs(along) + DEPTH_NOISE**2))
    _encode_size(record["breadth"][:], math.sqrt(12 * abs(across) + DEPTH_NOISE**2))
    _encode_size(record["width"][:], outline.width * pitch)
    _encode_size(record["area"][:], math.sqrt(cells.filled) * pitch)
    points, normals = fit_normals(cells.depth, cells.intrinsics)
    _add_curvature(record, points, normals)
    sideways = askew = 0.0
    for i in range(len(normals)):
        sideways, askew = sideways + normals[i, 0] * normals[i, 0], askew + normals[i, 0] * normals[i, 1]
    record["facing"][0], record["facing"][1] = sideways / max(len(normals), 1), askew / max(len(normals), 1)


@helper()
def _median_depth(cells: Cells) -> float:
    """Positive floats are ordered as their bits are, so the median is found a bit at a time, with no sorting."""
    depths, median = cells.depth.ravel(), 0
    rank = len(depths) - cells.measured + cells.measured // 2
    for bit in range(30, -1, -1):
        trial, below = np.int32(median | 1 << bit).view(np.float32), 0
        for i in range(len(depths)):
            below += depths[i] < trial
        if np.int32(below) <= rank:  # a narrow sum takes more depths at a time
            median |= 1 << bit
    return float(np.int32(median).view(np.float32))


@helper(fastmath=True)
def _covariance(cells: Cells, outline: Outline, middle: float, max_offset: float) -> Covariance:
    """The covariance of the cells in space. Depth is clipped, because at an outline it is often the background's."""
    depth, (fx, fy, cx, cy) = cells.depth, cells.intrinsics
    mx = my = mz = xx = xy = xz = yy = yz = zz = 0.0
    for i in range(len(outline.rows)):
        v, u, w = outline.rows[i], outline.columns[i], outline.weights[i]
        z = min(max(np.float64(depth[v, u]), middle - max_offset), middle + max_offset) if depth[v, u] > 0 else middle
        x, y = (u - cx) / fx * z, (v - cy) / fy * z
        mx, my, mz = mx + w * x, my + w * y, mz + w * z
        xx, xy, xz = xx + w * x * x, xy + w * x * y, xz + w * x * z
        yy, yz, zz = yy + w * y * y, yz + w * y * z, zz + w * z * z
    return xx - mx * mx, yy - my * my, zz - mz * mz, xy - mx * my, xz - mx * mz, yz - my * mz


@helper()
def _greatest_variances(covariance: Covariance) -> tuple[float, float]:
    """The two greatest eigenvalues, by the cosine formula for the roots of a cubic."""
    xx, yy, zz, xy, xz, yz = covariance
    mean = (xx + yy + zz) / 3
    xx, yy, zz = xx - mean, yy - mean, zz - mean
    radius = math.sqrt((xx * xx + yy * yy + zz * zz + 2 * (xy * xy + xz * xz + yz * yz)) / 6)
    determinant = xx * (yy * zz - yz * yz) - xy * (xy * zz - yz * xz) + xz * (xy * yz - yy * xz)
    angle = math.acos(min(max(determinant / (2 * radius**3 + 1e-300), -1.0), 1.0)) / 3
    return mean + 2 * radius * math.cos(angle), mean + 2 * radius * math.cos(angle - math.tau / 3)


@helper()
def _encode_size(bins: np.ndarray, metres: float) -> None:
    """Encode a size as a Gaussian over bins of log size, with unit length.

    Two such vectors are never more than √2 apart, so one badly measured size cannot outweigh the other features.
    """
    place, total = min(max(math.log(metres / MIN_SIZE), 0.0), SIZE_STEP * (len(bins) - 1)), 0.0
    for i in range(len(bins)):
        bins[i] = math.exp(-0.5 * ((place - SIZE_STEP * i) / SIZE_TOLERANCE) ** 2)
        total += bins[i]
    for i in range(len(bins)):
        bins[i] = math.sqrt(bins[i] / total)


@helper(fastmath=True)
def _add_curvature(record: np.void, points: np.ndarray, normals: np.ndarray) -> None:
    """How fast the normal turns between pairs of points, in 1/metres: 1/r on a ball, below 0 in a hollow."""
    curvatures, squares, weights = np.zeros(CURVATURE_PAIRS), np.zeros(CURVATURE_PAIRS), np.empty(CURVATURE_PAIRS)
    for pair in range(CURVATURE_PAIRS if len(points) >= MIN_POINTS else 0):
        # A Fibonacci lattice spreads the pairs evenly, with no random numbers.
        turn = pair * 0.618033988749895
        i, j = np.uint64(pair * len(points) // CURVATURE_PAIRS), np.uint64((turn - int(turn)) * len(points))
        bend = square = 0.0
        for axis in range(3):
            step = points[j, axis] - points[i, axis]
            bend += (normals[j, axis] - normals[i, axis]) * step
            square += step * step
        curvatures[pair], squares[pair] = bend, square
    for pair in range(CURVATURE_PAIRS):
        curvature = curvatures[pair] / (squares[pair] + DEPTH_NOISE * math.sqrt(squares[pair]) + 1e-12)
        curvatures[pair] = arcsinh(curvature / LINEAR_CURVATURE) / CURVATURE_RANGE + 0.5
        weights[pair] = 1 / CURVATURE_PAIRS
    histogram_1d(record["curvature"][:], curvatures, weights)
