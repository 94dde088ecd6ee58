"""What the correlation filters read: for each cell of 4×4 pixels, a histogram of gradients."""

import cv2
import numpy as np

from mgc_ros.support.jit import kernel

CELL = 4
TURNS = 12  # directions in a full circle
CHANNELS = TURNS + TURNS // 2  # with and without the gradient's sign
CLIP = 0.25  # of a normalised bin, so that one strong edge does not outweigh the rest
FLOOR = 40.0  # gradient energy of mere noise; below it, cells are not scaled up


def gradient_cells(grey: np.ndarray) -> np.ndarray:
    """float32 (CHANNELS, height / CELL, width / CELL), all but independent of brightness and contrast."""
    across, down = (cv2.Sobel(grey, cv2.CV_32F, x, 1 - x, ksize=1) for x in (1, 0))
    lengths, angles = cv2.cartToPolar(across, down)
    return _normalised(_histograms(lengths, angles))


@kernel(fastmath=True)
def _histograms(lengths: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """(rows + 2, columns + 2, TURNS). Each gradient is shared between two directions and four cells."""
    height, width = lengths.shape
    bins = np.zeros((height // CELL + 2, width // CELL + 2, TURNS), np.float32)
    line = np.zeros((width // CELL + 2, TURNS), np.float32)
    for y in range(height):
        line[:] = 0
        for x in range(width):
            turn = angles[y, x] * np.float32(TURNS / (2 * np.pi))
            whole = np.uint32(turn)
            upper = lengths[y, x] * (turn - np.float32(whole))
            lower = lengths[y, x] - upper
            first, second = whole % np.uint32(TURNS), np.uint32(whole + 1) % np.uint32(TURNS)
            column, right = np.uint32((x + CELL // 2) // CELL), np.float32(((x + CELL // 2) % CELL + 0.5) / CELL)
            line[column, first] += lower - lower * right
            line[column, second] += upper - upper * right
            line[column + 1, first] += lower * right
            line[column + 1, second] += upper * right
        row, below = (y + CELL // 2) // CELL, np.float32(((y + CELL // 2) % CELL + 0.5) / CELL)
        values, top, bottom = line.ravel(), bins[row].ravel(), bins[row + 1].ravel()
        for i in range(len(values)):
            top[i] += values[i] - values[i] * below
            bottom[i] += values[i] * below
    return bins


@kernel(fastmath=True)
def _normalised(bins: np.ndarray) -> np.ndarray:
    """Divide each cell by the gradient energy round it."""
    rows, columns, half = bins.shape[0] - 2, bins.shape[1] - 2, TURNS // 2
    energy = np.zeros((rows + 2, columns + 2), np.float32)
    for y in range(rows + 2):
        for x in range(columns + 2):
            for turn in range(half):
                energy[y, x] += (bins[y, x, turn] + bins[y, x, turn + half]) ** 2
    cells = np.empty((CHANNELS, rows, columns), np.float32)
    clip = np.float32(CLIP)
    for y in range(rows):
        for x in range(columns):
            total = np.float32(FLOOR)
            for i in range(3):
                for j in range(3):
                    total += energy[y + i, x + j] * np.float32((1 + i % 2) * (1 + j % 2) / 4)
            scale = np.float32(1) / np.sqrt(total)
            for turn in range(half):
                one, opposite = bins[y + 1, x + 1, turn] * scale, bins[y + 1, x + 1, turn + half] * scale
                cells[turn, y, x], cells[turn + half, y, x] = min(one, clip), min(opposite, clip)
                cells[turn + TURNS, y, x] = min(one + opposite, clip)
    return cells
