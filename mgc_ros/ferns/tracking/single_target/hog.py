"""Histograms of oriented gradients (HOG) in cells of 4×4 pixels: the features that the correlation filters read."""

import cv2
import numpy as np

from mgc_ros.support.jit import kernel

CELL_PIXELS = 4
ORIENTATIONS = 12  # directions in a full circle
CHANNELS = ORIENTATIONS + ORIENTATIONS // 2  # with and without the gradient's sign
MAX_BIN_VALUE = 0.25  # of a normalised bin, so that one strong edge does not outweigh the rest
NOISE_ENERGY = 40.0  # gradient energy of mere noise; below it, cells are not scaled up


def hog_cells(grey: np.ndarray) -> np.ndarray:
    """float32 (CHANNELS, rows, columns) of cells, nearly independent of brightness and contrast."""
    across, down = (cv2.Sobel(grey, cv2.CV_32F, x, 1 - x, ksize=1) for x in (1, 0))
    lengths, angles = cv2.cartToPolar(across, down)
    return _normalised(_histograms(lengths, angles))


@kernel(fastmath=True)
def _histograms(lengths: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """(rows + 2, columns + 2, ORIENTATIONS). Each gradient is shared between two directions and four cells."""
    height, width = lengths.shape
    bins = np.zeros((height // CELL_PIXELS + 2, width // CELL_PIXELS + 2, ORIENTATIONS), np.float32)
    line = np.zeros((width // CELL_PIXELS + 2, ORIENTATIONS), np.float32)
    for y in range(height):
        line[:] = 0
        for x in range(width):
            orientation = angles[y, x] * np.float32(ORIENTATIONS / (2 * np.pi))
            whole = np.uint32(orientation)
            upper = lengths[y, x] * (orientation - np.float32(whole))
            lower = lengths[y, x] - upper
            first, second = whole % np.uint32(ORIENTATIONS), np.uint32(whole + 1) % np.uint32(ORIENTATIONS)
            column, right = (
                np.uint32((x + CELL_PIXELS // 2) // CELL_PIXELS),
                np.float32(((x + CELL_PIXELS // 2) % CELL_PIXELS + 0.5) / CELL_PIXELS),
            )
            line[column, first] += lower - lower * right
            line[column, second] += upper - upper * right
            line[column + 1, first] += lower * right
            line[column + 1, second] += upper * right
        row, below = (
            (y + CELL_PIXELS // 2) // CELL_PIXELS,
            np.float32(((y + CELL_PIXELS // 2) % CELL_PIXELS + 0.5) / CELL_PIXELS),
        )
        values, top, bottom = line.ravel(), bins[row].ravel(), bins[row + 1].ravel()
        for i in range(len(values)):
            top[i] += values[i] - values[i] * below
            bottom[i] += values[i] * below
    return bins


@kernel(fastmath=True)
def _normalised(bins: np.ndarray) -> np.ndarray:
    """Divide each cell by the gradient energy round it."""
    rows, columns, half = bins.shape[0] - 2, bins.shape[1] - 2, ORIENTATIONS // 2
    energy = np.zeros((rows + 2, columns + 2), np.float32)
    for y in range(rows + 2):
        for x in range(columns + 2):
            for orientation in range(half):
                energy[y, x] += (bins[y, x, orientation] + bins[y, x, orientation + half]) ** 2
    cells = np.empty((CHANNELS, rows, columns), np.float32)
    clip = np.float32(MAX_BIN_VALUE)
    for y in range(rows):
        for x in range(columns):
            total = np.float32(NOISE_ENERGY)
            for i in range(3):
                for j in range(3):
                    total += energy[y + i, x + j] * np.float32((1 + i % 2) * (1 + j % 2) / 4)
            scale = np.float32(1) / np.sqrt(total)
            for orientation in range(half):
                one, opposite = bins[y + 1, x + 1, orientation] * scale, bins[y + 1, x + 1, orientation + half] * scale
                cells[orientation, y, x], cells[orientation + half, y, x] = min(one, clip), min(opposite, clip)
                cells[orientation + ORIENTATIONS, y, x] = min(one + opposite, clip)
    return cells
