"""Soft-binned histograms, which change smoothly with their input.

Each function fills `counts`, which must start at zero and has an entry for each bin. It leaves the square roots of the
counts, so that the Euclidean distance between two histograms is their Hellinger distance.
"""

import math

import numpy as np

from mgc_ros.support.jit import helper


@helper()
def histogram_1d(counts: np.ndarray, values: np.ndarray, weights: np.ndarray) -> None:
    """Count values from 0 to 1, sharing each between its two nearest bins. Values outside go to the end bins."""
    for i in range(len(values)):
        low, share = split_between_bins(values[i], len(counts))
        counts[low] += weights[i] * (1 - share)
        counts[low + 1] += weights[i] * share
    _take_roots(counts)


@helper()
def histogram_2d(counts: np.ndarray, down: np.ndarray, across: np.ndarray, weights: np.ndarray, columns: int) -> None:
    """As `histogram_1d`, for pairs of values. The bins are stored row after row."""
    rows = len(counts) // columns
    for i in range(len(weights)):
        row, lower = split_between_bins(down[i], rows)
        column, right = split_between_bins(across[i], columns)
        first = row * columns + column
        counts[first] += weights[i] * (1 - lower) * (1 - right)
        counts[first + 1] += weights[i] * (1 - lower) * right
        counts[first + columns] += weights[i] * lower * (1 - right)
        counts[first + columns + 1] += weights[i] * lower * right
    _take_roots(counts)


@helper()
def angle_histogram(counts: np.ndarray, points: np.ndarray, weights: np.ndarray, min_radius: float) -> None:
    """As `histogram_1d`, for the angles of complex points. Each counts by how far it lies beyond `min_radius`."""
    bins = len(counts)
    for i in range(len(points)):
        x, y = points[i].real, points[i].imag
        if x * x + y * y > min_radius * min_radius:
            mass, value = weights[i] * (math.sqrt(x * x + y * y) - min_radius), turn(x, y) * bins
            low = min(int(value), bins - 1)
            counts[low] += mass * (1 - (value - low))
            counts[low + 1 if low + 1 < bins else 0] += mass * (value - low)
    _take_roots(counts)


@helper()
def turn(x: float, y: float) -> float:
    """The angle of (x, y) as a share of a full turn, from 0 to 1. Within 0.005° of `atan2`, and much faster."""
    ratio = min(abs(x), abs(y)) / (max(abs(x), abs(y)) + 1e-300)
    square = ratio * ratio
    share = ratio * (0.9992150 + square * (-0.3211819 + square * (0.1462766 - square * 0.0389929))) / math.tau
    share = 0.25 - share if abs(y) > abs(x) else share
    share = 0.5 - share if x < 0 else share
    return 1 - share if y < 0 else share


@helper()
def arcsinh(x: float) -> float:
    """A scale that is even near 0 and logarithmic far from it. The C library's own takes three times as long."""
    return math.copysign(math.log(abs(x) + math.sqrt(x * x + 1)), x)


@helper()
def split_between_bins(value: float, bins: int) -> tuple[int, float]:
    """The bin below a value from 0 to 1, and the share of the value's weight that goes to the next bin."""
    value = min(value, 1.0) * (bins - 1) if value > 0 else 0.0
    low = min(int(value), bins - 2)
    return low, value - low


@helper()
def _take_roots(counts: np.ndarray) -> None:
    for i in range(len(counts)):
        counts[i] = math.sqrt(max(counts[i], 0.0))
