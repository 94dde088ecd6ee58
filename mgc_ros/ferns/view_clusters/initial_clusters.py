"""Cut the pictures of one object into arcs: stretches that hang together as it turns.

Left to itself, EM joins sides that merely look alike, such as the two profiles of a bottle. Started from arcs, it
gives topics that are each one side. The order of the pictures is not used.
"""

from dataclasses import dataclass

import numpy as np

from mgc_ros.clustering.labels import components
from mgc_ros.ferns.view_clusters.similarity_graph import LookGraph, looks_of
from mgc_ros.records.tracks import UNKNOWN

LEAST_CONTRAST = 0.07  # a plain ball under a moving light reaches 0.03, a can with a little print 0.12
PATIENCE = 5  # pictures: with this many the least contrast is doubled, lest the first few degrees fill with views
VIEW_SHARE = 0.5  # of the whole object's spread, which one view may keep: about four views to a turn
MERGE_SHARE = 0.7  # of the contrast that splits; lower, so that a borderline view does not come and go
MOST_VIEWS = 16


@dataclass(frozen=True, eq=False)
class EarlierViews:
    """What the class's previous model knew."""

    ids: np.ndarray
    keys: np.ndarray  # each view's key picture
    labels: np.ndarray  # the view id that it gives each of today's pictures


@dataclass(frozen=True, eq=False)
class Arc:
    members: np.ndarray  # indices of pictures
    id: int = UNKNOWN  # of the view that it was in the previous model
    key: int = UNKNOWN  # the picture nearest to that view's key picture: the id goes where it goes


def find_arcs(graph: LookGraph, earlier: EarlierViews | None, count: int) -> list[Arc]:
    """`count` arcs, or as many as the object has sides if that is 0. The earlier arcs change only where they must."""
    everything = np.arange(len(graph.gaps))
    least = LEAST_CONTRAST * (1 + PATIENCE / len(everything))
    limit = max(least, VIEW_SHARE * (graph.spread(everything) - graph.noise.mean()))
    arcs = carry_over(graph, earlier) if earlier else [Arc(everything)]
    return split(graph, merge(graph, arcs, count, MERGE_SHARE * limit), count, limit)


def carry_over(graph: LookGraph, earlier: EarlierViews) -> list[Arc]:
    """The arcs of an earlier model.

    What it said of a side that it had never seen is a guess. So a view keeps only the pictures that hang together
    with its key, and the others join the nearest along the graph. A view with no picture left is dropped.
    """
    labels = earlier.labels
    pieces = components(len(labels), *np.nonzero(graph.links & (labels[:, None] == labels)))
    kept = {}
    for view, look in zip(earlier.ids.tolist(), looks_of(earlier.keys), strict=True):
        if len(own := np.flatnonzero(labels == view)):
            kept[view] = int(own[np.square(graph.looks[own] - look).sum(1).argmin()])
    owner = np.argmin([graph.paths[pieces == pieces[key]].min(0) for key in kept.values()], axis=0)
    return [Arc(np.flatnonzero(owner == place), view, key) for place, (view, key) in enumerate(kept.items())]


def merge(graph: LookGraph, arcs: list[Arc], count: int, limit: float) -> list[Arc]:
    """Join neighbouring arcs that no longer differ; or, given a count, those that differ least. The older id stays."""
    arcs = list(arcs)
    while len(arcs) > max(count, 1):
        owner = np.empty(len(graph.gaps), int)
        for place, arc in enumerate(arcs):
            owner[arc.members] = place
        ends = np.sort(owner[np.argwhere(graph.links)], axis=1).tolist()
        touching = {(older, newer) for older, newer in ends if older != newer}
        least, older, newer = min((graph.contrast(arcs[i].members, arcs[j].members), i, j) for i, j in touching)
        if not count and least >= limit:
            break
        arcs[older] = Arc(np.r_[arcs[older].members, arcs.pop(newer).members], arcs[older].id, arcs[older].key)
    return arcs


def split(graph: LookGraph, arcs: list[Arc], count: int, limit: float) -> list[Arc]:
    """Halve arcs, the longest first, while their halves differ; or, given a count, until there are that many."""

    def proposal(arc: Arc) -> tuple[float, list[Arc]]:
        if len(arc.members) < (2 if count else 2 * graph.fewest):
            return -1.0, []
        cost, *halves = graph.halve(arc.members)
        sizeable = min(map(len, halves)) >= graph.fewest
        if not count and not (sizeable and graph.contrast(*halves) >= limit):
            return -1.0, []
        return cost * sizeable, [Arc(half, arc.id, arc.key) if arc.key in half else Arc(half) for half in halves]

    proposals = {arc: proposal(arc) for arc in arcs}
    while len(proposals) < (count or MOST_VIEWS):
        longest = max(proposals, key=lambda arc: proposals[arc][0])
        if not proposals[longest][1]:
            break
        proposals.update({half: proposal(half) for half in proposals.pop(longest)[1]})
    return list(proposals)
