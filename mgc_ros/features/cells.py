"""An object resampled to a fixed number of cells, so that neither its signature nor the cost depends on its range."""

import math
from dataclasses import replace

import numpy as np
from numba import njit

from mgc_ros.records.scene import Crop

CELLS = 600  # on the object: what a piece of fruit covers at a Kinect's far working range
MOST_CELLS = 20_000  # in the object's box, which for a thin diagonal object is nearly all empty
MOST_TAPS = 4  # pixels read along each side of a cell


def coarse(crop: Crop) -> Crop:
    """The crop with one pixel for each cell, float colour, and an empty frame one cell wide. Its mask is not empty."""
    height, width = crop.mask.shape
    step = math.sqrt(max(1, np.count_nonzero(crop.mask) / CELLS, height * width / MOST_CELLS))
    rows, columns = max(round(height / step), 1), max(round(width / step), 1)
    depth = np.zeros((height, width), np.float32) if crop.depth is None else crop.depth
    colour, mask, depth = _average(crop.colour, crop.mask, depth, rows, columns, min(math.ceil(step), MOST_TAPS))
    if not mask.any():  # scattered pixels that fill no cell
        return coarse(replace(crop, mask=np.ones_like(crop.mask)))
    if crop.camera is None or not depth.any():
        return Crop(colour, mask)
    return Crop(colour, mask, depth, crop.camera.scaled(columns / width, rows / height).cropped(-1, -1))


@njit(cache=True, nogil=True, error_model="numpy")
def _average(
    colour: np.ndarray, mask: np.ndarray, depth: np.ndarray, rows: int, columns: int, taps: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    cell_colour = np.zeros((rows + 2, columns + 2, 3), np.float32)
    cell_mask = np.zeros((rows + 2, columns + 2), np.bool_)
    cell_depth = np.zeros((rows + 2, columns + 2), np.float32)
    down, across = mask.shape[0] / (rows * taps), mask.shape[1] / (columns * taps)
    for row in range(rows):
        for column in range(columns):
            inside = measured = blue = green = red = z = 0.0
            for i in range(row * taps, (row + 1) * taps):
                v = int((i + 0.5) * down)
                for j in range(column * taps, (column + 1) * taps):
                    u = int((j + 0.5) * across)
                    if mask[v, u]:
                        blue, green, red = blue + colour[v, u, 0], green + colour[v, u, 1], red + colour[v, u, 2]
                        inside += 1
                        if 0 < depth[v, u] < math.inf:
                            measured, z = measured + 1, z + depth[v, u]
            if 2 * inside >= taps * taps:
                cell_mask[row + 1, column + 1] = True
                cell_depth[row + 1, column + 1] = z / max(measured, 1.0)
                for channel, total in enumerate((blue, green, red)):
                    cell_colour[row + 1, column + 1, channel] = total / inside
    return cell_colour, cell_mask, cell_depth
