"""Measure an object's mask, and compute the default signature's features that need only the mask."""

import math
from typing import NamedTuple

import numpy as np

from mgc_ros.features.default.cells import Cells
from mgc_ros.features.histograms import histogram_2d
from mgc_ros.support.jit import helper

RIM_CELLS = 3.0  # cells nearer the outline than this count less: colour and depth are never quite registered
STRAIGHT_STEP, DIAGONAL_STEP = 0.955, 1.3693  # the chamfer weights that best approximate Euclidean distance
PROFILE_HALF_HEIGHT, PROFILE_HALF_WIDTH = 1.8, 1.3  # in units of the object's radius
PROFILE_COLUMNS = 3


class Outline(NamedTuple):
    """The positions and weights of a mask's cells. Each array has an entry for each cell of the mask."""

    rows: np.ndarray
    columns: np.ndarray
    x: np.ndarray  # from the centre, in units of the object's radius
    y: np.ndarray
    relative_y: np.ndarray  # from about 0 at the top to about 1 at the bottom
    weights: np.ndarray  # they fall towards the outline, and sum to 1
    length: float  # cells: the sides of a rectangle with the mask's moments
    width: float


@helper(fastmath=True)
def outline_of(cells: Cells) -> Outline:
    inset, count = _inset(cells.mask), cells.filled
    rows, columns, weights = np.empty(count, np.uint64), np.empty(count, np.uint64), np.empty(count)
    found, total, centre_u, centre_v = 0, 0.0, 0.0, 0.0
    for v in range(inset.shape[0]):
        for u in range(inset.shape[1]):
            if cells.mask[v, u]:
                rows[found], columns[found], weights[found] = v, u, inset[v, u] * math.sqrt(inset[v, u])
                found, total, centre_u, centre_v = found + 1, total + weights[found], centre_u + u, centre_v + v
    x, y, relative_y = np.empty(count), np.empty(count), np.empty(count)
    xx, xy, yy = 1.0, 0.0, 1.0  # times 12, so that they are squared sides; one cell has sides of 1
    for i in range(count):
        x[i], y[i] = columns[i] - centre_u / count, rows[i] - centre_v / count
        xx, xy, yy = xx + 12 / count * x[i] * x[i], xy + 12 / count * x[i] * y[i], yy + 12 / count * y[i] * y[i]
    mean, spread = (xx + yy) / 2, math.hypot((xx - yy) / 2, xy)
    radius = math.sqrt(mean / 6)
    for i in range(count):
        x[i], y[i], relative_y[i], weights[i] = (
            x[i] / radius,
            y[i] / radius,
            y[i] / math.sqrt(yy) + 0.5,
            weights[i] / total,
        )
    return Outline(rows, columns, x, y, relative_y, weights, math.sqrt(mean + spread), math.sqrt(mean - spread))


@helper(fastmath=True)
def add_silhouette(record: np.void, outline: Outline) -> None:
    """Add the mask's shape. "profile" is the same for its mirror image, and "lean" holds the moments that are not."""
    x, y, count = outline.x, outline.y, len(outline.x)
    down, across, even = np.empty(count), np.empty(count), np.empty(count)
    xy = xxx = xyy = 0.0
    for i in range(count):
        down[i], across[i], even[i] = y[i] / (2 * PROFILE_HALF_HEIGHT) + 0.5, abs(x[i]) / PROFILE_HALF_WIDTH, 1 / count
        xy, xxx, xyy = xy + x[i] * y[i], xxx + x[i] * x[i] * x[i], xyy + x[i] * y[i] * y[i]
    record["lean"][0], record["lean"][1], record["lean"][2] = xy / count, xxx / count, xyy / count
    histogram_2d(record["profile"][:], down, across, even, PROFILE_COLUMNS)
    record["elongation"][0] = math.log(outline.length / outline.width)
    record["fill"][0] = math.log(count / (outline.length * outline.width))


@helper(fastmath=True)
def _inset(mask: np.ndarray) -> np.ndarray:
    """Each cell's distance to the background, up to `RIM_CELLS`: one sweep down, and one back."""
    height, width = mask.shape
    inset = np.zeros((height, width))
    for back in range(2):
        for row in range(1, height - 1):
            v, last = height - 1 - row if back else row, 0.0
            before, own, inside = inset[v + 1 if back else v - 1], inset[v], mask[v]
            for u in range(width - 2):
                nearest = min(before[u + 1] + STRAIGHT_STEP, min(before[u], before[u + 2]) + DIAGONAL_STEP)
                own[u + 1] = min(nearest, own[u + 1] if back else RIM_CELLS * inside[u + 1])
            for column in range(1, width - 1):
                at = np.uint64(width - 1 - column if back else column)
                own[at] = last = min(own[at], last + STRAIGHT_STEP)
    return inset
