"""Sort a batch of crops into classes, with no tracks to help: the work of `mgc discover`."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from mgc_ros.clustering.distances import pairwise_distances
from mgc_ros.clustering.labels import rows_by_label
from mgc_ros.ferns.patch import patch_of, sketch_of
from mgc_ros.identity.joining import Group, Joining, join
from mgc_ros.identity.views import Views
from mgc_ros.memory.learning.embedding import BATCH_CROPS
from mgc_ros.memory.learning.growth import pieces_of
from mgc_ros.memory.memory import Memory
from mgc_ros.memory.recognition.labels import label_of
from mgc_ros.memory.storage import capacity, edits, questions
from mgc_ros.memory.storage.class_model import FIRST_VIEW_CLUSTER
from mgc_ros.memory.storage.pictures import Pictures
from mgc_ros.memory.storage.questions import Question
from mgc_ros.memory.storage.store import NewView, insert
from mgc_ros.memory.view_spacing import MIN_VIEW_GAP
from mgc_ros.records.scene import Crop
from mgc_ros.records.tracks import UNKNOWN, Label
from mgc_ros.support.prefetch import prefetch

MAX_COMPARED_VIEWS = 200  # of one piece
PIECE_PURITY = 0.97  # growth now and then steps into another thing, so no crop scores higher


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

    @cached_property
    def sketches(self) -> np.ndarray:
        return np.array([sketch_of(patch) for patch in self.patches])

    def views(self, rows: np.ndarray, points: np.ndarray) -> Views:
        """These crops without their duplicates, as the memory would keep them."""
        kept = rows[capacity.farthest_point_sample(points[rows], MAX_COMPARED_VIEWS, least=MIN_VIEW_GAP)[0]]
        return Views(self.signatures[kept], self.patches[kept], self.embeddings_of(kept))

    def embeddings_of(self, rows: np.ndarray | int) -> np.ndarray | None:
        return None if self.embeddings is None else self.embeddings[rows]


def discover(memory: Memory, batch: CropBatch) -> list[Label]:
    """Grow the batch into pieces of manifolds, and join those that are surely one thing, or surely a known class.

    What is left makes new classes, or is unknown if learning is off.
    """
    if not len(batch.signatures):
        return []
    store, identifier = memory.store, memory.identifier
    if memory.learning:
        memory.scheduler.embed_stored()
    points = store.scale.with_sketch(batch.signatures, batch.sketches)
    retraced = _retraced(memory, batch, points)
    pieces = _pieces(memory, batch, points, retraced)
    groups = [Group(batch.views(rows, points)) for rows in pieces]
    known = sorted({item for group in groups for item in identifier.nearby(group.views.signatures)})
    for item in known:
        views, name = (
            identifier.views_of(store.snapshot.views_by_class[item]),
            store.snapshot.registry.classes.name(item),
        )
        groups.append(Group(views, decided=True, changed=False, name=name))
    for group, rows in zip(groups, pieces, strict=False):
        if (owner := retraced[rows[0]]) in known and (retraced[rows] == owner).all():
            group.repeats = len(pieces) + known.index(owner)
    # The thesis's manifolds are its classes, so they are only matched with known ones.
    joining = join(identifier.model, groups, only_with_decided=memory.clustering.method == "published")
    class_by_key = dict(zip(joining.labels[len(pieces) :].tolist(), known, strict=True))
    keys = joining.labels[: len(pieces)].tolist()
    scores = _scores(joining, [*map(len, pieces), *[np.inf] * len(known)])
    if memory.learning:
        unstored = _learn(memory, batch, points, pieces, joining, class_by_key)
        memory.scheduler.maintenance.train(unstored, asked=True, unstored=unstored)
        memory.kinds.update(memory.scheduler.maintenance.runner, asked=True)
    snapshot, labels = store.snapshot, {}
    for key in dict.fromkeys(keys):
        indices = [index for index, other in enumerate(keys) if other == key]
        rows = np.concatenate([pieces[index] for index in indices])
        if (class_id := snapshot.registry.classes.resolve(class_by_key.get(key, UNKNOWN))) == UNKNOWN:
            kind = memory.kinds.like(batch.signatures[rows], batch.embeddings_of(rows))
            labels.update(dict.fromkeys(rows.tolist(), label_of(snapshot, UNKNOWN, kind=kind)))
            continue
        model = snapshot.views_by_class[class_id].model
        clusters = model.ferns.assign(batch.patches[rows]).tolist() if model else [FIRST_VIEW_CLUSTER] * len(rows)
        row_scores = np.repeat(scores[indices], [len(pieces[index]) for index in indices]).tolist()
        for row, cluster, score in zip(rows.tolist(), clusters, row_scores, strict=True):
            labels[row] = label_of(snapshot, class_id, cluster, score)
    return [labels[row] for row in range(len(labels))]


def _retraced(memory: Memory, batch: CropBatch, points: np.ndarray) -> np.ndarray:
    """For each crop, the class whose stored view it duplicates, or -1."""
    nearest = memory.store.index.search(batch.signatures, 1).classes[:, 0]
    owners = np.full(len(points), UNKNOWN)
    for item in set(nearest.tolist()) - {UNKNOWN}:
        gaps = memory.store.view_gaps(item, points[nearest == item]).min(axis=1)
        owners[nearest == item] = np.where(gaps <= MIN_VIEW_GAP, item, UNKNOWN)
    return owners


def _pieces(memory: Memory, batch: CropBatch, points: np.ndarray, retraced: np.ndarray) -> list[np.ndarray]:
    """The rows of each piece. One that retraces several known classes is cut between them, as a person may have."""
    store = memory.store
    order = np.lexsort(batch.signatures.T)  # so that nothing depends on the files' names or order
    pieces = []
    for places in rows_by_label(pieces_of(batch.signatures[order], memory.clustering, store.scale.unit)):
        rows = order[places]
        if len(set(retraced[anchors := rows[retraced[rows] != UNKNOWN]])) > 1:
            owners = retraced[anchors[pairwise_distances(points[rows], points[anchors]).argmin(axis=1)]]
            pieces += [rows[owners == item] for item in np.unique(owners)]
        else:
            pieces.append(rows)
    return pieces


def _scores(joining: Joining, sizes: list[float]) -> np.ndarray:
    """For each group, the probability of the weakest join between it and its class's largest group, or known views."""
    scores, labels, largest = np.full(len(sizes), PIECE_PURITY), np.arange(len(sizes)), list(sizes)
    for one, other, probability in joining.joins:
        lesser = labels == (other if largest[one] >= largest[other] else one)
        scores[lesser] = np.minimum(scores[lesser], probability)
        labels[labels == other], largest[one] = one, max(largest[one], largest[other])
    return scores


