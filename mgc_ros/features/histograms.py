"""Histograms that change smoothly with their input. Their roots compare by Euclidean (Hellinger) distance."""

import math

import numpy as np
from numba import njit


@njit(cache=True, nogil=True, error_model="numpy")
def line(places: np.ndarray, weights: np.ndarray, bins: int) -> np.ndarray:
    """Root counts of places from 0 to 1, each shared between its two nearest bins. Those outside go to the ends."""
    counts = np.zeros(bins)
    for i in range(len(places)):
        low, share = between(places[i], bins)
        counts[low] += weights[i] * (1 - share)
        counts[low + 1] += weights[i] * share
    return _roots(counts)


@njit(cache=True, nogil=True, error_model="numpy")
def table(down: np.ndarray, across: np.ndarray, weights: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """As `line`, for pairs of places; row after row."""
    counts = np.zeros(rows * columns)
    for i in range(len(weights)):
        row, lower = between(down[i], rows)
        column, right = between(across[i], columns)
        first = row * columns + column
        counts[first] += weights[i] * (1 - lower) * (1 - right)
        counts[first + 1] += weights[i] * (1 - lower) * right
        counts[first + columns] += weights[i] * lower * (1 - right)
        counts[first + columns + 1] += weights[i] * lower * right
    return _roots(counts)


@njit(cache=True, nogil=True, error_model="numpy")
def wheel(points: np.ndarray, weights: np.ndarray, hub: float, bins: int) -> np.ndarray:
    """As `line`, for the angles of complex points. Each counts by how far it lies beyond the radius `hub`."""
    counts = np.zeros(bins + 2)
    for i in range(len(points)):
        x, y = points[i].real, points[i].imag
        mass = weights[i] * max(math.sqrt(x * x + y * y) - hub, 0.0)
        place = turn(x, y) * bins
        low = int(place)
        counts[low] += mass * (1 - (place - low))
        counts[low + 1] += mass * (place - low)
    counts[0] += counts[bins]
    return _roots(counts[:bins])


@njit(cache=True, nogil=True, error_model="numpy", inline="always")
def turn(x: float, y: float) -> float:
    """The angle of (x, y) as a share of a full turn, from 0 to 1. Within 0.005° of `atan2`, and much faster."""
    ratio = min(abs(x), abs(y)) / (max(abs(x), abs(y)) + 1e-300)
    square = ratio * ratio
    share = ratio * (0.9992150 + square * (-0.3211819 + square * (0.1462766 - square * 0.0389929))) / math.tau
    share = 0.25 - share if abs(y) > abs(x) else share
    share = 0.5 - share if x < 0 else share
    return 1 - share if y < 0 else share


@njit(cache=True, nogil=True)
def between(place: float, bins: int) -> tuple[int, float]:
    """The bin below a place from 0 to 1, and the share that goes to the next."""
    place = min(place, 1.0) * (bins - 1) if place > 0 else 0.0
    low = min(int(place), bins - 2)
    return low, place - low


@njit(cache=True, nogil=True)
def _roots(counts: np.ndarray) -> np.ndarray:
    for i in range(len(counts)):
        counts[i] = math.sqrt(counts[i])
    return counts
