"""Group the classes into kinds whose ids last, and find the kind of an unknown object."""

import numpy as np

from mgc_ros.clustering.kind_graph import kinds_of_classes, thinned
from mgc_ros.clustering.kinds import Hierarchy, nearest_kind, profile
from mgc_ros.memory.learning.lineage import carry_ids
from mgc_ros.memory.learning.subprocess_runner import Runner
from mgc_ros.memory.storage import edits
from mgc_ros.memory.storage.class_views import ClassViews
from mgc_ros.memory.storage.registry import Registry
from mgc_ros.memory.storage.store import Store
from mgc_ros.records import UNKNOWN

SIMILAR_CLASSES = 4  # classes shown beside each one
REGROUP_SHARE = 0.4  # of a class's views; fewer that come or go hardly change its kind
CLASSES_PER_CHANGE = 50  # grouping takes all classes, so a larger memory waits until as much of it has changed


class KindGrouper:
    def __init__(self, store: Store, blocks: dict[str, slice], embedded: bool) -> None:
        self._store, self._blocks, self._embedded = store, blocks, embedded
        self._cache: dict[int, tuple[ClassViews, np.ndarray]] = {}
        self._known: tuple[Registry | None, np.ndarray, np.ndarray] = None, np.empty(0), np.empty(0)
        entries = store.snapshot.registry.classes.entries
        sizes = {item: size for item, size in self._sizes(self._classes()).items() if entries[item].kind != UNKNOWN}
        self._grouped = 0, sizes  # the store's edits, and each class's views, when the kinds were last grouped

    def update(self, runner: Runner, asked: bool) -> None:
        """Follow a person's edits, and the classes that have come, gone or grown much."""
        (edits_then, then), now = self._grouped, self._sizes(self._classes())
        changes = asked + self._store.edits - edits_then + len(then.keys() ^ now.keys())
        changes += sum(abs(now.get(item, size) - size) > REGROUP_SHARE * size for item, size in then.items())
        if changes * CLASSES_PER_CHANGE >= len(now):
            self._regroup(runner)
        else:
            self._place_new_classes()

    def _place_new_classes(self) -> None:
        """Give each class that has no kind that of the nearest class, or else a new one."""
        store = self._store
        with store.lock:
            entries = store.snapshot.registry.classes.entries
            new = {item: views for item, views in self._classes().items() if entries[item].kind == UNKNOWN}
            if kinds := {item: self.like(*self._views(views)) for item, views in new.items()}:
                with store.writing() as file:
                    fresh = {item: edits.new_kind(file) for item, kind in kinds.items() if kind == UNKNOWN}
                    edits.set_kinds(file, kinds | fresh)

    def _regroup(self, runner: Runner) -> None:
        store = self._store
        edits_before = store.edits
        if not (classes := self._classes()):
            return
        ids, views = list(classes), list(map(self._views, classes.values()))
        embeddings = [thinned(rows) for _, rows in views if rows is not None] or None
        groups = runner.call(kinds_of_classes, [thinned(rows) for rows, _ in views], self._blocks, embeddings)
        with store.lock:
            self._grouped = edits_before, self._sizes(classes)
            entries = [store.snapshot.registry.classes.entries[item] for item in ids]
            old, pinned = np.array([(entry.kind, entry.kind_pinned) for entry in entries]).T
            lineage = carry_ids(old, groups, np.ones(len(ids)), pinned > 0)
            if lineage.ids == old.tolist():
                return
            with store.writing() as file:
                if store.edits != edits_before:
                    return
                fresh = {kind: edits.new_kind(file) for kind in lineage.born}
                moves = {item: fresh.get(b, b) for item, a, b in zip(ids, old, lineage.ids, strict=True) if a != b}
                edits.set_kinds(file, moves)
                edits.merge_unnamed_kinds(file, lineage.merged)

    def like(self, signatures: np.ndarray, embeddings: np.ndarray | None = None) -> int:
        """The kind of the thing that these views show, or -1."""
        if self._known[0] is not (registry := self._store.snapshot.registry):
            ids, profiles = self._profiles()
            kinds = np.array([self._store.snapshot.registry.classes.entries[item].kind for item in ids], int)
            self._known = registry, profiles[kinds != UNKNOWN], kinds[kinds != UNKNOWN]
        _, profiles, kinds = self._known
        if not len(kinds) or self._embedded != (embeddings is not None):
            return UNKNOWN
        return int(nearest_kind(profile(signatures, self._blocks, embeddings), profiles, kinds))

    def warm_up(self) -> None:
        """Describe every class, which the first call of `like` would otherwise do."""
        self._profiles()

    def similar(self) -> dict[int, list[int]]:
        ids, profiles = self._profiles()
        if len(ids) < 2:
            return {}
        hierarchy = Hierarchy.of(profiles)
        return {
            item: [ids[other] for other in hierarchy.similar(index, SIMILAR_CLASSES)] for index, item in enumerate(ids)
        }

    def _classes(self) -> dict[int, ClassViews]:
        """Those that can be given a kind."""
        return {
            item: class_views
            for item, class_views in sorted(self._store.snapshot.views_by_class.items())
            if item != UNKNOWN and not (self._embedded and class_views.embeddings is None)
        }

    def _sizes(self, classes: dict[int, ClassViews]) -> dict[int, int]:
        return {item: int(it.embedded.sum()) if self._embedded else len(it) for item, it in classes.items()}

    def _profiles(self) -> tuple[list[int], np.ndarray]:
        cache = {}
        for item, class_views in self._classes().items():
            known = self._cache.get(item)
            cache[item] = known if known and known[0] is class_views else (class_views, self._profile(class_views))
        self._cache = cache
        return list(cache), np.array([row for _, row in cache.values()])

    def _profile(self, class_views: ClassViews) -> np.ndarray:
        signatures, embeddings = self._views(class_views)
        return profile(signatures, self._blocks, embeddings)

    def _views(self, class_views: ClassViews) -> tuple[np.ndarray, np.ndarray | None]:
        """The signatures that decide the class's kind, and their embeddings."""
        if self._embedded and class_views.embeddings is not None:
            return class_views.signatures[class_views.embedded], class_views.embeddings[class_views.embedded]
        return class_views.signatures, None
