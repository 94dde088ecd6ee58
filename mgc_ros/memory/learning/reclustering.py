"""Reclustering: grow the manifolds again over stored views, and work out what that means for the classes."""

from dataclasses import dataclass

import numpy as np

from mgc_ros.clustering.labels import commonest, components
from mgc_ros.clustering.neighbours.ivf_index import NeighbourIndex
from mgc_ros.clustering.settings import ClusteringSettings
from mgc_ros.memory.learning.lineage import Lineage, carry_ids
from mgc_ros.memory.learning.whitening import whitened
from mgc_ros.memory.storage import edits
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.storage.registry import LOOSE
from mgc_ros.memory.thresholds import SAME_CLASS, Scale

LINKS = 16  # neighbours of a view that may tie its piece to another


@dataclass(frozen=True, eq=False)
class Evidence:
    """A row for each view."""

    vectors: np.ndarray
    classes: np.ndarray
    strands: np.ndarray
    pinned: np.ndarray


@dataclass(frozen=True, eq=False)
class Plan:
    """Where each piece goes. A piece is what one strand has put in one class, and moves as a whole."""

    moves: list[tuple[int, int, int]]  # new class, class and strand
    anchors: list[tuple[int, int]]  # class and strand of a piece for each class that the moves touch
    lineage: Lineage

    def still_holds(self, file: MemoryFile) -> bool:
        """Not if thinning has meanwhile taken a piece away, as that could leave a class with no views."""
        return all(file.value("SELECT 1 FROM views WHERE class = ? AND strand = ?", *piece) for piece in self.anchors)

    def apply(self, file: MemoryFile) -> set[int]:
        """Gives the classes that have changed."""
        ids = {item: edits.new_id(file) for item in self.lineage.born}
        moves = [(ids.get(after, after), before, strand) for after, before, strand in self.moves]
        file.run_each("UPDATE views SET class = ? WHERE class = ? AND strand = ?", moves)
        file.touch(*(changed := {item for move in moves for item in move[:2]}))
        for item, parent in self.lineage.born.items():
            if parent != LOOSE:
                edits.branch(file, parent, ids[item], edits.LEARNING)
        for item, successor in self.lineage.merged.items():
            edits.retire(file, item, successor, edits.LEARNING)
        return changed


def grow(
    vectors: np.ndarray, settings: ClusteringSettings, scale: Scale, tracks: np.ndarray | None = None
) -> np.ndarray:
    from mgc_ros.clustering.manifolds import Manifolds  # it loads SciPy, which the frame path does without

    return Manifolds(vectors, settings, scale.unit, tracks).labels


def plan(evidence: Evidence, settings: ClusteringSettings, scale: Scale) -> Plan:
    pieces, piece_of, sizes = np.unique(
        np.column_stack([evidence.classes, evidence.strands]), axis=0, return_inverse=True, return_counts=True
    )
    piece_of = piece_of.ravel()
    found = grow(evidence.vectors, settings, scale, evidence.strands)
    if settings.method != "published" and (better := whitened(evidence.vectors, found, scale.unit)) is not None:
        found = grow(better, settings, scale, evidence.strands)
    groups = commonest(piece_of, found)
    if settings.method == "published":
        groups = _cut_long_links(evidence.vectors, piece_of, groups, scale)
    # One glimpse makes no class: a lone view stays loose, or stays with the rest of its class.
    lone, loose = np.bincount(groups)[groups] == 1, pieces[:, 0] == LOOSE
    classes = np.unique(pieces[:, 0], return_inverse=True)[1]
    usual = commonest(classes[piece_of], groups[piece_of])[classes]
    groups = np.where(lone & loose, -1, np.where(lone & (sizes == 1), usual, groups))
    lineage = carry_ids(pieces[:, 0], groups, sizes, np.bincount(piece_of, evidence.pinned) > 0)
    places = [(after, before, strand) for after, (before, strand) in zip(lineage.ids, pieces.tolist(), strict=True)]
    moves = [place for place in places if place[0] != place[1]]
    touched = {item for move in moves for item in move[:2]} - {LOOSE}
    anchors = {after: (before, strand) for after, before, strand in places if after in touched}
    return Plan(moves, list(anchors.values()), lineage)


def _cut_long_links(vectors: np.ndarray, piece_of: np.ndarray, groups: np.ndarray, scale: Scale) -> np.ndarray:
    """The papers' grower steps to a neighbour however far it is, which among a few stored views welds every class."""
    index = NeighbourIndex(vectors.shape[1])
    index.add(vectors)
    rows, distances = index.neighbours(min(LINKS, len(vectors) - 1))
    one, other = piece_of[np.nonzero(near := distances <= SAME_CLASS * scale.unit)[0]], piece_of[rows[near]]
    linked = groups[one] == groups[other]
    return components(len(groups), one[linked], other[linked])
