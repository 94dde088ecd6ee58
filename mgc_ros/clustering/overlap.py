"""Find the points that belong to two manifolds, where these cross (thesis, §5.1)."""

import numpy as np

from mgc_ros.clustering.neighbour_graph import Neighbours

SPACING_RANK = 2  # a point's spacing is the distance to its second neighbour in its own manifold
SMOOTHING_NEIGHBOURS = 10


def second_labels(near: Neighbours, labels: np.ndarray) -> np.ndarray:
    """For each point, another manifold that comes within the local spacing of it; -1 if there is none."""
    own = labels[near.rows] == labels[:, None]
    flanking = own & (own.cumsum(axis=1) <= SPACING_RANK)
    spacing = np.where(flanking, near.distances, 0).max(axis=1, initial=0)
    close = own[:, :SMOOTHING_NEIGHBOURS]
    spacing = (spacing + (spacing[near.rows[:, :SMOOTHING_NEIGHBOURS]] * close).sum(axis=1)) / (1 + close.sum(axis=1))
    shared = ~own & (near.distances <= np.minimum(spacing[near.rows], spacing[:, None]))
    points, places = np.nonzero(shared)
    second = np.full(len(labels), -1)
    points, first = np.unique(points, return_index=True)
    second[points] = labels[near.rows[points, places[first]]]
    return second
