"""The slow jobs on a memory: recluster its views, train its class models, and group its classes into kinds.

Each job reads what it needs, computes on the runner with no lock held, and writes its result in one transaction.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from mgc_ros import __version__
from mgc_ros.clustering.settings import ClusteringSettings
from mgc_ros.memory.learning import reclustering
from mgc_ros.memory.learning.kinds import KindGrouper
from mgc_ros.memory.learning.subprocess_runner import Runner
from mgc_ros.memory.recognition.identification import Identifier
from mgc_ros.memory.storage import class_model, companions, joins
from mgc_ros.memory.storage.class_views import ClassViews
from mgc_ros.memory.storage.pictures import read_patches, read_pictures
from mgc_ros.memory.storage.registry import changed_classes
from mgc_ros.memory.storage.store import Snapshot
from mgc_ros.records import UNKNOWN

FULL_RECLUSTER_VIEWS = 1500  # in a larger memory, only changed classes and their neighbours are reclustered
QUERIED_UNASSIGNED = 32  # the latest unassigned views, whose neighbours are looked up
RECLUSTERING_TRIES = 3
MIN_TRAINING_VIEWS = 3  # fewer have no sides to tell apart
RETRAIN_VIEWS = 5  # a class is retrained once this many views have come or gone,
RETRAIN_SHARE = 0.4  # and at least this share of its views
MARGIN_CROPS = 2
OTHER_PATCHES = 40
MODELS_AT_ONCE = 16  # in one transaction


class Maintenance:
    """For one thread at a time."""

    def __init__(
        self, identifier: Identifier, kinds: KindGrouper, settings: ClusteringSettings, runner: Runner
    ) -> None:
        self._identifier, self._store = identifier, identifier.store
        self._kinds, self._settings, self.runner = kinds, settings, runner

    def run(self, changed: set[int], *, training: bool = True, asked: bool = False) -> None:
        """Bring the classes that have changed up to date. If it is `asked` for, no change is too small to train on."""
        tries = (self._recluster(changed) for _ in range(RECLUSTERING_TRIES))
        if (moved := next((result for result in tries if result is not None), None)) is None:
            with self._store.lock:  # they keep changing under it, so the next round takes them up
                self._store.changed |= changed
        if training:
            self.train(changed | (moved or set()), asked)
        self._kinds.update(self.runner, asked)

    def catch_up(self, changed: set[int]) -> None:
        """`run` on these and on all that has changed since the last such call, in this process or another."""
        store = self._store
        recipe = repr((__version__, self._settings, self._identifier.model.unit, self._identifier.embedded))
        with store.lock:
            store.flush()
            store.sync()
            changed = changed | changed_classes(store.file, store.file.reclustered_at(recipe)).keys()
        self.run(changed, asked=True)
        with store.writing() as file:
            file.touch(*store.changed)
            file.mark_reclustered(recipe)

    def _recluster(self, changed: set[int]) -> set[int] | None:
        """Gives the classes whose views have moved, or None if the plan was out of date when it was ready."""
        store = self._store
        with store.lock:
            edits_before, snapshot = store.edits, store.snapshot
            seen_together, merged_by_person = companions.pairs(store.file), joins.merged_by_person(store.file)
            unsaved = set(store.seen_together) - seen_together
        classes = snapshot.registry.classes
        changed = set(map(classes.resolve, changed))
        evidence = reclustering.Evidence(
            [
                self._stored(snapshot, item, item in changed)
                for item in self._scope(snapshot.views_by_class, changed)
                if len(snapshot.views_by_class[item])
            ],
            seen_together | unsaved,
            [item for merged in merged_by_person for item in classes.merged_into(merged)],
        )
        if not evidence.classes:
            return set()
        plan = self.runner.call(reclustering.plan, evidence, self._identifier.model, self._settings)
        with store.writing() as file:
            companions.add(file, evidence.stored_companions() & unsaved)
            if changed >= snapshot.views_by_class.keys():
                companions.prune(file)
            moved = plan.apply(file) if store.edits == edits_before else None
        store.evict()
        return moved

    def _stored(self, snapshot: Snapshot, class_id: int, changed: bool) -> reclustering.Stored:
        views, identifier = snapshot.views_by_class[class_id], self._identifier
        return reclustering.Stored(
            *(class_id, views.ids, views.tracklets, views.pinned, views.origins, views.signatures),
            patches=identifier.patches(views.ids.tolist()),
            embeddings=views.embeddings if identifier.embedded else None,
            name=snapshot.registry.classes.name(class_id),
            changed=changed,
        )

    def _scope(self, views_by_class: dict[int, ClassViews], changed: set[int]) -> list[int]:
        if sum(map(len, views_by_class.values())) < FULL_RECLUSTER_VIEWS or changed >= views_by_class.keys():
            return sorted(views_by_class)
        scope = {UNKNOWN, *changed}
        for item in changed - {UNKNOWN}:
            scope |= self._identifier.nearby(views_by_class[item].signatures)
        for signature in views_by_class[UNKNOWN].signatures[-QUERIED_UNASSIGNED:] if UNKNOWN in changed else ():
            scope |= self._identifier.nearby(signature[None])
        return sorted(scope & views_by_class.keys())

    def train(self, changed: Iterable[int], asked: bool, unstored: Mapping[int, np.ndarray] | None = None) -> None:
        """Train those of these classes that have changed much; if `asked`, those that have changed at all."""
        views_by_class, unstored = self._store.snapshot.views_by_class, unstored or {}
        due = [
            item
            for item in sorted(views_by_class.keys() & changed)
            if item != UNKNOWN and _is_due(views_by_class[item], asked, len(unstored.get(item, ())))
        ]
        for start in range(0, len(due), MODELS_AT_ONCE):
            trained = {
                item: self.runner.call(
                    class_model.train, replace(training_set, unstored=unstored.get(item)), self._settings
                )
                for item in due[start : start + MODELS_AT_ONCE]
                if (training_set := self._training_set(item))
            }
            with self._store.writing() as file:
                for item in trained.keys() & self._store.snapshot.views_by_class.keys():
                    trained[item].save(file, item)

    def _training_set(self, class_id: int) -> class_model.TrainingSet | None:
        store = self._store
        with store.lock:
            store.flush()
            views_by_class = store.snapshot.views_by_class
            if (class_views := views_by_class.get(class_id)) is None:
                return None
            rng = np.random.default_rng([self._settings.seed, class_id])
            others = rng.permutation([item for item in views_by_class if item not in (class_id, UNKNOWN)])[
                :OTHER_PATCHES
            ]
            each = OTHER_PATCHES // max(len(others), 1)
            foreign = [view for item in others for view in rng.permutation(views_by_class[item].ids)[:each].tolist()]
            patches = read_patches(store.file, class_views.ids.tolist())
            if len(patches) != len(class_views):
                return None  # a person has just forgotten it
            margins = read_pictures(store.file, rng.permutation(class_views.ids)[:MARGIN_CROPS].tolist())
            return class_model.TrainingSet(
                class_views.ids,
                class_views.points(store.scale),
                patches,
                list(margins.values()),
                read_patches(store.file, foreign),
                class_views.model and class_views.model.packed(),
            )


def _is_due(class_views: ClassViews, asked: bool, unstored: int) -> bool:
    if class_views.model is None:
        return len(class_views) + unstored >= (MIN_TRAINING_VIEWS if asked else RETRAIN_VIEWS)
    trained = class_views.model.graph["views"]
    changes = len(set(trained.tolist()).symmetric_difference(class_views.ids.tolist()))
    return changes >= (1 if asked else max(RETRAIN_VIEWS, RETRAIN_SHARE * len(trained)))
