"""Each pixel's height above the table, and the table's edge."""

from dataclasses import dataclass

import cv2
import numpy as np

from mgc_ros.segmentation.grid import Grid
from mgc_ros.segmentation.kernel import kernel
from mgc_ros.segmentation.planes import TILE
from mgc_ros.segmentation.table import Table

HOLE, LEVEL, RAISED, BEYOND = 0, 1, 2, 3  # what depth says of a pixel
MIN_HEIGHT = 0.005  # metres
HEIGHT_NOISES = 3.5
SMOOTHED_NOISES = 8.0  # a greater kink between three pixels is shape, and is left alone
WALL_SKIN = 0.015  # metres at a depth of 1 m
LYING_FLAT = 0.003  # metres across two pixels
REACH = 0.4  # metres past the table's seen edge in which objects are looked for
OUTLINE_TOLERANCE = 1.5  # grid pixels


@dataclass(frozen=True, eq=False)
class Relief:
    nearness: np.ndarray  # (rows, columns) float32: smoothed inverse depth, 0 where unknown
    height: np.ndarray  # (rows, columns) float32 metres
    kind: np.ndarray  # (rows, columns) uint8: HOLE, LEVEL, RAISED or BEYOND
    corners: np.ndarray  # (n, 2) int32: the table's edge in grid pixels
    outline: np.ndarray  # (n, 3): the same in space
    fences: np.ndarray  # (n, 4): an upright plane through each side of the outline, facing inwards


def measure_relief(grid: Grid, table: Table, max_height: float) -> Relief:
    nearness = smooth(grid.depth, SMOOTHED_NOISES * table.noise)
    height, kind = heights(nearness, grid.across, grid.down, table.surface, table.plane[3], table.noise)
    around = cv2.dilate(table.tiles.view(np.uint8), np.ones((3, 3), np.uint8))
    corners = cv2.convexHull(row_ends(kind, height, table.tiles, around))
    simple = cv2.approxPolyDP(corners, OUTLINE_TOLERANCE, True)
    corners = (simple if len(simple) > 2 else corners)[:, 0]
    outline, fences = fence(corners, grid.across, grid.down, table.plane)
    ceiling = np.array([[0, 0, 0, 2 * max_height]]) - table.plane
    bounds = np.concatenate([fences + np.array([0, 0, 0, REACH]), ceiling, table.walls])
    cut_away(kind, nearness, grid.across, grid.down, bounds, len(table.walls))
    # Later loops look at a pixel's neighbours unchecked, so nothing may lie on the outermost ring.
    kind[0] = kind[-1] = kind[:, 0] = kind[:, -1] = BEYOND
    return Relief(nearness, height, kind, corners, outline, fences)


@kernel
def smooth(depth: np.ndarray, kink: float) -> np.ndarray:
    """Inverse depth, averaged with opposite pairs of neighbours only, which leaves a plane of any slope as it is."""
    columns, flat = depth.shape[1], depth.ravel()
    raw, result = np.empty(depth.size, np.float32), np.empty(depth.size, np.float32)
    for i in range(depth.size):
        raw[i] = result[i] = np.float32(1) / flat[i] if flat[i] > 0 else np.float32(0)
    first, limit = columns + 1, np.float32(kink)
    centre, out = raw[first:], result[first:]
    for offset in (1, columns - 1, columns, columns + 1):
        before, after = raw[first - offset :], raw[first + offset :]
        for i in range(depth.size - 2 * first):
            bend = before[i] + after[i] - centre[i] - centre[i]
            out[i] += bend * np.float32(1 / 9) if (abs(bend) < limit) & (centre[i] > 0) else np.float32(0)
    return result.reshape(depth.shape)


