"""Each pixel's height above the table, and the table's edge."""

from typing import NamedTuple

import cv2
import numpy as np

from mgc_ros.segmentation.grid import Grid
from mgc_ros.segmentation.jit import helper, kernel, step
from mgc_ros.segmentation.surfaces.planes import TILE, widened
from mgc_ros.segmentation.surfaces.table import Table

HOLE, LEVEL, RAISED, BEYOND = 0, 1, 2, 3  # what depth says of a pixel
MIN_HEIGHT = 0.005  # metres
HEIGHT_NOISES = 3.5
SMOOTHED_NOISES = 8.0  # a greater kink between three pixels is shape, and is left alone
WALL_SKIN = 0.015  # metres at a depth of 1 m
LYING_FLAT = 0.003  # metres across two pixels
REACH = 0.4  # metres past the table's seen edge in which objects are looked for
OUTLINE_TOLERANCE = 1.5  # grid pixels


class Relief(NamedTuple):
    nearness: np.ndarray  # (rows, columns) float32: smoothed inverse depth, 0 where unknown
    height: np.ndarray  # (rows, columns) float32 metres
    kind: np.ndarray  # (rows, columns) uint8: HOLE, LEVEL, RAISED or BEYOND
    over_table: np.ndarray  # (rows, columns) uint8: 1 within the table's edge
    outline: np.ndarray  # (n, 3): that edge in space
    fences: np.ndarray  # (n, 4): an upright plane through each side of the outline, facing inwards


def measure_relief(grid: Grid, table: Table, max_height: float) -> Relief:
    nearness, height, kind, ends = measure_heights(grid, table)
    corners = cv2.convexHull(ends)
    simple = cv2.approxPolyDP(corners, OUTLINE_TOLERANCE, True)
    corners = (simple if len(simple) > 2 else corners).reshape(-1, 2)
    outline, fences = cut_to_table(kind, nearness, corners, grid, table, float(max_height))
    over_table = cv2.fillConvexPoly(np.zeros(kind.shape, np.uint8), corners, (1,))
    return Relief(nearness, height, kind, over_table, outline, fences)


@kernel
def measure_heights(grid: Grid, table: Table) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    nearness = smooth(grid.depth, SMOOTHED_NOISES * table.noise)
    height, kind = heights(nearness, grid.across, grid.down, table.surface, table.plane[3], table.noise)
    return nearness, height, kind, row_ends(kind, height, table.tiles, widened(table.tiles, 1))


@step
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


@step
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


@step
def row_ends(kind: np.ndarray, height: np.ndarray, tiles: np.ndarray, around: np.ndarray) -> np.ndarray:
    """The first and last table pixel of each row: all that its convex hull needs.

    Next to the table's tiles, a pixel must also lie flat, since a wall crosses the table's plane too.
    """
    ends, count = np.empty((2 * kind.shape[0], 2), np.int32), 0
    width = tiles.shape[1] * TILE
    for v in range(1, tiles.shape[0] * TILE - 1):
        for backwards in range(2):
            for along in range(1, width - 1):
                u = width - 1 - along if backwards else along
                if not around[v // TILE, u // TILE]:
                    continue
                rise = abs(height[v + 1, u] - height[v - 1, u]) + abs(height[v, u + 1] - height[v, u - 1])
                central = tiles[v // TILE, u // TILE] and u % TILE == v % TILE == TILE // 2
                if central or (kind[v, u] == LEVEL and rise < LYING_FLAT):
                    ends[count, 0], ends[count, 1] = u, v
                    count += 1
                    break
    return ends[:count]


@step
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
def cut_to_table(
    kind: np.ndarray, nearness: np.ndarray, corners: np.ndarray, grid: Grid, table: Table, max_height: float
) -> tuple[np.ndarray, np.ndarray]:
    """Mark as BEYOND what is far past the table's edge, far above it, or in a wall. Gives the outline and fences."""
    outline, fences = fence(corners, grid.across, grid.down, table.plane)
    clearance, plane, walls = np.empty(len(grid.across), np.float32), table.plane, table.walls
    for v in range(len(grid.down)):
        row = grid.across, grid.down[v], nearness[v]
        clearance[:] = 1
        for i in range(len(fences)):
            narrow(clearance, row, fences[i, 0], fences[i, 1], fences[i, 2], fences[i, 3] + REACH, 0.0)
        narrow(clearance, row, -plane[0], -plane[1], -plane[2], 2 * max_height - plane[3], 0.0)
        for i in range(len(walls)):
            narrow(clearance, row, walls[i, 0], walls[i, 1], walls[i, 2], walls[i, 3], WALL_SKIN)
        # Later loops look at a pixel's neighbours unchecked, so nothing may lie on the outermost ring.
        outermost = v in (0, len(grid.down) - 1)
        for u in range(len(clearance)):
            kind[v, u] = BEYOND if outermost | ((clearance[u] < 0) & (kind[v, u] != HOLE)) else kind[v, u]
        kind[v, 0] = kind[v, -1] = BEYOND
    return outline, fences


@helper
def narrow(
    clearance: np.ndarray,
    row: tuple[np.ndarray, float, np.ndarray],
    a: float,
    b: float,
    c: float,
    d: float,
    skin: float,
) -> None:
    """Lower each pixel's clearance to its distance from a plane, as a share of its depth, less the skin."""
    across, y, nearness = row
    slope, level, distance, less = np.float32(a), np.float32(b * y + c), np.float32(d), np.float32(skin)
    for u in range(len(clearance)):
        clearance[u] = min(clearance[u], slope * across[u] + level + distance * nearness[u] - less)
