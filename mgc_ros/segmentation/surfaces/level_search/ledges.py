"""Find supports that are known only by their front edge: a shelf at eye level, or a counter that is glossy or black."""

import numpy as np

from mgc_ros.segmentation.jit import allocating_helper, fastmath_helper, fastmath_kernel
from mgc_ros.segmentation.surfaces.height_map import RAISED, TABLE_LEVEL, HeightMap
from mgc_ros.segmentation.surfaces.level_search.levels import MAX_DEPTH, Levels, survey
from mgc_ros.segmentation.surfaces.surface import Surface, level_surface
from mgc_ros.segmentation.surfaces.table_search.table import Table

COLUMN_SPACING = 3  # grid pixels
TOLERANCE = 0.01  # metres at a depth of 1 m, by which an edge may stray from a level, straight line
MIN_RECESS = 0.04  # metres, at a depth of 1 m: what is seen above an edge lies this far behind it
MAX_INSET, MIN_RISE = 0.03, 0.2  # metres: an edge further inside a support, and lower over it, belongs to an object
MIN_POINTS = 16
MAX_GAP = 0.5  # metres of an edge that something may hide
MIN_SEEN = 0.4  # the share of the columns along an edge in which it must be seen
MAX_LEDGES = 6
MIN_FACING_COSINE = 0.6  # a ledge is seen from the front
WALL_CELLS = 150  # above a ledge, from which the farthest are taken for a wall
TRIES = 48
MIN_BREADTH, MAX_BREADTH = 0.06, 0.65  # metres from the edge to the back of the support
END_MARGIN = 0.04  # metres by which the support goes on past each end of its edge
MAX_HEADROOM = 0.3  # metres above a ledge in which its things and its back wall are looked for
MIN_STANDING_CELLS = 8


def find_ledges(
    height_map: HeightMap, levels: Levels, table: Table, min_length: float
) -> list[tuple[Surface, int, int]]:
    """The supports behind long, level edges. Each comes with how many cells stand on it, and are seen through it."""
    found = []
    for edge in find_edges(height_map, float(min_length)):
        level, corners = float(edge[4]), outline_behind(edge, levels.cells)
        if len(corners) and level < table.plane[3] + MAX_HEADROOM and level != table.plane[3]:
            surface = level_surface(table, level, corners)
            _, standing, through = survey(levels.cells, table.plane[3], np.array([0, 0, level]), surface.edges)
            if standing >= MIN_STANDING_CELLS:
                found.append((surface, standing, through))
    return found


