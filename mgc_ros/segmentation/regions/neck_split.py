"""Split a region at its narrow necks, since touching objects of one height, such as two cans, share one top region."""

import numpy as np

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
def split_at_necks(regions: np.ndarray, count: int, raised: np.ndarray, height_map: HeightMap) -> int:
    """Renumber the flattened regions in place, and give the new count. `raised` lists their pixels.

    A wrong split is smooth, so merging undoes it.
    """
    xs, ys, height = height_map.plan[0].ravel(), height_map.plan[1].ravel(), height_map.height.ravel()
    # Each region's pixels are made a linked list, which starts at `first` and ends at pixel 0.
    first, following = np.zeros(count, np.int32), np.empty(len(regions), np.int32)
    tops, sizes = np.zeros(count, np.float32), np.zeros(count, np.int32)
    for pixel in raised:
        own = np.uint32(regions[pixel])
        following[pixel], first[own] = first[own], pixel
        tops[own], sizes[own] = max(tops[own], height[pixel]), sizes[own] + 1
    total, positions = count, np.empty((len(raised), 2))
    for region_id in range(1, count):
        if sizes[region_id] < MIN_PIXELS or tops[region_id] < MIN_HEIGHT:
            continue
        p, found = np.uint32(first[region_id]), 0
        while p:
            positions[found, 0], positions[found, 1] = xs[p], ys[p]
            p, found = np.uint32(following[p]), found + (height[p] > tops[region_id] - TOP_THICKNESS)
        if found < MIN_PIXELS:
            continue
        x, y, cos, sin, lobes = find_necks(positions[:found])
        p = np.uint32(first[region_id] if lobes[-1] else 0)
        while p:
            lobe = lobes[strip_of((xs[p] - x) * cos + (ys[p] - y) * sin)]
            regions[p], p = total + lobe - 1 if lobe else region_id, np.uint32(following[p])
        total += lobes[-1]
    return total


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
    low, high, lobes = np.empty(STRIP_COUNT), np.empty(STRIP_COUNT), np.zeros(STRIP_COUNT, np.int64)
    for strip in range(STRIP_COUNT):
        low[strip], high[strip] = 1, -1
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
