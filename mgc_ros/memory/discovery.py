"""Sort a batch of pictures of single objects, with no tracks to help."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np

from mgc_ros.features.embedding import joined
from mgc_ros.ferns.patch import patch_of
from mgc_ros.memory import bounds, edits
from mgc_ros.memory.charts import FIRST_VIEW
from mgc_ros.memory.embedding import BATCH
from mgc_ros.memory.manifold import blob
from mgc_ros.memory.matching import Match, match, match_embedded
from mgc_ros.memory.memory import Memory
from mgc_ros.memory.pictures import Pictures
from mgc_ros.memory.recogniser import label_of, score_of
from mgc_ros.memory.regrouping import grow
from mgc_ros.memory.scale import NEW_VIEW, SAME_MANIFOLD
from mgc_ros.memory.store import NewView, insert
from mgc_ros.records.scene import Crop
from mgc_ros.records.tracks import UNKNOWN, Label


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
        while some := list(islice(stream, BATCH)):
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

    def embeddings_of(self, rows: np.ndarray) -> np.ndarray | None:
        return None if self.embeddings is None else self.embeddings[rows]


def discover(memory: Memory, batch: Batch) -> list[Label]:
    """Grow the batch's manifolds. Each joins the known class that it lies on, or with learning on becomes a new one."""
    if not len(batch.signatures):
        return []
    store = memory.store
    if memory.learning:
        memory.embed_stored()
    vectors = batch.signatures if batch.embeddings is None else joined(batch.signatures, batch.embeddings)
    order = np.lexsort(batch.signatures.T)  # so that nothing depends on the files' names or order
    found = grow(vectors[order], memory.clustering)
    groups = [order[found == group] for group in np.unique(found)]
    matches = _matches(memory, batch)
    classes = [_known_class([matches[row] for row in rows]) for rows in groups]
    if memory.learning:
        classes, unstored = _learn(memory, batch, groups, classes)
        memory.upkeep.train(None, unstored)
        memory.kinds.regroup(memory.upkeep.worker)
        matches = _matches(memory, batch)
    catalogue, labels = store.catalogue, {}
    for rows, class_id in zip(groups, classes, strict=True):
        if (class_id := catalogue.roster.classes.resolve(class_id)) == UNKNOWN:
            kind = memory.kinds.like(batch.signatures[rows], batch.embeddings_of(rows))
            labels.update(dict.fromkeys(rows.tolist(), label_of(catalogue, UNKNOWN, kind=kind)))
            continue
        chart = catalogue.manifolds[class_id].chart
        views = chart.model.assign(batch.patches[rows]).tolist() if chart else [FIRST_VIEW] * len(rows)
        for row, view in zip(rows.tolist(), views, strict=True):
            labels[row] = label_of(catalogue, class_id, view, score_of(catalogue, matches[row], class_id))
    return [labels[row] for row in range(len(labels))]


def _matches(memory: Memory, batch: Batch) -> list[Match]:
    if batch.embeddings is None:
        return match(memory.store, batch.signatures)
    return match_embedded(memory.store, batch.signatures, batch.embeddings)


def _known_class(matches: list[Match]) -> int:
    """The class that most of a manifold's views are nearest to, if it is near enough."""
    candidates, votes = np.unique([found.nearest for found in matches], return_counts=True)
    class_id = int(candidates[votes.argmax()])
    return class_id if np.median([found.distance(class_id) for found in matches]) <= SAME_MANIFOLD else UNKNOWN


def _learn(
    memory: Memory, batch: Batch, groups: list[np.ndarray], classes: list[int]
) -> tuple[list[int], dict[int, np.ndarray]]:
    """Store each manifold's new views as one strand, so that reclustering keeps them together.

    Gives each manifold's class, and for each class the patches of the other views.
    """
    store, learned = memory.store, []
    unstored: dict[int, list[int]] = defaultdict(list)
    gaps = store.finder.search(batch.signatures, 1).distances[:, 0] / store.scale.unit
    with store.writing() as file:
        for rows, known in zip(groups, classes, strict=True):
            roster = store.catalogue.roster.classes
            class_id = roster.resolve(known)
            least = max(NEW_VIEW, roster.entries[class_id].spacing * 1.001)
            most = store.settings.max_class_views
            covered = None if class_id == UNKNOWN else gaps[rows]
            kept, spacing = bounds.spread(batch.signatures[rows], most, store.scale, gaps=covered, least=least)
            learned.append(class_id := edits.new_id(file) if class_id == UNKNOWN else class_id)
            strand = store.take_id("next_strand")
            for row in rows[kept].tolist():
                signature = blob(batch.signatures[row])
                embedding = None if batch.embeddings is None else blob(batch.embeddings[row])
                insert(
                    file,
                    NewView(store.take_id("next_view"), class_id, strand, signature, batch.pictures[row], embedding),
                )
            file.run("UPDATE classes SET spacing = max(spacing, ?) WHERE id = ?", spacing, class_id)
            file.touch(class_id)
            unstored[class_id] += np.delete(rows, kept).tolist()
    store.thin()
    return learned, {item: batch.patches[rows] for item, rows in unstored.items()}
