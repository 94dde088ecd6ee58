"""Fit each object with a 3-D box that stands on its support, and keep its yaw steady from frame to frame."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mgc_ros.records.scene import Support
from mgc_ros.segmentation.grid import Grid
from mgc_ros.segmentation.jit import allocating_helper, fastmath_helper, fastmath_kernel
from mgc_ros.segmentation.plane_frames import along_axes, plane_axes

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
    supports: list[Support]  # the table first
    support_of: np.ndarray  # (objects,) int64: indices into `supports`
    partial: np.ndarray  # (objects,) bool
    owners: np.ndarray  # (n,) int64: the object, from 0, that each point belongs to
    points: np.ndarray  # (n, 3) float32 metres, in the optical frame


class Boxes(NamedTuple):
    """A 3-D box for each object, in metres in the optical frame. An object with no points has a size of 0."""

    centres: np.ndarray  # (objects, 3)
    sizes: np.ndarray  # (objects, 3)
    rotations: np.ndarray  # (objects, 3, 3)
    lowest: np.ndarray  # (objects,) the height of the lowest point that is seen, above the object's support


@fastmath_kernel
def standing_boxes(owners: np.ndarray, points: np.ndarray, planes: np.ndarray, before: np.ndarray) -> Boxes:
    """Boxes round `points` (n, 3), each of which stands on its object's row of `planes`.

    `before` has a row for each recent box, which begins with its centre, its first axis and its age in frames.
    """
    count = len(planes)
    all_axes = np.empty((count, 3, 3))
    for index in range(count):
        axes = plane_axes(planes[index])
        for i in range(9):
            all_axes[index, i // 3, i % 3] = axes[i // 3, i % 3]
    spans, tops, lowest = footprints(owners, points, planes, all_axes, COSINES, SINES)
    boxes = Boxes(np.zeros((count, 3)), np.zeros((count, 3)), np.zeros((count, 3, 3)), lowest)
    for index in range(count):
        span, axes, size = spans[index], all_axes[index], boxes.sizes[index]
        if span[0, 0] == EMPTY_SPAN:
            continue
        size[2] = max(tops[index], MIN_SIDE)
        rise = size[2] / 2 - planes[index, 3]
        x, y, yaw, size[0], size[1] = tightest_box(span, *last_yaw(span, rise, axes, before))
        cos, sin = np.cos(yaw), np.sin(yaw)
        for axis in range(3):
            a, b, c, rotation = axes[0, axis], axes[1, axis], axes[2, axis], boxes.rotations[index, axis]
            rotation[0], rotation[1], rotation[2] = cos * a + sin * b, cos * b - sin * a, c
            boxes.centres[index, axis] = x * a + y * b + rise * c
    return boxes


@allocating_helper
def footprints(
    owners: np.ndarray, points: np.ndarray, planes: np.ndarray, axes: np.ndarray, cosines: np.ndarray, sines: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each object and yaw, its bounds along and across the yaw (upper ones negated); and its top and bottom."""
    count = len(planes)
    spans, tops, bottoms = np.empty((count, 4, YAW_STEPS), np.float32), np.zeros(count), np.zeros(count)
    for owner in range(count):
        bottoms[owner] = EMPTY_SPAN
        for i in range(4 * YAW_STEPS):
            spans[owner, i // YAW_STEPS, i % YAW_STEPS] = EMPTY_SPAN
    for index in range(len(owners)):
        owner = owners[index]
        a, b, c = along_axes(axes[owner], points[index, 0], points[index, 1], points[index, 2])
        x, y, height, span = np.float32(a), np.float32(b), c + planes[owner, 3], spans[owner]
        tops[owner], bottoms[owner] = max(tops[owner], height), min(bottoms[owner], height)
        for angle in range(len(cosines)):
            along, across = x * cosines[angle] + y * sines[angle], y * cosines[angle] - x * sines[angle]
            span[0, angle] = min(span[0, angle], along)
            span[1, angle] = min(span[1, angle], -along)
            span[2, angle] = min(span[2, angle], across)
            span[3, angle] = min(span[3, angle], -across)
    return spans, tops, bottoms


@fastmath_helper
def last_yaw(span: np.ndarray, rise: float, axes: np.ndarray, before: np.ndarray) -> tuple[float, bool]:
    """The yaw of the recent box that is nearest to this footprint, and whether there is one."""
    x, y, nearest, yaw = (span[0, 0] - span[1, 0]) / 2, (span[2, 0] - span[3, 0]) / 2, MAX_MOVE, 0.0
    for other in range(len(before)):
        a, b, c = along_axes(axes, before[other, 0], before[other, 1], before[other, 2])
        distance = (
            np.sqrt((a - x) ** 2 + (b - y) ** 2) + max(abs(c - rise) - MAX_MOVE, 0) + AGE_PENALTY * before[other, 6]
        )
        if distance < nearest:
            a, b, _ = along_axes(axes, before[other, 3], before[other, 4], before[other, 5])
            nearest, yaw = distance, np.arctan2(b, a)
    return yaw, nearest < MAX_MOVE


@fastmath_helper
def tightest_box(span: np.ndarray, last: float, seen: bool) -> tuple[float, float, float, float, float]:
    """Choose the yaw with the smallest footprint, favouring the `last`. Gives its centre (x, y), yaw and two sides."""
    quarter, least, best = np.pi / 2, 1e30, 0
    for angle in range(YAW_STEPS):
        turn = abs((angle * quarter / YAW_STEPS - last + quarter / 2) % quarter - quarter / 2)
        area = (MIN_SIDE - span[0, angle] - span[1, angle]) * (MIN_SIDE - span[2, angle] - span[3, angle])
        cost = area * (1 + TURNING_COST * turn * seen)
        if cost < least:
            least, best = cost, angle
    yaw = best * quarter / YAW_STEPS
    length, width = max(-span[0, best] - span[1, best], MIN_SIDE), max(-span[2, best] - span[3, best], MIN_SIDE)
    along, across = (span[0, best] - span[1, best]) / 2, (span[2, best] - span[3, best]) / 2
    x, y = along * np.cos(yaw) - across * np.sin(yaw), along * np.sin(yaw) + across * np.cos(yaw)
    quarters = round((last - yaw) / quarter) if seen else -int(width > length)
    length, width = (width, length) if quarters % 2 else (length, width)
    return x, y, yaw + quarters * quarter, length, width
