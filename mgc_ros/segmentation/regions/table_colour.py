"""What the bare table looks like, and which pixels do not look like it.

Tones are logarithms of colour, so that shade shifts all three channels alike, and a difference of hue stands out.
"""

import cv2
import numpy as np

from mgc_ros.segmentation.grid import Grid
from mgc_ros.segmentation.jit import helper, kernel, step
from mgc_ros.segmentation.surfaces.height_map import HOLE, LEVEL, Relief
from mgc_ros.segmentation.surfaces.planes import TILE

DARK = 24.0  # grey levels added before the logarithm, to keep the noise of dark pixels down
TONES = np.round(100 * np.log1p(np.arange(256) / DARK)).astype(np.uint8)
HUE_WEIGHT = 2.0  # against shade
ODD = 30  # tones: the least oddness of what is not the table
ODD_SPREADS = 3  # a patterned cloth is odd all over, so the bar is also this many times its upper quartile
USUAL_HUE = 8  # tones
GRADUAL = 10  # tones from one tile to the next: lighting changes no faster
SPARSE = 6  # grid pixels between those that are sampled


def find_tones(grid: Grid, tiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The grid's tones, and those that the bare table would have there."""
    tones, coarse = measure_tones(grid.colour, tiles)
    expected = cv2.resize(cv2.medianBlur(coarse, 5), None, fx=TILE, fy=TILE)
    if expected.shape != tones.shape:
        expected = cv2.copyMakeBorder(expected, 0, len(tones) % TILE, 0, tones.shape[1] % TILE, cv2.BORDER_REPLICATE)
    return tones, expected


@kernel
def measure_tones(colour: np.ndarray, tiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's tones, and the table's for each tile."""
    tones = np.empty(colour.shape, np.uint8)
    levels, flat = colour.ravel(), tones.ravel()
    for i in range(len(flat)):
        flat[i] = TONES[levels[i]]
    coarse = tile_tones(tones, tiles)
    rows = coarse.reshape(-1, 3)
    spread_out(rows, tiles, usual_tiles(rows, tiles.ravel()))
    return tones, coarse


@step
def find_strange(grid: Grid, relief: Relief, tones: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """A flat mask of the pixels that do not look as the table would there."""
    (rows, columns), kind = relief.kind.shape, relief.kind.ravel()
    strange, counts, holes, black = oddness(tones.ravel(), expected.ravel()), np.zeros(256, np.int64), 0, 0
    for v in range(2, rows, SPARSE):
        for u in range(2, columns, SPARSE):
            counts[strange[v * columns + u]] += relief.kind[v, u] == LEVEL
            holes += relief.kind[v, u] == HOLE
            black += relief.kind[v, u] == HOLE and grid.colour[v, u, 1] == 0
    bar = np.uint8(min(max(ODD, ODD_SPREADS * quantile(counts, 0.75)), 255))
    for p in range(len(strange)):
        strange[p] = strange[p] > bar
    # Colour that a driver has registered to the depth is black in its holes, which says nothing of what is there.
    for p in range(len(kind) * (2 * black > holes)):
        if kind[p] == HOLE:
            for middle in (p - columns, p, p + columns):
                strange[middle - 1] = strange[middle] = strange[middle + 1] = 0
    return strange


@helper
def quantile(counts: np.ndarray, share: float) -> int:
    """Of a histogram; 0 if it is empty."""
    total = 0
    for count in counts:
        total += count
    below, value = int(total * share), 0
    while total and counts[value] <= below:
        below, value = below - counts[value], value + 1
    return value


@step
def usual_tiles(coarse: np.ndarray, tiles: np.ndarray) -> np.ndarray:
    """Those of the table's tiles that have its median hue, or else come nearest to it."""
    blues, reds = np.zeros(512, np.int64), np.zeros(512, np.int64)
    for tile in range(len(tiles)):
        blues[hue(coarse, tile, 0)] += tiles[tile]
        reds[hue(coarse, tile, 2)] += tiles[tile]
    blue, red, unusual, least = quantile(blues, 0.5), quantile(reds, 0.5), np.empty(len(tiles), np.int64), 1024
    for tile in range(len(tiles)):
        unusual[tile] = abs(hue(coarse, tile, 0) - blue) + abs(hue(coarse, tile, 2) - red) if tiles[tile] else 1024
        least = min(least, unusual[tile])
    usual = np.empty(len(tiles), np.bool_)
    for tile in range(len(tiles)):
        usual[tile] = unusual[tile] <= max(USUAL_HUE, least)
    return usual


@helper
def hue(tones: np.ndarray, p: int, channel: int) -> int:
    """Blue or red against green, from 0 to 511."""
    return int(256 + np.int64(tones[p, channel]) - np.int64(tones[p, 1]))


@helper
def contrast(tones: np.ndarray, p: int, q: int) -> int:
    """Between two rows of an (n, 3) array."""
    blue, green = np.int32(tones[p, 0]) - np.int32(tones[q, 0]), np.int32(tones[p, 1]) - np.int32(tones[q, 1])
    return int(max(abs(blue), abs(green), abs(np.int32(tones[p, 2]) - np.int32(tones[q, 2]))))


@step
def tile_tones(tones: np.ndarray, tiles: np.ndarray) -> np.ndarray:
    coarse = np.zeros((tiles.shape[0], tiles.shape[1], 3), np.uint8)
    for row in range(tiles.shape[0]):
        for column in range(tiles.shape[1]):
            for channel in range(3 * tiles[row, column]):
                total = 0
                for v in range(1, TILE, 2):
                    for u in range(1, TILE, 2):
                        total += tones[row * TILE + v, column * TILE + u, channel]
                coarse[row, column, channel] = total * 4 // (TILE * TILE)
    return coarse


@step
def spread_out(coarse: np.ndarray, tiles: np.ndarray, seeds: np.ndarray) -> None:
    """Trust the tiles that the seeds reach by gradual change, and fill in the rest from them, ring by ring.

    So the middle of a plate, which is as low as the table, does not pass for its colour.
    """
    rows, columns = tiles.shape
    unreached = tiles.size
    ring, queue, head, tail = np.full(tiles.size, unreached), np.empty(tiles.size, np.int64), 0, 0
    for seed in range(len(seeds)):
        if seeds[seed]:
            ring[seed], queue[tail], tail = 0, seed, tail + 1
    for filling in range(2):
        head = 0
        while head < tail:
            tile, head = queue[head], head + 1
            blue = green = red = count = 0
            for v in range(max(tile // columns - 1, 0), min(tile // columns + 2, rows)):
                for u in range(max(tile % columns - 1, 0), min(tile % columns + 2, columns)):
                    other = v * columns + u
                    if ring[other] < ring[tile]:
                        blue, green, red = blue + coarse[other, 0], green + coarse[other, 1], red + coarse[other, 2]
                        count += 1
                    elif ring[other] == unreached and (
                        filling or (tiles[v, u] and contrast(coarse, tile, other) < GRADUAL)
                    ):
                        ring[other], queue[tail], tail = ring[tile] + filling, other, tail + 1
            if count:
                coarse[tile, 0], coarse[tile, 1] = round(blue / count), round(green / count)
                coarse[tile, 2] = round(red / count)


@step
def oddness(tones: np.ndarray, expected: np.ndarray) -> np.ndarray:
    odd = np.empty(len(tones) // 3, np.uint8)
    for i in range(len(odd)):
        blue = np.float32(tones[3 * i]) - np.float32(expected[3 * i])
        green = np.float32(tones[3 * i + 1]) - np.float32(expected[3 * i + 1])
        red = np.float32(tones[3 * i + 2]) - np.float32(expected[3 * i + 2])
        tint = np.float32(HUE_WEIGHT) * (max(max(blue, green), red) - min(min(blue, green), red))
        shade = (blue + green + red) * np.float32(1 / 3)
        odd[i] = np.int32(min(np.sqrt(tint * tint + shade * shade), np.float32(255)))
    return odd
