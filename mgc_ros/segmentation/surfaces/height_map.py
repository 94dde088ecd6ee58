"""Measure each pixel's height above the table, and find the table's outline."""

from typing import NamedTuple

import cv2
import numpy as np

from mgc_ros.segmentation.grid import Grid
from mgc_ros.segmentation.jit import allocating_helper, fastmath_helper, fastmath_kernel
from mgc_ros.segmentation.surfaces.planes import TILE_SIDE, dilate_tiles
from mgc_ros.segmentation.surfaces.table import Table

# The pixel types: no depth; as low as the table; above it; and out of the search (below it, far off or a wall).
HOLE, TABLE_LEVEL, RAISED, IGNORED = 0, 1, 2, 3
MIN_HEIGHT = 0.005  # metres
MIN_HEIGHT_SIGMAS = 3.5  # a raised pixel is also this many standard deviations of depth noise above the table
MAX_SMOOTHED_SIGMAS = 8.0  # a greater bend between three pixels is real shape and not noise, so it is not smoothed
WALL_MARGIN = 0.015  # metres at a depth of 1 m
MAX_FLAT_RISE = 0.003  # metres across two pixels
SEARCH_MARGIN = 0.4  # metres past the table's visible edge in which objects are looked for
OUTLINE_TOLERANCE = 1.5  # grid pixels


class HeightMap(NamedTuple):
    inverse_depth: np.ndarray  # (rows, columns) float32: smoothed inverse depth, 0 where unknown
    height: np.ndarray  # (rows, columns) float32 metres
    pixel_type: np.ndarray  # (rows, columns) uint8: HOLE, TABLE_LEVEL, RAISED or IGNORED
    over_table: np.ndarray  # (rows, columns) uint8: 1 within the table's edge
    outline: np.ndarray  # (n, 3): that edge in space
    boundary_planes: np.ndarray  # (n, 4): an upright plane through each side of the outline, facing inwards
    inset: np.ndarray  # (rows, columns) float32: metres inside the outline, negative outside


def measure_height_map(grid: Grid, table: Table, max_height: float) -> HeightMap:
    inverse_depth, height, pixel_type, ends = measure_heights(grid, table)
    corners = cv2.convexHull(ends)
    simple = cv2.approxPolyDP(corners, OUTLINE_TOLERANCE, True)
    corners = (simple if len(simple) > 2 else corners).reshape(-1, 2)
    outline, boundary_planes = cut_to_table(pixel_type, inverse_depth, corners, grid, table, float(max_height))
    over_table = cv2.fillConvexPoly(np.zeros(pixel_type.shape, np.uint8), corners, (1,))
    rays = np.dstack(np.broadcast_arrays(grid.across, grid.down[:, None], np.float32(1)))
    inset = ((rays * grid.depth[..., None]) @ boundary_planes[:, :3].T + boundary_planes[:, 3]).min(axis=2)
    return HeightMap(inverse_depth, height, pixel_type, over_table, outline, boundary_planes, inset.astype(np.float32))


@fastmath_kernel
def measure_heights(grid: Grid, table: Table) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    inverse_depth = smooth(grid.depth, MAX_SMOOTHED_SIGMAS * table.noise)
    height, pixel_type = heights(inverse_depth, grid.across, grid.down, table.surface, table.plane[3], table.noise)
    return inverse_depth, height, pixel_type, row_ends(pixel_type, height, table.tiles, dilate_tiles(table.tiles, 1))


@allocating_helper
def smooth(depth: np.ndarray, max_bend: float) -> np.ndarray:
    """Inverse depth, averaged with opposite pairs of neighbours only, which leaves a plane of any slope as it is."""
    columns, flat = depth.shape[1], depth.ravel()
    raw, result = np.empty(depth.size, np.float32), np.empty(depth.size, np.float32)
    for i in range(depth.size):
        raw[i] = result[i] = np.float32(1) / flat[i] if flat[i] > 0 else np.float32(0)
    first, limit = columns + 1, np.float32(max_bend)
    centre, out = raw[first:], result[first:]
    for offset in (1, columns - 1, columns, columns + 1):
        before, after = raw[first - offset :], raw[first + offset :]
        for i in range(depth.size - 2 * first):
            bend = before[i] + after[i] - centre[i] - centre[i]
            out[i] += bend * np.float32(1 / 9) if (abs(bend) < limit) & (centre[i] > 0) else np.float32(0)
    return result.reshape(depth.shape)


