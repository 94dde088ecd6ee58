"""Points that belong to two manifolds, where these cross (thesis, §5.1)."""

import numpy as np

from mgc_ros.clustering.neighbour_graph import Neighbours

OWN_RANK = 2  # on a curve, the farther of the two points that flank a point
SMOOTHING = 10


def second_labels(near: Neighbours, labels: np.ndarray) -> np.ndarray:
    """For each point, another manifold that passes no farther from it than its own points lie apart; or else -1."""
    own = labels[near.rows] == labels[:, None]
    flanking = own & (own.cumsum(axis=1) <= OWN_RANK)
    spacing = np.where(flanking, near.distances, 0).max(axis=1, initial=0)
    close = own[:, :SMOOTHING]
    spacing = (spacing + (spacing[near.rows[:, :SMOOTHING]] * close).sum(axis=1)) / (1 + close.sum(axis=1))
    shared = ~own & (near.distances <= np.minimum(spacing[near.rows], spacing[:, None]))
    points, places = np.nonzero(shared)
    second = np.full(len(labels), -1)
    points, first = np.unique(points, return_index=True)
    second[points] = labels[near.rows[points, places[first]]]
    return second
