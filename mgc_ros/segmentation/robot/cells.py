"""Sample a scene on a coarse grid of cells, and measure each segment there."""

from typing import NamedTuple

import numpy as np

from mgc_ros.records.scene import Scene
from mgc_ros.segmentation.jit import fastmath_helper, fastmath_kernel
from mgc_ros.support.jit import read_only

COLUMNS = 160  # of cells, about
MIN_HEIGHT = 0.04  # metres above its support, from which a cell is part of a body
LEVEL = 0.015  # metres: a cell this near its support is part of it
MIN_FOOT_SHARE = 0.05  # of a segment's raised cells that are low, from which it stands on its support
NEIGHBOURS = np.ones((3, 3), np.uint8)
CELLS, RAISED, LOW, SQUARED_DEPTH = range(4)  # the rows of `Cells.counts`


class Cells(NamedTuple):
    """Images (rows, columns) with a pixel for each cell, and what they are measured by."""

    step: int  # pixels from one cell to the next
    lens: np.ndarray  # fx, fy, cx and cy, in cells
    discs: np.ndarray  # (supports, 8): each one's plane, and the centre and radius of its outline
    depth: np.ndarray  # float32 metres; 0 where there is none, and on the robot
    robot_depth: np.ndarray  # the same, on the robot only
    heights: np.ndarray  # float32 metres above the support under each cell
    under: np.ndarray  # uint8: that support, as a row of `discs`
    labels: np.ndarray
    colour: np.ndarray  # (rows, columns, 3) uint8
    counts: np.ndarray  # (4, labels): each label's cells, those above LEVEL, the low ones of those, and Σ depth²

    @property
    def cell_area(self) -> float:
        """The m² that a cell covers at a depth of 1 m."""
        return float(1 / (self.lens[0] * self.lens[1]))

    @property
    def stands(self) -> np.ndarray:
        """Whether each label comes down to its support."""
        return self.counts[LOW] >= MIN_FOOT_SHARE * self.counts[RAISED]

    def area(self, depths: np.ndarray) -> float:
        """The m² that cells at these depths cover."""
        return float(depths @ depths) * self.cell_area

    def points(self, cells: np.ndarray) -> np.ndarray:
        """The points (n, 3) of the cells with these flat indices, in the optical frame."""
        v, u = np.divmod(cells, self.depth.shape[1])
        (fx, fy, cx, cy), z = self.lens.tolist(), self.depth.take(cells)
        return np.array([(u - cx) / fx * z, (v - cy) / fy * z, z]).T  # NumPy is much faster with whole columns


def cells_of(scene: Scene) -> Cells:
    """The scene must have a support."""
    frame = scene.frame
    step = max(min(round(frame.depth.shape[1] / COLUMNS), frame.depth.shape[0]), 1)
    lens = np.array(frame.camera.cropped(step // 2, step // 2).intrinsics) / step
    rows = [(*scene.supports[0].plane.tolist(), 0.0, 0.0, 0.0, 1e6)]
    for support in scene.supports[1:]:
        if len(support.outline) and not support.label:
            middle = (support.outline.min(axis=0) + support.outline.max(axis=0)) / 2
            radius = ((support.outline - middle) ** 2).sum(axis=1).max() ** 0.5
            rows.append((*support.plane.tolist(), *middle.tolist(), radius))
    discs, robot = np.array(rows, float), np.empty((0, 0), bool) if frame.robot is None else frame.robot
    images = read_only(frame.depth, np.float32), read_only(robot, bool), read_only(scene.labels, np.uint16)
    found = _sample(*images, read_only(frame.colour, np.uint8), step, lens, discs, len(scene.segments) + 1)
    return Cells(step, lens, discs, *found)


@fastmath_kernel
def _sample(
    frame_depth: np.ndarray,
    robot: np.ndarray,
    frame_labels: np.ndarray,
    frame_colour: np.ndarray,
    step: int,
    lens: np.ndarray,
    discs: np.ndarray,
    label_count: int,
) -> tuple[np.ndarray, ...]:
    first = step // 2
    rows, columns = (frame_depth.shape[0] - first - 1) // step + 1, (frame_depth.shape[1] - first - 1) // step + 1
    depth, robot_depth = np.zeros((rows, columns), np.float32), np.zeros((rows, columns), np.float32)
    heights, under = np.zeros((rows, columns), np.float32), np.zeros((rows, columns), np.uint8)
    labels, colour = np.zeros((rows, columns), np.uint16), np.empty((rows, columns, 3), np.uint8)
    counts = np.zeros((4, label_count))
    for v in range(rows):
        y = np.uint64(first + v * step)
        for u in range(columns):
            depth[v, u] = frame_depth[y, np.uint64(first + u * step)]
        for u in range(columns if len(robot) else 0):
            if robot[y, np.uint64(first + u * step)]:
                robot_depth[v, u], depth[v, u] = depth[v, u], 0
        _measure_row(depth[v], (v - lens[3]) / lens[1], lens, discs, heights[v], under[v])
        for u in range(columns):
            x = np.uint64(first + u * step)
            label, height, z = frame_labels[y, x], heights[v, u], depth[v, u]
            for channel in range(3):
                colour[v, u, channel] = frame_colour[y, x, channel]
            if label:
                labels[v, u] = label
                counts[CELLS, label] += 1
                counts[RAISED, label] += height > LEVEL  # not the table, where it shows between fingers
                counts[LOW, label] += (height > LEVEL) & (height < MIN_HEIGHT)
                counts[SQUARED_DEPTH, label] += z * z
    return depth, robot_depth, heights, under, labels, colour, counts


@fastmath_helper
def _measure_row(
    depth: np.ndarray, down: float, lens: np.ndarray, discs: np.ndarray, heights: np.ndarray, under: np.ndarray
) -> None:
    """Fill in the nearest support below each cell of a row, and its height above that."""
    fx, cx, lowest = np.float32(lens[0]), np.float32(lens[2]), np.float32(-MIN_HEIGHT)
    for index in range(len(discs)):
        disc = discs[index]
        slope, rest, distance = np.float32(disc[0]), np.float32(disc[1] * down + disc[2]), np.float32(disc[3])
        x, y, z, radius = np.float32(disc[4]), np.float32(disc[5]), np.float32(disc[6]), np.float32(disc[7])
        for u in range(len(depth)):
            across, own, least, best = (np.float32(np.int32(u)) - cx) / fx, depth[u], heights[u], under[u]
            height = (slope * across + rest) * own + distance
            dx, dy, dz = across * own - x, np.float32(down) * own - y, own - z
            over = (height > lowest) & (dx * dx + dy * dy + dz * dz - height * height < radius * radius)
            taken = (own > np.float32(0)) & ((index == 0) | (over & ((height < least) | (least < lowest))))
            heights[u], under[u] = height if taken else least, np.uint8(index) if taken else best
