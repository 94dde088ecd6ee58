"""The working grid: the frame at one angular resolution, whatever the sensor's."""

from typing import NamedTuple

import cv2
import numpy as np

from mgc_ros.records.frame import Frame
from mgc_ros.segmentation.jit import kernel
from mgc_ros.support.jit import frozen

MAX_FOCAL = 370.0  # pixels. A Kinect's depth holds no detail finer than half its resolution
MIN_SIDE = 48  # pixels: a small cut-out is not shrunk to nothing
MAX_PIXELS = 200_000
FINEST_STEP = 1 / 4  # enlarged any further, single pixels would pass for planes and objects
NEAREST, FARTHEST = 0.02, 50.0  # metres; other depths are faults
STEP = 0.02  # the share of depth between neighbours that parts two surfaces


class Grid(NamedTuple):
    depth: np.ndarray  # (rows, columns) float32 metres, 0 where unknown
    colour: np.ndarray  # (rows, columns, 3) uint8
    focal: float  # grid pixels
    step: float  # pixels of the frame to one of the grid: a power of two
    across: np.ndarray  # (columns,) float32: x / z of each column
    down: np.ndarray  # (rows,) float32: y / z of each row


def grid_of(frame: Frame, keep_size: bool = False) -> Grid:
    depth, colour, focal, step = frame.depth, frame.colour, frame.camera.fx, 1.0
    while not keep_size and min(depth.shape) >= 2 * MIN_SIDE and (focal / step > MAX_FOCAL or depth.size > MAX_PIXELS):
        (depth, colour), step = halve(frozen(depth, np.float32), frozen(colour, np.uint8)), 2 * step
    if step == 1:
        depth, colour = np.where((depth > NEAREST) & (depth < FARTHEST), depth, np.float32(0)), colour.copy()
    while not keep_size and FINEST_STEP < step <= 1 and focal / step < MAX_FOCAL / 2 and 4 * depth.size <= MAX_PIXELS:
        depth, colour, step = double(depth), cv2.resize(colour, None, fx=2, fy=2), step / 2
    camera = frame.camera.scaled(1 / step, 1 / step)
    across = (np.arange(depth.shape[1], dtype=np.float32) - np.float32(camera.cx)) / np.float32(camera.fx)
    down = (np.arange(depth.shape[0], dtype=np.float32) - np.float32(camera.cy)) / np.float32(camera.fy)
    return Grid(np.ascontiguousarray(depth), colour, float(camera.fx), step, across, down)


def double(depth: np.ndarray) -> np.ndarray:
    """Interpolate within surfaces only."""
    smooth, blocky = (
        cv2.resize(depth, None, fx=2, fy=2, interpolation=way) for way in (cv2.INTER_LINEAR, cv2.INTER_NEAREST)
    )
    return np.where(abs(smooth - blocky) < STEP / 2 * blocky, smooth, blocky)


@kernel
def halve(depth: np.ndarray, colour: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Average each 2×2 block; its depth over one surface only, so that no point floats between two."""
    half = np.empty((depth.shape[0] // 2, depth.shape[1] // 2), np.float32)
    zero, one, far = np.float32(0), np.float32(1), np.float32(FARTHEST)
    for v in range(half.shape[0]):
        upper, lower, out = depth[2 * v], depth[2 * v + 1], half[v]
        for u in range(half.shape[1]):
            a, b, c, d = upper[2 * u], upper[2 * u + 1], lower[2 * u], lower[2 * u + 1]
            a, b = a if a < far else zero, b if b < far else zero
            c, d = c if c < far else zero, d if d < far else zero
            least = max(max(max(a, b), max(c, d)) * np.float32(1 - STEP), np.float32(NEAREST))
            ka, kb = one if a > least else zero, one if b > least else zero
            kc, kd = one if c > least else zero, one if d > least else zero
            total = (a if ka else zero) + (b if kb else zero) + (c if kc else zero) + (d if kd else zero)
            out[u] = total / max(ka + kb + kc + kd, one)
    small, sums = np.empty((*half.shape, 3), np.uint8), np.empty(6 * half.shape[1], np.uint8)
    for v in range(half.shape[0]):
        top, bottom, row = colour[2 * v].ravel(), colour[2 * v + 1].ravel(), small[v].ravel()
        # Averaging at every column, and then keeping every other, suits the vector units best.
        for i in range(len(sums) - 3):
            sums[i] = np.uint16(top[i] + top[i + 3] + bottom[i] + bottom[i + 3] + 2) >> 2
        for u in range(half.shape[1]):
            row[3 * u], row[3 * u + 1], row[3 * u + 2] = sums[6 * u], sums[6 * u + 1], sums[6 * u + 2]
    return half, small
