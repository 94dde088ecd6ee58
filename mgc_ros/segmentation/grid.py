"""The working grid: the frame at one angular resolution, whatever the sensor's, and the way back to full size."""

from dataclasses import dataclass

import cv2
import numpy as np

from mgc_ros.records.frame import Camera, Frame
from mgc_ros.segmentation.kernel import kernel, strict_kernel

MAX_FOCAL = 370.0  # pixels. A Kinect's depth holds no detail finer than half its resolution
MIN_SIDE = 48  # pixels: a small cut-out is not shrunk to nothing
MAX_PIXELS = 200_000
NEAREST, FARTHEST = 0.02, 50.0  # metres; other depths are faults
SAME_SURFACE = 0.02  # depths within this share of each other are averaged
DEPTH_AS_COLOUR = 6000.0  # at an outline, 1% of depth counts as much as 60 levels of colour


@dataclass(frozen=True, eq=False)
class Grid:
    depth: np.ndarray  # (rows, columns) float32 metres, 0 where unknown
    colour: np.ndarray  # (rows, columns, 3) uint8
    camera: Camera
    step: float  # pixels of the frame to one of the grid: a power of two
    across: np.ndarray  # (columns,) float32: x / z of each column
    down: np.ndarray  # (rows,) float32: y / z of each row


def grid_of(frame: Frame, keep_size: bool = False) -> Grid:
    depth, colour = np.ascontiguousarray(frame.depth, np.float32), np.ascontiguousarray(frame.colour)
    focal, step = frame.camera.fx, 1.0
    while not keep_size and min(depth.shape) >= 2 * MIN_SIDE and (focal / step > MAX_FOCAL or depth.size > MAX_PIXELS):
        depth, step = halve(depth), 2 * step
        rows, columns = depth.shape
        colour = cv2.resize(colour[: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA)
    if step == 1:
        depth = np.where((depth > NEAREST) & (depth < FARTHEST), depth, np.float32(0))
    while not keep_size and step <= 1 and focal / step < MAX_FOCAL / 2 and 0 < 4 * depth.size <= MAX_PIXELS:
        depth, colour, step = double(depth), cv2.resize(colour, None, fx=2, fy=2), step / 2
    camera = frame.camera.scaled(1 / step, 1 / step)
    across = (np.arange(depth.shape[1], dtype=np.float32) - np.float32(camera.cx)) / np.float32(camera.fx)
    down = (np.arange(depth.shape[0], dtype=np.float32) - np.float32(camera.cy)) / np.float32(camera.fy)
    return Grid(depth, colour, camera, step, across, down)


def double(depth: np.ndarray) -> np.ndarray:
    """Interpolate within surfaces only."""
    smooth, blocky = (
        cv2.resize(depth, None, fx=2, fy=2, interpolation=way) for way in (cv2.INTER_LINEAR, cv2.INTER_NEAREST)
    )
    return np.where(abs(smooth - blocky) < SAME_SURFACE * blocky, smooth, blocky)


@strict_kernel
def halve(depth: np.ndarray) -> np.ndarray:
    """Average each 2×2 block over one surface only, so that no point floats between two."""
    half = np.empty((depth.shape[0] // 2, depth.shape[1] // 2), np.float32)
    zero, one, far = np.float32(0), np.float32(1), np.float32(FARTHEST)
    for v in range(half.shape[0]):
        upper, lower, out = depth[2 * v], depth[2 * v + 1], half[v]
        for u in range(half.shape[1]):
            a, b, c, d = upper[2 * u], upper[2 * u + 1], lower[2 * u], lower[2 * u + 1]
            a, b = a if a < far else zero, b if b < far else zero  # NaN fails the test too
            c, d = c if c < far else zero, d if d < far else zero
            least = max(max(max(a, b), max(c, d)) * np.float32(1 - SAME_SURFACE), np.float32(NEAREST))
            ka, kb = one if a > least else zero, one if b > least else zero
            kc, kd = one if c > least else zero, one if d > least else zero
            total = (a if ka else zero) + (b if kb else zero) + (c if kc else zero) + (d if kd else zero)
            out[u] = total / max(ka + kb + kc + kd, one)
    return half


def enlarge(labels: np.ndarray, numbers: np.ndarray, grid: Grid, frame: Frame) -> tuple[np.ndarray, list[list[int]]]:
    """Labels of the grid → `numbers[label]` for each pixel of the frame, and the pixel box of each number."""
    depth, colour = np.ascontiguousarray(frame.depth, np.float32), np.ascontiguousarray(frame.colour)
    full, bounds = np.zeros(depth.shape, np.uint16), np.full((len(numbers), 4), max(depth.shape))
    bounds[:, 2:] = 0
    if grid.step < 1:
        zoom = round(1 / grid.step)
        labels, grid = labels[zoom // 2 :: zoom, zoom // 2 :: zoom], grid_of(frame, keep_size=True)
    fill_blocks(numbers.take(labels), grid.depth, grid.colour, int(grid.step), depth, colour, full, bounds)
    bounds[:, 2:] += 1 - bounds[:, :2]
    return full, bounds.tolist()


@strict_kernel
def fill_blocks(
    labels: np.ndarray,
    grid_depth: np.ndarray,
    grid_colour: np.ndarray,
    step: int,
    depth: np.ndarray,
    colour: np.ndarray,
    full: np.ndarray,
    bounds: np.ndarray,
) -> None:
    """A pixel between four grid points that disagree follows the one most like it in depth and colour."""
    rows, columns = labels.shape
    for v in range(-1, rows):
        v0, v1 = max(v, 0), min(v + 1, rows - 1)
        top = max(v * step + step // 2, 0)
        bottom = full.shape[0] if v == rows - 1 else (v + 1) * step + step // 2
        for u in range(-1, columns):
            u0, u1 = max(u, 0), min(u + 1, columns - 1)
            a, b, c, d = labels[v0, u0], labels[v0, u1], labels[v1, u0], labels[v1, u1]
            if not a | b | c | d:
                continue
            left = max(u * step + step // 2, 0)
            right = full.shape[1] if u == columns - 1 else (u + 1) * step + step // 2
            if a == b and a == c and a == d:
                for y in range(top, bottom):
                    for x in range(left, right):
                        full[y, x] = a
                widen(bounds, a, left, top, right - 1, bottom - 1)
                continue
            for y in range(top, bottom):
                for x in range(left, right):
                    z, least = depth[y, x], 1e9
                    for corner in range(4):
                        gv, gu = v1 if corner & 2 else v0, u1 if corner & 1 else u0
                        cost = 4.0 * (abs(y + 0.5 - (gv + 0.5) * step) + abs(x + 0.5 - (gu + 0.5) * step)) / step
                        for channel in range(3):
                            cost += abs(np.int32(colour[y, x, channel]) - np.int32(grid_colour[gv, gu, channel]))
                        if NEAREST < z < FARTHEST:
                            cost += DEPTH_AS_COLOUR * min(abs(grid_depth[gv, gu] - z) / z, SAME_SURFACE)
                        if cost < least:
                            least, full[y, x] = cost, labels[gv, gu]
                    widen(bounds, full[y, x], x, y, x, y)


@kernel
def widen(bounds: np.ndarray, label: int, left: int, top: int, right: int, bottom: int) -> None:
    bounds[label, 0], bounds[label, 1] = min(bounds[label, 0], left), min(bounds[label, 1], top)
    bounds[label, 2], bounds[label, 3] = max(bounds[label, 2], right), max(bounds[label, 3], bottom)
