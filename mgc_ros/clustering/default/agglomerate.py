"""Grow pieces: start from chains and single points, and merge neighbours while their merge score is positive."""

from dataclasses import dataclass

import numpy as np

from mgc_ros.clustering.default.fragments import absorb_outliers, join_fragments
from mgc_ros.clustering.default.links import NeighbourLinks, chain_links
from mgc_ros.clustering.default.merge_score import MAX_SHAPE_SCORE, PATCH_POINTS, graph_score, select_merges
from mgc_ros.clustering.labels import components
from mgc_ros.clustering.neighbour_graph import Neighbours
from mgc_ros.support.jit import kernel

RANK_DECAY, STRETCH_DECAY = 4.0, 3.0  # a link's weight falls by e over this many ranks, or spacings
MAX_LINK_REACHES = 1.2  # the longest link, as a multiple of the reach; only a chain may have one this long
MAX_OFF_CHAIN_LINK_REACHES = 0.55  # longer links would connect scattered views of different things


@dataclass(frozen=True, eq=False)
class _Boundaries:
    """A row for each two pieces that meet, which sums up the links between them."""

    link: np.ndarray  # the index of the shortest link; boundaries are sorted by it
    rank: np.ndarray  # the lowest rank of any of the links
    sums: np.ndarray  # (boundaries, 3): of the links' weights, of their squares, and of weight × sparseness

    @classmethod
    def of(cls, links: NeighbourLinks, sparseness: np.ndarray, longest: float) -> "_Boundaries":
        weight = np.exp(-((links.rank + links.mean_rank) / 2 - 1) / RANK_DECAY - (links.stretch / STRETCH_DECAY) ** 2)
        weight += 1e-9
        between = (sparseness[links.first] + sparseness[links.second]) / 2
        sums = np.column_stack([weight, weight**2, weight * between]).astype(float)
        usable = np.flatnonzero(links.length <= longest)
        return cls(usable, links.rank[usable], sums[usable])

    def between(self, labels: np.ndarray, links: NeighbourLinks) -> "_Boundaries":
        """The boundaries that remain once the points have these labels. It overwrites the arrays of `self`."""
        one, other = labels[links.first[self.link]], labels[links.second[self.link]]
        return _Boundaries(*_pool(np.minimum(one, other), np.maximum(one, other), self.link, self.rank, self.sums))


@kernel()
def _pool(
    low: np.ndarray, high: np.ndarray, link: np.ndarray, rank: np.ndarray, sums: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sum the boundaries between each two pieces into the first of them, and move those to the front. In place."""
    pieces = 0
    for piece in high:
        pieces = max(pieces, piece + 1)
    places, order = np.zeros(pieces + 1, np.int64), np.empty(len(low), np.int64)  # a counting sort by the lower piece
    for piece in low:
        places[piece + 1] += 1
    for piece in range(pieces):
        places[piece + 1] += places[piece]
    for boundary in range(len(low)):
        order[places[low[boundary]]] = boundary
        places[low[boundary]] += 1
    first, met, start = np.empty(pieces, np.int64), np.full(pieces, -1), 0
    for piece in range(pieces):
        for boundary in order[start : places[piece]]:
            other = high[boundary]
            if met[other] != piece:
                first[other], met[other] = boundary, piece
            elif other != piece:
                rank[first[other]] = min(rank[first[other]], rank[boundary])
                for term in range(sums.shape[1]):
                    sums[first[other], term] += sums[boundary, term]
                high[boundary] = piece
        start = places[piece]
    kept = 0
    for boundary in range(len(low)):
        link[kept], rank[kept] = link[boundary], rank[boundary]
        for term in range(sums.shape[1]):
            sums[kept, term] = sums[boundary, term]
        kept += low[boundary] != high[boundary]
    return link[:kept], rank[:kept], sums[:kept]


def grow_pieces(points: np.ndarray, near: Neighbours, reach: float = np.inf) -> np.ndarray:
    """Each point's piece, from 0."""
    links = NeighbourLinks.of(near)
    chains = chain_links(points, near, links)
    chains = chains[links.length[chains] <= MAX_LINK_REACHES * reach]
    labels = components(len(points), links.first[chains], links.second[chains])
    on_chain = np.bincount(np.r_[links.first[chains], links.second[chains]], minlength=len(points)) / 2
    sparseness = np.log(near.distances[:, :PATCH_POINTS]).mean(axis=1)
    per_point = on_chain, sparseness, 1 / near.local_dimension(PATCH_POINTS)
    boundaries = _Boundaries.of(links, sparseness, MAX_LINK_REACHES * reach)
    while len((boundaries := boundaries.between(labels, links)).link):
        ends = np.array([links.first[boundaries.link], links.second[boundaries.link]])
        size, sides = np.bincount(labels), labels[ends]
        chain, sparse_inside, inverse_dimension = ((np.bincount(labels, values) / size)[sides] for values in per_point)
        weight, confidence, sparse_between = boundaries.sums.T
        sizes, dimension = size[sides], 1 / inverse_dimension.mean(axis=0)
        score = graph_score(
            sizes.min(axis=0),
            boundaries.rank,
            links.stretch[boundaries.link],
            dimension,
            density_drop=dimension * (sparse_between / weight - sparse_inside.mean(axis=0)),
            chain=chain.min(axis=0),
            share=weight / np.bincount(sides.ravel(), np.tile(weight, 2))[sides].min(axis=0),
        )
        mostly_chain = (chain * sizes / (sizes + PATCH_POINTS)).max(axis=0) > 0.5
        allowed = mostly_chain | (links.length[boundaries.link] <= MAX_OFF_CHAIN_LINK_REACHES * reach)
        order = np.flatnonzero(allowed & (score + MAX_SHAPE_SCORE > 0))
        order = order[np.argsort(-(confidence / np.sqrt(sizes.min(axis=0)))[order])]
        taken = order[select_merges(points, near.rows, labels, size, ends[0, order], ends[1, order], score[order])]
        if not len(taken):
            break
        labels = components(len(size), *sides[:, taken])[labels]
    return labels if np.isfinite(reach) else absorb_outliers(join_fragments(labels, near), links)
