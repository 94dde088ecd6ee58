"""The default manifold growing."""

import numpy as np

from mgc_ros.clustering.joining import join_pieces
from mgc_ros.clustering.neighbours import Neighbours
from mgc_ros.clustering.pieces import grow_pieces


def grow(points: np.ndarray, near: Neighbours, tracks: np.ndarray | None, reach: float | None) -> np.ndarray:
    """Label the points."""
    near = Neighbours(near.rows, near.distances.clip(1e-12))
    labels = grow_pieces(points, near, reach or np.inf)
    if not reach:
        return labels
    tracks = (
        np.full(len(points), -1)
        if tracks is None
        else np.where(tracks < 0, -1, np.unique(tracks, return_inverse=True)[1])
    )
    return join_pieces(points, labels, reach, tracks)
