"""Join what rises above the supports into bodies, on a coarse grid of cells, and measure whether each one hovers."""

from typing import Any, NamedTuple

import numpy as np

from mgc_ros.records.scene import Scene
from mgc_ros.segmentation.jit import fastmath_helper, fastmath_kernel
from mgc_ros.support.jit import read_only

COLUMNS = 160  # of cells, about
MIN_HEIGHT, MAX_HEIGHT = 0.04, 1.2  # metres above its support, between which a cell is part of a body
MAX_JOINT = 0.035  # metres in depth between two neighbouring cells of one body
MAX_HOLE_CELLS = 4  # with no depth, that a body is followed across: grippers are black and shiny
EDGE_SHARE = 0.08  # of the image's side: registered depth may start this far from the border
PROBE_HEIGHT = 0.03  # metres: under each cell, the space at this height is looked at
PROBE_TOLERANCE = 0.015  # metres in depth
LEVEL = 0.015  # metres: a cell this near its support is part of it
NEIGHBOURS = np.ones((3, 3), np.uint8)
BODY = np.dtype(
    [
        ("free", "f4"),  # m² of its surface under which the camera sees empty space
        ("standing", "f4"),  # m² under which it sees a surface
        ("edge_height", "f4"),  # metres: its greatest height at the image's edge; 0 if it does not reach that
        ("bottom", "f4"),  # metres: its least height
        ("at_robot", "i4"),  # cells that touch the robot's known links
    ]
)


