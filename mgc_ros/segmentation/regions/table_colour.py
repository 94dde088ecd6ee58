"""Model each bare support's colour, and find the pixels that differ from it.

Colours here are log colours: 100 × the logarithm of each BGR channel, as uint8. So shade shifts all three channels
alike, and a difference of hue stands out.
"""

import cv2
import numpy as np

from mgc_ros.segmentation.grid import Grid
from mgc_ros.segmentation.jit import allocating_helper, fastmath_helper, fastmath_kernel, inlined_helper
from mgc_ros.segmentation.surfaces.height_map import HOLE, IGNORED, TABLE_LEVEL, HeightMap
from mgc_ros.segmentation.surfaces.table_search.planes import TILE_SIDE

DARK_OFFSET = 24.0  # grey levels added before the logarithm, to keep the noise of dark pixels down
LOG_OF_LEVEL = np.round(100 * np.log1p(np.arange(256) / DARK_OFFSET)).astype(np.uint8)
HUE_WEIGHT = 2.0  # how much more a difference of hue counts than one of shade
MIN_OUTLIER_DISTANCE = 30  # the smallest distance in log colour at which a pixel is not the table
OUTLIER_QUARTILE_FACTOR = 3  # for patterned cloths: an outlier also exceeds this many times the table's upper quartile
HUE_TOLERANCE = 8  # log colour by which a typical tile may differ from the table's median hue
MAX_LIGHTING_STEP = 10  # log colour from one tile to the next: lighting changes no faster
SAMPLE_SPACING = 6  # grid pixels between those that are sampled


def log_colours(colour: np.ndarray) -> np.ndarray:
    return cv2.LUT(colour, LOG_OF_LEVEL)


def bare_colours(log_colour: np.ndarray, height_map: HeightMap, supports: int) -> np.ndarray:
    """The log colour that each pixel's support would have there if it were bare."""
    expected: np.ndarray = np.empty(0, np.uint8)
    for support in range(supports):
        coarse = bare_tile_colours(log_colour, height_map, support)
        fine = cv2.resize(cv2.medianBlur(coarse, 5), None, fx=TILE_SIDE, fy=TILE_SIDE)
        if fine.shape != log_colour.shape:
            rows, columns = log_colour.shape[:2]
            fine = cv2.copyMakeBorder(fine, 0, rows % TILE_SIDE, 0, columns % TILE_SIDE, cv2.BORDER_REPLICATE)
        expected = cv2.copyTo(fine, (height_map.support == support).view(np.uint8), expected) if support else fine
    return expected


