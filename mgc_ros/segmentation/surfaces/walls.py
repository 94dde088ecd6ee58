"""Take walls and the sides of furniture out of the height map."""

import numpy as np

from mgc_ros.segmentation.grid import DEPTH_STEP_RATIO, Grid
from mgc_ros.segmentation.jit import allocating_helper, fastmath_helper, fastmath_kernel, in_place_kernel
from mgc_ros.segmentation.pixel_lists import set_pixels
from mgc_ros.segmentation.surfaces.height_map import (
    HOLE,
    IGNORED,
    RAISED,
    ROOM_WALL,
    TABLE_LEVEL,
    TYPES,
    WALL,
    HeightMap,
)
from mgc_ros.segmentation.surfaces.surface import measure_insets

WALL_MARGIN = 0.015  # metres at a depth of 1 m
PLUMB_TOLERANCE = 0.015  # metres in plan, at a depth of 1 m
MAX_SPREAD_INSET = 0.03  # metres inside its outline at which a support's edge ends
MAX_COLOUR_STEP = 10  # log colour between neighbouring pixels of one wall
MAX_HUE_DRIFT, MAX_SHADE = 12, 60  # log colour
COLOUR_SAMPLE_SPACING = 7  # pixels


@in_place_kernel
def mark_room_walls(height_map: HeightMap, grid: Grid, walls: np.ndarray, thin: bool) -> None:
    """Mark what lies in each of the planes (n, 4) and, unless they are `thin`, ignore what lies behind it."""
    across, margin = grid.across, np.float32(WALL_MARGIN)
    for index in range(len(walls)):
        slope, distance = np.float32(walls[index, 0]), np.float32(walls[index, 3])
        for v in range(len(grid.down)):
            level = np.float32(walls[index, 1] * grid.down[v] + walls[index, 2])
            types, inverse_depth = height_map.pixel_type[v], height_map.inverse_depth[v]
            for u in range(len(across)):
                off = slope * across[u] + level + distance * inverse_depth[u]
                cut = (off < margin) & ((off > -margin) | (not thin)) & (types[u] != HOLE) & (types[u] < ROOM_WALL)
                types[u] = (
                    (ROOM_WALL + (TYPES - ROOM_WALL - 1 if thin else index) if off > -margin else IGNORED)
                    if cut
                    else types[u]
                )


@fastmath_kernel
def mark_legs(height_map: HeightMap, edges: np.ndarray, level: float, floor: int, index: int) -> None:
    """Mark what rises from the support `floor` under support `index`, which has this outline and level."""
    pixel_type, support, plan = height_map.pixel_type.ravel(), height_map.support.ravel(), height_map.plan
    xs, ys, heights, low = plan[0].ravel(), plan[1].ravel(), plan[2].ravel(), np.empty(len(pixel_type), np.uint8)
    for p in range(len(low)):
        low[p] = (pixel_type[p] == RAISED) & (support[p] == np.uint8(floor)) & (heights[p] < np.float32(level))
    pixels = set_pixels(low)
    places, insets = np.empty((2, len(pixels)), np.float32), np.empty(len(pixels), np.float32)
    for i in range(len(pixels)):
        places[0, i], places[1, i] = xs[pixels[i]], ys[pixels[i]]
    measure_insets(edges, places[0], places[1], insets)
    for i in range(len(pixels)):
        if insets[i] > -MAX_SPREAD_INSET:
            pixel_type[pixels[i]] = WALL + index