def outline_behind(edge: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The rectangle from an edge back to the farthest things above it.

    It is empty if the edge is not seen from the front, or there is no room for things.
    """
    start, length = edge[:2], np.hypot(*edge[2:4] - edge[:2])
    along = (edge[2:4] - start) / length
    back = np.array([-along[1], along[0]])
    if back @ start < 0:
        start, along, back = edge[2:4], -along, -back
    middle = start + along * length / 2
    if back @ middle <= MIN_FACING_COSINE * np.hypot(*middle):
        return np.empty((0, 2), np.float32)
    above = cells[:, 2] - edge[4]
    places = cells.compress((cells[:, 3] > 0) & (above > 0) & (above < MAX_HEADROOM), axis=0)[:, :2]
    aside, behind = places @ along - start @ along, places @ back - start @ back
    behind = np.sort(behind[(aside > 0) & (aside < length) & (behind > 0) & (behind < MAX_BREADTH)])
    # With no wall behind them, only the things' fronts are seen.
    breadth = behind[len(behind) * 9 // 10] + END_MARGIN * (len(behind) < WALL_CELLS) if len(behind) else 0.0
    sides = np.array(
        [(-END_MARGIN, 0), (length + END_MARGIN, 0), (length + END_MARGIN, breadth), (-END_MARGIN, breadth)]
    )
    return (start + sides @ [along, back]).astype(np.float32)[: 4 * (breadth > MIN_BREADTH)]


@fastmath_kernel
def find_edges(height_map: HeightMap, min_length: float) -> np.ndarray:
    """Straight, level top edges, by RANSAC with no chance in it. A row has both ends in plan, and a height."""
    points = top_edge_points(height_map)
    edges, count, members = np.empty((MAX_LEDGES, 5)), 0, np.empty(len(points), np.int64)
    for _ in range(2 * MAX_LEDGES * (len(points) >= MIN_POINTS)):
        most, best, partner = 0, 0, 0
        for first in range(0, len(points), len(points) // TRIES + 1):
            second = -1
            for other in range(first + 1, len(points) * (points[first, 3] > 0)):
                if points[other, 4] - points[first, 4] > MIN_POINTS * COLUMN_SPACING:
                    break
                apart = abs(points[other, 0] - points[first, 0]) + abs(points[other, 1] - points[first, 1])
                if (
                    abs(points[other, 2] - points[first, 2]) < points[other, 3]
                    and apart < 3 * MIN_POINTS * points[other, 3]
                ):
                    second = other
            size = on_line(points, first, second, members) if second > 0 else 0
            if size > most:
                most, best, partner = size, first, second
        if most < MIN_POINTS or count == MAX_LEDGES:
            break
        size = on_line(points, best, partner, members)
        size = on_line(points, members[size // 8], members[size - 1 - size // 8], members)
        if size < MIN_POINTS:
            break
        start, end, level = points[members[0]], points[members[size - 1]], 0.0
        for member in members[:size]:
            level += points[member, 2] / size
        for point in points:  # with the points just above and below, which belong to the same board
            point[3] *= abs(point[2] - level) > 3 * point[3] or not start[4] <= point[4] <= end[4]
        edge = edges[count]
        edge[0], edge[1], edge[2], edge[3], edge[4] = start[0], start[1], end[0], end[1], level
        seen = size * COLUMN_SPACING > MIN_SEEN * (end[4] - start[4])
        count += seen and np.hypot(end[0] - start[0], end[1] - start[1]) > min_length
    return edges[:count]


@fastmath_helper
def on_line(points: np.ndarray, first: int, second: int, members: np.ndarray) -> int:
    """List the points on the level line through two of them, as far as the first long gap each way. Gives how many."""
    x, y, level = points[first, 0], points[first, 1], (points[first, 2] + points[second, 2]) / 2
    dx, dy = points[second, 0] - x, points[second, 1] - y
    length, count, last = max(np.hypot(dx, dy), 1e-6), 0, 0.0
    for index in range(len(points)):
        a, b, tolerance = points[index, 0] - x, points[index, 1] - y, points[index, 3]
        if abs(points[index, 2] - level) < tolerance and abs(a * dy - b * dx) < 2 * tolerance * length:
            along = (a * dx + b * dy) / length
            if count and abs(along - last) > MAX_GAP:
                if index > first:
                    break
                count = 0
            members[count], count, last = index, count + 1, along
    return count


@allocating_helper
def top_edge_points(height_map: HeightMap) -> np.ndarray:
    """Where an upright face ends at its top, column by column: x and y in plan, height, tolerance and column."""
    inverse_depth, plan, pixel_type = height_map.inverse_depth, height_map.plan, height_map.pixel_type
    rows, columns = inverse_depth.shape
    points, count = np.empty((16 * columns // COLUMN_SPACING, 5), np.float32), 0
    for u in range(0, columns, COLUMN_SPACING):
        above = np.float32(0)  # the inverse depth of the last pixel that had one
        for v in range(1, rows - 1):
            w, before = inverse_depth[v, u], above
            above = w if w > 0 else above
            recessed = before < w * (1 - MIN_RECESS * max(w, 1)) and v > 1
            if w < 1 / MAX_DEPTH or not recessed or pixel_type[v, u] == TABLE_LEVEL:
                continue
            tolerance = TOLERANCE / min(w, 1)
            upright = inverse_depth[v + 1, u] < w + 2 * tolerance * w * w
            of_object = pixel_type[v, u] == RAISED and height_map.inset[v, u] > MAX_INSET
            if upright and count < len(points) and not (of_object and height_map.height[v, u] < MIN_RISE):
                point = points[count]
                point[0], point[1], point[2], point[3], point[4] = (
                    plan[0, v, u],
                    plan[1, v, u],
                    plan[2, v, u],
                    tolerance,
                    u,
                )
                count += 1
    return points[:count]
