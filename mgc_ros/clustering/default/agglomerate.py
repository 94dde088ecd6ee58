"""The first level: every point starts a piece, and pieces take their most confident neighbours while continuous."""

from dataclasses import dataclass

import numpy as np

from mgc_ros.clustering.default.fragments import adopt_strays, join_fragments
from mgc_ros.clustering.default.links import Links, strand_links
from mgc_ros.clustering.default.merge_score import BEST_SHAPE, PATCH, graph_score, take_best
from mgc_ros.clustering.labels import components
from mgc_ros.clustering.neighbour_graph import Neighbours
from mgc_ros.support.jit import kernel

RANK_DECAY, STRETCH_DECAY = 4.0, 3.0  # a link's weight falls by e over this many ranks, or spacings
LONGEST_LINK = 1.2  # reaches, along a strand, where the order of the points vouches for it
LONGEST_LOOSE_LINK = 0.55  # reaches, elsewhere; longer ones would chain scattered views of different things


@dataclass(frozen=True, eq=False)
class _Frontiers:
    """Where two pieces meet: the links between them, summed up."""

    link: np.ndarray  # the shortest, which also orders the frontiers
    rank: np.ndarray  # the best
    sums: np.ndarray  # (frontiers, 3): of the links' weights, of their squares, and of weight × sparseness

    @classmethod
    def of(cls, links: Links, sparseness: np.ndarray, longest: float) -> "_Frontiers":
        weight = np.exp(-((links.rank + links.mean_rank) / 2 - 1) / RANK_DECAY - (links.stretch / STRETCH_DECAY) ** 2)
        weight += 1e-9
        between = (sparseness[links.first] + sparseness[links.second]) / 2
        sums = np.column_stack([weight, weight**2, weight * between]).astype(float)
        usable = np.flatnonzero(links.length <= longest)
        return cls(usable, links.rank[usable], sums[usable])

    def between(self, labels: np.ndarray, links: Links) -> "_Frontiers":
        """The frontiers that remain once the points have these labels. It uses these up."""
        one, other = labels[links.first[self.link]], labels[links.second[self.link]]
        return _Frontiers(*_pool(np.minimum(one, other), np.maximum(one, other), self.link, self.rank, self.sums))


@kernel()
def _pool(
    low: np.ndarray, high: np.ndarray, link: np.ndarray, rank: np.ndarray, sums: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sum the frontiers between each two pieces into the first of them, and move those to the front. In place."""
    pieces = 0
    for piece in high:
        pieces = max(pieces, piece + 1)
    places, order = np.zeros(pieces + 1, np.int64), np.empty(len(low), np.int64)  # a counting sort by the lower piece
    for piece in low:
        places[piece + 1] += 1
    for piece in range(pieces):
        places[piece + 1] += places[piece]
    for frontier in range(len(low)):
        order[places[low[frontier]]] = frontier
        places[low[frontier]] += 1
    first, met, start = np.empty(pieces, np.int64), np.full(pieces, -1), 0
    for piece in range(pieces):
        for frontier in order[start : places[piece]]:
            other = high[frontier]
            if met[other] != piece:
                first[other], met[other] = frontier, piece
            elif other != piece:
                rank[first[other]] = min(rank[first[other]], rank[frontier])
                for term in range(sums.shape[1]):
                    sums[first[other], term] += sums[frontier, term]
                high[frontier] = piece
        start = places[piece]
    kept = 0
    for frontier in range(len(low)):
        link[kept], rank[kept] = link[frontier], rank[frontier]
        for term in range(sums.shape[1]):
            sums[kept, term] = sums[frontier, term]
        kept += low[frontier] != high[frontier]
    return link[:kept], rank[:kept], sums[:kept]


def grow_pieces(points: np.ndarray, near: Neighbours, reach: float = np.inf) -> np.ndarray:
    """Label the points."""
    links = Links.of(near)
    strands = strand_links(points, near, links)
    strands = strands[links.length[strands] <= LONGEST_LINK * reach]
    labels = components(len(points), links.first[strands], links.second[strands])
    on_strand = np.bincount(np.r_[links.first[strands], links.second[strands]], minlength=len(points)) / 2
    sparseness = np.log(near.distances[:, :PATCH]).mean(axis=1)
    traits = on_strand, sparseness, 1 / near.local_dimension(PATCH)
    frontiers = _Frontiers.of(links, sparseness, LONGEST_LINK * reach)
    while len((frontiers := frontiers.between(labels, links)).link):
        ends = np.array([links.first[frontiers.link], links.second[frontiers.link]])
        size, sides = np.bincount(labels), labels[ends]
        strand, sparse_inside, flatness = ((np.bincount(labels, trait) / size)[sides] for trait in traits)
        weight, confidence, sparse_between = frontiers.sums.T
        sizes, dimension = size[sides], 1 / flatness.mean(axis=0)
        score = graph_score(
            sizes.min(axis=0),
            frontiers.rank,
            links.stretch[frontiers.link],
            dimension,
            valley=dimension * (sparse_between / weight - sparse_inside.mean(axis=0)),
            strand=strand.min(axis=0),
            share=weight / np.bincount(sides.ravel(), np.tile(weight, 2))[sides].min(axis=0),
        )
        ordered = (strand * sizes / (sizes + PATCH)).max(axis=0) > 0.5
        allowed = ordered | (links.length[frontiers.link] <= LONGEST_LOOSE_LINK * reach)
        order = np.flatnonzero(allowed & (score + BEST_SHAPE > 0))
        order = order[np.argsort(-(confidence / np.sqrt(sizes.min(axis=0)))[order])]
        taken = order[take_best(points, near.rows, labels, size, ends[0, order], ends[1, order], score[order])]
        if not len(taken):
            break
        labels = components(len(size), *sides[:, taken])[labels]
    return labels if np.isfinite(reach) else adopt_strays(join_fragments(labels, near), links)