@allocating_helper
def heights(
    inverse_depth: np.ndarray, across: np.ndarray, down: np.ndarray, surface: np.ndarray, distance: float, noise: float
) -> tuple[np.ndarray, np.ndarray]:
    height, pixel_type = np.empty(inverse_depth.shape, np.float32), np.empty(inverse_depth.shape, np.uint8)
    scale, spread = np.float32(distance), np.float32(MIN_HEIGHT_SIGMAS * noise * distance)
    for v in range(len(down)):
        y = down[v]
        a = np.float32(surface[0] + surface[2] * y + surface[5] * y * y)
        b, c = np.float32(surface[1] + surface[4] * y), np.float32(surface[3])
        for u in range(len(across)):
            w, x = inverse_depth[v, u], across[u]
            z = np.float32(1) / max(w, np.float32(1e-3))
            above = scale * (np.float32(1) - z * (a + (b + c * x) * x))
            least = max(np.float32(MIN_HEIGHT), spread * z)
            height[v, u] = above if w > 0 else np.float32(0)
            pixel_type[v, u] = (w > 0) * (TABLE_LEVEL + (above > least) + 2 * (above < np.float32(-2.5) * least))
    return height, pixel_type


@allocating_helper
def row_ends(pixel_type: np.ndarray, height: np.ndarray, tiles: np.ndarray, around: np.ndarray) -> np.ndarray:
    """The first and last table pixel of each row: all that its convex hull needs.

    Next to the table's tiles, a pixel must also lie flat, since a wall crosses the table's plane too.
    """
    ends, count = np.empty((2 * pixel_type.shape[0], 2), np.int32), 0
    width = tiles.shape[1] * TILE_SIDE
    for v in range(1, tiles.shape[0] * TILE_SIDE - 1):
        for backwards in range(2):
            for along in range(1, width - 1):
                u = width - 1 - along if backwards else along
                if not around[v // TILE_SIDE, u // TILE_SIDE]:
                    continue
                rise = abs(height[v + 1, u] - height[v - 1, u]) + abs(height[v, u + 1] - height[v, u - 1])
                central = tiles[v // TILE_SIDE, u // TILE_SIDE] and u % TILE_SIDE == v % TILE_SIDE == TILE_SIDE // 2
                if central or (pixel_type[v, u] == TABLE_LEVEL and rise < MAX_FLAT_RISE):
                    ends[count, 0], ends[count, 1] = u, v
                    count += 1
                    break
    return ends[:count]


@allocating_helper
def outline_and_planes(
    corners: np.ndarray, across: np.ndarray, down: np.ndarray, plane: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    count = len(corners)
    outline, boundary_planes = np.empty((count, 3)), np.empty((count, 4))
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
        boundary_planes[i, 0], boundary_planes[i, 1], boundary_planes[i, 2] = x / length, y / length, z / length
        boundary_planes[i, 3] = -(x * p[0] + y * p[1] + z * p[2]) / length
    return outline, boundary_planes


@fastmath_kernel
def cut_to_table(
    pixel_type: np.ndarray, inverse_depth: np.ndarray, corners: np.ndarray, grid: Grid, table: Table, max_height: float
) -> tuple[np.ndarray, np.ndarray]:
    """Mark as IGNORED what is far past the table's edge, far above it, or in a wall.

    Gives the table's outline and its boundary planes, as `HeightMap` holds them.
    """
    outline, boundary_planes = outline_and_planes(corners, grid.across, grid.down, table.plane)
    clearance, plane, walls = np.empty(len(grid.across), np.float32), table.plane, table.walls
    for v in range(len(grid.down)):
        row = grid.across, grid.down[v], inverse_depth[v]
        clearance[:] = 1
        for i in range(len(boundary_planes)):
            limit_clearance(
                clearance,
                row,
                boundary_planes[i, 0],
                boundary_planes[i, 1],
                boundary_planes[i, 2],
                boundary_planes[i, 3] + SEARCH_MARGIN,
                0.0,
            )
        limit_clearance(clearance, row, -plane[0], -plane[1], -plane[2], 2 * max_height - plane[3], 0.0)
        for i in range(len(walls)):
            limit_clearance(clearance, row, walls[i, 0], walls[i, 1], walls[i, 2], walls[i, 3], WALL_MARGIN)
        # Later loops look at a pixel's neighbours unchecked, so nothing may lie on the outermost ring.
        outermost = v in (0, len(grid.down) - 1)
        for u in range(len(clearance)):
            pixel_type[v, u] = (
                IGNORED if outermost | ((clearance[u] < 0) & (pixel_type[v, u] != HOLE)) else pixel_type[v, u]
            )
        pixel_type[v, 0] = pixel_type[v, -1] = IGNORED
    return outline, boundary_planes


@fastmath_helper
def limit_clearance(
    clearance: np.ndarray,
    row: tuple[np.ndarray, float, np.ndarray],
    a: float,
    b: float,
    c: float,
    d: float,
    margin: float,
) -> None:
    """Lower each pixel's clearance to its distance from the plane (a, b, c, d) over its depth, less the margin."""
    across, y, inverse_depth = row
    slope, level, distance, less = np.float32(a), np.float32(b * y + c), np.float32(d), np.float32(margin)
    for u in range(len(clearance)):
        clearance[u] = min(clearance[u], slope * across[u] + level + distance * inverse_depth[u] - less)
