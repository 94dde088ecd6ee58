"""The working grid: the frame at one angular resolution, whatever the sensor's, and the way back to full size."""

from dataclasses import dataclass

import cv2
import numpy as np

from mgc_ros.records.frame import Camera, Frame
from mgc_ros.records.scene import Box
from mgc_ros.segmentation.kernel import helper, strict_kernel

MAX_FOCAL = 370.0  # pixels. A Kinect's depth holds no detail finer than half its resolution
MIN_SIDE = 48  # pixels: a small cut-out is not shrunk to nothing
MAX_PIXELS = 200_000
NEAREST, FARTHEST = 0.02, 50.0  # metres; other depths are faults
STEP = 0.02  # the share of depth between neighbours that parts two surfaces
DISTANCE_AS_COLOUR = 4.0  # levels of colour for each grid pixel, to settle ties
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
        depth, step = halve(read_only(depth)), 2 * step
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


def read_only(image: np.ndarray) -> np.ndarray:
    """Images from messages cannot be written to. If none can, Numba compiles each loop once, not twice."""
    view = image.view()
    view.flags.writeable = False
    return view


def double(depth: np.ndarray) -> np.ndarray:
    """Interpolate within surfaces only."""
    smooth, blocky = (
        cv2.resize(depth, None, fx=2, fy=2, interpolation=way) for way in (cv2.INTER_LINEAR, cv2.INTER_NEAREST)
    )
    return np.where(abs(smooth - blocky) < STEP / 2 * blocky, smooth, blocky)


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
            least = max(max(max(a, b), max(c, d)) * np.float32(1 - STEP), np.float32(NEAREST))
            ka, kb = one if a > least else zero, one if b > least else zero
            kc, kd = one if c > least else zero, one if d > least else zero
            total = (a if ka else zero) + (b if kb else zero) + (c if kc else zero) + (d if kd else zero)
            out[u] = total / max(ka + kb + kc + kd, one)
    return half


def enlarge(labels: np.ndarray, numbers: np.ndarray, grid: Grid, frame: Frame) -> tuple[np.ndarray, list[Box]]:
    """Labels of the grid → `numbers[label]` for each pixel of the frame, and the pixel box of each number."""
    depth, colour = np.ascontiguousarray(frame.depth, np.float32), np.ascontiguousarray(frame.colour)
    full, bounds = np.zeros(depth.shape, np.uint16), np.full((len(numbers), 4), max(depth.shape))
    bounds[:, 2:] = 0
    if grid.step < 1:
        zoom = round(1 / grid.step)
        labels, grid = labels[zoom // 2 :: zoom, zoom // 2 :: zoom], grid_of(frame, keep_size=True)
    images = map(read_only, (grid.depth, grid.colour, depth, colour))
    fill_blocks(numbers.take(labels), int(grid.step), *images, full, bounds)
    bounds[:, 2:] += 1 - bounds[:, :2]
    return full, list(map(tuple, bounds.tolist()))


@strict_kernel
def fill_blocks(
    labels: np.ndarray,
    step: int,
    grid_depth: np.ndarray,
    grid_colour: np.ndarray,
    depth: np.ndarray,
    colour: np.ndarray,
    full: np.ndarray,
    bounds: np.ndarray,
) -> None:
    """A pixel between four grid points that disagree follows the one most like it in depth and colour."""
    rows, columns = labels.shape
    half, pull = step // 2, np.float32(DISTANCE_AS_COLOUR / step)
    corners = np.empty((4, 4), np.float32)  # depth, blue, green and red of each
    for v in range(-1, rows):
        v0, v1 = max(v, 0), min(v + 1, rows - 1)
        top, bottom = max(v * step + half, 0), full.shape[0] if v == rows - 1 else (v + 1) * step + half
        upper, lower, u = labels[v0], labels[v1], -1
        while u < columns:
            first, u0, u1 = u, max(u, 0), min(u + 1, columns - 1)
            label = upper[u0]
            agreed = label == upper[u1] and label == lower[u0] and label == lower[u1]
            u += 1
            while agreed and u < columns - 1 and upper[u + 1] == label and lower[u + 1] == label:
                u += 1
            left, right = max(first * step + half, 0), full.shape[1] if u == columns else u * step + half
            if agreed:
                if label and left < right and top < bottom:
                    full[top:bottom, left:right] = label
                    widen(bounds, label, left, top, right - 1, bottom - 1)
                continue
            for corner in range(4):
                gv, gu = v1 if corner & 2 else v0, u1 if corner & 1 else u0
                corners[0, corner] = grid_depth[gv, gu]
                for channel in range(3):
                    corners[1 + channel, corner] = grid_colour[gv, gu, channel]
            for y in range(top, bottom):
                for x in range(left, right):
                    z = depth[y, x] if NEAREST < depth[y, x] < FARTHEST else np.float32(0)
                    weight, most = np.float32(DEPTH_AS_COLOUR) / max(z, np.float32(NEAREST)), np.float32(STEP) * z
                    blue, green, red = (
                        np.float32(colour[y, x, 0]),
                        np.float32(colour[y, x, 1]),
                        np.float32(colour[y, x, 2]),
                    )
                    # How much further the right-hand and the lower grid points are than the others.
                    east, south = (
                        pull * np.float32(2 * (u * step - x) - 1),
                        pull * np.float32(2 * ((v + 1) * step - y) - 1),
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
                    widen(bounds, label, x, y, x, y)


@helper
def widen(bounds: np.ndarray, label: int, left: int, top: int, right: int, bottom: int) -> None:
    bounds[label, 0], bounds[label, 1] = min(bounds[label, 0], left), min(bounds[label, 1], top)
    bounds[label, 2], bounds[label, 3] = max(bounds[label, 2], right), max(bounds[label, 3], bottom)
