"""The default manifold growing."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from mgc_ros.clustering.neighbours import Neighbours


def grow(points: np.ndarray, near: Neighbours, tracks: np.ndarray | None, reach: float | None) -> np.ndarray:
    """Label the points."""
    rows, own = near.rows[:, :8], np.arange(len(points))
    linked = (rows[rows] == own[:, None, None]).any(axis=2)
    linked[:, 0] = True
    scale = near.distances[:, :2].mean(axis=1)
    linked &= near.distances[:, :8] <= (reach or 3 * np.minimum(scale[:, None], scale[rows]).clip(np.median(scale)))
    i, j = np.nonzero(linked)[0], rows[linked]
    if tracks is not None:
        _, first, track = np.unique(tracks, return_index=True, return_inverse=True)
        i, j = np.r_[i, own[tracks >= 0]], np.r_[j, first[track][tracks >= 0]]
    return connected_components(csr_array((np.ones(len(i)), (i, j)), shape=(len(own),) * 2), directed=False)[1]
