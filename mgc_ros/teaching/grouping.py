"""Lay a class's pictures out in groups, so that one click selects a foreign object, a view cluster or a sighting."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from mgc_ros.clustering.distances import pairwise_distances
from mgc_ros.memory.storage.class_views import ClassViews
from mgc_ros.memory.summaries import graph_of
from mgc_ros.memory.view_spacing import DistanceScale

GROUPINGS = {"look": "Look", "cluster": "View cluster", "sighting": "Sighting"}

# These only arrange pictures for a person to judge. `python -m benchmarks teaching` tells how well.
SAME_TRACKLET = 0.5  # distances within a tracklet count this much, as it was seen to show one thing
OTHER_ORIGIN = 4.0  # and those between views that only a merge has brought together, this much
MIN_GAP = 1.5  # between groups, in typical steps from one view to the next
AS_WIDE = 0.85  # gaps of this share of the widest are cut with it; narrower ones make groups within groups
MAX_DEPTH = 3
MAX_GROUPED_VIEWS = 3000  # the work grows with the square of their number


@dataclass(frozen=True)
class Group:
    title: str
    views: list[int]  # in turning order
    parts: list["Group"]  # which together hold the same views; or none


def grouped(members: dict[int, ClassViews], by: str) -> list[Group]:
    """The groups of a class, given the views of each class that reads as it. `by` is one of `GROUPINGS`."""
    found = [
        Group(f"Class {member}", [view for part in parts for view in part.views], parts if parts[1:] else [])
        for member, views in members.items()
        for parts in [_groups_of(views, by)]
    ]
    return found if found[1:] else found[0].parts or [Group("All", found[0].views, [])]


def _groups_of(views: ClassViews, by: str) -> list[Group]:
    graph = graph_of(views, DistanceScale(1))
    ids, order = graph["views"], np.searchsorted(views.ids, graph["views"])
    if by == "look":
        return by_look(ids, views.signatures[order], views.tracklets[order], views.origins[order])
    keys = graph["clusters"] if by == "cluster" else np.unique(views.tracklets[order], return_inverse=True)[1] + 1
    return [Group(f"{GROUPINGS[by]} {key}", ids[keys == key].tolist(), []) for key in np.unique(keys)]


def by_look(ids: np.ndarray, signatures: np.ndarray, tracklets: np.ndarray, origins: np.ndarray) -> list[Group]:
    """The views of a turning object form a chain, so the class is cut at its widest gaps. Small groups come first."""
    if not 1 < len(ids) <= MAX_GROUPED_VIEWS:
        return [Group("All", ids.tolist(), [])]
    distances = pairwise_distances(signatures, signatures)
    least = MIN_GAP * np.median(_chain(distances)[:, 2])
    distances[tracklets[:, None] == tracklets] *= SAME_TRACKLET
    distances[origins[:, None] != origins] *= OTHER_ORIGIN

    def cut(rows: np.ndarray, title: str, depth: int) -> list[Group]:
        if len(rows) < 2 or depth == MAX_DEPTH:
            return []
        tree = _chain(distances[np.ix_(rows, rows)])
        labels = fcluster(tree, max(AS_WIDE * tree[-1, 2], least), "distance")
        parts = sorted((rows[labels == label] for label in np.unique(labels)), key=len) if labels.max() > 1 else []
        return [
            Group(f"{title}{number}", ids[part].tolist(), cut(part, f"{title}{number}.", depth + 1))
            for number, part in enumerate(parts, 1)
        ]

    return cut(np.arange(len(ids)), "Group ", 0) or [Group("All", ids.tolist(), [])]


def _chain(distances: np.ndarray) -> np.ndarray:
    return linkage(squareform(distances, checks=False), "single")
