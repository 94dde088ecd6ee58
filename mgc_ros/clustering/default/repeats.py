"""Part the pieces that consist of a few rows, each repeated many times. Growth sees each distinct row only once."""

import numpy as np

from mgc_ros.clustering.default.merge_score import PATCH_POINTS
from mgc_ros.clustering.distances import pairwise_distances
from mgc_ros.clustering.labels import renumbered
from mgc_ros.clustering.neighbour_graph import Neighbours

MIN_REPEATED_SHARE = 0.9  # of a piece's samples
TIE = 1.001  # two distances with a smaller ratio are equal


def part_repeats(points: np.ndarray, labels: np.ndarray, near: Neighbours, copies: np.ndarray) -> np.ndarray:
    """A row that has more copies than its piece has distinct rows becomes a class, with the rarer rows nearest to it.

    Rounded measurements repeat too, but they lie on a grid, and their piece stays whole.
    """
    size, distances = np.bincount(labels), near.distances
    repeated = copies >= np.maximum(size[labels], PATCH_POINTS)
    nearest, second = distances[:, 0], distances[:, min(1, distances.shape[1] - 1)]
    on_grid = (second < TIE * nearest) & (distances[:, -1] > TIE * nearest)
    rounded = (size > PATCH_POINTS) & (2 * np.bincount(labels, on_grid) > size)
    parted = (np.bincount(labels, copies * repeated) >= MIN_REPEATED_SHARE * np.bincount(labels, copies)) & ~rounded
    result = labels.copy()
    for piece in np.flatnonzero(parted & (size > 1)):
        rows = np.flatnonzero(labels == piece)
        centres = rows[repeated[rows]]
        result[rows] = len(size) + centres[pairwise_distances(points[rows], points[centres]).argmin(axis=1)]
        result[centres] = len(size) + centres
    return renumbered(result)
