"""Growth at every frontier at once: pieces take their most confident neighbours, while the continuity score allows."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from mgc_ros.clustering.cells import REORDERED
from mgc_ros.clustering.graphs import components
from mgc_ros.clustering.links import Links, strand_links
from mgc_ros.clustering.neighbours import Neighbours

PATCH = 10
RANK_DECAY = 4.0
STRETCH_DECAY = 3.0
MAX_DIMENSION = 12
W = np.array([5.7, 6.0, 3.7, 4.7, 1.8, 0.45, 2.0, 3.7, 2.3, 0.9, 0, -1.2, 2.5])


@dataclass(frozen=True, eq=False)
class Frontiers:
    """Where two pieces meet: the links between them, summed up."""

    link: np.ndarray  # the shortest
    rank: np.ndarray  # the best
    sums: np.ndarray  # (3, frontiers): of the links' weights, their squares, and weight × sparseness

    def between(self, labels: np.ndarray, links: Links) -> "Frontiers":
        """The frontiers that remain once the points have these labels."""
        one, other = labels[links.first[self.link]], labels[links.second[self.link]]
        pair = np.minimum(one, other) * len(labels) + np.maximum(one, other)
        order = np.flatnonzero(one != other)
        order = order[np.argsort(pair[order])]
        starts = np.flatnonzero(np.diff(pair[order], prepend=-1))
        link, rank = (np.minimum.reduceat(values[order], starts) for values in (self.link, self.rank))
        return Frontiers(link, rank, np.add.reduceat(self.sums[:, order], starts, axis=1))


def grow_pieces(points: np.ndarray, near: Neighbours, reach: float = np.inf) -> np.ndarray:
    """Label the points. No link longer than `longest` is taken."""
    links = Links.of(near)
    strands = strand_links(points, near, links)
    strands = strands[links.length[strands] <= 1.2 * reach]
    labels = components(len(points), links.first[strands], links.second[strands])
    on_strand = np.bincount(np.r_[links.first[strands], links.second[strands]], minlength=len(points)) / 2

    sparseness = np.log(near.distances[:, :PATCH]).mean(axis=1)
    flatness = 1 / near.local_dimension(PATCH)
    weight = (
        np.exp(-((links.rank + links.mean_rank) / 2 - 1) / RANK_DECAY - (links.stretch / STRETCH_DECAY) ** 2) + 1e-9
    )
    sums = np.array([weight, weight**2, weight * (sparseness[links.first] + sparseness[links.second]) / 2])
    usable = np.flatnonzero(links.length <= 1.2 * reach)
    frontiers = Frontiers(usable, links.rank[usable], sums[:, usable])
    while len((frontiers := frontiers.between(labels, links)).link):
        size = np.bincount(labels)
        ends = np.array([links.first[frontiers.link], links.second[frontiers.link]])
        sides = labels[ends]
        smaller = size[sides].min(axis=0)
        cut, squares, sparse = frontiers.sums
        dimension = 1 / (np.bincount(labels, flatness) / size)[sides].mean(axis=0)
        valley = dimension * (sparse / cut - (np.bincount(labels, sparseness) / size)[sides].mean(axis=0))
        mature = smaller / (smaller + PATCH)
        strand = (np.bincount(labels, on_strand) / size)[sides].min(axis=0)
        share = cut / np.bincount(sides.ravel(), np.tile(cut, 2))[sides].min(axis=0)
        stretch = np.log(links.stretch[frontiers.link].clip(1))
        score = (
            W[0]
            - W[3] * valley.clip(-0.5) * mature
            - (W[4] + W[12] * (mature - 1)) * np.log(frontiers.rank)
            - W[5] * np.log(smaller)
            - W[6] * stretch
            - W[7] * stretch * (1 - mature) * np.log(dimension)
            - W[8] * strand * mature
            + W[9] * mature * np.log(share.clip(0.02))
            + W[10] * mature
            + W[11] * np.log(dimension) * mature
        )
        ordered = (np.bincount(labels, on_strand) / (size + PATCH))[sides].max(axis=0) > 0.5
        score[(links.length[frontiers.link] > 0.55 * reach) & ~ordered] = -np.inf
        order = np.flatnonzero(score + 1.2 * W[1] + W[2] > 0)
        order = order[np.argsort(-squares[order] / np.sqrt(smaller[order]))]
        taken = order[_take(points, near.rows, labels, size, ends[0, order], ends[1, order], score[order], W)]
        if not len(taken):
            break
        labels = components(len(size), *sides[:, taken])[labels]
    return labels


@njit(cache=True, nogil=True, fastmath=REORDERED)
def _patch(points: np.ndarray, rows: np.ndarray, labels: np.ndarray, point: int, inward: np.ndarray) -> float:
    """The squared radius of the point's patch in its own piece. `inward` is set to point at the patch's middle."""
    inward[:] = 0
    count, radius = 0, np.float32(0)
    for other in rows[point]:
        if labels[other] == labels[point] and count < PATCH:
            count += 1
            radius = np.float32(0)
            for axis in range(len(inward)):
                step = points[other, axis] - points[point, axis]
                inward[axis] += step
                radius += step * step
    return float(radius)


@njit(cache=True, nogil=True, fastmath=REORDERED)
def _take(
    points: np.ndarray,
    rows: np.ndarray,
    labels: np.ndarray,
    size: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    score: np.ndarray,
    W: np.ndarray,
) -> np.ndarray:
    """One round: go through the frontiers, best first, and take those that are the best of both their pieces."""
    taken, claimed = np.zeros(len(first), np.bool_), np.zeros(len(size), np.bool_)
    one, other = np.empty(points.shape[1], np.float32), np.empty(points.shape[1], np.float32)
    for frontier in range(len(first)):
        i, j = first[frontier], second[frontier]
        small, large = (labels[i], labels[j]) if size[labels[i]] < size[labels[j]] else (labels[j], labels[i])
        if not claimed[small] and (not claimed[large] or 4 * size[small] <= size[large]):
            radius = max(_patch(points, rows, labels, i, one), _patch(points, rows, labels, j, other))
            gap = facing = one_squared = other_squared = 0.0
            for axis in range(len(one)):
                gap += (points[i, axis] - points[j, axis]) ** 2
                facing -= one[axis] * other[axis]
                one_squared += one[axis] * one[axis]
                other_squared += other[axis] * other[axis]
            facing /= np.sqrt(one_squared * other_squared) + 1e-300
            opening = max(np.log(gap / radius) / 2, -1.2) if radius and gap else 0.0
            mature = size[small] / (size[small] + PATCH)
            if score[frontier] + mature * (W[2] * facing - W[1] * opening) <= 0:
                continue
            taken[frontier] = True
        claimed[small] = claimed[large] = True
    return taken
