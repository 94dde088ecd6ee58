"""Histograms that change smoothly with their input. Their roots compare by Euclidean (Hellinger) distance."""

import math

import numpy as np
from numba import njit


@njit(cache=True, nogil=True, error_model="numpy")
def line(places: np.ndarray, weights: np.ndarray, bins: int) -> np.ndarray:
    """Root counts of places from 0 to 1, each shared between its two nearest bins. Those outside go to the ends."""
    counts = np.zeros(bins)
    for i in range(len(places)):
        low, share = _between(places[i], bins)
        counts[low] += weights[i] * (1 - share)
        counts[low + 1] += weights[i] * share
    return _roots(counts)


@njit(cache=True, nogil=True, error_model="numpy")
def table(down: np.ndarray, across: np.ndarray, weights: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """As `line`, for pairs of places; row after row."""
    counts = np.zeros(rows * columns)
    for i in range(len(weights)):
        row, lower = _between(down[i], rows)
        column, right = _between(across[i], columns)
        first = row * columns + column
        counts[first] += weights[i] * (1 - lower) * (1 - right)
        counts[first + 1] += weights[i] * (1 - lower) * right
        counts[first + columns] += weights[i] * lower * (1 - right)
        counts[first + columns + 1] += weights[i] * lower * right
    return _roots(counts)


@njit(cache=True, nogil=True, error_model="numpy")
def wheel(angles: np.ndarray, weights: np.ndarray, bins: int) -> np.ndarray:
    """As `line`, for angles in radians."""
    counts = np.zeros(bins)
    for i in range(len(angles)):
        place = angles[i] / math.tau * bins
        low = math.floor(place)
        counts[low % bins] += weights[i] * (1 - (place - low))
        counts[(low + 1) % bins] += weights[i] * (place - low)
    return _roots(counts)


@njit(cache=True, nogil=True)
def _between(place: float, bins: int) -> tuple[int, float]:
    place = min(place, 1.0) * (bins - 1) if place > 0 else 0.0
    low = min(int(place), bins - 2)
    return low, place - low


@njit(cache=True, nogil=True)
def _roots(counts: np.ndarray) -> np.ndarray:
    for i in range(len(counts)):
        counts[i] = math.sqrt(counts[i])
    return counts
