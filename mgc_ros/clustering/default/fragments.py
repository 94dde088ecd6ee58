"""In many dimensions a cloud grows as fragments around its hubs, and leaves its outermost points alone. Mend that."""

import numpy as np

from mgc_ros.clustering.default.links import Links
from mgc_ros.clustering.default.merge_score import PATCH
from mgc_ros.clustering.labels import components, pairs_by_overlap
from mgc_ros.clustering.neighbour_graph import Neighbours

CLOUD_DIMENSION = 8  # the turns of objects that look alike are each other's neighbours too, but have under 6
CLOSEST, LEAK = 5, 0.3  # of so many neighbours of each point, the share that a class may have outside it
STRAY_RATIO, STRAY_STRETCH = 20, 2.0  # a piece this much smaller, and within so many spacings, is an outlier


def join_fragments(labels: np.ndarray, near: Neighbours) -> np.ndarray:
    """A piece of a cloud that has many of its neighbours outside it joins the piece that holds most of those."""
    rows, flatness = near.rows[:, :CLOSEST], 1 / near.local_dimension(near.rows.shape[1])
    while True:
        size, outside = np.bincount(labels), labels[rows] != labels[:, None]
        leaking = (size > PATCH) & (np.bincount(labels, outside.mean(axis=1)) > LEAK * size)
        leaking &= size > CLOUD_DIMENSION * np.bincount(labels, flatness)
        if not leaking.any():
            return labels
        point, place = np.nonzero(outside & leaking[labels, None])
        labels = _join_first(labels, *pairs_by_overlap(labels[point], labels[rows[point, place]]))


def adopt_strays(labels: np.ndarray, links: Links) -> np.ndarray:
    """The outermost points are nobody's neighbours, and each would be left a class."""
    size = np.bincount(labels)
    one, other = labels[links.first], labels[links.second]
    between = (one != other) & (links.stretch < STRAY_STRETCH)
    sides = np.array([one[between], other[between]])
    small, large = np.where(size[sides[0]] < size[sides[1]], sides, sides[::-1])
    adopted = (size[small] < PATCH) & (size[large] >= STRAY_RATIO * size[small])
    return _join_first(labels, small[adopted], large[adopted])


def _join_first(labels: np.ndarray, pieces: np.ndarray, partners: np.ndarray) -> np.ndarray:
    """Join each piece to the first partner that is listed for it."""
    pieces, first = np.unique(pieces, return_index=True)
    return components(labels.max() + 1, pieces, partners[first])[labels]
