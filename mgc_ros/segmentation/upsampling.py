"""Upsample the grid's labels to the frame's size, following the frame's own edges in depth and colour."""

import numpy as np

from mgc_ros.records.frame import Frame
from mgc_ros.records.scene import Box
from mgc_ros.segmentation.grid import DEPTH_STEP_RATIO, MAX_DEPTH, MIN_DEPTH, Grid, grid_of
from mgc_ros.segmentation.jit import allocating_helper, fastmath_helper, fastmath_kernel, inlined_helper
from mgc_ros.segmentation.pixel_lists import set_pixels
from mgc_ros.support.jit import read_only

DISTANCE_WEIGHT = 4.0  # levels of colour for each grid pixel, to settle ties
DEPTH_WEIGHT = 6000.0  # at an outline, 1% of depth counts as much as 60 levels of colour


def upsample_labels(labels: np.ndarray, numbers: np.ndarray, grid: Grid, frame: Frame) -> tuple[np.ndarray, list[Box]]:
    """The frame's label image, with each of the grid's labels replaced by `numbers[label]`; and each number's box."""
    if grid.step < 1:
        zoom = round(1 / grid.step)
        labels, grid = labels[zoom // 2 :: zoom, zoom // 2 :: zoom].copy(), grid_of(frame, keep_size=True)
    full, bounds = fill_blocks(
        labels, numbers, grid, read_only(frame.depth, np.float32), read_only(frame.colour, np.uint8)
    )
    return full, [(left, top, right + 1 - left, bottom + 1 - top) for left, top, right, bottom in bounds.tolist()]


@fastmath_kernel
def fill_blocks(
    found: np.ndarray, numbers: np.ndarray, grid: Grid, depth: np.ndarray, colour: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A pixel between four grid points with different labels takes that of the one most like it in depth and colour."""
    (rows, columns), (height, width), step = found.shape, depth.shape, int(grid.step)
    labels, full = np.zeros(found.shape, np.uint16), np.zeros((height, width), np.uint16)
    bounds = np.zeros((len(numbers), 4), np.int64)
    for number in range(len(numbers)):
        bounds[number, 0] = bounds[number, 1] = depth.size
    runs = runs_of(found)
    for run in range(len(runs)):
        v, first, end = runs[run, 0], runs[run, 1], runs[run, 2]
        label = numbers[found[v, first]]
        left, right = first * step, width if end == columns else end * step
        top, bottom = v * step, height if v == rows - 1 else (v + 1) * step
        for u in range(first, end):
            labels[v, np.uint64(u)] = label
        for y in range(top, bottom):
            for x in range(left, right):
                full[np.uint64(y), np.uint64(x)] = label
        box = bounds[label]  # with the pixels that it may yet gain
        box[0], box[1] = min(box[0], max(left - step, 0)), min(box[1], max(top - step, 0))
        box[2], box[3] = max(box[2], min(right + step, width) - 1), max(box[3], min(bottom + step, height) - 1)
    mixed, corners = np.zeros((rows, columns), np.uint8), np.empty((5, 4), np.float32)
    for v in range(rows - 1):
        for u in range(columns - 1):
            own = labels[v, u]
            mixed[v, u] = (own != labels[v, u + 1]) | (own != labels[v + 1, u]) | (own != labels[v + 1, u + 1])
    for p in set_pixels(mixed.ravel()):
        v, u = divmod(np.int64(p), columns)
        for corner in range(4):
            row, column = np.uint64(v + (corner >> 1)), np.uint64(u + (corner & 1))
            corners[0, corner] = grid.depth[row, column]
            for channel in range(3):
                corners[1 + channel, corner] = grid.colour[row, column, channel]
        top, bottom = v * step + step // 2 if v else 0, height if v == rows - 2 else (v + 1) * step + step // 2
        left, right = u * step + step // 2 if u else 0, width if u == columns - 2 else (u + 1) * step + step // 2
        for y in range(top, bottom):
            for x in range(left, right):
                east, south = (2 * ((u + 1) * step - x) - 1) / step, (2 * ((v + 1) * step - y) - 1) / step
                best = likest_corner(corners, depth, colour, np.uint64(y), np.uint64(x), east, south)
                full[np.uint64(y), np.uint64(x)] = labels[np.uint64(v + (best >> 1)), np.uint64(u + (best & 1))]
    for number in range(1, len(numbers)):
        tighten(bounds[number], full, number)
    return full, bounds


@allocating_helper
def runs_of(labels: np.ndarray) -> np.ndarray:
    """The row, first column and end of each stretch of a row that has one label, other than 0."""
    rows, columns = labels.shape
    starts = np.empty((rows, columns), np.uint8)
    for v in range(rows):
        starts[v, 0] = 1
        for u in range(columns - 1):
            starts[v, u + 1] = labels[v, u + 1] != labels[v, u]
    firsts, count = set_pixels(starts.ravel()), 0
    runs = np.empty((len(firsts), 3), np.int64)
    for i in range(len(firsts)):
        v, u = divmod(np.int64(firsts[i]), columns)
        end = np.int64(firsts[i + 1]) if i + 1 < len(firsts) else rows * columns
        runs[count, 0], runs[count, 1], runs[count, 2] = v, u, end - v * columns
        count += labels[v, u] != 0
    return runs[:count]


@inlined_helper
def likest_corner(
    corners: np.ndarray, depth: np.ndarray, colour: np.ndarray, y: np.uint64, x: np.uint64, east: float, south: float
) -> int:
    """Which of four grid points a pixel is most like. `corners` has rows of their depths, blues, greens and reds.

    Its last row is working space. `east` and `south` are how much further off the right-hand and the lower ones are,
    in grid pixels.
    """
    z = depth[y, x] if (depth[y, x] > MIN_DEPTH) & (depth[y, x] < MAX_DEPTH) else np.float32(0)
    weight, most = np.float32(DEPTH_WEIGHT) / max(z, np.float32(MIN_DEPTH)), np.float32(DEPTH_STEP_RATIO) * z
    blue, green, red = np.float32(colour[y, x, 0]), np.float32(colour[y, x, 1]), np.float32(colour[y, x, 2])
    for corner in range(4):
        cost = abs(corners[1, corner] - blue) + abs(corners[2, corner] - green) + abs(corners[3, corner] - red)
        cost += weight * min(abs(corners[0, corner] - z), most)
        corners[4, corner] = cost + np.float32(DISTANCE_WEIGHT * (east * (corner & 1) + south * (corner >> 1)))
    a, b, c, d = corners[4, 0], corners[4, 1], corners[4, 2], corners[4, 3]
    lower = min(c, d) < min(a, b)  # with no branch, which the processor could not predict
    return int(2 * lower + ((lower & (d < c)) | (~lower & (b < a))))


@fastmath_helper
def tighten(box: np.ndarray, labels: np.ndarray, label: int) -> None:
    """Move each side of a box (left, top, right, bottom) in, until it has a pixel of the label."""
    for side in range(4):
        across, found = side & 1, False
        while box[across] < box[across + 2] and not found:
            for along in range(box[1 - across], box[3 - across] + 1):
                found |= labels[box[side] if across else along, along if across else box[side]] == label
            box[side] += 0 if found else (1 if side < 2 else -1)
