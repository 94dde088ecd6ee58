"""Keep how things lay when their frame jumped or restarted, and put them all back once a few have been found again."""

from collections import defaultdict
from collections.abc import Iterable
from copy import copy

import numpy as np

from mgc_ros.memory.instances.catalogue import Catalogue
from mgc_ros.memory.instances.entry import Entry
from mgc_ros.memory.instances.geometry.poses import inverted
from mgc_ros.memory.instances.localisation.constellations import Constellation, likeliest
from mgc_ros.memory.storage.map.map_entries import Submap
from mgc_ros.records import UNKNOWN
from mgc_ros.records.instances import GONE

MAX_WITNESSES = 12  # the latest


class LostPlaces:
    """Instances that are no longer `located`, but whose places still hold among themselves."""

    def __init__(self, submap: Submap, entries: Iterable[Entry]) -> None:
        self.submap = submap
        self._lost = {copy(entry): entry for entry in entries}  # by each one as it was
        self._witnesses: dict[Entry, None] = {}

    def recover(self, catalogue: Catalogue, found: Iterable[Entry]) -> bool:
        """Take instances that have just got a place or a class. True once nothing is left to recover."""
        witnesses = [*self._witnesses, *found]
        witnesses = [it for it in witnesses if catalogue.holds(it) and it.located and it.state != GONE and it.whole]
        self._witnesses = dict.fromkeys(witnesses[-MAX_WITNESSES:])
        if pairs := self._pairs(catalogue):
            constellation, still = Constellation(pairs), np.eye(4)
            motion, count = constellation.best_motion(fewest=2)
            in_place = constellation.agreeing(still)
            if len(in_place) >= count and any(constellation.shapes_agree(index, still) for index in in_place):
                motion, count = still, len(in_place)
            if count:
                matched = {pairs[index][1] for index in constellation.agreeing(motion)}
                self._put_back(catalogue, inverted(motion), matched, moved=motion is not still)
                return True
        return not any(catalogue.holds(entry) and not entry.located for entry in self._lost.values())

    def _pairs(self, catalogue: Catalogue) -> list[tuple[Entry, Entry]]:
        shown, by_class = catalogue.snapshot.registry.classes.display_id, defaultdict(list)
        for old, entry in self._lost.items():
            if old.whole and old.state != GONE:
                by_class[entry if old.class_id == UNKNOWN else shown(old.class_id)].append(old)
        pairs = []
        for witness in self._witnesses:
            olds = [*by_class.get(witness, ()), *by_class.get(shown(witness.class_id), ())]
            pairs += [(witness, old) for old in likeliest(witness, olds)]
        return pairs

    def _put_back(self, catalogue: Catalogue, motion: np.ndarray, matched: set[Entry], moved: bool) -> None:
        """`matched` are those that have been found at their own places."""
        lost = {old: entry for old, entry in self._lost.items() if catalogue.holds(entry) and not entry.located}
        left_behind = [old for old in self._lost if old not in lost and old not in matched and old.state != GONE]
        for old, entry in lost.items():
            if old in matched:  # what stands at its place has taken a twin's id, so it takes that twin's place
                twins = [it for it in left_behind if catalogue.same_class(it.class_id, old.class_id)]
                if not twins:
                    catalogue.remove(entry)
                    continue
                left_behind.remove(old := twins[0])
                entry.shape, entry.size, entry.seen_position = old.shape, old.size, old.seen_position
            entry.pose, entry.located = motion @ old.pose, True
            if old.emptiness and not moved:
                entry.state = GONE
            catalogue.update(entry)
