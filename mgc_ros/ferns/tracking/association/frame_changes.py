"""Measure what became of a segment's pixels in another frame, whatever that frame's masks are.

This tells a changed mask, under which the picture is as before, from a changed object.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from mgc_ros.ferns.tracking.association.appearance import LOG_LEVELS
from mgc_ros.records.scene import Scene, Segment
from mgc_ros.support.jit import helper, kernel, read_only

THUMBNAIL_WIDTH = 320  # pixels, roughly
SAMPLED_POINTS = 150  # of a segment, roughly
MAX_POINTS = 2 * SAMPLED_POINTS
ALIGNING_STRIDE = 3  # one in so many of the points is enough to find the segment's shift
MAX_COLOUR_COST = 0.6  # summed over the log channels; capped, so that a covered part does not pull the alignment
DEPTH_STEP_METRES = 0.02  # a point that moves along the ray by more than this was covered, or is no longer there
CARRIED = 7  # the numbers that `_carry` gives for each pair
# After the nine ways to line up two boxes' middles or sides, the search for a shift tries these steps, in pixels.
DESCENT = np.array([(v * size, u * size) for size in (3, 2, 1, 1) for v, u in ((-1, 0), (1, 0), (0, -1), (0, 1))])


class Pixels(NamedTuple):
    """A small copy of a frame, and its segments in it."""

    colour: np.ndarray
    depth: np.ndarray
    points: np.ndarray  # (segments, MAX_POINTS, 2): rows and columns of a grid over each mask
    counts: np.ndarray  # of each segment's points
    boxes: np.ndarray  # (segments, 2, 2): the first and the last row and column
    distances: np.ndarray  # metres


def pixels_of(scene: Scene, segments: Sequence[Segment]) -> tuple[Pixels, np.ndarray]:
    """Also gives each segment's area in the frame's own pixels."""
    step = max(round(scene.labels.shape[1] / THUMBNAIL_WIDTH), 1)
    depth = scene.frame.depth[::step, ::step].astype(np.float32, order="C")
    colour = cv2.resize(scene.frame.colour, depth.shape[::-1])
    rows = np.array([(it.label, *it.box) for it in segments], np.int64).reshape(-1, 5)
    points = np.empty((len(rows), MAX_POINTS, 2), np.int16)
    counts, areas = np.zeros((2, len(rows)), np.int64)
    _sample(read_only(scene.labels, np.uint16), rows, step, points, counts, areas)
    boxes = np.array([(y, x, y + height - 1, x + width - 1) for _, x, y, width, height in rows.tolist()]) / step
    distances = np.array([max(it.centre[2], DEPTH_STEP_METRES) for it in segments], float)
    return Pixels(colour, depth, points, counts, boxes.reshape(-1, 2, 2), distances), areas


def frame_changes(one: Pixels, other: Pixels, pairs: np.ndarray) -> np.ndarray:
    """For pairs (n, 2) of a segment of each frame: the greater and the lesser of `_carry` in the two directions."""
    forth, back = _carried(one, other, pairs[:, 0], pairs[:, 1]), _carried(other, one, pairs[:, 1], pairs[:, 0])
    return np.concatenate([np.maximum(forth, back), np.minimum(forth, back)[:, :3]], axis=1)


def still_there(before: Pixels, source: int, after: Pixels, target: int) -> bool:
    """Whether most colours of the segment `source` are found again at the segment `target`."""
    return bool(_carried(before, after, np.array([source]), np.array([target]))[0, 0] < MAX_COLOUR_COST / 2)


def _carried(source: Pixels, target: Pixels, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    results, scratch = np.zeros((len(sources), CARRIED)), np.empty((MAX_POINTS, 6), np.float32)
    _carry(source, target, sources.copy(), targets.copy(), scratch, results)
    return results


@kernel()
def _sample(
    labels: np.ndarray, segments: np.ndarray, step: int, points: np.ndarray, counts: np.ndarray, areas: np.ndarray
) -> None:
    """Fill the last three. A row of `segments` is a label and its box; a thumbnail's pixel spans `step` of `labels`."""
    for index in range(len(segments)):
        label, left, top = segments[index, 0], segments[index, 1], segments[index, 2]
        width, height, area, count = segments[index, 3], segments[index, 4], 0, 0
        for y in range(top, top + height):
            for x in range(width):
                area += labels[y, np.uint64(left + x)] == np.uint16(label)
        stride = max(np.sqrt(area / SAMPLED_POINTS), float(step))
        for row in range(int((height - 1) / stride) + 1):
            for column in range(int((width - 1) / stride) + 1):
                y, x = top + int(row * stride), left + int(column * stride)
                if labels[y, x] == label and count < MAX_POINTS:
                    points[index, count, 0], points[index, count, 1] = y // step, x // step
                    count += 1
        counts[index], areas[index] = count, area