class Bodies(NamedTuple):
    cell_area: float  # m² that a cell covers at a depth of 1 m
    step: int  # pixels from one cell to the next
    points: np.ndarray  # (rows, columns, 3) float32 metres; z is 0 where there is no depth, and on the robot
    heights: np.ndarray  # (rows, columns) float32 metres above the support under each cell
    at_edge: np.ndarray  # (rows, columns) bool: the outermost cells with depth, if they are near the border
    ids: np.ndarray  # (rows, columns) int32: each cell's body, or 0
    measures: np.ndarray  # a `BODY` for each id

    def sample(self, image: np.ndarray) -> np.ndarray:
        """An image's pixel at each cell."""
        return image[self.step // 2 :: self.step, self.step // 2 :: self.step]

    def area(self, depths: np.ndarray) -> float:
        """The m² that cells at these depths cover."""
        return float(depths @ depths) * self.cell_area


def find_bodies(scene: Scene) -> Bodies:
    """The scene must have a support."""
    frame = scene.frame
    step = max(min(round(frame.depth.shape[1] / COLUMNS), frame.depth.shape[0]), 1)
    cells = np.s_[step // 2 :: step, step // 2 :: step]
    depth = frame.depth[cells].copy()
    robot = np.zeros(depth.shape, bool) if frame.robot is None else frame.robot[cells].copy()
    lens = np.array(frame.camera.cropped(step // 2, step // 2).intrinsics) / step
    discs = [(*scene.supports[0].plane, 0.0, 0.0, 0.0, 1e6)]
    for support in scene.supports[1:]:
        if len(support.outline) and not support.label:
            middle = (support.outline.min(axis=0) + support.outline.max(axis=0)) / 2
            discs.append((*support.plane, *middle, np.linalg.norm(support.outline - middle, axis=1).max()))
    return Bodies(1 / (lens[0] * lens[1]), step, *_bodies(depth, robot, lens, np.array(discs, float)))


def reaches_edge(scene: Scene, min_height: float) -> bool:
    """Whether anything near the image's edge is this high over the lowest support. It is much quicker than bodies."""
    frame, lowest = scene.frame, max((support.plane for support in scene.supports), key=lambda plane: plane[3])
    depth, lens = read_only(frame.depth, np.float32), np.array(frame.camera.intrinsics)
    return _highest_at_edge(depth, lens, np.array(lowest, float)) > min_height


@fastmath_kernel
def _highest_at_edge(depth: np.ndarray, lens: np.ndarray, plane: np.ndarray) -> float:
    (rows, columns), highest = depth.shape, 0.0
    step = max(columns // COLUMNS, 1)
    for side in range(4):
        lines, length = (rows, columns) if side < 2 else (columns, rows)
        for line in range(step // 2, lines, 2 * step):
            for offset in range(step // 2, min(int(EDGE_SHARE * length) + step, length), step):
                along = length - 1 - offset if side & 1 else offset
                v, u = (line, along) if side < 2 else (along, line)
                if depth[v, u] > 0:
                    slope = plane[0] * (u - lens[2]) / lens[0] + plane[1] * (v - lens[3]) / lens[1] + plane[2]
                    highest = max(highest, slope * depth[v, u] + plane[3])
                    break
    return highest


@fastmath_helper
def _support_under(x: float, y: float, z: float, discs: np.ndarray) -> tuple[int, float]:
    """The nearest support below a point, and its height above that. A disc is a plane, a centre and a radius."""
    best, least = 0, discs[0, 0] * x + discs[0, 1] * y + discs[0, 2] * z + discs[0, 3]
    for index in range(1, len(discs)):
        height = discs[index, 0] * x + discs[index, 1] * y + discs[index, 2] * z + discs[index, 3]
        squared = (x - discs[index, 4]) ** 2 + (y - discs[index, 5]) ** 2 + (z - discs[index, 6]) ** 2
        nearer = height < least or least < -MIN_HEIGHT
        if height > -MIN_HEIGHT and nearer and squared - height**2 < discs[index, 7] ** 2:
            best, least = index, height
    return best, least


@fastmath_helper
def _mark_first(depths: np.ndarray, at_edge: np.ndarray) -> None:
    """Mark the first cell with depth from each end of a row or column."""
    for start, direction in (0, 1), (len(depths) - 1, -1):
        for offset in range(int(EDGE_SHARE * len(depths)) + 1):
            if depths[start + direction * offset] > 0:
                at_edge[start + direction * offset] = True
                break


@fastmath_helper
def _start(body: Any, height: float) -> None:
    body.free, body.standing, body.edge_height, body.bottom, body.at_robot = 0, 0, 0, height, 0


@fastmath_kernel
def _bodies(
    depth: np.ndarray, robot: np.ndarray, lens: np.ndarray, discs: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    rows, columns = depth.shape
    points, heights = np.zeros((rows, columns, 3), np.float32), np.zeros(depth.shape, np.float32)
    under, at_edge = np.zeros(depth.shape, np.int32), np.zeros(depth.shape, np.bool_)
    for u in range(columns):
        _mark_first(depth[:, u], at_edge[:, u])
    for v in range(rows):
        _mark_first(depth[v], at_edge[v])
        for u in range(columns):
            if depth[v, u] > 0 and not robot[v, u]:
                z = float(depth[v, u])
                x, y = (u - lens[2]) / lens[0] * z, (v - lens[3]) / lens[1] * z
                points[v, u, 0], points[v, u, 1], points[v, u, 2] = x, y, z
                under[v, u], heights[v, u] = _support_under(x, y, z, discs)

    ids, count = np.zeros(depth.shape, np.int32), 0
    measures, stack = np.empty(depth.size + 1, BODY), np.empty((depth.size, 2), np.int32)
    _start(measures[0], np.float32(0))
    flat_ids, flat_heights = ids.ravel(), heights.ravel()
    for first in range(depth.size):
        if flat_ids[first] or not MIN_HEIGHT < flat_heights[first] < MAX_HEIGHT:
            continue
        v, u = first // columns, first % columns
        count += 1
        body, ids[v, u], stack[0, 0], stack[0, 1], waiting = measures[count], count, v, u, 1
        _start(body, heights[v, u])
        while waiting:
            waiting -= 1
            v, u = int(stack[waiting, 0]), int(stack[waiting, 1])
            body.bottom = min(body.bottom, heights[v, u])
            if at_edge[v, u]:
                body.edge_height = max(body.edge_height, heights[v, u])
            drop, plane, area = heights[v, u] - PROBE_HEIGHT, under[v, u], depth[v, u] ** 2 / (lens[0] * lens[1])
            z = max(points[v, u, 2] - drop * discs[plane, 2], 1e-3)
            column = (points[v, u, 0] - drop * discs[plane, 0]) / z * lens[0] + lens[2] + 0.5
            row = (points[v, u, 1] - drop * discs[plane, 1]) / z * lens[1] + lens[3] + 0.5
            if 0 <= row < rows and 0 <= column < columns:
                beyond = depth[int(row), int(column)] - z
                body.free += area * (beyond > PROBE_TOLERANCE)
                body.standing += area * (abs(beyond) <= PROBE_TOLERANCE)
            for down, right in (0, 1), (1, 0), (0, -1), (-1, 0):
                for distance in range(1, MAX_HOLE_CELLS + 2):
                    i, j = v + down * distance, u + right * distance
                    if not (0 <= i < rows and 0 <= j < columns):
                        break
                    if depth[i, j] == 0:
                        continue
                    if abs(depth[i, j] - depth[v, u]) < MAX_JOINT * (1 + distance) / 2:
                        body.at_robot += robot[i, j]
                        if not ids[i, j] and MIN_HEIGHT < heights[i, j] < MAX_HEIGHT:
                            ids[i, j], stack[waiting, 0], stack[waiting, 1] = count, i, j
                            waiting += 1
                    break
    return points, heights, at_edge, ids, measures[: count + 1]
