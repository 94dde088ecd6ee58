"""Upsample the grid's labels to the frame's size, following the frame's own edges in depth and colour."""

import numpy as np

from mgc_ros.records.frame import Frame
from mgc_ros.records.scene import Box
from mgc_ros.segmentation.grid import DEPTH_STEP_RATIO, MAX_DEPTH, MIN_DEPTH, Grid, grid_of
from mgc_ros.segmentation.jit import fastmath_helper, fastmath_kernel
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
    labels, full = np.empty(found.shape, np.uint16), np.zeros((height, width), np.uint16)
    for v in range(rows):
        for u in range(columns):
            labels[v, u] = numbers[found[v, u]]
    bounds = np.zeros((len(numbers), 4), np.int64)
    for number in range(len(numbers)):
        bounds[number, 0] = bounds[number, 1] = depth.size
    half, distance_weight = step // 2, np.float32(DISTANCE_WEIGHT / step)
    corners = np.empty((4, 4), np.float32)  # depth, blue, green and red of each
    for v in range(-1, rows):
        v0, v1 = max(v, 0), min(v + 1, rows - 1)
        top, bottom = max(v * step + half, 0), height if v == rows - 1 else (v + 1) * step + half
        upper, lower, u = labels[v0], labels[v1], -1
        while u < columns:
            first, u0, u1 = u, max(u, 0), min(u + 1, columns - 1)
            label = upper[u0]
            agreed = label == upper[u1] and label == lower[u0] and label == lower[u1]
            u += 1
            while agreed and u < columns - 1 and upper[u + 1] == label and lower[u + 1] == label:
                u += 1
            left, right = max(first * step + half, 0), width if u == columns else u * step + half
            if agreed:
                if label and left < right and top < bottom:
                    for y in range(top, bottom):
                        for x in range(left, right):
                            full[np.uint64(y), np.uint64(x)] = label
                    extend_bounds(bounds, label, left, top, right - 1, bottom - 1)
                continue
            for corner in range(4):
                gv, gu = v1 if corner & 2 else v0, u1 if corner & 1 else u0
                corners[0, corner] = grid.depth[gv, gu]
                for channel in range(3):
                    corners[1 + channel, corner] = grid.colour[gv, gu, channel]
            for y in range(max(top, 0), bottom):
                for x in range(max(left, 0), right):
                    z = depth[y, x] if MIN_DEPTH < depth[y, x] < MAX_DEPTH else np.float32(0)
                    weight, most = (
                        np.float32(DEPTH_WEIGHT) / max(z, np.float32(MIN_DEPTH)),
                        np.float32(DEPTH_STEP_RATIO) * z,
                    )
                    blue, green, red = (
                        np.float32(colour[y, x, 0]),
                        np.float32(colour[y, x, 1]),
                        np.float32(colour[y, x, 2]),
                    )
                    # How much further the right-hand and the lower grid points are than the others.
                    east, south = (
                        distance_weight * np.float32(2 * (u * step - x) - 1),
                        distance_weight * np.float32(2 * ((v + 1) * step - y) - 1),
                    )
                    least, best = np.float32(1e9), 0
                    for corner in range(4):
                        cost = (
                            abs(corners[1, corner] - blue)
                            + abs(corners[2, corner] - green)
                            + abs(corners[3, corner] - red)
                        )
                        cost += weight * min(abs(corners[0, corner] - z), most)
                        cost += east * np.float32(corner & 1) + south * np.float32(corner >> 1)
                        best, least = corner if cost < least else best, min(cost, least)
                    full[y, x] = label = labels[v1 if best & 2 else v0, u1 if best & 1 else u0]
                    extend_bounds(bounds, label, x, y, x, y)
    return full, bounds


@fastmath_helper
def extend_bounds(bounds: np.ndarray, label: int, left: int, top: int, right: int, bottom: int) -> None:
    bounds[label, 0], bounds[label, 1] = min(bounds[label, 0], left), min(bounds[label, 1], top)
    bounds[label, 2], bounds[label, 3] = max(bounds[label, 2], right), max(bounds[label, 3], bottom)