def _learn(
    memory: Memory,
    batch: CropBatch,
    points: np.ndarray,
    pieces: list[np.ndarray],
    joining: Joining,
    class_by_key: dict[int, int],
) -> dict[int, np.ndarray]:
    """Store the new views, each piece's as one tracklet, and the questions. New classes are added to `class_by_key`.

    Gives for each class the patches of the views that were not stored.
    """
    store, unstored = memory.store, {}
    with store.writing() as file:
        for key, indices in enumerate(rows_by_label(joining.labels[: len(pieces)])):
            if not len(indices):
                continue
            rows = np.concatenate([pieces[index] for index in indices])
            class_id = store.snapshot.registry.classes.resolve(class_by_key.get(key, UNKNOWN))
            gaps = None if class_id == UNKNOWN else store.view_gaps(class_id, points[rows]).min(axis=1)
            kept, spacing = capacity.farthest_point_sample(
                points[rows], store.snapshot.caps.max_class_views, gaps=gaps, least=store.min_view_gap(class_id)
            )
            class_id = class_by_key[key] = edits.new_class(file) if class_id == UNKNOWN else class_id
            for index in sorted(indices, key=lambda index: -len(pieces[index])):  # the largest is the oldest
                tracklet = store.take_id("next_strand")
                for row in pieces[index][np.isin(pieces[index], rows[kept])].tolist():
                    content = batch.signatures[row], batch.sketches[row], batch.pictures[row], batch.embeddings_of(row)
                    insert(file, NewView(store.take_id("next_view"), class_id, tracklet, *content))
            edits.widen_spacing(file, class_id, spacing)
            file.touch(class_id)
            unstored[class_id] = batch.patches[np.delete(rows, kept)]
        ids = [(class_by_key[one], class_by_key[other]) for one, other, _ in joining.doubts]
        asked = zip(ids, joining.doubts, strict=True)
        questions.save(file, [Question(*pair, it.probability, joining.usefulness(it)) for pair, it in asked], ())
    store.evict()
    return unstored
