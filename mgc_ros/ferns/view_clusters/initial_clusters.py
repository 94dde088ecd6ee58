"""The initial clusters for pLSA: connected parts of the similarity graph, each a continuous range of viewpoints.

From a random start, EM joins sides that merely look alike, such as the two profiles of a bottle. From these clusters it
gives one topic for each side. The order of the images is not used.
"""

from dataclasses import dataclass

import numpy as np

from mgc_ros.clustering.labels import components
from mgc_ros.ferns.view_clusters.similarity_graph import SimilarityGraph, edge_features
from mgc_ros.records.tracks import UNKNOWN

MIN_CONTRAST = 0.07  # a plain ball under a moving light reaches 0.03, a can with a little print 0.12
# The contrast needed rises for few images (double at this many), or a slight turn would make many views.
SMALL_SET_IMAGES = 5
SPLIT_SHARE = 0.5  # a cluster splits if its contrast exceeds this share of the object's spread: about four views a turn
# Clusters merge below this share of the splitting contrast, so that a borderline one does not come and go.
MERGE_SHARE = 0.7
MAX_VIEW_CLUSTERS = 16


@dataclass(frozen=True, eq=False)
class EarlierViews:
    """What the class's previous model knew."""

    ids: np.ndarray
    keys: np.ndarray  # each view's key image
    labels: np.ndarray  # the view id that it gives each of the present images


@dataclass(frozen=True, eq=False)
class InitialCluster:
    members: np.ndarray  # indices of images
    id: int = UNKNOWN  # of the view that it was in the previous model
    key: int = UNKNOWN  # the image nearest to that view's key image: after a split, the half that holds it keeps the id


def initial_clusters(graph: SimilarityGraph, earlier: EarlierViews | None, count: int) -> list[InitialCluster]:
    """`count` clusters, or one for each side if it is 0. Earlier clusters change only where they must."""
    everything = np.arange(len(graph.marking_distances))
    least = MIN_CONTRAST * (1 + SMALL_SET_IMAGES / len(everything))
    limit = max(least, SPLIT_SHARE * (graph.spread(everything) - graph.noise.mean()))
    clusters = carry_over(graph, earlier) if earlier else [InitialCluster(everything)]
    return split(graph, merge(graph, clusters, count, MERGE_SHARE * limit), count, limit)


def carry_over(graph: SimilarityGraph, earlier: EarlierViews) -> list[InitialCluster]:
    """The clusters of the previous model, on the present images.

    Its labels for a side that it never saw are guesses. So a cluster keeps only the images that are connected to its
    key image, and the others join the nearest cluster along the graph. A cluster with no images is dropped.
    """
    labels = earlier.labels
    component = components(len(labels), *np.nonzero(graph.adjacency & (labels[:, None] == labels)))
    kept = {}
    for view, key_features in zip(earlier.ids.tolist(), edge_features(earlier.keys), strict=True):
        if len(own := np.flatnonzero(labels == view)):
            kept[view] = int(own[np.square(graph.features[own] - key_features).sum(1).argmin()])
    owner = np.argmin([graph.geodesics[component == component[key]].min(0) for key in kept.values()], axis=0)
    return [InitialCluster(np.flatnonzero(owner == index), view, key) for index, (view, key) in enumerate(kept.items())]


def merge(graph: SimilarityGraph, clusters: list[InitialCluster], count: int, limit: float) -> list[InitialCluster]:
    """Merge adjacent clusters that no longer differ or, given a count, those that differ least. The older id stays."""
    clusters = list(clusters)
    while len(clusters) > max(count, 1):
        owner = np.empty(len(graph.marking_distances), int)
        for index, cluster in enumerate(clusters):
            owner[cluster.members] = index
        ends = np.sort(owner[np.argwhere(graph.adjacency)], axis=1).tolist()
        touching = {(older, newer) for older, newer in ends if older != newer}
        least, older, newer = min((graph.contrast(clusters[i].members, clusters[j].members), i, j) for i, j in touching)
        if not count and least >= limit:
            break
        clusters[older] = InitialCluster(
            np.r_[clusters[older].members, clusters.pop(newer).members], clusters[older].id, clusters[older].key
        )
    return clusters


def split(graph: SimilarityGraph, clusters: list[InitialCluster], count: int, limit: float) -> list[InitialCluster]:
    """Bisect clusters, the most extended first, while their halves differ or, given a count, until it is reached."""

    def proposal(cluster: InitialCluster) -> tuple[float, list[InitialCluster]]:
        if len(cluster.members) < (2 if count else 2 * graph.min_cluster_size):
            return -1.0, []
        cost, *halves = graph.bisect(cluster.members)
        sizeable = min(map(len, halves)) >= graph.min_cluster_size
        if not count and not (sizeable and graph.contrast(*halves) >= limit):
            return -1.0, []
        return cost * sizeable, [
            InitialCluster(half, cluster.id, cluster.key) if cluster.key in half else InitialCluster(half)
            for half in halves
        ]

    proposals = {cluster: proposal(cluster) for cluster in clusters}
    while len(proposals) < (count or MAX_VIEW_CLUSTERS):
        longest = max(proposals, key=lambda cluster: proposals[cluster][0])
        if not proposals[longest][1]:
            break
        proposals.update({half: proposal(half) for half in proposals.pop(longest)[1]})
    return list(proposals)
