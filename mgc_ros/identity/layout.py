"""The layout of a patch: its outline and shading on a coarse grid, which tell the viewpoint."""

import math

import numpy as np

from mgc_ros.identity.detail import BACKDROP, SIDE
from mgc_ros.support.jit import kernel, read_only

CELL, CELLS = 4, 64  # pixels along a cell's side; cells in a patch
COVER_WEIGHT, SHADING_WEIGHT = 0.25, 0.29  # they bring layouts to the scale of signatures
BLACK_LEVEL = 16  # is added before a logarithm, so that noise in the dark stays small


def layouts_of(patches: np.ndarray) -> np.ndarray:
    """(patches, 256): for each cell, the object's cover of it, and its colour there over its mean colour.

    The mean colour is left out, or another colour would pass for another viewpoint.
    """
    layouts = np.zeros((len(patches), CELLS, 4), np.float32)
    _fill(layouts, read_only(patches, np.uint8))
    return read_only(layouts.reshape(len(patches), -1), np.float32)


@kernel(fastmath=True)
def _fill(layouts: np.ndarray, patches: np.ndarray) -> None:
    for index in range(len(patches)):
        cells, patch, whole_cover = layouts[index], patches[index], 1e-3
        for cell in range(CELLS):
            top, left = cell // (SIDE // CELL) * CELL, cell % (SIDE // CELL) * CELL
            shown = blue = green = red = 0
            for y in range(CELL):
                for x in range(CELL):
                    row, column = np.uint64(top + y), np.uint64(left + x)
                    b, g, r = patch[row, column, 0], patch[row, column, 1], patch[row, column, 2]
                    shown += (b != BACKDROP) | (g != BACKDROP) | (r != BACKDROP)
                    blue, green, red = blue + b, green + g, red + r
            backdrop = (CELL**2 - shown) * BACKDROP - shown * BLACK_LEVEL
            cells[cell, 0] = shown / CELL**2
            cells[cell, 1] = (blue - backdrop) / CELL**2 + 1e-3
            cells[cell, 2] = (green - backdrop) / CELL**2 + 1e-3
            cells[cell, 3] = (red - backdrop) / CELL**2 + 1e-3
            whole_cover += shown / CELL**2
        for channel in range(1, 4):
            mean = 0.0
            for cell in range(CELLS):
                mean += cells[cell, channel] / whole_cover
            for cell in range(CELLS):
                cover, amount = cells[cell, 0], cells[cell, channel]
                shading = math.log(amount / (mean * cover + 1e-3)) if cover else 0.0
                cells[cell, channel] = SHADING_WEIGHT * cover * shading
        for cell in range(CELLS):
            cells[cell, 0] *= COVER_WEIGHT
