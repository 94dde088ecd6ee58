"""Histograms that change smoothly with their input. Their roots compare by Euclidean (Hellinger) distance.

Each fills `counts`, which must start at zero, and whose length is the number of bins.
"""

import math

import numpy as np

from mgc_ros.support.jit import helper


@helper()
def line(counts: np.ndarray, places: np.ndarray, weights: np.ndarray) -> None:
    """Root counts of places from 0 to 1, each shared between its two nearest bins. Those outside go to the ends."""
    for i in range(len(places)):
        low, share = between(places[i], len(counts))
        counts[low] += weights[i] * (1 - share)
        counts[low + 1] += weights[i] * share
    _take_roots(counts)


@helper()
def table(counts: np.ndarray, down: np.ndarray, across: np.ndarray, weights: np.ndarray, columns: int) -> None:
    """As `line`, for pairs of places; row after row."""
    rows = len(counts) // columns
    for i in range(len(weights)):
        row, lower = between(down[i], rows)
        column, right = between(across[i], columns)
        first = row * columns + column
        counts[first] += weights[i] * (1 - lower) * (1 - right)
        counts[first + 1] += weights[i] * (1 - lower) * right
        counts[first + columns] += weights[i] * lower * (1 - right)
        counts[first + columns + 1] += weights[i] * lower * right
    _take_roots(counts)


@helper()
def wheel(counts: np.ndarray, points: np.ndarray, weights: np.ndarray, hub: float) -> None:
    """As `line`, for the angles of complex points. Each counts by how far it lies beyond the radius `hub`."""
    bins = len(counts)
    for i in range(len(points)):
        x, y = points[i].real, points[i].imag
        if x * x + y * y > hub * hub:
            mass, place = weights[i] * (math.sqrt(x * x + y * y) - hub), turn(x, y) * bins
            low = min(int(place), bins - 1)
            counts[low] += mass * (1 - (place - low))
            counts[low + 1 if low + 1 < bins else 0] += mass * (place - low)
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
def between(place: float, bins: int) -> tuple[int, float]:
    """The bin below a place from 0 to 1, and the share that goes to the next."""
    place = min(place, 1.0) * (bins - 1) if place > 0 else 0.0
    low = min(int(place), bins - 2)
    return low, place - low


@helper()
def _take_roots(counts: np.ndarray) -> None:
    for i in range(len(counts)):
        counts[i] = math.sqrt(max(counts[i], 0.0))
