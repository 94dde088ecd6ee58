"""Keep each class in a kind, under ids that last, and say what an unknown thing is like."""

import numpy as np

from mgc_ros.clustering.kinds import Hierarchy, nearest_kind, profile
from mgc_ros.memory.learning.lineage import carry_ids
from mgc_ros.memory.learning.subprocess_runner import Inline
from mgc_ros.memory.storage import edits
from mgc_ros.memory.storage.class_views import Manifold
from mgc_ros.memory.storage.registry import LOOSE, NONE
from mgc_ros.memory.storage.store import Store

SIMILAR = 4  # classes shown beside each one


class Kinds:
    def __init__(self, store: Store, blocks: dict[str, slice], embedded: bool) -> None:
        self._store, self._blocks, self._embedded = store, blocks, embedded
        self._cache: dict[int, tuple[Manifold, np.ndarray]] = {}

    def regroup(self, worker: Inline) -> None:
        store = self._store
        edits_before = store.edits
        ids, profiles = self._profiles()
        if not ids:
            return
        groups = worker.call(_cut, profiles)
        with store.lock:
            entries = [store.catalogue.roster.classes.entries[item] for item in ids]
            old, pinned = np.array([(entry.kind, entry.kind_pinned) for entry in entries]).T
            lineage = carry_ids(old, groups, np.ones(len(ids)), pinned > 0)
            if lineage.ids == old.tolist():
                return
            with store.writing() as file:
                if store.edits != edits_before:
                    return
                fresh = {kind: edits.new_id(file, "kinds") for kind in lineage.born}
                moves = [(fresh.get(b, b), item) for item, a, b in zip(ids, old, lineage.ids, strict=True) if a != b]
                file.run_each("UPDATE classes SET kind = ? WHERE id = ?", moves)
                ended = [(successor, kind) for kind, successor in lineage.merged.items()]
                file.run_each("UPDATE kinds SET successor = ? WHERE id = ? AND name = ''", ended)
                file.touch(*(item for _, item in moves))

    def like(self, signatures: np.ndarray, embeddings: np.ndarray | None = None) -> int:
        """The kind of the thing that these views show, or -1."""
        ids, profiles = self._profiles()
        if not ids or self._embedded != (embeddings is not None):
            return NONE
        entries = self._store.catalogue.roster.classes.entries
        kinds = np.array([entries[item].kind for item in ids])
        if not (known := kinds != NONE).any():
            return NONE
        return int(nearest_kind(profile(signatures, self._blocks, embeddings), profiles[known], kinds[known]))

    def similar(self) -> dict[int, list[int]]:
        ids, profiles = self._profiles()
        if len(ids) < 2:
            return {}
        hierarchy = Hierarchy.of(profiles)
        return {item: [ids[other] for other in hierarchy.similar(index, SIMILAR)] for index, item in enumerate(ids)}

    def _profiles(self) -> tuple[list[int], np.ndarray]:
        cache = {}
        for item, manifold in sorted(self._store.catalogue.manifolds.items()):
            if item == LOOSE or (self._embedded and manifold.embeddings is None):
                continue
            known = self._cache.get(item)
            cache[item] = known if known and known[0] is manifold else (manifold, self._profile(manifold))
        self._cache = cache
        return list(cache), np.array([row for _, row in cache.values()])

    def _profile(self, manifold: Manifold) -> np.ndarray:
        if self._embedded and manifold.embeddings is not None:
            return profile(manifold.signatures[manifold.embedded], self._blocks, manifold.embeddings[manifold.embedded])
        return profile(manifold.signatures, self._blocks, None)


def _cut(profiles: np.ndarray) -> np.ndarray:
    return Hierarchy.of(profiles).cut()