@fastmath_kernel
def bare_tile_colours(log_colour: np.ndarray, height_map: HeightMap, support: int) -> np.ndarray:
    """One support's log colour for each tile. One that is not seen, as in a full tote, has the colour of its walls."""
    tiles = np.zeros((log_colour.shape[0] // TILE_SIDE, log_colour.shape[1] // TILE_SIDE), np.bool_)
    for wanted in (TABLE_LEVEL, IGNORED):
        found = 0
        for row in range(tiles.shape[0]):
            for column in range(tiles.shape[1]):
                alike = others = 0
                for v in range(row * TILE_SIDE + 1, (row + 1) * TILE_SIDE, 3):
                    for u in range(column * TILE_SIDE + 1, (column + 1) * TILE_SIDE, 3):
                        own = height_map.pixel_type[v, u] == wanted and height_map.support[v, u] == support
                        own &= wanted == IGNORED or height_map.inset[v, u] > 0
                        alike, others = alike + own, others + (not own and height_map.pixel_type[v, u] != HOLE)
                tiles[row, column] = alike > 2 and others == 0
                found += tiles[row, column]
        if found:
            break
    coarse = tile_colours(log_colour, tiles)
    rows = coarse.reshape(-1, 3)
    fill_from_seeds(rows, tiles, typical_tiles(rows, tiles.ravel()))
    return coarse


@allocating_helper
def find_colour_outliers(grid: Grid, height_map: HeightMap, log_colour: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """A flattened mask of the pixels whose colour is not what the bare table would have there."""
    (rows, columns), pixel_type = height_map.pixel_type.shape, height_map.pixel_type.ravel()
    colour_outlier, counts, holes, black = (
        colour_distance(log_colour.ravel(), expected.ravel()),
        np.zeros(256, np.int64),
        0,
        0,
    )
    for v in range(2, rows, SAMPLE_SPACING):
        for u in range(2, columns, SAMPLE_SPACING):
            counts[colour_outlier[v * columns + u]] += height_map.pixel_type[v, u] == TABLE_LEVEL
            holes += height_map.pixel_type[v, u] == HOLE
            black += height_map.pixel_type[v, u] == HOLE and grid.colour[v, u, 1] == 0
    threshold = np.uint8(min(max(MIN_OUTLIER_DISTANCE, OUTLIER_QUARTILE_FACTOR * quantile(counts, 0.75)), 255))
    for p in range(len(colour_outlier)):
        colour_outlier[p] = colour_outlier[p] > threshold
    # Colour that a driver has registered to the depth is black in its holes, which says nothing of what is there.
    for p in range(len(pixel_type) * (2 * black > holes)):
        if pixel_type[p] == HOLE:
            for middle in (p - columns, p, p + columns):
                colour_outlier[middle - 1] = colour_outlier[middle] = colour_outlier[middle + 1] = 0
    return colour_outlier


@fastmath_helper
def quantile(counts: np.ndarray, share: float) -> int:
    """The bin of a histogram below which this share of its counts lies; 0 if it is empty."""
    total = 0
    for count in counts:
        total += count
    below, value = int(total * share), 0
    while total and counts[value] <= below:
        below, value = below - counts[value], value + 1
    return value


@allocating_helper
def typical_tiles(coarse: np.ndarray, tiles: np.ndarray) -> np.ndarray:
    """Those of the table's tiles that have its median hue, or else come nearest to it."""
    blues, reds = np.zeros(512, np.int64), np.zeros(512, np.int64)
    for tile in range(len(tiles)):
        blues[hue(coarse, tile, 0)] += tiles[tile]
        reds[hue(coarse, tile, 2)] += tiles[tile]
    blue, red, hue_distance, least = quantile(blues, 0.5), quantile(reds, 0.5), np.empty(len(tiles), np.int64), 1024
    for tile in range(len(tiles)):
        hue_distance[tile] = abs(hue(coarse, tile, 0) - blue) + abs(hue(coarse, tile, 2) - red) if tiles[tile] else 1024
        least = min(least, hue_distance[tile])
    typical = np.empty(len(tiles), np.bool_)
    for tile in range(len(tiles)):
        typical[tile] = hue_distance[tile] <= max(HUE_TOLERANCE, least)
    return typical


@fastmath_helper
def hue(log_colour: np.ndarray, p: int, channel: int) -> int:
    """Blue or red against green, from 0 to 511."""
    return int(256 + np.int64(log_colour[p, channel]) - np.int64(log_colour[p, 1]))


@inlined_helper
def contrast(log_colour: np.ndarray, p: int, q: int) -> int:
    """The largest difference in any channel between pixels p and q of an (n, 3) array."""
    blue, green = (
        np.int32(log_colour[p, 0]) - np.int32(log_colour[q, 0]),
        np.int32(log_colour[p, 1]) - np.int32(log_colour[q, 1]),
    )
    return int(max(abs(blue), abs(green), abs(np.int32(log_colour[p, 2]) - np.int32(log_colour[q, 2]))))


@allocating_helper
def tile_colours(log_colour: np.ndarray, tiles: np.ndarray) -> np.ndarray:
    coarse = np.zeros((tiles.shape[0], tiles.shape[1], 3), np.uint8)
    for row in range(tiles.shape[0]):
        for column in range(tiles.shape[1]):
            for channel in range(3 * tiles[row, column]):
                total = 0
                for v in range(1, TILE_SIDE, 2):
                    for u in range(1, TILE_SIDE, 2):
                        total += log_colour[row * TILE_SIDE + v, column * TILE_SIDE + u, channel]
                coarse[row, column, channel] = total * 4 // (TILE_SIDE * TILE_SIDE)
    return coarse


@allocating_helper
def fill_from_seeds(coarse: np.ndarray, tiles: np.ndarray, seeds: np.ndarray) -> None:
    """Keep the colours of the tiles that the seeds reach by gradual change, and fill in the rest, ring by ring.

    This keeps the middle of a plate, which is as low as the table, from being taken for the table's colour.
    """
    rows, columns = tiles.shape
    unreached = tiles.size
    ring, queue, head, tail = np.empty(tiles.size, np.int64), np.empty(tiles.size, np.int64), 0, 0
    for seed in range(len(seeds)):
        ring[seed], queue[tail], tail = 0 if seeds[seed] else unreached, seed, tail + seeds[seed]
    for filling in range(2):
        head, tail = 0, drop_enclosed(queue[:tail], ring, columns)
        while head < tail:
            tile, head = queue[head], head + 1
            blue = green = red = count = 0
            row, own_ring = tile // columns, ring[tile]
            column = tile - row * columns
            for near in range(9):
                v, u = row + near // 3 - 1, column + near % 3 - 1
                if not (0 <= v < rows and 0 <= u < columns):
                    continue
                other = np.uint64(v * columns + u)
                if ring[other] < own_ring:
                    blue, green, red = blue + coarse[other, 0], green + coarse[other, 1], red + coarse[other, 2]
                    count += 1
                elif ring[other] == unreached and (
                    filling or (tiles[v, u] and contrast(coarse, tile, v * columns + u) < MAX_LIGHTING_STEP)
                ):
                    ring[other], queue[tail], tail = own_ring + filling, other, tail + 1
            if count:
                coarse[tile, 0], coarse[tile, 1] = np.rint(blue / count), np.rint(green / count)
                coarse[tile, 2] = np.rint(red / count)


@fastmath_helper
def drop_enclosed(queue: np.ndarray, ring: np.ndarray, columns: int) -> int:
    """Drop from the queue, in place, the tiles that have only the first ring around them. Gives how many are left."""
    count = 0
    for tile in queue:
        around = 1
        if columns < tile < len(ring) - columns - 1:  # at a row's end this looks at the next row, which does no harm
            around = 0
            for near in range(9):
                around |= ring[np.uint64(tile + (near // 3 - 1) * columns + near % 3 - 1)]
        queue[count], count = tile, count + (around != 0)
    return count


@allocating_helper
def colour_distance(log_colour: np.ndarray, expected: np.ndarray) -> np.ndarray:
    distances = np.empty(len(log_colour) // 3, np.uint8)
    for i in range(len(distances)):
        blue = np.float32(log_colour[3 * i]) - np.float32(expected[3 * i])
        green = np.float32(log_colour[3 * i + 1]) - np.float32(expected[3 * i + 1])
        red = np.float32(log_colour[3 * i + 2]) - np.float32(expected[3 * i + 2])
        tint = np.float32(HUE_WEIGHT) * (max(max(blue, green), red) - min(min(blue, green), red))
        shade = (blue + green + red) * np.float32(1 / 3)
        distances[i] = np.int32(min(np.sqrt(tint * tint + shade * shade), np.float32(255)))
    return distances
