"""Join faces into objects, the surest pair first."""

import numpy as np

from mgc_ros.segmentation.jit import helper, step
from mgc_ros.segmentation.merging.region_features import FIRST_SUM
from mgc_ros.segmentation.merging.rules import APART, affinity


@helper
def rate(parts: np.ndarray, pairs: np.ndarray, borders: np.ndarray, row: int) -> float:
    small, large, border = parts[pairs[row, 0]], parts[pairs[row, 1]], borders[row]
    small_nearer, large_nearer = border.first_nearer, border.second_nearer
    if small.pixels > large.pixels:
        small, large, small_nearer, large_nearer = large, small, large_nearer, small_nearer
    return affinity(small, large, border, np.float64(small_nearer), np.float64(large_nearer))


@step
def group(parts: np.ndarray, pairs: np.ndarray, borders: np.ndarray) -> np.ndarray:
    """Join parts and their borders in place, and give the part that each face ends up in.

    A border that is used up, or added to another, is left between parts 0 and 0.
    """
    part_rows = parts.view(np.float32).reshape(len(parts), -1)
    border_rows = borders.view(np.float32).reshape(len(borders), -1)
    roots, scores = np.arange(len(parts)), np.zeros(len(pairs), np.float32)
    touched, border_with = np.empty(len(pairs), np.int64), np.zeros(len(parts), np.int64)
    for row in range(1, len(pairs)):
        scores[row] = rate(parts, pairs, borders, row)
    while True:
        best, highest = 0, np.float32(APART)
        for row in range(len(scores)):
            if scores[row] > highest:
                best, highest = row, scores[row]
        if best == 0:
            break
        kept, gone = min(pairs[best, 0], pairs[best, 1]), max(pairs[best, 0], pairs[best, 1])
        for column in range(part_rows.shape[1]):
            a, b = part_rows[kept, column], part_rows[gone, column]
            part_rows[kept, column] = max(a, b) if column < FIRST_SUM else a + b
        parts[kept].edge = max(parts[kept].edge - 2 * borders[best].length, 1)
        roots[gone], pairs[best, 0], pairs[best, 1], scores[best], count = kept, 0, 0, APART, 0
        for row in range(len(pairs)):
            a, b = pairs[row, 0], pairs[row, 1]
            if (a != kept) & (a != gone) & (b != kept) & (b != gone):
                continue
            if b in (kept, gone):
                b, border = a, borders[row]
                border.first_nearer, border.second_nearer = border.second_nearer, border.first_nearer
            if border_with[b]:
                for column in range(border_rows.shape[1]):
                    border_rows[border_with[b], column] += border_rows[row, column]
                pairs[row, 0], pairs[row, 1], scores[row] = 0, 0, APART
            else:
                pairs[row, 0], pairs[row, 1], border_with[b], touched[count] = kept, b, row, row
                count += 1
        for row in touched[:count]:
            scores[row], border_with[pairs[row, 1]] = rate(parts, pairs, borders, row), 0
    for face in range(len(roots)):
        roots[face] = roots[roots[face]]
    return roots
