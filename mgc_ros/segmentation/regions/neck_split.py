"""Split a region at its narrow necks, since touching objects of one height, such as two cans, share one top region."""

import numpy as np

from mgc_ros.segmentation.grid import Grid
from mgc_ros.segmentation.jit import allocating_helper, fastmath_helper
from mgc_ros.segmentation.surfaces.height_map import HeightMap

TOP_THICKNESS = 0.008  # metres
MIN_HEIGHT = 0.04  # metres
MIN_PIXELS = 100
STRIP_WIDTH = 0.006  # metres along the region
STRIP_COUNT = 128
MAX_NECK_RATIO = 0.6  # a neck's width over the width on either side of it
MIN_WIDTH = 0.035  # metres


@allocating_helper
def split_at_necks(regions: np.ndarray, count: int, grid: Grid, height_map: HeightMap, axes: np.ndarray) -> int:
    """Renumber the regions in place, and give the new count. A wrong split is smooth, so merging undoes it."""
    inverse_depth, height, across, down = height_map.inverse_depth, height_map.height, grid.across, grid.down
    tops, bounds = np.zeros(count, np.float32), np.zeros((count, 5), np.int64)
    for region_id in range(count):
        bounds[region_id, 0] = bounds[region_id, 1] = regions.size
    for v in range(regions.shape[0]):
        region_id, first, highest = 0, 0, np.float32(0)
        for u in range(regions.shape[1]):  # run by run; the last column has no region
            if regions[v, u] != region_id:
                tops[region_id], box = max(tops[region_id], highest), bounds[region_id]
                box[0], box[1], box[2], box[3] = min(box[0], first), min(box[1], v), max(box[2], u - 1), v
                box[4] += u - first
                region_id, first, highest = regions[v, u], u, np.float32(0)
            highest = max(highest, height[v, u])
    total = count
    for region_id in range(1, count):
        left, top, right, bottom, size = (
            bounds[region_id, 0],
            bounds[region_id, 1],
            bounds[region_id, 2],
            bounds[region_id, 3],
            bounds[region_id, 4],
        )
        if size < MIN_PIXELS or tops[region_id] < MIN_HEIGHT:
            continue
        positions, found = np.empty((size, 2)), 0
        for v in range(max(top, 0), bottom + 1):
            for u in range(max(left, 0), right + 1):
                if regions[v, u] == region_id and height[v, u] > tops[region_id] - TOP_THICKNESS:
                    positions[found, 0], positions[found, 1] = table_position(
                        axes, across[u], down[v], inverse_depth[v, u]
                    )
                    found += 1
        if found < MIN_PIXELS:
            continue
        x, y, cos, sin, lobes = find_necks(positions[:found])
        for v in range(top, (bottom + 1) * (lobes[-1] > 0)):
            for u in range(left, right + 1):
                if regions[v, u] == region_id:
                    side, ahead = table_position(axes, across[u], down[v], inverse_depth[v, u])
                    lobe = lobes[strip_of((side - x) * cos + (ahead - y) * sin)]
                    regions[v, u] = total + lobe - 1 if lobe else region_id
        total += lobes[-1]
    return total


@fastmath_helper
def table_position(axes: np.ndarray, x: float, y: float, inverse_depth: float) -> tuple[float, float]:
    return (axes[0, 0] * x + axes[0, 1] * y + axes[0, 2]) / inverse_depth, (
        axes[1, 0] * x + axes[1, 1] * y + axes[1, 2]
    ) / inverse_depth


@fastmath_helper
def strip_of(along: float) -> int:
    return min(max(int(along / STRIP_WIDTH + STRIP_COUNT / 2), 0), STRIP_COUNT - 1)


@allocating_helper
def find_necks(positions: np.ndarray) -> tuple[float, float, float, float, np.ndarray]:
    """The centre (x, y) and main direction (cos, sin) of these positions, and the lobe of each strip across it.

    A lobe is the stretch between two necks. They are numbered from 0.
    """
    x = y = xx = xy = yy = 0.0
    for i in range(len(positions)):
        a, b = positions[i, 0], positions[i, 1]
        x, y, xx, xy, yy = x + a, y + b, xx + a * a, xy + a * b, yy + b * b
    n = len(positions)
    x, y = x / n, y / n
    angle = np.arctan2(2 * (xy / n - x * y), xx / n - x * x - yy / n + y * y) / 2
    cos, sin = np.cos(angle), np.sin(angle)
    low, high, lobes = np.full(STRIP_COUNT, 1.0), np.full(STRIP_COUNT, -1.0), np.zeros(STRIP_COUNT, np.int64)
    for i in range(n):
        a, b = positions[i, 0] - x, positions[i, 1] - y
        strip = strip_of(a * cos + b * sin)
        low[strip], high[strip] = min(low[strip], b * cos - a * sin), max(high[strip], b * cos - a * sin)
    widest, narrowest, neck = 0.0, 1.0, 0
    for strip in range(STRIP_COUNT):
        width = high[strip] - low[strip]
        if width < 0:
            continue
        if narrowest < MAX_NECK_RATIO * min(widest, width) and min(widest, width) > MIN_WIDTH:
            for later in range(neck, STRIP_COUNT):
                lobes[later] += 1
            widest = 0.0
        if width > widest:
            widest, narrowest = width, 1.0
        elif width < narrowest:
            narrowest, neck = width, strip
    return x, y, cos, sin, lobes
