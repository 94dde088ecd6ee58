"""Resample an object to a fixed number of cells, so that neither its signature nor the cost depends on its range."""

import math
from typing import NamedTuple

import numpy as np

from mgc_ros.records.scene import Box
from mgc_ros.support.jit import helper

OBJECT_CELLS = 600  # about as many pixels as a fruit covers at a Kinect's far working range
MAX_BOX_CELLS = 20_000  # in the object's box, which for a thin diagonal object is nearly all empty
MAX_TAPS = 4  # pixels read along each side of a cell
# A cell's sums are the fields of one integer: blue, green, red, its pixels in the mask, and those of them with depth.
BITS = 12  # enough for 255 * MAX_TAPS**2
FIELD, INSIDE, KNOWN = 2**BITS - 1, 3 * BITS, 4 * BITS


class LabelledImages(NamedTuple):
    """A frame or a crop, with the objects in it numbered."""

    colour: np.ndarray  # (height, 3 * width): a row's channels end to end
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
    down, across = _taps(top, height, rows * taps), _taps(0, width, columns * taps)
    (fx, fy, cx, cy), filled, measured = images.intrinsics, 0, 0
    sums, depths = np.empty(width, np.int64), np.empty(width)
    for row in range(rows):
        _sum_rows(images, down[row * taps : (row + 1) * taps], left, lowest, highest, sums, depths)
        for column in range(columns):
            total, z = 0, 0.0
            for tap in range(column * taps, (column + 1) * taps):
                u = across[np.uint64(tap)]
                total, z = total + sums[u], z + depths[u]
            inside, known = total >> INSIDE & FIELD, total >> KNOWN
            if 2 * inside >= taps * taps:
                filled, measured = filled + 1, measured + (known > 0)
                mask[row + 1, column + 1], depth[row + 1, column + 1] = True, z / max(known, 1)
                for channel in range(3):
                    colour[row + 1, column + 1, channel] = (total >> BITS * channel & FIELD) / inside
    x_factor, y_factor = columns / width, rows / height
    centre = (cx - left + 0.5) * x_factor + 0.5, (cy - top + 0.5) * y_factor + 0.5
    return Cells(colour, depth, mask, filled, measured, (fx * x_factor, fy * y_factor, centre[0], centre[1]))


@helper(_nrt=False)
def _sum_rows(
    images: LabelledImages, rows: np.ndarray, left: int, lowest: int, highest: int, sums: np.ndarray, depths: np.ndarray
) -> None:
    """For each column from `left` on, sum the pixels of these rows whose labels are from `lowest` to `highest`."""
    for u in range(len(sums)):
        sums[u], depths[u] = 0, 0.0
    for v in rows:
        colour, depth, labels = images.colour[v, 3 * left :], images.depth[v, left:], images.labels[v, left:]
        for u in range(len(sums)):
            z, inside = depth[u], (labels[u] >= lowest) & (labels[u] <= highest)
            known = inside & (z > 0) & (z < math.inf)
            blue, green, red = np.int64(colour[3 * u]), np.int64(colour[3 * u + 1]), np.int64(colour[3 * u + 2])
            fields = blue | green << BITS | red << 2 * BITS | 1 << INSIDE | np.int64(known) << KNOWN
            sums[u] += fields if inside else 0
            depths[u] += z if known else np.float32(0)


@helper()
def _taps(start: int, length: int, count: int) -> np.ndarray:
    """Evenly spaced pixels. Unsigned indices spare the loop above a test for negative ones."""
    taps = np.empty(count, np.uint64)
    for i in range(count):
        taps[i] = start + int((i + 0.5) * (length / count))
    return taps
