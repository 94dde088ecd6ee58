"""Resample a frame to the working grid, whose angular resolution is about the same for every sensor."""

from typing import NamedTuple

import cv2
import numpy as np

from mgc_ros.records.frame import Camera, Frame
from mgc_ros.segmentation.jit import fastmath_helper, in_place_kernel
from mgc_ros.support.jit import read_only

MAX_FOCAL = 370.0  # pixels. A Kinect's depth holds no detail finer than half its resolution
MIN_SIDE = 48  # pixels: a small cut-out is not shrunk to nothing
MAX_PIXELS = 200_000
MIN_GRID_STEP = 1 / 4  # frame pixels per grid pixel; with less, single pixels would pass for planes and objects
MIN_DEPTH, MAX_DEPTH = 0.02, 50.0  # metres; other depths are faults
DEPTH_STEP_RATIO = 0.02  # neighbours whose depths differ by more than this share lie on different surfaces


class Grid(NamedTuple):
    depth: np.ndarray  # (rows, columns) float32 metres, 0 where unknown
    colour: np.ndarray  # (rows, columns, 3) uint8
    focal: float  # grid pixels
    step: float  # frame pixels per grid pixel: a power of two
    across: np.ndarray  # (columns,) float32: x / z of each column
    down: np.ndarray  # (rows,) float32: y / z of each row

    @property
    def camera(self) -> Camera:
        fy = float(1 / (self.down[1] - self.down[0]))
        return Camera(self.focal, fy, float(-self.across[0] * self.focal), float(-self.down[0] * fy))


def grid_of(frame: Frame, keep_size: bool = False) -> Grid:
    depth, colour, focal, step = frame.depth, frame.colour, frame.camera.fx, 1.0
    while not keep_size and min(depth.shape) >= 2 * MIN_SIDE and (focal / step > MAX_FOCAL or depth.size > MAX_PIXELS):
        (depth, colour), step = halve(depth, colour), 2 * step
    if step == 1:
        depth, colour = np.where((depth > MIN_DEPTH) & (depth < MAX_DEPTH), depth, np.float32(0)), colour.copy()
    while not keep_size and MIN_GRID_STEP < step <= 1 and focal / step < MAX_FOCAL / 2 and 4 * depth.size <= MAX_PIXELS:
        depth, colour, step = double(depth), cv2.resize(colour, None, fx=2, fy=2), step / 2
    camera = frame.camera.scaled(1 / step, 1 / step)
    across = (np.arange(depth.shape[1], dtype=np.float32) - np.float32(camera.cx)) / np.float32(camera.fx)
    down = (np.arange(depth.shape[0], dtype=np.float32) - np.float32(camera.cy)) / np.float32(camera.fy)
    return Grid(np.ascontiguousarray(depth), colour, float(camera.fx), step, across, down)


def double(depth: np.ndarray) -> np.ndarray:
    """Double a depth image's size, interpolating within surfaces but not across steps between them."""
    smooth, blocky = (
        cv2.resize(depth, None, fx=2, fy=2, interpolation=way) for way in (cv2.INTER_LINEAR, cv2.INTER_NEAREST)
    )
    return np.where(abs(smooth - blocky) < DEPTH_STEP_RATIO / 2 * blocky, smooth, blocky)


def halve(depth: np.ndarray, colour: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Average each 2×2 block."""
    rows, columns = depth.shape[0] // 2, depth.shape[1] // 2
    halve_depth(read_only(depth, np.float32), half := np.empty((rows, columns), np.float32))
    return half, cv2.resize(colour[: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA)


@in_place_kernel
def halve_depth(depth: np.ndarray, half: np.ndarray) -> None:
    """A block's depth comes from its farthest surface only, so that no point floats between two."""
    zero, one, far = np.float32(0), np.float32(1), np.float32(MAX_DEPTH)
    for v in range(half.shape[0]):
        upper, lower, out = depth[2 * v], depth[2 * v + 1], half[v]
        for u in range(half.shape[1]):
            a, b, c, d = upper[2 * u], upper[2 * u + 1], lower[2 * u], lower[2 * u + 1]
            a, b = a if a < far else zero, b if b < far else zero
            c, d = c if c < far else zero, d if d < far else zero
            least = max(max(max(a, b), max(c, d)) * np.float32(1 - DEPTH_STEP_RATIO), np.float32(MIN_DEPTH))
            ka, kb = one if a > least else zero, one if b > least else zero
            kc, kd = one if c > least else zero, one if d > least else zero
            total = (a if ka else zero) + (b if kb else zero) + (c if kc else zero) + (d if kd else zero)
            out[u] = total / max(ka + kb + kc + kd, one)


@fastmath_helper
def pixel_of(grid: Grid, x: float, y: float) -> tuple[int, int]:
    """The row and column that the ray (x, y, 1) passes through. They may lie outside the grid."""
    across, down = grid.across, grid.down
    return round((y - down[0]) / (down[1] - down[0])), round((x - across[0]) / (across[1] - across[0]))
