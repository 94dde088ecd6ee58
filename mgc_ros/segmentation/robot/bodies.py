"""Join the cells that rise above the supports into bodies, and measure whether each one hovers."""

from typing import NamedTuple

import numpy as np

from mgc_ros.segmentation.jit import allocating_helper, fastmath_kernel, inlined_helper
from mgc_ros.segmentation.regions.watershed import root
from mgc_ros.segmentation.robot.cells import MIN_HEIGHT, Cells

MAX_HEIGHT = 1.2  # metres above its support, up to which a cell is part of a body
MAX_AREA = 0.5  # m²: a body that shows more than a robot or a person would is a wall or furniture
MAX_JOINT = 0.035  # metres in depth between two neighbouring cells of one body
MAX_HOLE_CELLS = 4  # with no depth, that a body is followed across: grippers are black and shiny
EDGE_SHARE = 0.08  # of the image's side: registered depth may start this far from the border
PROBE_HEIGHT = 0.03  # metres: under each cell, the space at this height is looked at
PROBE_TOLERANCE = 0.015  # metres in depth


class Bodies(NamedTuple):
    """Two images of cells, and then arrays with an entry for each body. Body 0 is none, and its entries are 0."""

    ids: np.ndarray  # int32: each cell's body
    at_edge: np.ndarray  # bool: the outermost cells with depth, if they are near the border
    size: np.ndarray  # cells
    labelled: np.ndarray  # cells that belong to a segment
    at_robot: np.ndarray  # cells that touch the robot's known links
    free: np.ndarray  # m² of its surface under which the camera sees empty space
    standing: np.ndarray  # m² under which it sees a surface
    edge_height: np.ndarray  # metres: its greatest height at the image's edge; 0 if it does not reach that
    bottom: np.ndarray  # metres: its least height
    nearest: np.ndarray  # metres: its least depth


@fastmath_kernel
def find_bodies(cells: Cells) -> Bodies:
    depth, heights, (rows, columns) = cells.depth, cells.heights, cells.depth.shape
    ids, numbers, touches, count = _join(cells)
    at_edge, lens, discs = _edge_cells(cells), cells.lens, cells.discs
    size, labelled, at_robot, free = np.zeros(count), np.zeros(count), np.zeros(count), np.zeros(count)
    standing, edge_height, bottom, nearest = np.zeros(count), np.zeros(count), np.zeros(count), np.zeros(count)
    for part in range(len(touches)):
        at_robot[numbers[part]] += touches[part] * (numbers[part] > 0)
    for v in range(rows):
        for u in range(columns):
            body = ids[v, u] = numbers[np.uint32(ids[v, u])]
            if body == 0:
                continue
            own, height, plane = np.float64(depth[v, u]), np.float64(heights[v, u]), cells.under[v, u]
            bottom[body] = min(bottom[body], height) if size[body] else height
            nearest[body] = min(nearest[body], own) if size[body] else own
            edge_height[body] = max(edge_height[body], height * at_edge[v, u])
            size[body], labelled[body] = size[body] + 1, labelled[body] + (cells.labels[v, u] > 0)
            drop, area = height - PROBE_HEIGHT, own * own / (lens[0] * lens[1])
            z = max(own - drop * discs[plane, 2], 1e-3)
            column = ((u - lens[2]) * own - drop * discs[plane, 0] * lens[0]) / z + lens[2] + 0.5
            row = ((v - lens[3]) * own - drop * discs[plane, 1] * lens[1]) / z + lens[3] + 0.5
            if 0 <= row < rows and 0 <= column < columns:
                beyond = depth[int(row), int(column)] + cells.robot_depth[int(row), int(column)] - z
                free[body] += area * (beyond > PROBE_TOLERANCE)
                standing[body] += area * (abs(beyond) <= PROBE_TOLERANCE)
    return Bodies(ids, at_edge, size, labelled, at_robot, free, standing, edge_height, bottom, nearest)


@allocating_helper
def _join(cells: Cells) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """Number the connected cells in one sweep, in which a body may get several numbers, or parts.

    Gives each cell's part; each part's body, and how often it touches the robot; and one more than the last body.
    """
    depth, robot_depth, heights, (rows, columns) = cells.depth, cells.robot_depth, cells.heights, cells.depth.shape
    parts, count = np.zeros((rows, columns), np.int32), 1
    parents, touches = np.zeros(depth.size + 1, np.int32), np.zeros(depth.size + 1, np.int32)
    squares = np.zeros(depth.size + 1, np.float32)
    for v in range(rows):
        for u in range(columns):
            on_robot, part, contacts = robot_depth[v, u] > 0, 0, 0
            if not (on_robot or np.float32(MIN_HEIGHT) < heights[v, u] < np.float32(MAX_HEIGHT)):
                continue
            for up in range(2):
                i, j = _joined_cell(depth, robot_depth, v, u, up)
                other = int(np.int64(parts[i, j]))
                if on_robot:
                    touches[other] += 1
                elif other and part and other != part:
                    first, second = root(parents, part), root(parents, other)
                    parents[max(first, second)] = min(first, second)
                elif other:
                    part = other
                contacts += robot_depth[i, j] > 0
            if not on_robot:
                if part == 0:
                    parents[count], part, count = count, count, count + 1
                parts[v, u], touches[part] = part, touches[part] + contacts
                squares[part] += depth[v, u] * depth[v, u]
    numbers, bodies = np.zeros(count, np.int32), 1
    for part in range(count - 1, 0, -1):
        squares[parents[part]] += squares[part] if parents[part] != part else 0
    for part in range(1, count):
        if parents[part] != part:
            numbers[part] = numbers[parents[part]]
        elif squares[part] < MAX_AREA * cells.lens[0] * cells.lens[1]:
            numbers[part], bodies = bodies, bodies + 1
    return parts, numbers, touches[:count], bodies


@inlined_helper
def _joined_cell(depth: np.ndarray, robot_depth: np.ndarray, v: int, u: int, up: int) -> tuple[int, int]:
    """The next cell with depth to the left or, if `up` is 1, above, if it is near in depth; or else (v, u) itself."""
    own = depth[v, u] + robot_depth[v, u]
    for distance in range(1, min(MAX_HOLE_CELLS + 1, v if up else u) + 1):
        i, j = v - up * distance, u - (1 - up) * distance
        other = depth[np.uint64(i), np.uint64(j)] + robot_depth[np.uint64(i), np.uint64(j)]
        if other > 0:
            return (i, j) if abs(other - own) < MAX_JOINT * (1 + distance) / 2 else (v, u)
    return v, u


@allocating_helper
def _edge_cells(cells: Cells) -> np.ndarray:
    """The first cell with depth from each end of each row and column."""
    rows, columns = cells.depth.shape
    at_edge = np.zeros((rows, columns), np.bool_)
    for side in range(4):
        lines, length = (rows, columns) if side < 2 else (columns, rows)
        for line in range(lines):
            for offset in range(int(EDGE_SHARE * length) + 1):
                along = length - 1 - offset if side & 1 else offset
                v, u = (line, along) if side < 2 else (along, line)
                if cells.depth[v, u] + cells.robot_depth[v, u] > 0:
                    at_edge[v, u] = True
                    break
    return at_edge
