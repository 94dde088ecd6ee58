"""The cells of an object's mask, and the parts of the default signature that come from the mask alone."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from mgc_ros.features.histograms import table

Parts = dict[str, np.ndarray | tuple[float, ...]]

RIM = 3.0  # cells. Those nearer the outline count less: colour and depth are never quite registered
TALLEST, WIDEST = 1.8, 1.3  # radii from the centre that the profile spans


class Outline(NamedTuple):
    """The arrays have an entry for each cell of the mask."""

    rows: np.ndarray
    columns: np.ndarray
    x: np.ndarray  # from the centre, in units of the object's radius
    y: np.ndarray
    level: np.ndarray  # from about 0 at the top to about 1 at the bottom
    weights: np.ndarray  # they fall towards the outline, and sum to 1
    length: float  # cells: the sides of a rectangle with the mask's moments
    width: float


def outline_of(mask: np.ndarray) -> Outline:
    return Outline(*_trace(cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 3), int(np.count_nonzero(mask))))


def silhouette(outline: Outline) -> Parts:
    down, across, even, lean = _fold(outline.x, outline.y)
    return {
        "elongation": (math.log(outline.length / outline.width),),
        "fill": (math.log(len(outline.x) / (outline.length * outline.width)),),
        "profile": table(down, across, even, 5, 3),
        "lean": lean,
    }


@njit(cache=True, nogil=True, error_model="numpy")
def _trace(inset: np.ndarray, count: int) -> tuple:
    """The fields of `Outline`, from each cell's distance to the background."""
    rows, columns, weights = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count)
    found, total, centre_u, centre_v = 0, 0.0, 0.0, 0.0
    for v in range(inset.shape[0]):
        for u in range(inset.shape[1]):
            if inset[v, u] > 0:
                inward = min(float(inset[v, u]), RIM)
                rows[found], columns[found], weights[found] = v, u, inward * math.sqrt(inward)
                found, total, centre_u, centre_v = found + 1, total + weights[found], centre_u + u, centre_v + v
    x, y, level = np.empty(count), np.empty(count), np.empty(count)
    xx, xy, yy = 1.0, 0.0, 1.0  # times 12, so that they are squared sides; one cell has sides of 1
    for i in range(count):
        x[i], y[i] = columns[i] - centre_u / count, rows[i] - centre_v / count
        xx, xy, yy = xx + 12 / count * x[i] * x[i], xy + 12 / count * x[i] * y[i], yy + 12 / count * y[i] * y[i]
    mean, spread = (xx + yy) / 2, math.hypot((xx - yy) / 2, xy)
    radius = math.sqrt(mean / 6)
    for i in range(count):
        x[i], y[i], level[i], weights[i] = x[i] / radius, y[i] / radius, y[i] / math.sqrt(yy) + 0.5, weights[i] / total
    return rows, columns, x, y, level, weights, math.sqrt(mean + spread), math.sqrt(mean - spread)


@njit(cache=True, nogil=True, error_model="numpy")
def _fold(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, ...]:
    """Places and weights for the profile, left and right folded together; and the moments that tell left from right."""
    down, across, even, lean = np.empty(len(x)), np.empty(len(x)), np.empty(len(x)), np.zeros(3)
    for i in range(len(x)):
        down[i], across[i], even[i] = y[i] / (2 * TALLEST) + 0.5, abs(x[i]) / WIDEST, 1 / len(x)
        for moment, factor in enumerate((y[i], x[i] * x[i], y[i] * y[i])):
            lean[moment] += even[i] * x[i] * factor
    return down, across, even, lean
