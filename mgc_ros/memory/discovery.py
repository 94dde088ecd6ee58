"""Sort a batch of pictures of single objects, with no tracks to help."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np

from mgc_ros.clustering.distances import pairwise_distances
from mgc_ros.features.embedding import joined
from mgc_ros.ferns.patch import patch_of, sketch_of
from mgc_ros.memory.learning.embedding import BATCH
from mgc_ros.memory.learning.reclustering import grow
from mgc_ros.memory.memory import Memory
from mgc_ros.memory.recognition.labels import label_of, score_of
from mgc_ros.memory.recognition.matching import Match, match, match_embedded
from mgc_ros.memory.storage import capacity, edits
from mgc_ros.memory.storage.class_model import FIRST_VIEW
from mgc_ros.memory.storage.pictures import Pictures
from mgc_ros.memory.storage.store import NewView, insert
from mgc_ros.memory.thresholds import SAME_MANIFOLD, SURE, Scale, least_novelty
from mgc_ros.records.scene import Crop
from mgc_ros.records.tracks import UNKNOWN, Label
from mgc_ros.support.prefetch import ahead

FROZEN_REACH = 0.7  # only to recognise, small pure manifolds are best: the known classes join them
SURE_SHARE = 0.2  # of a manifold's views, which carry the rest into their class
NEARER = 0.7  # times the distance to the manifold's class, for a view to go to another


@dataclass(frozen=True, eq=False)
class Batch:
    """A row for each crop."""

    signatures: np.ndarray
    patches: np.ndarray
    pictures: list[Pictures]  # empty with learning off
    embeddings: np.ndarray | None = None

    @classmethod
    def of(cls, memory: Memory, crops: Iterable[Crop]) -> "Batch":
        signatures, patches, pictures, embeddings = [], [], [], []
        stream = iter(crops)
        for some in ahead(iter(lambda: list(islice(stream, BATCH)), [])):
            for crop in some:
                signatures.append(memory.describer.signature(crop))
                patches.append(patch_of(crop))
                if memory.learning:
                    pictures.append(Pictures.of(crop, patches[-1]))
            if memory.embeddings:
                embeddings.append(memory.embeddings.of(some))
        return cls(
            np.array(signatures), np.array(patches), pictures, np.concatenate(embeddings) if embeddings else None
        )

    def embeddings_of(self, rows: np.ndarray | int) -> np.ndarray | None:
        return None if self.embeddings is None else self.embeddings[rows]


def discover(memory: Memory, batch: Batch) -> list[Label]:
    """Grow the batch's manifolds. Each joins the known class that it lies on, or else is new, or unknown if frozen."""
    if not len(batch.signatures):
        return []
    store = memory.store
    if memory.learning:
        memory.learner.embed_stored()
    vectors = batch.signatures if batch.embeddings is None else joined(batch.signatures, batch.embeddings)
    order = np.lexsort(batch.signatures.T)  # so that nothing depends on the files' names or order
    found = grow(vectors[order], memory.clustering, Scale(store.scale.unit * (1 if memory.learning else FROZEN_REACH)))
    matches = _matches(memory, batch)
    groups, classes = [], []
    for group in np.unique(found):
        rows = order[found == group]
        known = _known_classes([matches[row] for row in rows])
        for class_id in np.unique(known).tolist():
            groups.append(rows[known == class_id])
            classes.append(class_id)
    if memory.learning:
        classes, unstored = _learn(memory, batch, groups, classes)
        memory.learner.upkeep.train(None, unstored)
        memory.kinds.regroup(memory.learner.upkeep.worker)
        matches = _matches(memory, batch)
    catalogue, labels = store.catalogue, {}
    for rows, class_id in zip(groups, classes, strict=True):
        if (class_id := catalogue.roster.classes.resolve(class_id)) == UNKNOWN:
            kind = memory.kinds.like(batch.signatures[rows], batch.embeddings_of(rows))
            labels.update(dict.fromkeys(rows.tolist(), label_of(catalogue, UNKNOWN, kind=kind)))
            continue
        chart = catalogue.manifolds[class_id].chart
        views = chart.model.assign(batch.patches[rows]).tolist() if chart else [FIRST_VIEW] * len(rows)
        score = score_of(catalogue, Match.median([matches[row] for row in rows]), class_id)
        for row, view in zip(rows.tolist(), views, strict=True):
            labels[row] = label_of(catalogue, class_id, view, score)
    return [labels[row] for row in range(len(labels))]


def _matches(memory: Memory, batch: Batch) -> list[Match]:
    if batch.embeddings is None:
        return match(memory.store, batch.signatures)
    return match_embedded(memory.store, batch.signatures, batch.embeddings)


def _known_classes(matches: list[Match]) -> np.ndarray:
    """The class of each view of one manifold: that of the whole, but for views that plainly lie on another.

    So a manifold may grow out of a known class, and one that a person has split stays split.
    """
    whole = Match.median(matches)
    sure = np.array([found.nearest if found.distance(found.nearest) <= SURE else UNKNOWN for found in matches])
    class_id = whole.nearest if whole.distance(whole.nearest) <= SAME_MANIFOLD else UNKNOWN
    if class_id == UNKNOWN and np.mean(sure != UNKNOWN) >= SURE_SHARE:
        class_id = int(np.bincount(sure[sure != UNKNOWN]).argmax())
    nearer = np.array([found.distance(found.nearest) < NEARER * found.distance(class_id) for found in matches])
    return np.where((sure != UNKNOWN) & nearer, sure, class_id)


def _learn(
    memory: Memory, batch: Batch, groups: list[np.ndarray], classes: list[int]
) -> tuple[list[int], dict[int, np.ndarray]]:
    """Store each manifold's new views as one strand, so that reclustering keeps them together.

    Gives each manifold's class, and for each class the patches of the other views.
    """
    store, learned = memory.store, []
    unstored: dict[int, list[int]] = defaultdict(list)
    sketches = np.array([sketch_of(patch) for patch in batch.patches])
    with store.writing() as file:
        for rows, known in zip(groups, classes, strict=True):
            roster = store.catalogue.roster.classes
            class_id = roster.resolve(known)
            least = least_novelty(roster.entries[class_id].spacing)
            most = store.settings.max_class_views
            points, gaps = store.scale.sided(batch.signatures[rows], sketches[rows]), None
            if class_id != UNKNOWN:
                gaps = pairwise_distances(points, store.catalogue.manifolds[class_id].points(store.scale)).min(axis=1)
            kept, spacing = capacity.spread(points, most, gaps=gaps, least=least)
            learned.append(class_id := edits.new_id(file) if class_id == UNKNOWN else class_id)
            strand = store.take_id("next_strand")
            for row in rows[kept].tolist():
                content = batch.signatures[row], sketches[row], batch.pictures[row], batch.embeddings_of(row)
                insert(file, NewView(store.take_id("next_view"), class_id, strand, *content))
            file.run("UPDATE classes SET spacing = max(spacing, ?) WHERE id = ?", spacing, class_id)
            file.touch(class_id)
            unstored[class_id] += np.delete(rows, kept).tolist()
    store.thin()
    return learned, {item: batch.patches[rows] for item, rows in unstored.items()}
