"""Join the levels that are parts of one surface, and measure those that are broad enough to hold things."""

import cv2
import numpy as np

from mgc_ros.segmentation.jit import fastmath_kernel
from mgc_ros.segmentation.surfaces.level_search.levels import Levels, survey
from mgc_ros.segmentation.surfaces.surface import Surface, contains, convex_outline, edges_of
from mgc_ros.segmentation.surfaces.table_search.table import Table, fit_surface

MIN_AREA, MIN_SEEN_AREA = 0.04, 0.015  # m² of a support's outline, and of what is seen of it between its things
MIN_WIDTH = 0.06  # metres
SAME_LEVEL = 0.006  # metres at a distance of 1 m; it grows with the distance squared, as a depth camera's error does
MAX_THROUGH, MAX_THROUGH_JOINT = 0.3, 0.04  # cells that are seen through a surface, for each that lies in it
NOISE_FACTOR = 1.5  # a level is fitted less closely than the table
FITTED_CELLS = 200


def level_surfaces(levels: Levels, table: Table) -> tuple[np.ndarray, list[tuple[int, Surface]]]:
    """The table's outline; and the other levels that could hold things, from the lowest up, each with its index."""
    outlines, others = joined_outlines(levels, table), []
    corners = outlines.pop(0)
    for index, outline in outlines.items():
        area = cv2.contourArea(outline)
        broad = area > MIN_AREA and area > MIN_WIDTH * max(cv2.minAreaRect(outline)[1])
        if broad and is_solid(levels, table, index, outline, MAX_THROUGH):
            plane, warped, level = fit_cells(levels, index, table)
            surface = Surface(plane, warped, NOISE_FACTOR * table.noise, outline, edges_of(outline), level, 0.0)
            others.append((index, surface))
    return corners, sorted(others, key=lambda one: one[1].level)


def joined_outlines(levels: Levels, table: Table) -> dict[int, np.ndarray]:
    """The outline of each level, by its index.

    Levels of one height become one if nothing lower is seen between them, as with the floor on two sides of a table.
    """
    outlines = {0: outline_of(levels, 0)}
    if len(levels.areas) == 1:
        return outlines
    heights = levels.planes @ levels.middles.T  # of each level's plane, at the middle of each level
    own = heights.diagonal()
    distances = (levels.middles[:, :2] ** 2).sum(axis=1) + (table.plane[3] - own) ** 2
    alike = abs(heights - own) < SAME_LEVEL * np.maximum(distances, 1)
    areas, partners = levels.areas.tolist(), alike.T.tolist()
    for index in sorted(range(1, len(areas)), key=areas.__getitem__, reverse=True):
        others, large = [other for other in outlines if partners[index][other]], areas[index] > MIN_SEEN_AREA
        if not (others or large):
            continue
        # What is within the table's outline adds nothing to it, and may be a thin board.
        if 0 in others and cv2.pointPolygonTest(outlines[0], levels.middles[index, :2].tolist(), False) > 0:
            others.remove(0)
            if not (others or large):
                continue
        corners = outline_of(levels, index)
        for other in others:
            if other == 0 and contains(corners, outlines[0]):
                continue  # the table under a thin board
            both = convex_outline(np.concatenate([outlines[other], corners]))
            if is_solid(levels, table, other, both, MAX_THROUGH_JOINT):
                outlines[other], levels.owner[levels.owner == index] = both, other
                break
        else:
            if large:
                outlines[index] = corners
    return outlines


def is_solid(levels: Levels, table: Table, index: int, corners: np.ndarray, max_share: float) -> bool:
    level, _, through = survey(levels.cells, table.plane[3], levels.planes[index], edges_of(corners))
    return bool(through < max_share * level)


def outline_of(levels: Levels, index: int) -> np.ndarray:
    border = levels.border[levels.border_owner == index]
    return convex_outline(border) if len(border) else np.zeros((1, 2), np.float32)


@fastmath_kernel
def fit_cells(levels: Levels, index: int, table: Table) -> tuple[np.ndarray, np.ndarray, float]:
    """A level's plane in the optical frame, its warped surface, and its mean height above the table."""
    points, count, height, axes = np.zeros((len(levels.cells), 3)), 0, 0.0, table.axes
    for cell in range(len(levels.cells)):
        if levels.owner[cell] == index:
            x, y, h = levels.cells[cell, 0], levels.cells[cell, 1], levels.cells[cell, 2]
            for axis in range(3):
                points[count, axis] = x * axes[0, axis] + y * axes[1, axis] + (h - table.plane[3]) * axes[2, axis]
            count, height = count + 1, height + h
    a, b, c = levels.planes[index, 0], levels.planes[index, 1], levels.planes[index, 2]
    plane, length = np.empty(4), np.sqrt(1 + a * a + b * b)
    for axis in range(3):
        plane[axis] = (axes[2, axis] - a * axes[0, axis] - b * axes[1, axis]) / length
    plane[3] = (table.plane[3] - c) / length
    stride = count // FITTED_CELLS + 1
    sample = np.empty((count + stride - 1) // stride, np.int64)
    for i in range(len(sample)):
        sample[i] = i * stride
    return plane, fit_surface(points, sample, table.noise), height / count