@kernel
def heights(
    nearness: np.ndarray, across: np.ndarray, down: np.ndarray, surface: np.ndarray, distance: float, noise: float
) -> tuple[np.ndarray, np.ndarray]:
    height, kind = np.empty(nearness.shape, np.float32), np.empty(nearness.shape, np.uint8)
    scale, spread = np.float32(distance), np.float32(HEIGHT_NOISES * noise * distance)
    for v in range(len(down)):
        y = down[v]
        a = np.float32(surface[0] + surface[2] * y + surface[5] * y * y)
        b, c = np.float32(surface[1] + surface[4] * y), np.float32(surface[3])
        for u in range(len(across)):
            w, x = nearness[v, u], across[u]
            z = np.float32(1) / max(w, np.float32(1e-3))
            above = scale * (np.float32(1) - z * (a + (b + c * x) * x))
            least = max(np.float32(MIN_HEIGHT), spread * z)
            height[v, u] = above if w > 0 else np.float32(0)
            kind[v, u] = (w > 0) * (LEVEL + (above > least) + 2 * (above < np.float32(-2.5) * least))
    return height, kind


@kernel
def row_ends(kind: np.ndarray, height: np.ndarray, tiles: np.ndarray, around: np.ndarray) -> np.ndarray:
    """The first and last table pixel of each row: all that its convex hull needs.

    Next to the table's tiles, a pixel must also lie flat, since a wall crosses the table's plane too.
    """
    ends, count = np.empty((2 * kind.shape[0], 2), np.int32), 0
    width = tiles.shape[1] * TILE
    for v in range(1, tiles.shape[0] * TILE - 1):
        for backwards in range(2):
            for step in range(1, width - 1):
                u = width - 1 - step if backwards else step
                if not around[v // TILE, u // TILE]:
                    continue
                rise = abs(height[v + 1, u] - height[v - 1, u]) + abs(height[v, u + 1] - height[v, u - 1])
                central = tiles[v // TILE, u // TILE] and u % TILE == v % TILE == TILE // 2
                if central or (kind[v, u] == LEVEL and rise < LYING_FLAT):
                    ends[count, 0], ends[count, 1] = u, v
                    count += 1
                    break
    return ends[:count]


@kernel
def fence(
    corners: np.ndarray, across: np.ndarray, down: np.ndarray, plane: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    count = len(corners)
    outline, fences = np.empty((count, 3)), np.empty((count, 4))
    a, b, c, d = plane[0], plane[1], plane[2], plane[3]
    for i in range(count):
        x, y = across[corners[i, 0]], down[corners[i, 1]]
        z = d / max(-(a * x + b * y + c), 0.02)  # a corner on the horizon is put far away
        outline[i, 0], outline[i, 1], outline[i, 2] = x * z, y * z, z
    for i in range(count):
        p, q = outline[i], outline[(i + 1) % count]
        x, y, z = q[0] - p[0], q[1] - p[1], q[2] - p[2]
        x, y, z = y * c - z * b, z * a - x * c, x * b - y * a
        length = max(np.sqrt(x * x + y * y + z * z), 1e-9)
        fences[i, 0], fences[i, 1], fences[i, 2] = x / length, y / length, z / length
        fences[i, 3] = -(x * p[0] + y * p[1] + z * p[2]) / length
    return outline, fences


@kernel
def cut_away(
    kind: np.ndarray, nearness: np.ndarray, across: np.ndarray, down: np.ndarray, bounds: np.ndarray, walls: int
) -> None:
    """Mark what lies behind any of the planes in `bounds`. The last `walls` of them take a skin with them."""
    clearance = np.empty(len(across), np.float32)
    for v in range(len(down)):
        clearance[:] = 1
        for i in range(len(bounds)):
            a, b = np.float32(bounds[i, 0]), np.float32(bounds[i, 1] * down[v] + bounds[i, 2])
            d, skin = np.float32(bounds[i, 3]), np.float32(WALL_SKIN * (i >= len(bounds) - walls))
            for u in range(len(across)):
                clearance[u] = min(clearance[u], a * across[u] + b + d * nearness[v, u] - skin)
        for u in range(len(across)):
            kind[v, u] = BEYOND if (clearance[u] < 0) & (kind[v, u] != HOLE) else kind[v, u]
