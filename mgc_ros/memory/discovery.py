"""Sort a batch of crops into classes, with no tracks to help: the work of `mgc discover`."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np

from mgc_ros.features.embedding import append_embeddings
from mgc_ros.ferns.patch import patch_of, sketch_of
from mgc_ros.memory.learning.embedding import BATCH_CROPS
from mgc_ros.memory.learning.reclustering import grow
from mgc_ros.memory.memory import Memory
from mgc_ros.memory.recognition.labels import label_of, score_of
from mgc_ros.memory.recognition.matching import ClassMatch, match, match_embedded
from mgc_ros.memory.storage import capacity, edits
from mgc_ros.memory.storage.class_model import FIRST_VIEW_CLUSTER
from mgc_ros.memory.storage.pictures import Pictures
from mgc_ros.memory.storage.store import NewView, insert
from mgc_ros.memory.thresholds import SAME_MANIFOLD_DISTANCE, SURE_MATCH_DISTANCE, DistanceScale
from mgc_ros.records.scene import Crop
from mgc_ros.records.tracks import UNKNOWN, Label
from mgc_ros.support.prefetch import prefetch

FROZEN_REACH_FACTOR = 0.7  # with learning off; small, pure manifolds are best, as known classes join them
MIN_SURE_SHARE = 0.2  # a manifold joins a known class if this share of its views surely match one
REASSIGN_RATIO = 0.7  # a view goes to another class at this share of its distance to the manifold's class


@dataclass(frozen=True, eq=False)
class CropBatch:
    """A row for each crop."""

    signatures: np.ndarray
    patches: np.ndarray
    pictures: list[Pictures]  # empty with learning off
    embeddings: np.ndarray | None = None

    @classmethod
    def of(cls, memory: Memory, crops: Iterable[Crop]) -> "CropBatch":
        signatures, patches, pictures, embeddings = [], [], [], []
        stream = iter(crops)
        for some in prefetch(iter(lambda: list(islice(stream, BATCH_CROPS)), [])):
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


def discover(memory: Memory, batch: CropBatch) -> list[Label]:
    """Grow the batch's manifolds. Each joins the known class that it lies on, or else is new, or unknown if frozen."""
    if not len(batch.signatures):
        return []
    store = memory.store
    if memory.learning:
        memory.scheduler.embed_stored()
    vectors = batch.signatures if batch.embeddings is None else append_embeddings(batch.signatures, batch.embeddings)
    order = np.lexsort(batch.signatures.T)  # so that nothing depends on the files' names or order
    found = grow(
        vectors[order],
        memory.clustering,
        DistanceScale(store.scale.unit * (1 if memory.learning else FROZEN_REACH_FACTOR)),
    )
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
        memory.scheduler.maintenance.train(None, unstored)
        memory.kinds.regroup(memory.scheduler.maintenance.runner)
        matches = _matches(memory, batch)
    snapshot, labels = store.snapshot, {}
    for rows, class_id in zip(groups, classes, strict=True):
        if (class_id := snapshot.registry.classes.resolve(class_id)) == UNKNOWN:
            kind = memory.kinds.like(batch.signatures[rows], batch.embeddings_of(rows))
            labels.update(dict.fromkeys(rows.tolist(), label_of(snapshot, UNKNOWN, kind=kind)))
            continue
        model = snapshot.views_by_class[class_id].model
        views = model.ferns.assign(batch.patches[rows]).tolist() if model else [FIRST_VIEW_CLUSTER] * len(rows)
        score = score_of(snapshot, ClassMatch.median([matches[row] for row in rows]), class_id)
        for row, view in zip(rows.tolist(), views, strict=True):
            labels[row] = label_of(snapshot, class_id, view, score)
    return [labels[row] for row in range(len(labels))]


def _matches(memory: Memory, batch: CropBatch) -> list[ClassMatch]:
    if batch.embeddings is None:
        return match(memory.store, batch.signatures)
    return match_embedded(memory.store, batch.signatures, batch.embeddings)


def _known_classes(matches: list[ClassMatch]) -> np.ndarray:
    """The class of each view of one manifold: that of the whole, but for views that plainly lie on another.

    So a manifold may grow out of a known class, and one that a person has split stays split.
    """
    whole = ClassMatch.median(matches)
    sure = np.array(
        [found.nearest if found.distance(found.nearest) <= SURE_MATCH_DISTANCE else UNKNOWN for found in matches]
    )
    class_id = whole.nearest if whole.distance(whole.nearest) <= SAME_MANIFOLD_DISTANCE else UNKNOWN
    if class_id == UNKNOWN and np.mean(sure != UNKNOWN) >= MIN_SURE_SHARE:
        class_id = int(np.bincount(sure[sure != UNKNOWN]).argmax())
    nearer = np.array([found.distance(found.nearest) < REASSIGN_RATIO * found.distance(class_id) for found in matches])
    return np.where((sure != UNKNOWN) & nearer, sure, class_id)


def _learn(
    memory: Memory, batch: CropBatch, groups: list[np.ndarray], classes: list[int]
) -> tuple[list[int], dict[int, np.ndarray]]:
    """Store each manifold's new views as one tracklet, so that reclustering keeps them together.

    Gives each manifold's class, and for each class the patches of the other views.
    """
    store, learned = memory.store, []
    unstored: dict[int, list[int]] = defaultdict(list)
    sketches = np.array([sketch_of(patch) for patch in batch.patches])
    with store.writing() as file:
        for rows, known in zip(groups, classes, strict=True):
            class_id = store.snapshot.registry.classes.resolve(known)
            least = store.min_view_gap(class_id)
            most = store.settings.max_class_views
            points, gaps = store.scale.with_sketch(batch.signatures[rows], sketches[rows]), None
            if class_id != UNKNOWN:
                gaps = store.view_gaps(class_id, points).min(axis=1)
            kept, spacing = capacity.farthest_point_sample(points, most, gaps=gaps, least=least)
            learned.append(class_id := edits.new_class(file) if class_id == UNKNOWN else class_id)
            tracklet = store.take_id("next_strand")
            for row in rows[kept].tolist():
                content = batch.signatures[row], sketches[row], batch.pictures[row], batch.embeddings_of(row)
                insert(file, NewView(store.take_id("next_view"), class_id, tracklet, *content))
            edits.widen_spacing(file, class_id, spacing)
            file.touch(class_id)
            unstored[class_id] += np.delete(rows, kept).tolist()
    store.evict()
    return learned, {item: batch.patches[rows] for item, rows in unstored.items()}
