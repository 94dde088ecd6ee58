"""Grow views into pieces of manifolds: runs of continuous views, each of which shows one thing."""

import numpy as np

from mgc_ros.clustering.settings import ClusteringSettings


def pieces_of(signatures: np.ndarray, settings: ClusteringSettings, unit: float) -> np.ndarray:
    """Each view's piece, from 0. Which pieces are the same thing is left to the same-object model."""
    # These load SciPy, which the frame path does without.
    from mgc_ros.clustering.default.agglomerate import grow_pieces
    from mgc_ros.clustering.default.growth import in_euclidean_units
    from mgc_ros.clustering.manifolds import Manifolds
    from mgc_ros.clustering.neighbour_graph import Space

    distinct: dict[bytes, int] = {}  # `np.unique` takes longer over rows than all the rest
    rows = np.array([distinct.setdefault(signature.tobytes(), len(distinct)) for signature in signatures])
    points = signatures[np.unique(rows, return_index=True)[1]]
    if settings.method == "published" or settings.branching == "static" or len(points) < 2:
        return Manifolds(signatures, settings).labels
    near = in_euclidean_units(points, Space(points, settings.metric).neighbours(settings.k_max))
    return grow_pieces(points, near, unit)[rows]
