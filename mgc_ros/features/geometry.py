"""The parts of the default signature that come from the outline and from depth."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from mgc_ros.features.histograms import line, table
from mgc_ros.features.surface import surface_of
from mgc_ros.records.scene import Crop

Parts = dict[str, np.ndarray]

RIM = 3  # cells. Those nearer the outline count less: colour and depth are never quite registered
TALLEST, WIDEST = 1.8, 1.3  # radii from the centre that the profile spans
SIZE_STEPS = math.log(0.008) + 0.4 * np.arange(14)  # log metres, from 8 mm to 1.4 m
SIZE_TOLERANCE = 0.3  # log metres: how much an object's visible size changes with the view
DEPTH_NOISE = 0.01  # metres
FEWEST_POINTS = 8
TRUSTED = 0.35  # of an object's length, to each side of its middle depth
PAIRS = 1500
EVEN_PAIRS = np.full(PAIRS, 1 / PAIRS)
GENTLE = 8.0  # 1/metres: curvature is binned evenly below this and by its logarithm above
CURVATURE_RANGE = 5.0  # on that scale, from a hollow to a ball of 2 cm radius


@dataclass(frozen=True, eq=False)
class Outline:
    """The cells of a mask. The arrays have an entry for each."""

    where: np.ndarray  # its index in the flattened mask
    x: np.ndarray  # from the centre, in units of the object's radius
    y: np.ndarray
    level: np.ndarray  # from 0 at the top to 1 at the bottom
    weights: np.ndarray  # they fall towards the outline, and sum to 1
    length: float  # cells: the sides of a rectangle with the mask's moments
    width: float

    @classmethod
    def of(cls, mask: np.ndarray) -> "Outline":
        where = np.flatnonzero(mask)
        v, u = np.divmod(where, mask.shape[1])
        x, y = u - u.sum() / len(u), v - v.sum() / len(v)
        xx, xy, yy = 12 * (x @ x) / len(x) + 1, 12 * (x @ y) / len(x), 12 * (y @ y) / len(x) + 1
        mean, spread = (xx + yy) / 2, math.hypot((xx - yy) / 2, xy)
        radius = math.sqrt(mean / 6)
        level = np.minimum(np.maximum(y / math.sqrt(yy) + 0.5, 0), 1)
        inset = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 3).take(where).astype(float)
        weights = np.minimum(inset, RIM) ** 1.5
        sides = math.sqrt(mean + spread), math.sqrt(mean - spread)
        return cls(where, x / radius, y / radius, level, weights / weights.sum(), *sides)


def silhouette(outline: Outline) -> Parts:
    """The profile is the width at each level, left and right folded together."""
    x, y, count = outline.x, outline.y, len(outline.x)
    even = np.full(count, 1 / count)
    return {
        "elongation": np.array([math.log(outline.length / outline.width)]),
        "fill": np.array([math.log(count / (outline.length * outline.width))]),
        "profile": table(y / (2 * TALLEST) + 0.5, abs(x) / WIDEST, even, 5, 3),
        "lean": np.array([x * y, x * x * x, x * y * y]) @ even,
    }


def solid(cells: Crop, outline: Outline) -> Parts:
    """Metric size and curvature."""
    assert cells.depth is not None and cells.camera is not None
    depths = cells.depth.take(outline.where)
    measured = np.sort(depths[depths > 0])
    middle = float(measured[len(measured) // 2])
    pitch = middle / math.sqrt(cells.camera.fx * cells.camera.fy)  # metres from cell to cell
    # Depth at an outline is often the background's or missing, so size trusts it only near the middle depth.
    reach = TRUSTED * outline.length * pitch
    depths = np.minimum(np.maximum(np.where(depths > 0, depths, middle), middle - reach), middle + reach)
    v, u = np.divmod(outline.where, cells.mask.shape[1])
    body = cells.camera.lift(u, v, depths)
    weights = outline.weights
    body -= weights @ body
    spreads = cv2.eigen((body.T * weights) @ body)[1][:2, 0]
    extents = [math.sqrt(12 * abs(spread) + DEPTH_NOISE**2) for spread in spreads]
    sizes = _bumps([*extents, outline.width * pitch, math.sqrt(len(depths)) * pitch])
    points, normals = surface_of(cells, cells.mask.size)
    curvatures = _curvatures(points, normals) if len(points) >= FEWEST_POINTS else np.zeros(PAIRS)
    return {
        **dict(zip(("length", "breadth", "width", "area"), sizes, strict=True)),
        "curvature": line(np.arcsinh(curvatures / GENTLE) / CURVATURE_RANGE + 0.5, EVEN_PAIRS, 13),
        "facing": normals[:, 0] @ normals[:, :2] / max(len(normals), 1),
    }


def _bumps(metres: list[float]) -> np.ndarray:
    """Unit bumps on the scale of sizes. Two are never more than √2 apart, so one bad size cannot outvote the rest."""
    places = np.array([[min(max(math.log(size), SIZE_STEPS[0]), SIZE_STEPS[-1])] for size in metres])
    squares = np.exp((places - SIZE_STEPS) ** 2 * (-0.5 / SIZE_TOLERANCE**2))
    return np.sqrt(squares / squares.sum(1, keepdims=True))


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
