"""The slow work on a memory: reclustering, training and kinds.

Each job reads what it needs, runs on the worker with no lock held, and writes its result in one transaction.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from mgc_ros.clustering.settings import ClusteringSettings
from mgc_ros.memory.learning import reclustering as regrouping
from mgc_ros.memory.learning.kinds import Kinds
from mgc_ros.memory.learning.subprocess_runner import Inline
from mgc_ros.memory.recognition.matching import match
from mgc_ros.memory.storage import class_model
from mgc_ros.memory.storage.class_views import Manifold
from mgc_ros.memory.storage.pictures import read_patches, read_pictures
from mgc_ros.memory.storage.registry import LOOSE
from mgc_ros.memory.storage.store import Store

WHOLE_BELOW = 1500  # views; in a larger memory, only what has changed is reclustered, with its neighbours
PROBES = 8  # views of a changed class whose neighbours are looked up
FIRST_TRAINING = 3  # views; fewer have no sides to tell apart
RETRAIN_VIEWS = 5  # that must have come or gone before a class is trained unasked, and this share of its views:
RETRAIN_SHARE = 0.4
MARGIN_CROPS = 2
OTHER_PATCHES = 40
CHARTS_AT_ONCE = 16  # in one transaction


class Upkeep:
    """For one thread at a time."""

    def __init__(
        self, store: Store, kinds: Kinds, settings: ClusteringSettings, worker: Inline, embedded: bool
    ) -> None:
        self._store, self._kinds, self._settings = store, kinds, settings
        self.worker, self._embedded = worker, embedded

    def run(self, changed: set[int] | None, *, training: bool = True) -> None:
        """Bring the classes that have changed up to date, or all with None."""
        while (moved := self._recluster(changed)) is None:
            pass  # the classes were changed meanwhile
        if training:
            self.train(None if changed is None else changed | moved)
        self._kinds.regroup(self.worker)

    def _recluster(self, changed: set[int] | None) -> set[int] | None:
        store = self._store
        with store.lock:
            edits_before, manifolds = store.edits, store.catalogue.manifolds
        chosen = {item: manifolds[item] for item in self._scope(manifolds, changed) if len(manifolds[item])}
        if self._embedded:
            chosen = {item: manifold for item, manifold in chosen.items() if manifold.embeddings is not None}
        if sum(map(len, chosen.values())) < 2:
            return set()
        evidence = regrouping.Evidence(
            np.concatenate([manifold.vectors(self._embedded) for manifold in chosen.values()]),
            np.repeat(list(chosen), [len(manifold) for manifold in chosen.values()]),
            np.concatenate([manifold.strands for manifold in chosen.values()]),
            np.concatenate([manifold.pinned for manifold in chosen.values()]),
        )
        plan = self.worker.call(regrouping.plan, evidence, self._settings, store.scale)
        if not plan.moves:
            return set()
        with store.writing() as file:
            if store.edits != edits_before or not plan.still_holds(file):
                return None
            moved = plan.apply(file)
        store.thin()
        return moved

    def _scope(self, manifolds: dict[int, Manifold], changed: set[int] | None) -> list[int]:
        if changed is None or sum(map(len, manifolds.values())) < WHOLE_BELOW:
            return sorted(manifolds)
        scope = {LOOSE, *changed}
        for item in changed & manifolds.keys():
            latest = manifolds[item].signatures[-PROBES * (8 if item == LOOSE else 1) :]
            scope.update(other for found in match(self._store, latest) for other in list(found.distances)[:3])
        return sorted(scope & manifolds.keys())

    def train(self, changed: Iterable[int] | None, unstored: Mapping[int, np.ndarray] | None = None) -> None:
        """Train those of these classes that have changed much; with None, every class that has changed at all."""
        manifolds, unstored = self._store.catalogue.manifolds, unstored or {}
        due = [
            item
            for item in sorted(manifolds if changed is None else manifolds.keys() & changed)
            if item != LOOSE and _is_due(manifolds[item], changed is None, len(unstored.get(item, ())))
        ]
        for start in range(0, len(due), CHARTS_AT_ONCE):
            trained = {
                item: self.worker.call(class_model.train, replace(lesson, unstored=unstored.get(item)), self._settings)
                for item in due[start : start + CHARTS_AT_ONCE]
                if (lesson := self._lesson(item))
            }
            with self._store.writing() as file:
                for item in trained.keys() & self._store.catalogue.manifolds.keys():
                    chart = trained[item]
                    file.run("REPLACE INTO charts VALUES (?, ?, ?)", item, chart.packed_graph, chart.packed_ferns)
                    file.touch(item)

    def _lesson(self, class_id: int) -> class_model.Lesson | None:
        store = self._store
        with store.lock:
            store.flush()
            manifolds = store.catalogue.manifolds
            if (manifold := manifolds.get(class_id)) is None:
                return None
            rng = np.random.default_rng([self._settings.seed, class_id])
            others = rng.permutation([item for item in manifolds if item not in (class_id, LOOSE)])[:OTHER_PATCHES]
            each = OTHER_PATCHES // max(len(others), 1)
            foreign = [view for item in others for view in rng.permutation(manifolds[item].ids)[:each].tolist()]
            patches = read_patches(store.file, manifold.ids.tolist())
            if len(patches) != len(manifold):
                return None  # a person has just forgotten it
            margins = read_pictures(store.file, rng.permutation(manifold.ids)[:MARGIN_CROPS].tolist())
            return class_model.Lesson(
                manifold.ids,
                manifold.points(store.scale),
                patches,
                list(margins.values()),
                read_patches(store.file, foreign),
                manifold.chart and manifold.chart.packed(),
            )


def _is_due(manifold: Manifold, asked: bool, unstored: int) -> bool:
    if manifold.chart is None:
        return len(manifold) + unstored >= (FIRST_TRAINING if asked else RETRAIN_VIEWS)
    trained = manifold.chart.graph["views"]
    changes = len(set(trained.tolist()).symmetric_difference(manifold.ids.tolist()))
    return changes >= (1 if asked else max(RETRAIN_VIEWS, RETRAIN_SHARE * len(trained)))
