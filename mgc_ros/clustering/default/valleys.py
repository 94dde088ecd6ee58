"""Redraw the borders of large, dense pieces along the valleys of the density.

The merge score sees a few points on each side of a link, so with thousands of noisy points one lucky link can bridge
two clouds. Here the density's hills are merged from the top down, as in ToMATo (Chazal et al., 2013).
"""

import numpy as np

from mgc_ros.clustering.default.links import MIN_FLANKED_SHARE, flanked
from mgc_ros.clustering.labels import renumbered, root_of
from mgc_ros.clustering.neighbour_graph import Neighbours
from mgc_ros.support.jit import kernel

MIN_PIECE_POINTS, MIN_HILL_POINTS = 100, 40  # fewer say too little about a density
MAX_DIMENSION = 6  # in more, neighbour distances say too little about it
DENSITY_NEIGHBOURS, LINKED_NEIGHBOURS = 20, 8
# A hill's height is the mean log density of its points over that of the pass to a higher hill.
MIN_HEIGHT = 0.5  # set by hand: chance gives up to about 0.4


def follow_valleys(points: np.ndarray, pieces: np.ndarray, near: Neighbours) -> np.ndarray:
    """Label the points anew."""
    if near.rows.shape[1] < LINKED_NEIGHBOURS:
        return pieces
    size = np.bincount(pieces)
    dimension = size / np.bincount(pieces, 1 / near.local_dimension(DENSITY_NEIGHBOURS))
    chain = np.bincount(pieces, flanked(points, near.rows)) > MIN_FLANKED_SHARE * size
    chain &= dimension < points.shape[1] - 0.5  # rounded measurements are flanked too, but fill all their columns
    dense = (size >= MIN_PIECE_POINTS) & (dimension <= MAX_DIMENSION) & ~chain  # a chain's density is its turning speed
    if not dense.any():
        return pieces
    rows = np.flatnonzero(dense[pieces])
    radii = np.log(near.distances[:, :DENSITY_NEIGHBOURS].mean(axis=1, dtype=float))
    density = -dimension[pieces[rows]].mean() * near.smoothed(radii, LINKED_NEIGHBOURS)
    peaks = _merge_hills(rows[np.argsort(-density[rows])], density, near.rows)
    return renumbered(np.where(dense[pieces], len(size) + peaks, pieces))


@kernel()
def _merge_hills(order: np.ndarray, density: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The peak of each point's hill. The points are added in `order`, the densest first."""
    parents, count, total = np.arange(len(rows)), np.zeros(len(rows)), np.zeros(len(rows))
    for point in order:
        count[point], total[point] = 1, density[point]
        for place in range(rows.shape[1]):
            if place >= LINKED_NEIGHBOURS and parents[point] != point:
                break
            low, high = root_of(parents, point), root_of(parents, rows[point, place])
            if low == high or not count[high]:
                continue
            if density[low] > density[high]:
                low, high = high, low
            height = min(total[low] / count[low], total[high] / count[high]) - density[point]
            if min(count[low], count[high]) < MIN_HILL_POINTS or height < MIN_HEIGHT:
                parents[low], count[high], total[high] = high, count[high] + count[low], total[high] + total[low]
    for point in order:
        parents[point] = root_of(parents, point)
    return parents
