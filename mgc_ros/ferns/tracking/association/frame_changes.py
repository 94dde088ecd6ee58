"""Measure what became of a segment's pixels in another frame, whatever that frame's masks are.

This tells a changed mask, under which the picture is as before, from a changed object.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from mgc_ros.ferns.tracking.association.appearance import DARK_OFFSET_GREY_LEVELS
from mgc_ros.records.scene import Scene, Segment
from mgc_ros.support.jit import helper, kernel

THUMBNAIL_WIDTH = 320  # pixels, roughly
SAMPLED_POINTS = 200  # of a segment, roughly
MAX_COLOUR_COST = 0.6  # summed over the log channels; capped, so that a covered part does not pull the alignment
DEPTH_STEP_METRES = 0.02  # a point that moves along the ray by more than this was covered, or is no longer there
LOG_LEVELS = np.log(np.arange(256) + DARK_OFFSET_GREY_LEVELS).astype(np.float32)


class Pixels(NamedTuple):
    """A small copy of a frame, and one segment in it."""

    colour: np.ndarray
    depth: np.ndarray
    points: np.ndarray  # (n, 2): rows and columns of a grid over the mask
    box: np.ndarray  # (2, 2): its first and last row and column
    distance: float  # metres


def pixels_of(scene: Scene, segments: Sequence[Segment]) -> list[Pixels]:
    """All share one thumbnail."""
    step = max(round(scene.labels.shape[1] / THUMBNAIL_WIDTH), 1)
    depth, result = scene.frame.depth[::step, ::step].copy(), []
    colour = scene.frame.colour
    while min(colour.shape[0] // depth.shape[0], colour.shape[1] // depth.shape[1]) >= 2:
        colour = cv2.resize(colour, None, fx=0.5, fy=0.5)  # OpenCV averages over any other factor far more slowly
    colour = cv2.resize(colour, depth.shape[::-1])
    for segment in segments:
        x, y, width, height = segment.box
        stride = max(int(np.sqrt(width * height / SAMPLED_POINTS)), 1)
        grid = np.argwhere(scene.labels[y : y + height : stride, x : x + width : stride] == segment.label)
        box = np.array([[y, x], [y + height - 1, x + width - 1]]) / step
        points = np.ascontiguousarray((stride * grid + (y, x)) // step)
        result.append(Pixels(colour, depth, points, box, max(float(segment.centre[2]), DEPTH_STEP_METRES)))
    return result


def frame_changes(one: Pixels, other: Pixels) -> np.ndarray:
    """The greater and the lesser of `_carried` in the two directions."""
    both = _carried(one, other), _carried(other, one)
    return np.concatenate([np.maximum(*both), np.minimum(*both)[:3]])


def still_there(before: Pixels, after: Pixels) -> bool:
    """Whether most of the first segment's colours are found again at the second."""
    return bool(_carried(before, after)[0] < MAX_COLOUR_COST / 2)


@helper(inline="always")
def _landing(row: float, column: float, shape: tuple[int, ...]) -> tuple[int, int, bool]:
    """The nearest pixel, and whether it is in view with a pixel to spare."""
    v, u = int(row + 0.5), int(column + 0.5)
    return v, u, 0 < v < shape[0] - 1 and 0 < u < shape[1] - 1


@helper(fastmath=True)
def _cost(
    points: np.ndarray, colours: np.ndarray, image: np.ndarray, down: float, across: float, limit: float
) -> float:
    """The colour cost of a shift. Summing stops at `limit`, as a better shift is known by then."""
    total, shape = 0.0, image.shape
    for point in range(len(colours)):
        v, u, in_view = _landing(points[point, 0] + down, points[point, 1] + across, shape)
        cost = np.float32(MAX_COLOUR_COST / 2)
        if in_view:
            cost = np.float32(0)
            for channel in range(3):
                cost += abs(LOG_LEVELS[image[np.uint64(v), np.uint64(u), channel]] - colours[point, channel])
        total += min(float(cost), MAX_COLOUR_COST)
        if total >= limit:
            break
    return total


@helper()
def _best_shift(source: Pixels, target: Pixels, points: np.ndarray, colours: np.ndarray) -> tuple[float, float]:
    """Start from the best way to line up the boxes' middles or sides, and descend."""
    scale, least, down, across = source.distance / target.distance, 1e9, 0.0, 0.0
    top, bottom = target.box[0, 0] - scale * source.box[0, 0], target.box[1, 0] - scale * source.box[1, 0]
    left, right = target.box[0, 1] - scale * source.box[0, 1], target.box[1, 1] - scale * source.box[1, 1]
    for v in ((top + bottom) / 2, top, bottom):
        for u in ((left + right) / 2, left, right):
            cost = _cost(points, colours, target.colour, v, u, least)
            if cost < least:
                least, down, across = cost, v, u
    for step in (3.0, 2.0, 1.0, 1.0):
        for v, u in ((down - step, across), (down + step, across), (down, across - step), (down, across + step)):
            cost = _cost(points, colours, target.colour, v, u, least)
            if cost < least:
                least, down, across = cost, v, u
    return down, across


@kernel(fastmath=True)
def _carried(source: Pixels, target: Pixels) -> np.ndarray:
    """How the source's points differ where they land in the target's frame.

    The colour residual; the shifts of hue and lightness; the depth residual; and the shares of the points that are
    seen through, covered, and out of view.
    """
    count = len(source.points)
    colours, gaps, result = np.empty((count, 3), np.float32), np.zeros(count), np.zeros(7)
    for point in range(count):
        for channel in range(3):
            colours[point, channel] = LOG_LEVELS[
                source.colour[source.points[point, 0], source.points[point, 1], channel]
            ]
    points, shape = source.points * (source.distance / target.distance), target.colour.shape
    down, across = _best_shift(source, target, points, colours)
    shift, seen, measured = np.zeros(3), 1e-9, 0
    for point in range(count):
        v, u, in_view = _landing(points[point, 0] + down, points[point, 1] + across, shape)
        if in_view:
            seen, least = seen + 1, MAX_COLOUR_COST
            for near in range(9):  # a turn moves each point a little differently
                cost = 0.0
                for channel in range(3):
                    level = target.colour[v + near // 3 - 1, u + near % 3 - 1, channel]
                    cost += abs(LOG_LEVELS[level] - colours[point, channel])
                least = min(least, cost)
            result[0] += least
            for channel in range(3):
                shift[channel] += min(
                    max(LOG_LEVELS[target.colour[v, u, channel]] - colours[point, channel], -0.3), 0.3
                )
            before = source.depth[source.points[point, 0], source.points[point, 1]]
            if before > 0 and target.depth[v, u] > 0:
                gaps[measured], measured = target.depth[v, u] - before, measured + 1
    result[0], result[6] = result[0] / seen, 1 - seen / max(count, 1)
    result[1] = (max(shift[0], shift[1], shift[2]) - min(shift[0], shift[1], shift[2])) / seen
    result[2] = abs(shift[0] + shift[1] + shift[2]) / (3 * seen)
    offset = target.distance - source.distance
    for _ in range(4):  # towards the commonest gap, which is the object's own motion
        pull = weights = 1e-12
        for gap in gaps[:measured]:
            weight = 1 / (1 + (4 * (gap - offset) / DEPTH_STEP_METRES) ** 2)
            pull, weights = pull + weight * (gap - offset), weights + weight
        offset += pull / weights
    for gap in gaps[:measured]:
        steps = (gap - offset) / DEPTH_STEP_METRES
        result[3] += min(abs(steps), 1) / measured
        result[4] += (steps > 1) / measured
        result[5] += (steps < -1) / measured
    return result
