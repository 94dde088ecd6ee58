"""Resample an object to a fixed number of cells, so that neither its signature nor the cost depends on its range."""

import math
from typing import NamedTuple

import numpy as np

from mgc_ros.records.scene import Box
from mgc_ros.support.jit import helper

OBJECT_CELLS = 600  # about as many pixels as a fruit covers at a Kinect's far working range
MAX_BOX_CELLS = 20_000  # in the object's box, which for a thin diagonal object is nearly all empty
MAX_TAPS = 4  # pixels read along each side of a cell


class LabelledImages(NamedTuple):
    """A frame or a crop, with the objects in it numbered."""

    colour: np.ndarray
    depth: np.ndarray
    labels: np.ndarray
    intrinsics: tuple[float, float, float, float]


class Cells(NamedTuple):
    """A small image of an object, with one pixel for each cell and an empty border one cell wide."""

    colour: np.ndarray
    depth: np.ndarray
    mask: np.ndarray
    filled: int  # cells of the mask; at least one
    measured: int  # those of them that have depth
    intrinsics: tuple[float, float, float, float]


@helper()
def extent_of(labels: np.ndarray, label: int, within: Box) -> tuple[Box, int]:
    """The box and the number of a label's pixels within another box, which may reach outside the image."""
    start, end = max(within[0], 0), max(within[0] + within[2], 0)
    left, top, right, bottom, area = labels.shape[1], labels.shape[0], 0, 0, 0
    for v in range(max(within[1], 0), min(within[1] + within[3], labels.shape[0])):
        row, count = labels[v, start:end], 0
        for u in range(len(row)):
            count += row[u] == np.uint16(label)
        if count:
            first, last = 0, len(row) - 1
            while start + first < left and row[first] != label:
                first += 1
            while start + last >= right and row[last] != label:
                last -= 1
            left, top, right, bottom = min(left, start + first), min(top, v), max(right, start + last + 1), v + 1
            area += count
    return (left, top, right - left, bottom - top), area


@helper()
def cells_of(images: LabelledImages, label: int, box: Box, area: int) -> Cells:
    cells = _average(images, label, label, box, area)
    # Where scattered pixels fill no cell, the whole box stands for the object.
    return cells if cells.filled else _average(images, np.int64(0), np.int64(2**16), box, box[2] * box[3])


@helper()
def _average(images: LabelledImages, lowest: int, highest: int, box: Box, area: int) -> Cells:
    """Average into cells the `area` pixels of the box whose labels are from `lowest` to `highest`."""
    left, top, width, height = box
    step = math.sqrt(max(1.0, area / OBJECT_CELLS, height * width / MAX_BOX_CELLS))
    rows, columns = max(round(height / step), 1), max(round(width / step), 1)
    taps = min(math.ceil(step), MAX_TAPS)
    colour = np.zeros((rows + 2, columns + 2, 3), np.float32)
    depth, mask = np.zeros((rows + 2, columns + 2), np.float32), np.zeros((rows + 2, columns + 2), np.bool_)
    down, across = _taps(top, height, rows * taps), _taps(left, width, columns * taps)
    (image, depths, labels, (fx, fy, cx, cy)), filled, measured = images, 0, 0
    for row in range(rows):
        for column in range(columns):
            inside = known = blue = green = red = 0
            z = 0.0
            for i in range(taps):
                for j in range(taps):
                    v, u = down[np.uint64(row * taps + i)], across[np.uint64(column * taps + j)]
                    if lowest <= labels[v, u] <= highest:
                        inside, blue = inside + 1, blue + image[v, u, 0]
                        green, red = green + image[v, u, 1], red + image[v, u, 2]
                        if 0 < depths[v, u] < math.inf:
                            known, z = known + 1, z + depths[v, u]
            if 2 * inside >= taps * taps:
                filled, measured = filled + 1, measured + (known > 0)
                mask[row + 1, column + 1], depth[row + 1, column + 1] = True, z / max(known, 1)
                colour[row + 1, column + 1, 0], colour[row + 1, column + 1, 1] = blue / inside, green / inside
                colour[row + 1, column + 1, 2] = red / inside
    x_factor, y_factor = columns / width, rows / height
    centre = (cx - left + 0.5) * x_factor + 0.5, (cy - top + 0.5) * y_factor + 0.5
    return Cells(colour, depth, mask, filled, measured, (fx * x_factor, fy * y_factor, centre[0], centre[1]))


@helper()
def _taps(start: int, length: int, count: int) -> np.ndarray:
    """Evenly spaced pixels. Unsigned indices spare the loop above a test for negative ones."""
    taps = np.empty(count, np.uint64)
    for i in range(count):
        taps[i] = start + int((i + 0.5) * (length / count))
    return taps
