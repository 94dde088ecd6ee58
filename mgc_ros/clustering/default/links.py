"""The neighbour graph as undirected links, and the strands in it: evenly sampled curves, such as an object's turn."""

from dataclasses import dataclass

import numpy as np

from mgc_ros.clustering.neighbour_graph import Neighbours
from mgc_ros.clustering.neighbours.ivf_kernels import REORDERED
from mgc_ros.support.jit import helper, kernel

SPACING_NEIGHBOURS = 6
STRAND_RANK = 3  # the views before and after are both among the three nearest, even where the pace changes
BRANCH_RANK = 5  # where the pace jumps, a strand looks a little further
STRAND_STRETCH = 2.0  # spacings; a longer step is left to the continuity score
FLANKED = 1.1  # a point lies between its two nearest if they are this much farther from each other than from it
STRAND_SHARE = 0.45  # of nearby points that must be flanked. Among randomly placed points about a third are
VOTERS = 15


@dataclass(frozen=True, eq=False)
class Links:
    """Each pair of points of which one is a neighbour of the other, shortest first."""

    first: np.ndarray
    second: np.ndarray
    length: np.ndarray
    stretch: np.ndarray  # the length in local spacings
    rank: np.ndarray  # from 1: the worse of the two ends' ranks in each other's lists
    mean_rank: np.ndarray

    @classmethod
    def of(cls, near: Neighbours) -> "Links":
        rows, k = near.rows, near.rows.shape[1]
        back = _ranks_back(rows)
        first, rank = np.nonzero((back == k) | (np.arange(len(rows))[:, None] < rows))
        order = np.argsort(near.distances[first, rank])
        first, rank = first[order], rank[order]
        second, length, back = rows[first, rank].astype(np.int64), near.distances[first, rank], back[first, rank]
        spacing = np.sqrt(near.smoothed(near.distances[:, min(1, k - 1)], SPACING_NEIGHBOURS))
        stretch = length / (spacing[first] * spacing[second])
        return cls(first, second, length, stretch, np.maximum(rank, back) + 1, (rank + back) / 2 + 1)


def strand_links(points: np.ndarray, near: Neighbours, links: Links) -> np.ndarray:
    """The links along strands. Here the branching factor is 2: a point takes one branch on each side, and no more."""
    if near.rows.shape[1] < STRAND_RANK:
        return np.empty(0, int)
    flanked = _flanked(points, near.rows)
    share = near.smoothed(near.smoothed(flanked, VOTERS), VOTERS)
    short = np.flatnonzero((links.rank <= BRANCH_RANK) & (links.stretch < STRAND_STRETCH))
    taken = short[_two_branches(near.rows, links.first[short], links.second[short])]
    return taken[np.minimum(share[links.first[taken]], share[links.second[taken]]) > STRAND_SHARE]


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


@kernel(fastmath=REORDERED)
def _flanked(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    flanked = np.zeros(len(rows))
    for point in range(len(rows)):
        one, other = rows[point, 0], rows[point, 1]
        if max(_rank(rows, one, point), _rank(rows, other, point)) < STRAND_RANK:
            across = outward = np.float32(0)
            for axis in range(points.shape[1]):
                across += (points[one, axis] - points[other, axis]) ** 2
                outward += (points[point, axis] - points[other, axis]) ** 2
            flanked[point] = across > FLANKED**2 * outward
    return flanked


@kernel()
def _two_branches(rows: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Take links in turn while both ends have a branch to spare, unless the link leads back past a first branch."""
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