@fastmath_kernel
def spread_walls(height_map: HeightMap, log_colour: np.ndarray, first_board: int) -> None:
    """Spread the walls over what goes on from them without a step, and then mark them all as IGNORED.

    At the edge of its support, that is what hangs straight down from a wall, as a cupboard's front does from its top,
    and what has the wall's colour, as the ribs and round corners of a tote do. The supports from `first_board` on
    spread likewise themselves, over a rim too low to be found.
    """
    types, (rows, columns) = height_map.pixel_type, height_map.pixel_type.shape
    # Later loops look at a pixel's neighbours unchecked, so nothing may lie on the outermost ring.
    for v in range(rows):
        for u in range(0, columns, columns - 1 if 0 < v < rows - 1 else 1):
            types[v, u] = IGNORED
    pixel_type, inverse_depth, inset = types.ravel(), height_map.inverse_depth.ravel(), height_map.inset.ravel()
    xs, ys, heights = height_map.plan[0].ravel(), height_map.plan[1].ravel(), height_map.plan[2].ravel()
    colours, queue, head, tail = log_colour.reshape(-1, 3), np.empty((len(pixel_type), 3), np.int32), 0, 0
    support, starts = height_map.support.ravel(), np.zeros(len(pixel_type), np.uint8)
    for p in range(len(pixel_type)):
        own, holder, at_edge = pixel_type[p], support[p], inset[p] < np.float32(MAX_SPREAD_INSET / 2)
        pixel_type[p] = WALL + holder if (own == TABLE_LEVEL) & (holder >= np.uint8(first_board)) & at_edge else own
    typical = typical_colours(pixel_type, colours)
    for above in range(len(pixel_type) - 2 * columns):
        p = above + columns
        beside = (pixel_type[np.uint64(p - 1)] == RAISED) | (pixel_type[np.uint64(p + 1)] == RAISED)
        beside |= (pixel_type[above] == RAISED) | (pixel_type[np.uint64(p + columns)] == RAISED)
        starts[np.uint64(p)] = beside & (pixel_type[np.uint64(p)] >= WALL)
    for first in set_pixels(starts):
        queue[tail, 0], queue[tail, 1], queue[tail, 2], tail = first, first, pixel_type[first], tail + 1
    for p in range(len(pixel_type)):
        pixel_type[p] = min(pixel_type[p], IGNORED)
    while head < tail:
        p, start, wall, head = queue[head, 0], queue[head, 1], queue[head, 2], head + 1
        for q in (p - 1, p + 1, p - columns, p + columns):
            w = inverse_depth[q]
            if (
                pixel_type[q] != RAISED
                or inset[q] > MAX_SPREAD_INSET
                or abs(w - inverse_depth[p]) > DEPTH_STEP_RATIO * w
            ):
                continue
            taken = has_colour(colours, q, typical[wall])
            for channel in range(3):
                taken &= abs(np.int32(colours[q, channel]) - np.int32(colours[p, channel])) < MAX_COLOUR_STEP
            aside = np.sqrt((xs[q] - xs[start]) ** 2 + (ys[q] - ys[start]) ** 2)
            taken |= wall < ROOM_WALL and aside < min(heights[start] - heights[q], PLUMB_TOLERANCE / min(w, 1))
            if taken:
                pixel_type[q], queue[tail, 0], queue[tail, 1], queue[tail, 2] = IGNORED, q, start, wall
                tail += 1


@allocating_helper
def typical_colours(pixel_type: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """The median log colour (TYPES, 3) of each wall."""
    counts, typical = np.zeros((TYPES, 3, 64), np.int32), np.zeros((TYPES, 3), np.int32)
    totals = np.zeros(TYPES, np.int32)
    for p in range(0, len(pixel_type), COLOUR_SAMPLE_SPACING):
        if pixel_type[p] >= WALL:
            totals[pixel_type[p]] += 1
            for channel in range(3):
                counts[pixel_type[p], channel, colours[p, channel] >> 2] += 1
    for wall in range(TYPES):
        for channel in range(3 * (totals[wall] > 0)):
            level, below = 0, counts[wall, channel, 0]
            while 2 * below < totals[wall]:
                level, below = level + 1, below + counts[wall, channel, level + 1]
            typical[wall, channel] = 4 * level + 2
    return typical


@fastmath_helper
def has_colour(colours: np.ndarray, p: int, typical: np.ndarray) -> bool:
    """Is pixel p of this log colour, in some light or shade? Shade takes away some of a colour's saturation too."""
    blue, green, red = colours[p, 0] - typical[0], colours[p, 1] - typical[1], colours[p, 2] - typical[2]
    saturation = max(typical[0], typical[1], typical[2]) - min(typical[0], typical[1], typical[2])
    return max(blue, green, red) - min(blue, green, red) < MAX_HUE_DRIFT + saturation / 3 and abs(green) < MAX_SHADE