@helper(fastmath=True)
def _best_shift(
    points: np.ndarray, count: int, image: np.ndarray, top: float, bottom: float, left: float, right: float
) -> tuple[float, float]:
    """The shift at which the points' colours are most like the image's. The last four line up the boxes' sides."""
    least, down, across, start_down, start_across = 1e9, 0.0, 0.0, 0.0, 0.0
    for trial in range(9 + len(DESCENT)):
        if trial < 9:
            dv = (top + bottom) / 2 if trial < 3 else top if trial < 6 else bottom
            du = (left + right) / 2 if trial % 3 == 0 else left if trial % 3 == 1 else right
        else:
            if (trial - 9) % 4 == 0:
                start_down, start_across = down, across
            dv, du = start_down + DESCENT[trial - 9, 0], start_across + DESCENT[trial - 9, 1]
        total = 0.0
        for taken in range((count + ALIGNING_STRIDE - 1) // ALIGNING_STRIDE):
            point = np.uint64(taken * ALIGNING_STRIDE)
            v, u, cost = int(points[point, 3] + dv + 0.5), int(points[point, 4] + du + 0.5), MAX_COLOUR_COST / 2
            if 0 < v < image.shape[0] - 1 and 0 < u < image.shape[1] - 1:
                gap = np.float32(0)
                for channel in range(3):
                    gap += abs(LOG_LEVELS[image[np.uint64(v), np.uint64(u), channel]] - points[point, channel])
                cost = min(np.float64(gap), MAX_COLOUR_COST)
            total += cost
            if total >= least:
                break
        if total < least:
            least, down, across = total, dv, du
    return down, across


@kernel(fastmath=True)
def _carry(
    source: Pixels, target: Pixels, sources: np.ndarray, targets: np.ndarray, points: np.ndarray, results: np.ndarray
) -> None:
    """For each pair of segments, write how the source's points differ where they land in the target's frame.

    The colour residual; the shifts of hue and lightness; the depth residual; and the shares of the points that are
    seen through, covered, and out of view. `points` is room for each one's log colours, row, column and gap in depth.
    """
    image, grid, boxes, others = target.colour, source.points, source.boxes, target.boxes
    for pair in range(len(sources)):
        one, other = sources[pair], targets[pair]
        count, scale = source.counts[one], source.distances[one] / target.distances[other]
        for point in range(count):
            y, x = np.uint64(grid[one, point, 0]), np.uint64(grid[one, point, 1])
            for channel in range(3):
                points[point, channel] = LOG_LEVELS[source.colour[y, x, channel]]
            points[point, 3], points[point, 4], points[point, 5] = scale * y, scale * x, source.depth[y, x]
        top, bottom = others[other, 0, 0] - scale * boxes[one, 0, 0], others[other, 1, 0] - scale * boxes[one, 1, 0]
        left, right = others[other, 0, 1] - scale * boxes[one, 0, 1], others[other, 1, 1] - scale * boxes[one, 1, 1]
        down, across = _best_shift(points, count, image, top, bottom, left, right)
        residual, blue, green, red, seen, measured = 0.0, 0.0, 0.0, 0.0, 1e-9, 0
        for point in range(count):
            v, u = int(points[point, 3] + down + 0.5), int(points[point, 4] + across + 0.5)
            if not (0 < v < image.shape[0] - 1 and 0 < u < image.shape[1] - 1):
                continue
            seen, least = seen + 1, MAX_COLOUR_COST
            for near in range(9):  # a turn moves each point a little differently
                y, x, cost = np.uint64(v + near // 3 - 1), np.uint64(u + near % 3 - 1), np.float32(0)
                for channel in range(3):
                    cost += abs(LOG_LEVELS[image[y, x, channel]] - points[point, channel])
                least = min(least, np.float64(cost))
            y, x, residual = np.uint64(v), np.uint64(u), residual + least
            blue += min(max(np.float64(LOG_LEVELS[image[y, x, 0]] - points[point, 0]), -0.3), 0.3)
            green += min(max(np.float64(LOG_LEVELS[image[y, x, 1]] - points[point, 1]), -0.3), 0.3)
            red += min(max(np.float64(LOG_LEVELS[image[y, x, 2]] - points[point, 2]), -0.3), 0.3)
            if points[point, 5] > 0 and target.depth[y, x] > 0:
                points[measured, 5], measured = target.depth[y, x] - points[point, 5], measured + 1
        results[pair, 0], results[pair, 6] = residual / seen, 1 - seen / max(float(count), 1.0)
        results[pair, 1] = (max(max(blue, green), red) - min(min(blue, green), red)) / seen
        results[pair, 2] = abs(blue + green + red) / (3 * seen)
        offset = target.distances[other] - source.distances[one]
        for _ in range(4):  # towards the commonest gap, which is the object's own motion
            pull = weights = 1e-12
            for point in range(measured):
                gap = points[point, 5] - offset
                weight = 1 / (1 + gap * gap * (4 / DEPTH_STEP_METRES) ** 2)
                pull, weights = pull + weight * gap, weights + weight
            offset += pull / weights
        moved, through, covered = 0.0, 0, 0
        for point in range(measured):
            steps = (points[point, 5] - offset) / DEPTH_STEP_METRES
            moved, through, covered = moved + min(abs(steps), 1.0), through + (steps > 1), covered + (steps < -1)
        if measured:
            results[pair, 3], results[pair, 4] = moved / measured, through / measured
            results[pair, 5] = covered / measured
