"""Which stored views, and so which classes, lie nearest to a signature."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mgc_ros.clustering.neighbours.ivf_index import NeighbourIndex, with_room
from mgc_ros.memory.storage.class_views import Manifold
from mgc_ros.memory.storage.registry import NONE

FIRST_REBUILD = 512  # rows


@dataclass(frozen=True, eq=False)
class Hits:
    """(queries, k) each, nearest first. Missing ones are infinitely far."""

    views: np.ndarray
    classes: np.ndarray
    distances: np.ndarray


class Finder:
    """One thread updates it while others search. Anything slow is done aside, so that searches do not wait."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._lock = threading.Lock()
        self._index = NeighbourIndex(size)
        self._owners = np.zeros((1, 2), int)  # view id and class id, by row of the index
        self._rows: dict[int, int] = {}  # by view id
        self._rebuild_at = FIRST_REBUILD

    def search(self, signatures: np.ndarray, k: int) -> Hits:
        with self._lock:
            rows, distances = self._index.search(signatures, k)
            owners = np.where(rows[..., None] < 0, NONE, self._owners[rows])
        return Hits(owners[..., 0], owners[..., 1], distances)

    def class_of(self, view_id: int) -> int:
        """-1 if the view is loose, or is no longer stored."""
        with self._lock:
            return int(self._owners[self._rows[view_id], 1]) if view_id in self._rows else NONE

    def update(self, before: Mapping[int, Manifold], after: Mapping[int, Manifold], changed: list[int]) -> None:
        rebuild_at, self._rebuild_at = self._rebuild_at, -1  # if Ctrl-C cuts this short, the next update starts anew
        old = {view for item in changed if item in before for view in before[item].ids.tolist()}
        manifolds = {item: after[item] for item in changed if item in after}
        owners = _owners(manifolds)
        kept = set(owners[:, 0].tolist())
        if len(self._index.vectors) + len(kept - old) > rebuild_at:
            self._rebuild(after)  # this also frees the rows of thinned views
            return
        with self._lock:
            if gone := old - kept:
                self._index.remove(np.array([self._rows.pop(view) for view in gone]))
            for manifold in manifolds.values():
                if fresh := [place for place, view in enumerate(manifold.ids.tolist()) if view not in old]:
                    rows = self._index.add(manifold.signatures[fresh])
                    self._rows.update(zip(manifold.ids[fresh].tolist(), rows.tolist(), strict=True))
            self._owners = with_room(self._owners, len(self._index.vectors))
            self._owners[[self._rows[view] for view in owners[:, 0].tolist()]] = owners
        self._rebuild_at = rebuild_at

    def _rebuild(self, manifolds: Mapping[int, Manifold]) -> None:
        index, owners = NeighbourIndex(self._size), _owners(manifolds)
        if len(owners):
            index.add(np.concatenate([manifold.signatures for manifold in manifolds.values()]), copy=False)
        rows = {view: row for row, view in enumerate(owners[:, 0].tolist())}
        with self._lock:
            self._index, self._rows = index, rows
            self._owners = with_room(owners, 1)
        self._rebuild_at = max(2 * len(owners), FIRST_REBUILD)


def _owners(manifolds: Mapping[int, Manifold]) -> np.ndarray:
    """Rows of view id and class id."""
    views = np.concatenate([np.empty(0, int), *(manifold.ids for manifold in manifolds.values())])
    return np.column_stack([views, np.repeat(np.array(list(manifolds), int), [len(m) for m in manifolds.values()])])
