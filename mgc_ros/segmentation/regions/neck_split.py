"""Things of one height that touch, such as two cans, share one top face. Cut such a face at its waist."""

import numpy as np

from mgc_ros.segmentation.grid import Grid
from mgc_ros.segmentation.jit import helper, step
from mgc_ros.segmentation.surfaces.height_map import Relief

TOP_LAYER = 0.008  # metres
MIN_HEIGHT = 0.04  # metres
MIN_PIXELS = 100
STRIP = 0.006  # metres along the face
STRIPS = 128
WAIST = 0.6  # of the width on either side
MIN_WIDTH = 0.035  # metres


@step
def cut_waists(faces: np.ndarray, count: int, grid: Grid, relief: Relief, axes: np.ndarray) -> int:
    """Renumber in place, and give the new count. A wrong cut is flush, so grouping mends it."""
    nearness, height, across, down = relief.nearness, relief.height, grid.across, grid.down
    tops, bounds = np.zeros(count, np.float32), np.zeros((count, 5), np.int64)
    for face in range(count):
        bounds[face, 0] = bounds[face, 1] = faces.size
    for v in range(faces.shape[0]):
        face, first, highest = 0, 0, np.float32(0)
        for u in range(faces.shape[1]):  # run by run; the last column has no face
            if faces[v, u] != face:
                tops[face], box = max(tops[face], highest), bounds[face]
                box[0], box[1], box[2], box[3] = min(box[0], first), min(box[1], v), max(box[2], u - 1), v
                box[4] += u - first
                face, first, highest = faces[v, u], u, np.float32(0)
            highest = max(highest, height[v, u])
    total = count
    for face in range(1, count):
        left, top, right, bottom, size = (
            bounds[face, 0],
            bounds[face, 1],
            bounds[face, 2],
            bounds[face, 3],
            bounds[face, 4],
        )
        if size < MIN_PIXELS or tops[face] < MIN_HEIGHT:
            continue
        places, found = np.empty((size, 2)), 0
        for v in range(max(top, 0), bottom + 1):
            for u in range(max(left, 0), right + 1):
                if faces[v, u] == face and height[v, u] > tops[face] - TOP_LAYER:
                    places[found, 0], places[found, 1] = place(axes, across[u], down[v], nearness[v, u])
                    found += 1
        if found < MIN_PIXELS:
            continue
        x, y, cos, sin, pieces = find_waists(places[:found])
        for v in range(top, (bottom + 1) * (pieces[-1] > 0)):
            for u in range(left, right + 1):
                if faces[v, u] == face:
                    side, ahead = place(axes, across[u], down[v], nearness[v, u])
                    piece = pieces[strip_of((side - x) * cos + (ahead - y) * sin)]
                    faces[v, u] = total + piece - 1 if piece else face
        total += pieces[-1]
    return total


@helper
def place(axes: np.ndarray, x: float, y: float, nearness: float) -> tuple[float, float]:
    return (axes[0, 0] * x + axes[0, 1] * y + axes[0, 2]) / nearness, (
        axes[1, 0] * x + axes[1, 1] * y + axes[1, 2]
    ) / nearness


@helper
def strip_of(along: float) -> int:
    return min(max(int(along / STRIP + STRIPS / 2), 0), STRIPS - 1)


@step
def find_waists(places: np.ndarray) -> tuple[float, float, float, float, np.ndarray]:
    """The centre and direction of these places on the table, and the piece that each strip across them belongs to."""
    x = y = xx = xy = yy = 0.0
    for i in range(len(places)):
        a, b = places[i, 0], places[i, 1]
        x, y, xx, xy, yy = x + a, y + b, xx + a * a, xy + a * b, yy + b * b
    n = len(places)
    x, y = x / n, y / n
    angle = np.arctan2(2 * (xy / n - x * y), xx / n - x * x - yy / n + y * y) / 2
    cos, sin = np.cos(angle), np.sin(angle)
    low, high, pieces = np.full(STRIPS, 1.0), np.full(STRIPS, -1.0), np.zeros(STRIPS, np.int64)
    for i in range(n):
        a, b = places[i, 0] - x, places[i, 1] - y
        strip = strip_of(a * cos + b * sin)
        low[strip], high[strip] = min(low[strip], b * cos - a * sin), max(high[strip], b * cos - a * sin)
    widest, narrowest, waist = 0.0, 1.0, 0
    for strip in range(STRIPS):
        width = high[strip] - low[strip]
        if width < 0:
            continue
        if narrowest < WAIST * min(widest, width) and min(widest, width) > MIN_WIDTH:
            for later in range(waist, STRIPS):
                pieces[later] += 1
            widest = 0.0
        if width > widest:
            widest, narrowest = width, 1.0
        elif width < narrowest:
            narrowest, waist = width, strip
    return x, y, cos, sin, pieces
