"""Recognise a new instance as an older one that has been moved, when that is the only likely reading."""

import numpy as np

from mgc_ros.identity.model import SURE, SameObjectModel
from mgc_ros.identity.views import Views, gaps_between
from mgc_ros.memory.instances.catalogue import Catalogue
from mgc_ros.memory.instances.entry import Entry
from mgc_ros.memory.instances.sightings import LARGER_METRES, LARGER_RATIO
from mgc_ros.memory.storage.map.map_entries import IN_DOUBT
from mgc_ros.records import UNKNOWN
from mgc_ros.records.instances import GONE, HIDDEN

MUCH_LATER = 5  # of several things that are gone, one is meant if the others have been missing so many times as long
RECENT_SECONDS = 600.0  # things with no class in common are compared only if they went missing or turned up since
SAME_SIDES_METRES, SAME_SIDES = 0.01, 1.0  # boxes that agree so well add these log-odds
MAX_COMPARED = 3


class Moves:
    def __init__(self, catalogue: Catalogue, model: SameObjectModel) -> None:
        self._catalogue, self._model = catalogue, model

    def earlier_self(self, entry: Entry) -> Entry | None:
        """The missing instance that this one surely is, if any."""
        olds = [old for old in self._alike(entry) if _is_missing(old) and old.seen_at < entry.born_at]
        olds.sort(key=lambda old: -old.seen_at)
        if not olds:
            return None
        old, waits = olds[0], [entry.born_at - other.seen_at for other in olds[:2]]
        if not old.located:  # which twin is which cannot be known, and does not matter
            return old
        if len(olds) > 1 and waits[1] < MUCH_LATER * waits[0]:
            return None
        return old if self.later_selves(old) == [entry] else None

    def later_selves(self, old: Entry) -> list[Entry]:
        """The instances that this one may have become."""
        return [new for new in self._alike(old) if not _is_missing(new) and new.born_at > old.seen_at]

    def doubt_others(self, entry: Entry) -> None:
        """A new thing may be a hidden one of its class, moved: until that place is seen, a twin is no likelier."""
        for other in self._catalogue.namesakes(entry.class_id):
            for old, new in (other, entry), (entry, other):
                if old.state == HIDDEN and new.state != GONE and old.seen_at < new.born_at and _may_be_one(old, new):
                    old.presence = min(old.presence, IN_DOUBT)
                    self._catalogue.update(old)

    def _alike(self, entry: Entry) -> list[Entry]:
        """Those of its class; or, where a class is lacking, those that the same-object model takes for it."""
        catalogue = self._catalogue
        same = [other for other in catalogue.namesakes(entry.class_id) if other is not entry]
        pool = catalogue.entries if entry.class_id == UNKNOWN else catalogue.by_class.get(UNKNOWN, {})
        others = [
            other
            for other in pool.values()
            if max(other.seen_at, entry.seen_at) - min(other.seen_at, entry.seen_at) < RECENT_SECONDS
            if _is_missing(other) != _is_missing(entry) and other.signatures.size and entry.signatures.size
        ]
        if others and not same:
            ours, theirs = Views(entry.signatures), [Views(other.signatures) for other in others]
            gaps = gaps_between([ours], theirs)[0]
            for index in np.argsort(gaps)[:MAX_COMPARED]:
                agrees = np.abs(np.sort(entry.size) - np.sort(others[index].size)).max() < SAME_SIDES_METRES
                if self._model.probability(ours, theirs[index], np.delete(gaps, index), SAME_SIDES * agrees) >= SURE:
                    same.append(others[index])
        return [other for other in same if _may_be_one(entry, other)]


def _is_missing(entry: Entry) -> bool:
    return entry.state == GONE or not entry.located


def _may_be_one(one: Entry, other: Entry) -> bool:
    """By the longest sides of their boxes, which hold however a thing is turned and from wherever it was seen."""
    shorter, longer = sorted((one.size.max(), other.size.max()))
    return not (one.whole and other.whole) or longer < LARGER_RATIO * shorter + LARGER_METRES
