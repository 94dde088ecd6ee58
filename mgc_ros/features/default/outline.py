"""The cells of an object's mask, and the parts of the default signature that come from the mask alone."""

import math
from typing import NamedTuple

import numpy as np

from mgc_ros.features.default.cells import Cells
from mgc_ros.features.histograms import table
from mgc_ros.support.jit import helper

RIM = 3.0  # cells. Those nearer the outline count less: colour and depth are never quite registered
STRAIGHT, DIAGONAL = 0.955, 1.3693  # the steps between neighbouring cells whose sums come nearest to true distances
TALLEST, WIDEST = 1.8, 1.3  # radii from the centre that the profile spans
PROFILE_COLUMNS = 3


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


@helper()
def outline_of(cells: Cells) -> Outline:
    inset, count = _inset(cells.mask), cells.filled
    rows, columns, weights = np.empty(count, np.uint64), np.empty(count, np.uint64), np.empty(count)
    found, total, centre_u, centre_v = 0, 0.0, 0.0, 0.0
    for v in range(inset.shape[0]):
        for u in range(inset.shape[1]):
            if cells.mask[v, u]:
                rows[found], columns[found], weights[found] = v, u, inset[v, u] * math.sqrt(inset[v, u])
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
    return Outline(rows, columns, x, y, level, weights, math.sqrt(mean + spread), math.sqrt(mean - spread))


@helper()
def add_silhouette(parts: np.void, outline: Outline) -> None:
    """The profile folds left and right together, and the lean holds the moments that tell them apart."""
    x, y, count = outline.x, outline.y, len(outline.x)
    down, across, even = np.empty(count), np.empty(count), np.empty(count)
    for i in range(count):
        down[i], across[i], even[i] = y[i] / (2 * TALLEST) + 0.5, abs(x[i]) / WIDEST, 1 / count
        for moment, factor in enumerate((y[i], x[i] * x[i], y[i] * y[i])):
            parts["lean"][moment] += even[i] * x[i] * factor
    table(parts["profile"][:], down, across, even, PROFILE_COLUMNS)
    parts["elongation"][0] = math.log(outline.length / outline.width)
    parts["fill"][0] = math.log(count / (outline.length * outline.width))


@helper()
def _inset(mask: np.ndarray) -> np.ndarray:
    """Each cell's distance to the background, up to `RIM`: one sweep down, and one back."""
    height, width = mask.shape
    inset = np.zeros((height, width))
    for back in range(2):
        step = 1 - 2 * back
        for v in range(1, height - 1):
            v = height - 1 - v if back else v
            for u in range(1, width - 1):
                u = width - 1 - u if back else u
                if mask[v, u]:
                    beside = min(inset[v - step, u], inset[v, u - step]) + STRAIGHT
                    across = min(inset[v - step, u - 1], inset[v - step, u + 1]) + DIAGONAL
                    inset[v, u] = min(inset[v, u] if back else RIM, beside, across)
    return inset
