"""Fit each object with a 3-D box that stands on the table, and keep its yaw steady from frame to frame."""

from dataclasses import dataclass

import numpy as np

from mgc_ros.segmentation.grid import Grid
from mgc_ros.segmentation.jit import allocating_helper, fastmath_kernel

YAW_STEPS = 32  # yaws tried in a quarter turn
COSINES = np.cos(np.arange(YAW_STEPS) * np.pi / 2 / YAW_STEPS).astype(np.float32)
SINES = np.sin(np.arange(YAW_STEPS) * np.pi / 2 / YAW_STEPS).astype(np.float32)
MIN_SIDE = 0.003  # metres: a sheet of paper still gets a box that can be drawn
MAX_MOVE = 0.12  # metres that an object may move between frames and keep its yaw
AGE_PENALTY = 0.01  # metres added to a box's distance for each frame of its age, so that the newest box wins
EMPTY_SPAN = np.float32(1e6)  # the spans of an object before its first point
TURNING_COST = 0.5  # share of the footprint's area that a turn of one radian must save, so round objects keep their yaw


@dataclass(frozen=True, eq=False)
class RawSegmentation:
    """What either method finds, before the boxes are fitted and the user's limits applied."""

    labels: np.ndarray  # (rows, columns) uint16: objects from 1, and 0 elsewhere
    grid: Grid  # the grid that the labels are on
    plane: np.ndarray  # (a, b, c, d) of the table
    outline: np.ndarray  # (corners, 3) metres: the table's edge
    partial: np.ndarray  # (objects,) bool
    owners: np.ndarray  # (n,) int64: the object, from 0, that each point belongs to
    points: np.ndarray  # (n, 3) float32 metres: along the first two `plane_axes`, and height


@fastmath_kernel
def plane_axes(plane: np.ndarray) -> np.ndarray:
    """Three unit rows: the direction in the plane nearest to the image's x, the one across it, and the normal."""
    a, b, c, axes = plane[0], plane[1], plane[2], np.empty((3, 3))
    x, y, z = (1 - a * a, -a * b, -a * c) if abs(a) < 0.9 else (-b * a, 1 - b * b, -b * c)
    length = np.sqrt(x * x + y * y + z * z)
    x, y, z = x / length, y / length, z / length
    axes[0, 0], axes[0, 1], axes[0, 2] = x, y, z
    axes[1, 0], axes[1, 1], axes[1, 2] = b * z - c * y, c * x - a * z, a * y - b * x
    axes[2, 0], axes[2, 1], axes[2, 2] = a, b, c
    return axes


@fastmath_kernel
def standing_boxes(
    owners: np.ndarray, points: np.ndarray, count: int, plane: np.ndarray, before: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Centres, sizes and rotations of objects 0 to `count` - 1, from `points` (n, 3) along `plane_axes` and height.

    `before` has a row for each box of recent frames: its centre, its first axis, and its age in frames.
    An object with no points gets a size of 0.
    """
    axes, earlier = plane_axes(plane), np.zeros((len(before), 5))
    for row in range(len(before)):
        earlier[row, 4] = before[row, 6]
        for column in range(4):
            for axis in range(3):
                earlier[row, column] += before[row, column // 2 * 3 + axis] * axes[column % 2, axis]
    spans, tops = footprints(owners, points, count, COSINES, SINES)
    places, sizes, yaws = tightest_boxes(spans, tops, earlier)
    centres, rotations = np.empty((count, 3)), np.empty((count, 3, 3))
    for index in range(count):
        cos, sin = np.cos(yaws[index]), np.sin(yaws[index])
        for axis in range(3):
            x, y, z = axes[0, axis], axes[1, axis], axes[2, axis]
            rotation = rotations[index, axis]
            rotation[0], rotation[1], rotation[2] = cos * x + sin * y, cos * y - sin * x, z
            centres[index, axis] = places[index, 0] * x + places[index, 1] * y + (places[index, 2] - plane[3]) * z
    return centres, sizes, rotations


@allocating_helper
def footprints(
    owners: np.ndarray, points: np.ndarray, count: int, cosines: np.ndarray, sines: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each object and yaw, its bounds along and across the yaw (upper ones negated); and each object's height."""
    spans, tops = np.full((count, 4, YAW_STEPS), EMPTY_SPAN), np.zeros(count)
    for index in range(len(owners)):
        owner, x, y = owners[index], points[index, 0], points[index, 1]
        tops[owner] = max(tops[owner], points[index, 2])
        span = spans[owner]
        for angle in range(len(cosines)):
            along, across = x * cosines[angle] + y * sines[angle], y * cosines[angle] - x * sines[angle]
            span[0, angle] = min(span[0, angle], along)
            span[1, angle] = min(span[1, angle], -along)
            span[2, angle] = min(span[2, angle], across)
            span[3, angle] = min(span[3, angle], -across)
    return spans, tops


@allocating_helper
def tightest_boxes(
    spans: np.ndarray, tops: np.ndarray, earlier: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Choose the yaw with the smallest footprint, favouring the object's last yaw. Gives centres, sizes and yaws.

    `earlier` has a row for each recent box: its position and direction in the plane, and its age in frames.
    """
    places, sizes, yaws = np.zeros((len(tops), 3)), np.zeros((len(tops), 3)), np.zeros(len(tops))
    quarter = np.pi / 2
    for index in range(len(tops)):
        span = spans[index]
        if span[0, 0] == EMPTY_SPAN:
            continue
        x, y = (span[0, 0] - span[1, 0]) / 2, (span[2, 0] - span[3, 0]) / 2
        nearest, last_yaw = MAX_MOVE, 0.0
        for other in range(len(earlier)):
            distance = np.hypot(earlier[other, 0] - x, earlier[other, 1] - y) + AGE_PENALTY * earlier[other, 4]
            if distance < nearest:
                nearest, last_yaw = distance, np.arctan2(earlier[other, 3], earlier[other, 2])
        seen, least, best = nearest < MAX_MOVE, 1e30, 0
        for angle in range(YAW_STEPS):
            turn = abs((angle * quarter / YAW_STEPS - last_yaw + quarter / 2) % quarter - quarter / 2)
            area = (MIN_SIDE - span[0, angle] - span[1, angle]) * (MIN_SIDE - span[2, angle] - span[3, angle])
            cost = area * (1 + TURNING_COST * turn * seen)
            if cost < least:
                least, best = cost, angle
        yaw = best * quarter / YAW_STEPS
        length, width = max(-span[0, best] - span[1, best], MIN_SIDE), max(-span[2, best] - span[3, best], MIN_SIDE)
        along, across = (span[0, best] - span[1, best]) / 2, (span[2, best] - span[3, best]) / 2
        places[index, 0] = along * np.cos(yaw) - across * np.sin(yaw)
        places[index, 1] = along * np.sin(yaw) + across * np.cos(yaw)
        quarters = round((last_yaw - yaw) / quarter) if seen else -int(width > length)
        yaws[index] = yaw + quarters * quarter
        sizes[index, 0], sizes[index, 1] = (width, length) if quarters % 2 else (length, width)
        sizes[index, 2] = max(tops[index], MIN_SIDE)
        places[index, 2] = sizes[index, 2] / 2
    return places, sizes, yaws
