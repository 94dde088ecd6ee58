"""Merge neighbouring regions greedily, the pair with the highest score first."""

import numpy as np

from mgc_ros.segmentation.jit import allocating_helper, fastmath_helper
from mgc_ros.segmentation.merging.region_features import FIRST_SUM
from mgc_ros.segmentation.merging.rules import APART, merge_score


@fastmath_helper
def score_pair(region_features: np.ndarray, pairs: np.ndarray, boundaries: np.ndarray, row: int) -> float:
    small, large, boundary = region_features[pairs[row, 0]], region_features[pairs[row, 1]], boundaries[row]
    small_nearer, large_nearer = boundary.first_nearer, boundary.second_nearer
    if small.pixels > large.pixels:
        small, large, small_nearer, large_nearer = large, small, large_nearer, small_nearer
    return merge_score(small, large, boundary, np.float64(small_nearer), np.float64(large_nearer))


@allocating_helper
def merge_regions(region_features: np.ndarray, pairs: np.ndarray, boundaries: np.ndarray) -> np.ndarray:
    """Merge the features of regions and boundaries in place, and give the region that each one ends up in.

    A boundary that disappears, or is added to another, is left as one between regions 0 and 0.
    """
    region_rows = region_features.view(np.float32).reshape(len(region_features), -1)
    boundary_rows = boundaries.view(np.float32).reshape(len(boundaries), -1)
    roots, scores = np.arange(len(region_features)), np.zeros(len(pairs), np.float32)
    touched, boundary_with = np.empty(len(pairs), np.int64), np.zeros(len(region_features), np.int64)
    for row in range(1, len(pairs)):
        scores[row] = score_pair(region_features, pairs, boundaries, row)
    while True:
        best, highest = 0, np.float32(APART)
        for row in range(len(scores)):
            if scores[row] > highest:
                best, highest = row, scores[row]
        if best == 0:
            break
        kept, gone = min(pairs[best, 0], pairs[best, 1]), max(pairs[best, 0], pairs[best, 1])
        for column in range(region_rows.shape[1]):
            a, b = region_rows[kept, column], region_rows[gone, column]
            region_rows[kept, column] = max(a, b) if column < FIRST_SUM else a + b
        region_features[kept].edge = max(region_features[kept].edge - 2 * boundaries[best].length, 1)
        roots[gone], pairs[best, 0], pairs[best, 1], scores[best], count = kept, 0, 0, APART, 0
        for row in range(len(pairs)):
            a, b = pairs[row, 0], pairs[row, 1]
            if (a != kept) & (a != gone) & (b != kept) & (b != gone):
                continue
            if b in (kept, gone):
                b, boundary = a, boundaries[row]
                boundary.first_nearer, boundary.second_nearer = boundary.second_nearer, boundary.first_nearer
            if boundary_with[b]:
                for column in range(boundary_rows.shape[1]):
                    boundary_rows[boundary_with[b], column] += boundary_rows[row, column]
                pairs[row, 0], pairs[row, 1], scores[row] = 0, 0, APART
            else:
                pairs[row, 0], pairs[row, 1], boundary_with[b], touched[count] = kept, b, row, row
                count += 1
        for row in touched[:count]:
            scores[row], boundary_with[pairs[row, 1]] = score_pair(region_features, pairs, boundaries, row), 0
    for region_id in range(len(roots)):
        roots[region_id] = roots[roots[region_id]]
    return roots
