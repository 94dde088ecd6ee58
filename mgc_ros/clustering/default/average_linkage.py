"""Join pieces that lie within reach of each other into one class, such as an object's turns at two heights.

Pieces are compared as wholes, by average linkage, since their nearest points would chain from one object to the next.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist

from mgc_ros.clustering.labels import components
from mgc_ros.clustering.neighbours.ivf_index import NeighbourIndex
from mgc_ros.clustering.neighbours.ivf_kernels import VECTORISED_SUMS, squared_distance
from mgc_ros.support.jit import kernel

JOIN_REACHES = 1.27  # whole pieces lie farther apart than their nearest points
# The more objects there are, the likelier it is that two look alike. So past a crowd of large pieces the bound shrinks,
# by a tenth for each eightfold, as far as the reach itself.
CROWD_PIECES, CROWD_EXPONENT, LARGE_PIECE_POINTS = 60, 0.05, 10
VARIANCE_SHARE = 0.5  # of a piece's variance counts as distance; all of it would keep many-sided objects apart
CANDIDATE_PIECES = 12
REACH_PER_DISTANCE, REACH_PER_RADIUS = 0.33, 2.3  # of the medians over pieces
MIN_COMPARED_PIECES, MAX_COMPARED_PIECES = 12, 200  # a handful of pieces says nothing about what is usual
TRACK_DISCOUNT = 0.35  # of the distance between pieces that were seen in one track
TRACK_VIEWS = 3  # shared views that earn the whole discount; one stray view should not merge two classes


def join_pieces(points: np.ndarray, labels: np.ndarray, reach: float, tracks: np.ndarray) -> np.ndarray:
    """Label the points anew. `tracks` numbers each point's track, or is negative."""
    size, centre, variance = _moments(points, labels)
    spread = VARIANCE_SHARE * variance
    index = NeighbourIndex(points.shape[1])
    index.add(centre)
    nearest = index.neighbours(min(CANDIDATE_PIECES, len(size) - 1))[0]
    pairs = np.array([np.nonzero(nearest >= 0)[0], nearest[nearest >= 0]])
    tracks = np.where(tracks < 0, -1, np.unique(tracks, return_inverse=True)[1])
    bound = reach * max(
        JOIN_REACHES * (CROWD_PIECES / max((size >= LARGE_PIECE_POINTS).sum(), CROWD_PIECES)) ** CROWD_EXPONENT, 1
    )
    alive = np.arange(len(size))  # a merged piece lives on in the row of one of its parts
    while True:
        seen = _seen_together(alive[labels], tracks, len(size))
        pairs = _distinct(np.hstack([alive[pairs], seen.nonzero()]), len(size))
        if not pairs.size:
            break
        one, other = pairs
        apart = _squared_gaps(centre, one, centre, other)
        evidence = np.minimum(seen[one, other], seen[other, one]) / size[pairs].min(axis=0).clip(max=TRACK_VIEWS)
        distance = np.sqrt(apart + spread[one] + spread[other]) * (1 - TRACK_DISCOUNT * evidence.clip(max=1))
        close = np.flatnonzero(distance < bound)
        close = close[np.argsort(distance[close], kind="stable")]
        taken = close[_mutual_nearest(pairs[:, close], len(size))]
        if not len(taken):
            break
        pairs = pairs[:, distance < 2 * bound]  # averaging cannot bring the others within reach
        one, other = one[taken], other[taken]
        share = size[other] / (size[one] + size[other])
        spread[one] = (1 - share) * spread[one] + share * spread[other] + share * (1 - share) * apart[taken]
        centre[one] += share[:, None] * (centre[other] - centre[one])
        size[one] += size[other]
        merged = np.arange(len(size))
        merged[other] = one
        alive = merged[alive]
    return components(len(size), np.arange(len(size)), alive)[labels]


def estimate_reach(points: np.ndarray, labels: np.ndarray) -> float:
    """A cautious reach, from the pieces: small against the distances between them, and near their own size."""
    _, centre, variance = _moments(points, labels)
    if len(centre) < MIN_COMPARED_PIECES:
        return 0.0
    apart = np.median(pdist(centre[labels[:: -(-len(labels) // MAX_COMPARED_PIECES)]]))
    return float(min(REACH_PER_DISTANCE * apart, REACH_PER_RADIUS * np.sqrt(np.median(variance[labels]))))


def _moments(points: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each piece's size, centre and variance."""
    size = np.bincount(labels).astype(np.float32)
    members = csr_array((1 / size[labels], (labels, np.arange(len(labels)))))
    centre = members @ points
    return size, centre, members @ _squared_gaps(points, np.arange(len(points)), centre, labels)


@kernel(fastmath=VECTORISED_SUMS)
def _squared_gaps(first: np.ndarray, rows: np.ndarray, second: np.ndarray, other_rows: np.ndarray) -> np.ndarray:
    gaps = np.empty(len(rows), np.float32)
    for i in range(len(rows)):
        gaps[i] = squared_distance(first[rows[i]], second[other_rows[i]])
    return gaps


def _distinct(pairs: np.ndarray, count: int) -> np.ndarray:
    pairs = np.sort(pairs[:, pairs[0] != pairs[1]], axis=0).astype(np.int64)
    return np.array(np.divmod(np.unique(pairs[0] * count + pairs[1]), count))


def _seen_together(labels: np.ndarray, tracks: np.ndarray, count: int) -> csr_array:
    """For two pieces, how many views of the first belong to tracks that also reach the second."""
    tracked = tracks >= 0
    shape = count, tracks.max(initial=0) + 1
    views = csr_array((np.ones(tracked.sum()), (labels[tracked], tracks[tracked])), shape=shape)
    return csr_array(views @ views.sign().T)


def _mutual_nearest(pairs: np.ndarray, count: int) -> np.ndarray:
    """Which pairs come first in the list for both their members."""
    places = np.arange(pairs.shape[1])
    first = np.full(count, len(places))
    np.minimum.at(first, pairs.ravel(), np.tile(places, 2))
    return (first[pairs] == places).all(axis=0)
