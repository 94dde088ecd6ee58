"""Soft-binned histograms, which change smoothly with their input.

Each function fills `counts`, which must start at zero and has an entry for each bin. It leaves the square roots of the
counts, so that the Euclidean distance between two histograms is their Hellinger distance.
"""

import math

import numpy as np

from mgc_ros.features.fast_math import turn
from mgc_ros.support.jit import helper


@helper()
def histogram_1d(counts: np.ndarray, values: np.ndarray, weights: np.ndarray) -> None:
    """Count values from 0 to 1, sharing each between its two nearest bins. Values outside go to the end bins."""
    for i in range(len(values)):
        low, share = split_between_bins(values[i], len(counts))
        counts[np.uint64(low)] += weights[i] * (1 - share)
        counts[np.uint64(low + 1)] += weights[i] * share
    _take_roots(counts)


@helper()
def histogram_2d(counts: np.ndarray, down: np.ndarray, across: np.ndarray, weights: np.ndarray, columns: int) -> None:
    """As `histogram_1d`, for pairs of values. The bins are stored row after row."""
    rows = len(counts) // columns
    for i in range(len(weights)):
        row, lower = split_between_bins(down[i], rows)
        column, right = split_between_bins(across[i], columns)
        first = row * columns + column
        counts[np.uint64(first)] += weights[i] * (1 - lower) * (1 - right)
        counts[np.uint64(first + 1)] += weights[i] * (1 - lower) * right
        counts[np.uint64(first + columns)] += weights[i] * lower * (1 - right)
        counts[np.uint64(first + columns + 1)] += weights[i] * lower * right
    _take_roots(counts)


@helper(fastmath=True)
def angle_histogram(counts: np.ndarray, xs: np.ndarray, ys: np.ndarray, weights: np.ndarray, min_radius: float) -> None:
    """As `histogram_1d`, for the angles of points. Each counts by how far it lies beyond `min_radius`."""
    bins, masses, places = len(counts), np.empty(len(xs)), np.empty(len(xs))
    for i in range(len(xs)):  # apart from the counting, which cannot be vectorised
        x, y = xs[i], ys[i]
        masses[i], places[i] = weights[i] * (math.sqrt(x * x + y * y) - min_radius), turn(x, y) * bins
    for i in range(len(xs)):
        if masses[i] > 0:
            low = min(int(places[i]), bins - 1)
            counts[np.uint64(low)] += masses[i] * (1 - (places[i] - low))
            counts[np.uint64(low + 1 if low + 1 < bins else 0)] += masses[i] * (places[i] - low)
    _take_roots(counts)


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
