"""The k-NN graph as undirected links, and its chains: paths of degree 2, such as the views of a turning object."""

from dataclasses import dataclass

import numpy as np

from mgc_ros.clustering.neighbour_graph import Neighbours
from mgc_ros.clustering.neighbours.ivf_kernels import VECTORISED_SUMS
from mgc_ros.support.jit import helper, kernel

SPACING_NEIGHBOURS = 6  # the local spacing is the distance to the second neighbour, averaged over this many neighbours
CHAIN_RANK = 3  # the views before and after are both among the three nearest, even where the turning speed changes
MAX_CHAIN_LINK_RANK = 5  # higher, so that a chain continues where the turning speed jumps
MAX_CHAIN_STRETCH = 2.0  # local spacings; a longer link is left to the merge score
FLANK_RATIO = 1.1  # a point is flanked if its two nearest are this many times farther from each other than from it
MIN_FLANKED_SHARE = 0.45  # of the points around a chain. Among randomly placed points about a third are flanked
SMOOTHING_NEIGHBOURS = 15  # that share is averaged over this many


@dataclass(frozen=True, eq=False)
class NeighbourLinks:
    """Each pair of points of which one is a neighbour of the other, shortest first."""

    first: np.ndarray
    second: np.ndarray
    length: np.ndarray
    stretch: np.ndarray  # the length in local spacings
    rank: np.ndarray  # from 1: the worse of the two ends' ranks in each other's lists
    mean_rank: np.ndarray

    @classmethod
    def of(cls, near: Neighbours) -> "NeighbourLinks":
        rows, k = near.rows, near.rows.shape[1]
        back = _ranks_back(rows)
        first, rank = np.nonzero((back == k) | (np.arange(len(rows))[:, None] < rows))
        order = np.argsort(near.distances[first, rank])
        first, rank = first[order], rank[order]
        second, length, back = rows[first, rank].astype(np.int64), near.distances[first, rank], back[first, rank]
        spacing = np.sqrt(near.smoothed(near.distances[:, min(1, k - 1)], SPACING_NEIGHBOURS))
        stretch = length / (spacing[first] * spacing[second])
        return cls(first, second, length, stretch, np.maximum(rank, back) + 1, (rank + back) / 2 + 1)


def chain_links(points: np.ndarray, near: Neighbours, links: NeighbourLinks) -> np.ndarray:
    """Indices of the links that form chains. A point of a chain has at most one link on each side."""
    if near.rows.shape[1] < CHAIN_RANK:
        return np.empty(0, int)
    share = near.smoothed(near.smoothed(flanked(points, near.rows), SMOOTHING_NEIGHBOURS), SMOOTHING_NEIGHBOURS)
    short = np.flatnonzero((links.rank <= MAX_CHAIN_LINK_RANK) & (links.stretch < MAX_CHAIN_STRETCH))
    taken = short[_two_branches(near.rows, links.first[short], links.second[short])]
    return taken[np.minimum(share[links.first[taken]], share[links.second[taken]]) > MIN_FLANKED_SHARE]


@helper(inline="always")
def _rank(rows: np.ndarray, point: int, other: int) -> int:
    for place in range(rows.shape[1]):
        if rows[point, place] == other:
            return place
    return rows.shape[1]


@kernel()
def _ranks_back(rows: np.ndarray) -> np.ndarray:
    back = np.empty(rows.shape, np.int32)
    for point in range(len(rows)):
        for place in range(rows.shape[1]):
            back[point, place] = _rank(rows, rows[point, place], point)
    return back


@kernel(fastmath=VECTORISED_SUMS)
def flanked(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """1 for each point that lies between its two nearest, else 0."""
    result = np.zeros(len(rows))
    for point in range(len(rows)):
        one, other = rows[point, 0], rows[point, 1]
        if max(_rank(rows, one, point), _rank(rows, other, point)) < CHAIN_RANK:
            across = outward = np.float32(0)
            for axis in range(points.shape[1]):
                across += (points[one, axis] - points[other, axis]) ** 2
                outward += (points[point, axis] - points[other, axis]) ** 2
            result[point] = across > FLANK_RATIO**2 * outward
    return result


@kernel()
def _two_branches(rows: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Take each link whose ends both have fewer than two, unless it doubles back over an earlier link."""
    branch, degree = np.zeros(len(rows), np.int64), np.zeros(len(rows), np.int64)
    taken = np.zeros(len(first), np.bool_)
    for link in range(len(first)):
        free = True
        for here, there in ((first[link], second[link]), (second[link], first[link])):
            behind = degree[here] == 1 and _rank(rows, there, branch[here]) < _rank(rows, there, here)
            free = free and degree[here] < 2 and not behind
        if free:
            for here, there in ((first[link], second[link]), (second[link], first[link])):
                branch[here] = there
                degree[here] += 1
            taken[link] = True
    return taken
