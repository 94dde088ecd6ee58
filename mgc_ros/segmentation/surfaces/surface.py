"""One level surface: its plane, its outline seen from above, and the way in which the sensor warps it."""

from typing import NamedTuple

import cv2
import numpy as np

from mgc_ros.segmentation.jit import fastmath_helper, fastmath_kernel
from mgc_ros.segmentation.surfaces.table_search.table import Table

OUTLINE_TOLERANCE = 0.006  # metres


class Surface(NamedTuple):
    plane: np.ndarray  # (a, b, c, d) in the optical frame
    warped: np.ndarray  # its inverse depth as a quadratic of the ray, as in `Table.surface`
    noise: float  # 1/m
    corners: np.ndarray  # (n, 2) float32: its convex outline in plan, which is along the table's first two axes
    edges: np.ndarray  # (n, 3) float32: a point (x, y) of the plan lies ax + by + c inside each side of the outline
    level: float  # metres above the table, at its middle
    rim: float  # metres: the height of the walls around it


def convex_outline(points: np.ndarray) -> np.ndarray:
    """The simplified convex hull of (n, 2) float32 points, anticlockwise."""
    hull = cv2.convexHull(points)
    simple = cv2.approxPolyDP(hull, OUTLINE_TOLERANCE, True)
    return (simple if len(simple) > 2 else hull).reshape(-1, 2)


def middle_of(outline: np.ndarray) -> tuple[float, ...]:
    """The mean (x, y) of its corners."""
    return tuple(cv2.mean(outline[:, None])[:2])


def contains(outline: np.ndarray, other: np.ndarray) -> bool:
    """Does one outline hold the middle of another?"""
    return cv2.pointPolygonTest(outline, middle_of(other), False) > 0


def lies_within(inner: np.ndarray, outer: np.ndarray) -> bool:
    return contains(outer, inner) and cv2.contourArea(inner) < cv2.contourArea(outer)


def flat_warp(plane: np.ndarray) -> np.ndarray:
    """`Surface.warped` for a plane that the sensor does not warp."""
    return np.array([plane[2], plane[0], plane[1], 0, 0, 0]) / -plane[3]


def level_surface(table: Table, level: float, corners: np.ndarray) -> Surface:
    """A surface that is not seen itself, and so is taken to be parallel to the table."""
    plane = table.plane - (0, 0, 0, level)
    return Surface(plane, flat_warp(plane), table.noise, corners, edges_of(corners), float(level), 0.0)


def outline_in_space(surface: Surface, axes: np.ndarray) -> np.ndarray:
    """The outline's corners (n, 3) on the surface's plane, in the optical frame."""
    points, plane = surface.corners @ axes[:2], surface.plane
    return points - ((points @ plane[:3] + plane[3]) / (axes[2] @ plane[:3]))[:, None] * axes[2]


@fastmath_kernel
def edges_of(corners: np.ndarray) -> np.ndarray:
    edges = np.empty((len(corners), 3), np.float32)
    for i in range(len(corners)):
        after = corners[(i + 1) % len(corners)]
        a, b = corners[i, 1] - after[1], after[0] - corners[i, 0]
        length = max(np.sqrt(a * a + b * b), 1e-9)
        edges[i, 0], edges[i, 1], edges[i, 2] = a / length, b / length, -(a * after[0] + b * after[1]) / length
    return edges


@fastmath_helper
def measure_insets(edges: np.ndarray, xs: np.ndarray, ys: np.ndarray, insets: np.ndarray) -> None:
    """Fill in how far each point of the plan lies inside an outline, in metres."""
    for u in range(len(insets)):
        insets[u] = 1e3
    for first in range(0, len(edges), 3):  # three sides share each pass; the last may be done more than once
        i, j, k = edges[first], edges[min(first + 1, len(edges) - 1)], edges[min(first + 2, len(edges) - 1)]
        (a, b, c), (d, e, f), (g, h, m) = (i[0], i[1], i[2]), (j[0], j[1], j[2]), (k[0], k[1], k[2])
        for u in range(len(insets)):
            x, y = xs[u], ys[u]
            insets[u] = min(min(insets[u], a * x + b * y + c), min(d * x + e * y + f, g * x + h * y + m))
