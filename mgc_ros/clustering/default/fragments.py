"""Repair high-dimensional clouds, which grow as several pieces around their hubs and leave outliers unattached."""

import numpy as np

from mgc_ros.clustering.default.links import NeighbourLinks
from mgc_ros.clustering.default.merge_score import PATCH_POINTS
from mgc_ros.clustering.labels import components, pairs_by_overlap
from mgc_ros.clustering.neighbour_graph import Neighbours

MIN_CLOUD_DIMENSION = 8  # turns of look-alike objects also neighbour each other, but their local dimension is under 6
COUNTED_NEIGHBOURS = 5
MAX_OUTSIDE_SHARE = 0.3  # a piece with more of its points' counted neighbours in other pieces is a fragment
OUTLIER_SIZE_RATIO = 20  # a tiny piece is an outlier of a neighbour that is this many times larger
MAX_OUTLIER_STRETCH = 2.0  # local spacings between the two


def join_fragments(labels: np.ndarray, near: Neighbours) -> np.ndarray:
    """A piece of a cloud that has many of its neighbours outside it joins the piece that holds most of those."""
    rows, inverse_dimension = near.rows[:, :COUNTED_NEIGHBOURS], 1 / near.local_dimension(near.rows.shape[1])
    while True:
        size, outside = np.bincount(labels), labels[rows] != labels[:, None]
        is_fragment = (size > PATCH_POINTS) & (np.bincount(labels, outside.mean(axis=1)) > MAX_OUTSIDE_SHARE * size)
        is_fragment &= size > MIN_CLOUD_DIMENSION * np.bincount(labels, inverse_dimension)
        if not is_fragment.any():
            return labels
        point, place = np.nonzero(outside & is_fragment[labels, None])
        labels = _join_first(labels, *pairs_by_overlap(labels[point], labels[rows[point, place]]))


def absorb_outliers(labels: np.ndarray, links: NeighbourLinks) -> np.ndarray:
    """Join each tiny piece to a much larger one close by. Otherwise every outlier would be a class of its own."""
    size = np.bincount(labels)
    one, other = labels[links.first], labels[links.second]
    between = (one != other) & (links.stretch < MAX_OUTLIER_STRETCH)
    sides = np.array([one[between], other[between]])
    small, large = np.where(size[sides[0]] < size[sides[1]], sides, sides[::-1])
    absorbed = (size[small] < PATCH_POINTS) & (size[large] >= OUTLIER_SIZE_RATIO * size[small])
    return _join_first(labels, small[absorbed], large[absorbed])


def _join_first(labels: np.ndarray, pieces: np.ndarray, partners: np.ndarray) -> np.ndarray:
    """Join each piece to the first partner that is listed for it."""
    pieces, first = np.unique(pieces, return_index=True)
    return components(labels.max() + 1, pieces, partners[first])[labels]
