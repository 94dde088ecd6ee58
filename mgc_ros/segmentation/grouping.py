"""Join faces into objects, the surest pair first."""

import numpy as np

from mgc_ros.segmentation.kernel import kernel
from mgc_ros.segmentation.parts import FIRST_SUM
from mgc_ros.segmentation.rules import APART, affinity, is_object

COVERED = 0.25  # share of an outline behind other things, from which an object counts as largely covered
CUT = 0.04  # share of an outline at the image's border, from which more than a corner is missing


def group(
    parts: np.ndarray, pairs: np.ndarray, borders: np.ndarray, flat_objects: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each face's object from 1, or 0; and for each object, its part and whether it is partial."""
    part_rows, border_rows = (records.view(np.float32).reshape(len(records), -1) for records in (parts, borders))
    roots = join(parts, part_rows, pairs, borders, border_rows)
    objects, kept, partial = select(parts, roots, pairs, borders, flat_objects)
    return objects, parts[kept], partial


@kernel
def rate(parts: np.ndarray, pairs: np.ndarray, borders: np.ndarray, row: int) -> float:
    small, large, border = parts[pairs[row, 0]], parts[pairs[row, 1]], borders[row]
    small_nearer, large_nearer = border.first_nearer, border.second_nearer
    if small.pixels > large.pixels:
        small, large, small_nearer, large_nearer = large, small, large_nearer, small_nearer
    return affinity(small, large, border, np.float64(small_nearer), np.float64(large_nearer))


@kernel
def join(
    parts: np.ndarray, part_rows: np.ndarray, pairs: np.ndarray, borders: np.ndarray, border_rows: np.ndarray
) -> np.ndarray:
    """Join in place, and give the part that each face ends up in. The rows are the records, seen as numbers.

    A border that is used up, or added to another, is left between parts 0 and 0.
    """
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


@kernel
def select(
    parts: np.ndarray, roots: np.ndarray, pairs: np.ndarray, borders: np.ndarray, flat_objects: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    touching, covered, attached = np.zeros(len(parts)), np.zeros(len(parts)), np.zeros(len(parts))
    for row in range(len(pairs)):
        a, b, border = pairs[row, 0], pairs[row, 1], borders[row]
        touching[a], touching[b] = touching[a] + border.length, touching[b] + border.length
        attached[a], attached[b] = attached[a] + border.near, attached[b] + border.near
        covered[a], covered[b] = covered[a] + border.second_nearer, covered[b] + border.first_nearer
    objects, count = np.zeros(len(parts), np.uint16), 0
    kept, partial = np.empty(len(parts), np.int64), np.empty(len(parts), np.bool_)
    for face in range(1, len(parts)):
        part = parts[face]
        if roots[face] != face:
            objects[face] = objects[roots[face]]
        elif is_object(part, touching[face], max(attached[face] + covered[face] - 0.2 * part.edge, 0), flat_objects):
            kept[count], partial[count] = face, part.cut > CUT * part.edge or covered[face] > COVERED * part.edge
            count += 1
            objects[face] = count
    return objects, kept[:count], partial[:count]
