"""All instances, indexed by place and by class, and kept in step with the memory's classes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from mgc_ros.clustering.distances import pairwise_distances
from mgc_ros.clustering.neighbours.ivf_index import with_room
from mgc_ros.memory.instances.entry import Entry
from mgc_ros.memory.instances.geometry.poses import length
from mgc_ros.memory.instances.sightings import Sighting
from mgc_ros.memory.storage.class_views import ClassViews
from mgc_ros.memory.storage.map.map_classes import home_class
from mgc_ros.memory.storage.map.map_entries import Submap
from mgc_ros.memory.storage.store import Snapshot, Store
from mgc_ros.records import UNKNOWN


class Catalogue:
    """Call `update` after changing an entry. `unsaved` and `deleted` collect ids for the file."""

    def __init__(self, store: Store) -> None:
        self._store, self.next_id = store, 1
        self.snapshot = Snapshot()
        self.entries: dict[int, Entry] = {}
        self.by_class: dict[int, dict[int, Entry]] = defaultdict(dict)
        self.unsaved: set[int] = set()
        self.deleted: set[int] = set()
        self.relabelled: set[int] = set()  # ids whose class has changed since the set was last emptied
        self.one_shape: set[tuple[int, int]] = set()  # pairs of classes that one fused shape has shown, to ask about
        self._checked: dict[int, ClassViews | None] = {}  # each class's views, as its instances last followed them
        self._rows: dict[int, int] = {}
        self._in_rows: list[Entry] = []
        self._spheres = np.zeros((1, 4))  # centre and radius, by row

    def take_id(self) -> int:
        self.next_id += 1
        return self.next_id - 1

    def holds(self, entry: Entry) -> bool:
        return self.entries.get(entry.id) is entry

    def add(self, entry: Entry) -> None:
        self.entries[entry.id] = self.by_class[entry.class_id][entry.id] = entry
        self._rows[entry.id] = len(self._in_rows)
        self._in_rows.append(entry)
        self._spheres = with_room(self._spheres, len(self._in_rows))
        self._checked.pop(entry.class_id, None)
        self.deleted.discard(entry.id)
        self.update(entry)

    def remove(self, entry: Entry) -> None:
        row, last = self._rows.pop(entry.id), self._in_rows.pop()
        if last is not entry:
            self._in_rows[row], self._rows[last.id], self._spheres[row] = last, row, self._spheres[len(self._in_rows)]
        del self.entries[entry.id]
        self._leave_class(entry)
        self.unsaved.discard(entry.id)
        self.deleted.add(entry.id)

    def renumber(self, entry: Entry, item: int) -> None:
        if item != entry.id:
            self.remove(entry)
            self.deleted.discard(entry.id)  # it was never stored, and the file may give that id to another
            entry.id = item
            self.add(entry)

    def update(self, entry: Entry) -> None:
        self._spheres[self._rows[entry.id]] = *entry.centre.tolist(), length(entry.size) / 2
        self.unsaved.add(entry.id)

    def near(self, submap: Submap, boxes: Sequence[Sighting | Entry], margin: float) -> list[list[Entry]]:
        """For each box, those whose bounding spheres come within `margin` and half its longest side of its centre."""
        if not boxes:
            return []
        spheres = self._spheres[: len(self._in_rows)]
        centres = np.array([box.centre for box in boxes])
        reaches = [max(box.size.tolist()) / 2 + margin for box in boxes]
        least, most = centres[:, 0].min(), centres[:, 0].max()
        rows = np.flatnonzero(
            np.abs(spheres[:, 0] - (least + most) / 2) < spheres[:, 3] + (max(reaches) + (most - least) / 2)
        )
        gaps = spheres[rows, :3] - centres[:, None]
        close = np.einsum("ijk,ijk->ij", gaps, gaps) < np.add.outer(reaches, spheres[rows, 3]) ** 2
        found: list[list[Entry]] = [[] for _ in boxes]
        indices, columns = close.nonzero()
        for index, row in zip(indices.tolist(), rows[columns].tolist(), strict=True):
            if self._in_rows[row].submap is submap:
                found[index].append(self._in_rows[row])
        return found

    def ahead(self, submap: Submap, to_camera: np.ndarray, slopes: np.ndarray, farthest: float) -> list[Entry]:
        """Those that may lie in a camera's view, whose half-widths along x and y are `slopes` times the depth."""
        spheres = self._spheres[: len(self._in_rows)]
        x, y, z = to_camera[:3, :3] @ spheres[:, :3].T + to_camera[:3, 3:]
        radii = spheres[:, 3]
        inside = (np.abs(x) < slopes[0] * z + radii) & (np.abs(y) < slopes[1] * z + radii)
        rows = np.flatnonzero(inside & (z > 0) & (z < farthest)).tolist()
        return [entry for row in rows if (entry := self._in_rows[row]).submap is submap]

    def namesakes(self, class_id: int) -> list[Entry]:
        """The instances of a class, and of those that read as one with it."""
        classes = self.snapshot.registry.classes
        return self.of_classes(classes.members.get(classes.display_id(class_id), ()))

    def of_classes(self, class_ids: Iterable[int]) -> list[Entry]:
        return [entry for item in class_ids for entry in self.by_class.get(item, {}).values()]

    def same_class(self, one: int, other: int) -> bool:
        shown = self.snapshot.registry.classes.display_id
        return UNKNOWN != shown(one) == shown(other)

    def set_class(self, entry: Entry, shown_class: int) -> None:
        """Give it the class of a label; among namesakes, the one with the view most like it."""
        classes = self.snapshot.registry.classes
        members = classes.members.get(classes.display_id(shown_class), [])
        if members:
            self._move(entry, min(members, key=lambda item: self._gaps(entry, item).min(initial=np.inf)))
            self._anchor(entry)

    def follow_classes(self) -> None:
        """Take in merges, splits and deletions. Only classes whose views have changed are looked at."""
        if (snapshot := self._store.snapshot) is self.snapshot:
            return
        before, self.snapshot, views = self.snapshot.views_by_class, snapshot, snapshot.views_by_class
        if not (stale := [item for item in self.by_class if views.get(item) is not self._checked.get(item, False)]):
            return
        changed = {item for item, class_views in views.items() if class_views is not before.get(item)}.union(stale)
        homes = {view: item for item in changed if item in views for view in views[item].ids.tolist()}
        for item in stale:
            self._checked[item] = views.get(item)
            for entry in list(self.by_class[item].values()) if item != UNKNOWN else ():
                anchor_classes = [homes.get(view, UNKNOWN) for view in entry.anchors]
                if (home := home_class(item, anchor_classes, snapshot.registry)) == UNKNOWN:
                    self.remove(entry)
                else:
                    self._move(entry, home)
                    self._anchor(entry)

    def _gaps(self, entry: Entry, class_id: int) -> np.ndarray:
        stored = self.snapshot.views_by_class[class_id].signatures
        if not (len(stored) and entry.signatures.size):
            return np.empty((0, 1))
        return pairwise_distances(entry.signatures, stored)

    def _anchor(self, entry: Entry) -> None:
        if len(gaps := self._gaps(entry, entry.class_id)):
            anchors = tuple(self.snapshot.views_by_class[entry.class_id].ids[gaps.argmin(axis=1)].tolist())
            if anchors != entry.anchors:
                entry.anchors = anchors
                self.unsaved.add(entry.id)

    def _move(self, entry: Entry, class_id: int) -> None:
        if class_id != entry.class_id:
            self._leave_class(entry)
            entry.class_id, self.by_class[class_id][entry.id] = class_id, entry
            self.unsaved.add(entry.id)
            self.relabelled.add(entry.id)

    def _leave_class(self, entry: Entry) -> None:
        del self.by_class[entry.class_id][entry.id]
        if not self.by_class[entry.class_id]:
            del self.by_class[entry.class_id]
            self._checked.pop(entry.class_id, None)
