"""Recognise a new instance as an older one that has been moved, when that is the only likely reading."""

from functools import partial

import numpy as np

from mgc_ros.identity.model import SURE, SameObjectModel
from mgc_ros.identity.views import Views, gaps_between
from mgc_ros.memory.instances.catalogue import Catalogue
from mgc_ros.memory.instances.entry import Entry
from mgc_ros.memory.instances.geometry.fusion import pose_within
from mgc_ros.memory.instances.sightings import LARGER_METRES, LARGER_RATIO
from mgc_ros.memory.storage.map.map_entries import IN_DOUBT
from mgc_ros.records import UNKNOWN
from mgc_ros.records.instances import GONE, HIDDEN

MUCH_LATER = 5  # of several things that are gone, one is meant if the others have been missing so many times as long
RECENT_SECONDS = 600.0  # things with no class in common are compared only if they went missing or turned up since
SAME_SIDES_METRES, SAME_SIDES = 0.01, 1.0  # boxes that agree so well add these log-odds
MIN_AGREEMENT, SAME_SHAPE = 0.7, 1.0  # and so does a view of which this share has the old shape and its colours
MAX_COMPARED = 3


class Moves:
    def __init__(self, catalogue: Catalogue, model: SameObjectModel) -> None:
        self._catalogue, self._model = catalogue, model

    def settle(self) -> list[Entry]:
        """An instance that proves to be an older one takes its id. Gives those that are new or have a new class."""
        catalogue = self._catalogue
        changed, catalogue.relabelled = catalogue.relabelled, set()
        entries = [it for item in sorted(changed) if (it := catalogue.entries.get(item)) and not is_missing(it)]
        for entry in entries:
            if old := self._earlier_self(entry):
                catalogue.remove(old)
                catalogue.remove(entry)
                entry.inherit(old)
                entry.id, entry.first_seen, entry.born_at = old.id, old.first_seen, old.born_at
                catalogue.add(entry)
                if old.class_id != UNKNOWN and not catalogue.same_class(old.class_id, entry.class_id):
                    # It may be a look-alike: worth a look but not a grasp, until it is recognised or a person has said.
                    entry.class_score, entry.newest_class = IN_DOUBT, old.newest_class
                    catalogue.set_class(entry, old.class_id)
            else:
                self._doubt_others(entry)
        return entries

    def _earlier_self(self, entry: Entry) -> Entry | None:
        """The missing instance that this one surely is, if any."""
        olds = [old for old in self._alike(entry) if is_missing(old) and old.seen_at < entry.born_at]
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
        return [new for new in self._alike(old) if not is_missing(new) and new.born_at > old.seen_at]

    def _doubt_others(self, entry: Entry) -> None:
        """A new thing may be a hidden one of its class, moved: until that place is seen, a twin is no likelier."""
        for other in self._catalogue.namesakes(entry.class_id):
            for old, new in (other, entry), (entry, other):
                if old.state == HIDDEN and new.state != GONE and old.seen_at < new.born_at and _may_be_one(old, new):
                    old.presence = min(old.presence, IN_DOUBT)
                    self._catalogue.update(old)

    def _alike(self, entry: Entry) -> list[Entry]:
        """Those of its class; and where classes do not tell, those that its looks and its shape speak for."""
        catalogue, missing = self._catalogue, is_missing(entry)
        same = [other for other in catalogue.namesakes(entry.class_id) if other is not entry]
        others = [
            other
            for other in (catalogue.entries.values() if entry.signatures.size else ())
            if abs(other.seen_at - entry.seen_at) < RECENT_SECONDS and is_missing(other) != missing
            if other.signatures.size and self._classes_do_not_tell(*((entry, other) if missing else (other, entry)))
        ]
        if others:
            ours, theirs = Views(entry.signatures), [Views(other.signatures) for other in others]
            gaps = gaps_between([ours], theirs)[0]
            for index in np.argsort(gaps)[:MAX_COMPARED]:
                old, new = (entry, others[index]) if missing else (others[index], entry)
                prior = SAME_SIDES * (np.abs(np.sort(old.size) - np.sort(new.size)).max() < SAME_SIDES_METRES)
                likely = partial(self._model.probability, ours, theirs[index], np.delete(gaps, index))
                if likely(prior + SAME_SHAPE) < SURE:
                    continue
                classless = UNKNOWN in (old.class_id, new.class_id)
                if (classless and likely(prior) >= SURE) or pose_within(old.shape, new.shape)[1] >= MIN_AGREEMENT:
                    same.append(others[index])
        return [other for other in same if _may_be_one(entry, other)]

    def _classes_do_not_tell(self, old: Entry, new: Entry) -> bool:
        """A thing that is put down with another side showing often gets a class of its own."""
        if old.seen_at >= new.born_at or UNKNOWN in (old.class_id, new.class_id):
            return old.seen_at < new.born_at
        catalogue = self._catalogue
        registry = catalogue.snapshot.registry
        told = registry.classes.name(new.class_id) or registry.are_apart(old.class_id, new.class_id)
        return new.class_id > old.newest_class and not told and catalogue.namesakes(new.class_id) == [new]


def is_missing(entry: Entry) -> bool:
    """One that may be under another thing counts too: if its like turns up, a swap is likelier than a twin."""
    return entry.state == GONE or not entry.located or entry.displaced


def _may_be_one(one: Entry, other: Entry) -> bool:
    """By the longest sides of their boxes, which hold however a thing is turned and from wherever it was seen."""
    shorter, longer = sorted((one.size.max(), other.size.max()))
    return not (one.whole and other.whole) or longer < LARGER_RATIO * shorter + LARGER_METRES
