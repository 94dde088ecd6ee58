"""A nearest-neighbour index over all stored views, which also knows the class of each."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mgc_ros.clustering.neighbours.ivf_index import NeighbourIndex, with_room
from mgc_ros.memory.storage.class_views import ClassViews
from mgc_ros.records import UNKNOWN

FIRST_REBUILD_ROWS = 512  # rows


@dataclass(frozen=True, eq=False)
class Hits:
    """(queries, k) each, nearest first. Missing ones are infinitely far."""

    views: np.ndarray
    classes: np.ndarray
    distances: np.ndarray


class ViewIndex:
    """One thread updates it while others search. A rebuild runs outside the lock, so that searches do not wait."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._lock = threading.Lock()
        self._index = NeighbourIndex(size)
        self._owners = np.zeros((1, 2), int)  # view id and class id, by row of the index
        self._rows: dict[int, int] = {}  # by view id
        self._rebuild_at = FIRST_REBUILD_ROWS

    def __len__(self) -> int:
        return len(self._rows)

    def search(self, signatures: np.ndarray, k: int) -> Hits:
        with self._lock:
            rows, distances = self._index.search(signatures, k)
            owners = np.where(rows[..., None] < 0, UNKNOWN, self._owners[rows])
        return Hits(owners[..., 0], owners[..., 1], distances)

    def class_of(self, view_id: int) -> int:
        """-1 if the view is unassigned, or is no longer stored."""
        with self._lock:
            return int(self._owners[self._rows[view_id], 1]) if view_id in self._rows else UNKNOWN

    def update(self, before: Mapping[int, ClassViews], after: Mapping[int, ClassViews], changed: list[int]) -> None:
        rebuild_at, self._rebuild_at = self._rebuild_at, -1  # if Ctrl-C cuts this short, the next update starts anew
        old = {view for item in changed if item in before for view in before[item].ids.tolist()}
        views_by_class = {item: after[item] for item in changed if item in after}
        owners = _owners(views_by_class)
        kept = set(owners[:, 0].tolist())
        if len(self._index.vectors) + len(kept - old) > rebuild_at:
            self._rebuild(after)  # this also frees the rows of evicted views
            return
        with self._lock:
            if gone := old - kept:
                self._index.remove(np.array([self._rows.pop(view) for view in gone]))
            for class_views in views_by_class.values():
                if fresh := [place for place, view in enumerate(class_views.ids.tolist()) if view not in old]:
                    rows = self._index.add(class_views.signatures[fresh])
                    self._rows.update(zip(class_views.ids[fresh].tolist(), rows.tolist(), strict=True))
            self._owners = with_room(self._owners, len(self._index.vectors))
            self._owners[[self._rows[view] for view in owners[:, 0].tolist()]] = owners
        self._rebuild_at = rebuild_at

    def _rebuild(self, views_by_class: Mapping[int, ClassViews]) -> None:
        owners = _owners(views_by_class)
        capacity = max(2 * len(owners), FIRST_REBUILD_ROWS)  # growing it would hold up the searches
        index = NeighbourIndex(self._size, capacity=capacity)
        if len(owners):
            index.add(np.concatenate([class_views.signatures for class_views in views_by_class.values()]))
        rows = {view: row for row, view in enumerate(owners[:, 0].tolist())}
        with self._lock:
            self._index, self._rows = index, rows
            self._owners = with_room(owners, 1)
        self._rebuild_at = capacity


def _owners(views_by_class: Mapping[int, ClassViews]) -> np.ndarray:
    """Rows of view id and class id."""
    views = np.concatenate([np.empty(0, int), *(class_views.ids for class_views in views_by_class.values())])
    classes = np.array(list(views_by_class), int).repeat([len(it.ids) for it in views_by_class.values()])
    return np.array([views, classes]).T
