"""Learn from the classes themselves which differences do not matter, such as those that light and pose make."""

import numpy as np

from mgc_ros.clustering.distances import pairwise_distances
from mgc_ros.clustering.labels import rows_by_label

MIN_CLASSES = 30  # the scatter within fewer is that of those particular objects, and says little of others
HALVING_VARIANCE = 0.01  # the variance within classes, in squared units, at which an axis keeps half its squared length
CHUNK_ROWS = 1024  # rows whose residuals are held at a time


def whitened(vectors: np.ndarray, groups: np.ndarray, unit: float) -> np.ndarray | None:
    """The vectors, shrunk along the axes on which each group varies; None if the groups are too few to tell.

    Neighbouring groups stay as far apart as they were, so distances keep their meaning.
    """
    sizes = np.bincount(groups)
    if np.count_nonzero(sizes > 1) < MIN_CLASSES:
        return None
    members = rows_by_label(groups)
    centres = np.array([vectors[rows].mean(axis=0) for rows in members])
    scatter = np.zeros((vectors.shape[1],) * 2, np.float32)
    for start in range(0, len(vectors), CHUNK_ROWS):
        residuals = vectors[start : start + CHUNK_ROWS] - centres[groups[start : start + CHUNK_ROWS]]
        scatter += residuals.T @ residuals
    variances, axes = np.linalg.eigh(scatter / (len(vectors) - len(sizes)))
    axes /= np.sqrt(1 + variances.clip(0) / (HALVING_VARIANCE * unit**2))
    centres = centres[sizes > 1]
    apart = pairwise_distances(centres, centres)
    np.fill_diagonal(apart, np.inf)
    gaps = centres - centres[apart.argmin(axis=1)]
    stretch = np.median(np.linalg.norm(gaps, axis=1) / np.linalg.norm(gaps @ axes, axis=1))
    return vectors @ (axes * stretch).astype(np.float32)
