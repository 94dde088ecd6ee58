"""What the bare table looks like, and which pixels do not look like it.

Tones are logarithms of colour, so that shade shifts all three channels alike, and a difference of hue stands out.
"""

import cv2
import numpy as np

from mgc_ros.segmentation.grid import Grid
from mgc_ros.segmentation.kernel import helper, kernel
from mgc_ros.segmentation.planes import TILE
from mgc_ros.segmentation.relief import HOLE, LEVEL, Relief

DARK = 24.0  # grey levels added before the logarithm, to keep the noise of dark pixels down
TONES = np.round(100 * np.log1p(np.arange(256) / DARK)).astype(np.uint8)
HUE_WEIGHT = 2.0  # against shade
ODD = 30  # tones: the least oddness of what is not the table
ODD_SPREADS = 3  # a patterned cloth is odd all over, so the bar is also this many times its upper quartile
USUAL_HUE = 8  # tones
GRADUAL = 10  # tones from one tile to the next: lighting changes no faster
SPARSE = np.s_[2::6, 2::6]


def find_strange(grid: Grid, tiles: np.ndarray, relief: Relief) -> tuple[np.ndarray, np.ndarray]:
    """The grid's tones, and a mask of the pixels that do not look as the table would there."""
    tones = cv2.LUT(grid.colour, TONES)
    coarse = tile_tones(tones, tiles)
    own = coarse[tiles].astype(np.int16)
    hues = own[:, ::2] - own[:, 1:2]
    unusual = abs(hues - np.partition(hues, len(hues) // 2, axis=0)[len(hues) // 2]).sum(axis=1)
    spread_out(coarse.reshape(-1, 3), tiles, np.flatnonzero(tiles)[unusual <= max(USUAL_HUE, unusual.min())])
    expected = cv2.resize(cv2.medianBlur(coarse, 5), None, fx=TILE, fy=TILE)
    if expected.shape != tones.shape:
        expected = cv2.copyMakeBorder(expected, 0, len(tones) % TILE, 0, tones.shape[1] % TILE, cv2.BORDER_REPLICATE)
    odd = oddness(tones.ravel(), expected.ravel()).reshape(relief.kind.shape)
    on_table = odd[SPARSE][relief.kind[SPARSE] == LEVEL]
    quartile = int(np.partition(on_table, len(on_table) * 3 // 4)[len(on_table) * 3 // 4]) if len(on_table) else 0
    strange = cv2.threshold(odd, max(ODD, ODD_SPREADS * quartile), 1, cv2.THRESH_BINARY)[1]
    # Colour that a driver has registered to the depth is black in its holes, which says nothing of what is there.
    in_holes = grid.colour[..., 1][SPARSE][relief.kind[SPARSE] == HOLE]
    if np.count_nonzero(in_holes) < len(in_holes) / 2:
        strange &= cv2.erode(relief.kind, np.ones((3, 3), np.uint8)) != HOLE
    return tones, strange


@helper
def contrast(tones: np.ndarray, p: int, q: int) -> int:
    """Between two rows of an (n, 3) array."""
    blue, green = np.int32(tones[p, 0]) - np.int32(tones[q, 0]), np.int32(tones[p, 1]) - np.int32(tones[q, 1])
    return int(max(abs(blue), abs(green), abs(np.int32(tones[p, 2]) - np.int32(tones[q, 2]))))


@kernel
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


@kernel
def spread_out(coarse: np.ndarray, tiles: np.ndarray, seeds: np.ndarray) -> None:
    """Trust the tiles that the seeds reach by gradual change, and fill in the rest from them, ring by ring.

    So the middle of a plate, which is as low as the table, does not pass for its colour.
    """
    rows, columns = tiles.shape
    unreached = tiles.size
    ring, queue, head, tail = np.full(tiles.size, unreached), np.empty(tiles.size, np.int64), 0, 0
    for seed in seeds:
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


@kernel
def oddness(tones: np.ndarray, expected: np.ndarray) -> np.ndarray:
    odd = np.empty(len(tones) // 3, np.uint8)
    for i in range(len(odd)):
        blue = np.float32(tones[3 * i]) - np.float32(expected[3 * i])
        green = np.float32(tones[3 * i + 1]) - np.float32(expected[3 * i + 1])
        red = np.float32(tones[3 * i + 2]) - np.float32(expected[3 * i + 2])
        hue = np.float32(HUE_WEIGHT) * (max(max(blue, green), red) - min(min(blue, green), red))
        shade = (blue + green + red) * np.float32(1 / 3)
        odd[i] = np.int32(min(np.sqrt(hue * hue + shade * shade), np.float32(255)))
    return odd
