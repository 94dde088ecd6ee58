"""Reclustering: grow the manifolds again over stored views, and work out what that means for the classes."""

from dataclasses import dataclass

import numpy as np

from mgc_ros.clustering.labels import commonest, components
from mgc_ros.clustering.neighbours.ivf_index import NeighbourIndex
from mgc_ros.clustering.settings import ClusteringSettings
from mgc_ros.memory.learning.lineage import Lineage, carry_ids
from mgc_ros.memory.learning.whitening import whitened
from mgc_ros.memory.storage import edits, view_rows
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.thresholds import SAME_CLASS_DISTANCE, DistanceScale
from mgc_ros.records import UNKNOWN

LINKED_NEIGHBOURS = 16  # neighbours of a view that may tie its tracklet to another


@dataclass(frozen=True, eq=False)
class ReclusteringInput:
    """A row for each view."""

    vectors: np.ndarray
    classes: np.ndarray
    tracklets: np.ndarray
    pinned: np.ndarray


@dataclass(frozen=True, eq=False)
class ReclusteringPlan:
    """The class that each tracklet goes to. The views that one tracklet has in one class move together."""

    moves: list[tuple[int, int, int]]  # new class, class and tracklet
    anchors: list[tuple[int, int]]  # a (class, tracklet) for each class that the moves touch
    lineage: Lineage

    def still_holds(self, file: MemoryFile) -> bool:
        """False if one of these tracklets has been evicted meanwhile, which could leave a class with no views."""
        return all(view_rows.has_tracklet(file, *key) for key in self.anchors)

    def apply(self, file: MemoryFile) -> set[int]:
        """Gives the classes that have changed."""
        ids = {item: edits.new_class(file) for item in self.lineage.born}
        moves = [(ids.get(after, after), before, tracklet) for after, before, tracklet in self.moves]
        view_rows.move_tracklets(file, moves)
        file.touch(*(changed := {item for move in moves for item in move[:2]}))
        for item, parent in self.lineage.born.items():
            if parent != UNKNOWN:
                edits.branch(file, parent, ids[item], edits.LEARNING)
        for item, successor in self.lineage.merged.items():
            edits.retire(file, item, successor, edits.LEARNING)
        return changed


def grow(
    vectors: np.ndarray, settings: ClusteringSettings, scale: DistanceScale, tracks: np.ndarray | None = None
) -> np.ndarray:
    from mgc_ros.clustering.manifolds import Manifolds  # it loads SciPy, which the frame path does without

    return Manifolds(vectors, settings, scale.unit, tracks).labels


def plan(evidence: ReclusteringInput, settings: ClusteringSettings, scale: DistanceScale) -> ReclusteringPlan:
    tracklets, tracklet_of, sizes = np.unique(
        np.column_stack([evidence.classes, evidence.tracklets]), axis=0, return_inverse=True, return_counts=True
    )
    tracklet_of = tracklet_of.ravel()
    found = grow(evidence.vectors, settings, scale, evidence.tracklets)
    if settings.method != "published" and (better := whitened(evidence.vectors, found, scale.unit)) is not None:
        found = grow(better, settings, scale, evidence.tracklets)
    groups = commonest(tracklet_of, found)
    if settings.method == "published":
        groups = _cut_long_links(evidence.vectors, tracklet_of, groups, scale)
    # A lone view makes no class: it stays unassigned, or stays with the rest of its class.
    lone, unassigned = np.bincount(groups)[groups] == 1, tracklets[:, 0] == UNKNOWN
    classes = np.unique(tracklets[:, 0], return_inverse=True)[1]
    usual = commonest(classes[tracklet_of], groups[tracklet_of])[classes]
    groups = np.where(lone & unassigned, -1, np.where(lone & (sizes == 1), usual, groups))
    lineage = carry_ids(tracklets[:, 0], groups, sizes, np.bincount(tracklet_of, evidence.pinned) > 0)
    places = [
        (after, before, tracklet) for after, (before, tracklet) in zip(lineage.ids, tracklets.tolist(), strict=True)
    ]
    moves = [place for place in places if place[0] != place[1]]
    touched = {item for move in moves for item in move[:2]} - {UNKNOWN}
    anchors = {after: (before, tracklet) for after, before, tracklet in places if after in touched}
    return ReclusteringPlan(moves, list(anchors.values()), lineage)


def _cut_long_links(
    vectors: np.ndarray, tracklet_of: np.ndarray, groups: np.ndarray, scale: DistanceScale
) -> np.ndarray:
    """The papers' grower steps to a neighbour however far it is, which among a few stored views merges every class."""
    index = NeighbourIndex(vectors.shape[1])
    index.add(vectors)
    rows, distances = index.neighbours(min(LINKED_NEIGHBOURS, len(vectors) - 1))
    near = distances <= SAME_CLASS_DISTANCE * scale.unit
    one, other = tracklet_of[np.nonzero(near)[0]], tracklet_of[rows[near]]
    linked = groups[one] == groups[other]
    return components(len(groups), one[linked], other[linked])
