"""Take in what another process has written to the file's map, as one with learning off must."""

from collections.abc import Container

import numpy as np

from mgc_ros.memory.instances.catalogue import Catalogue
from mgc_ros.memory.instances.entry import Entry
from mgc_ros.memory.instances.geometry.poses import inverted
from mgc_ros.memory.instances.matching.association import touches
from mgc_ros.memory.instances.supports import Supports
from mgc_ros.memory.storage.map.map_entries import MapEntry, Submap, SupportEntry
from mgc_ros.memory.storage.map.map_rows import StoredMap
from mgc_ros.records import UNKNOWN
from mgc_ros.records.instances import GONE, HIDDEN, VISIBLE

ID_LEAP = 100_000  # once the file has given out an id that this process has too, this one counts on from far beyond


class Follower:
    """What this process has seen for itself counts before what is older in the file."""

    def __init__(self, catalogue: Catalogue, supports: Supports, signature_size: int) -> None:
        self._catalogue, self._supports, self._signature_size = catalogue, supports, signature_size
        self.submaps: dict[tuple[str, bool], Submap] = {}
        self.revision = -1  # of the file's map, as it was last read or written
        self.stamps: dict[int, int] = {}  # each stored instance's `last_seen` then
        self._next_id = 0  # and the file's next id

    def wrote(self, next_id: int, stamps: dict[int, int], deleted: set[int]) -> None:
        self.revision, self._next_id = self.revision + 1, next_id
        self.stamps |= stamps
        for item in deleted:
            self.stamps.pop(item, None)

    def take(self, stored: StoredMap, now: float, watched: Container[Submap]) -> list[Entry]:
        """Take the changes since `revision`, and give the entries made of them.

        The submaps that are `watched` follow this process's own cameras; others take the file's origin.
        """
        catalogue, taken, to_ours = self._catalogue, [], {}
        self._keep_ids_apart(stored.next_id)
        for submap in stored.submaps:
            ours = self.submaps.setdefault((submap.frame_id, submap.anchored), submap)
            ours.origin = ours.origin if ours in watched else submap.origin
            to_ours[submap] = ours, inverted(ours.origin) @ submap.origin
        placed: list[MapEntry | SupportEntry] = [*stored.entries, *stored.supports]
        for item in placed:
            item.submap, motion = to_ours[item.submap]
            item.pose = motion @ item.pose
        for item_id in self.stamps.keys() - stored.ids:
            del self.stamps[item_id]
            if (own := catalogue.entries.get(item_id)) and own.state != VISIBLE:
                catalogue.remove(own)
        for row in stored.entries:
            entry = Entry(**vars(row))
            entry.born_at, entry.seen_at = entry.born_at + now - stored.clock, entry.seen_at + now - stored.clock
            entry.state = HIDDEN if entry.state == VISIBLE else entry.state
            entry.located &= entry.submap.anchored  # a camera's own frame is named alike on any robot
            if entry.signatures.shape[1:] != (self._signature_size,):  # the memory has been rebuilt with others
                entry.signatures = np.empty((0, self._signature_size), np.float32)
            if self._make_room(entry):
                catalogue.add(entry)
                catalogue.unsaved.discard(entry.id)
                taken.append(entry)
            self.stamps[entry.id] = entry.last_seen
        self._supports.take(stored.supports, lambda it: it.submap not in watched)
        self.revision, self._next_id = stored.revision, stored.next_id
        return taken

    def _keep_ids_apart(self, next_id: int) -> None:
        catalogue, given = self._catalogue, range(self._next_id, next_id)
        entries = [it for it in catalogue.entries.values() if it.id in given]
        supports = [it for it in self._supports.confirmed() if it.id in given]
        catalogue.next_id = max(catalogue.next_id, next_id + ID_LEAP * bool(entries or supports))
        for entry in entries:
            catalogue.renumber(entry, catalogue.take_id())
        for support in supports:
            support.id = catalogue.take_id()

    def _make_room(self, entry: Entry) -> bool:
        """Whether a stored entry is news. If so, this process's own entry for the thing is removed."""
        catalogue, stamp = self._catalogue, self.stamps.get(entry.id)
        if (own := catalogue.entries.get(entry.id) or self._own_double(entry)) is None:
            return True
        if own.state == VISIBLE:
            catalogue.renumber(own, entry.id)
            return False
        seen_here = own.last_seen != stamp or own.state == GONE
        if entry.last_seen == stamp and seen_here and not (entry.state == GONE and touches(own, entry)):
            return False
        catalogue.remove(own)
        return True

    def _own_double(self, entry: Entry) -> Entry | None:
        """The entry that this process has made of the same thing."""
        catalogue = self._catalogue
        for own in catalogue.near(entry.submap, [entry], 0.0)[0] if self.revision >= 0 and entry.state != GONE else ():
            alike = UNKNOWN in (own.class_id, entry.class_id) or catalogue.same_class(own.class_id, entry.class_id)
            if own.id not in self.stamps and own.located and alike and touches(own, entry):
                return own
        return None
