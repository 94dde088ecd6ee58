"""Store the views that are new, and found classes."""

import numpy as np

from mgc_ros.memory import edits
from mgc_ros.memory.matching import match
from mgc_ros.memory.pictures import Pictures
from mgc_ros.memory.recogniser import Sighting
from mgc_ros.memory.roster import LOOSE, NONE
from mgc_ros.memory.scale import NEW_VIEW
from mgc_ros.memory.store import Store
from mgc_ros.memory.strands import Strand
from mgc_ros.records.tracks import View

REMEMBERED_VIEWS = 16  # of a strand, to tell with hindsight where it ended up


def keep(store: Store, sighting: Sighting) -> set[int]:
    """Gives the classes that have gained views."""
    strand, class_id = sighting.strand, sighting.class_id
    with store.lock:
        if sighting.founding and strand.class_id == NONE:
            # Its twin may have founded a class since the frame path last looked.
            strand.class_id = match(store, sighting.views[-1].track.signature[None])[0].recognised
            if strand.class_id == NONE:
                return _found(store, sighting)
        if sighting.founding:
            class_id = strand.class_id
        home = store.catalogue.roster.classes.resolve(class_id)
        if home == NONE and class_id != LOOSE:
            return set()  # forgotten meanwhile
        added = [_add(store, strand, view, home) for view in sighting.views]
        if any(added):
            store.thin()
        return {home} if any(added) else set()


def _found(store: Store, sighting: Sighting) -> set[int]:
    """The id is on the disk before anyone is told it, so that no kill can make it be given out twice."""
    strand = sighting.strand
    if not _has_room(store):
        return set()
    for view in sighting.views:
        _add(store, strand, view, LOOSE)
    own = np.intersect1d(store.catalogue.manifolds[LOOSE].ids, strand.stored).tolist()
    if not own:
        return set()
    with store.writing() as file:
        class_id = edits.new_id(file)
        rows = [(class_id, _number(store, strand), view) for view in own]
        file.run_each("UPDATE views SET class = ?, strand = ? WHERE id = ?", rows)
        file.touch(class_id, LOOSE)
    strand.stored, strand.class_id = own, class_id
    store.thin()
    return {class_id}


def _has_room(store: Store) -> bool:
    """Not if people have decided on so many classes that one view each fills the memory."""
    manifolds = store.catalogue.manifolds
    most = store.settings.max_views
    return len(manifolds) <= most or sum(manifold.pinned.any() for manifold in manifolds.values()) < most


def _add(store: Store, strand: Strand, view: View, class_id: int) -> bool:
    signature = view.track.signature
    hits = store.finder.search(signature[None], 1)
    nearest, owner, distance = int(hits.views[0, 0]), int(hits.classes[0, 0]), hits.distances[0, 0] / store.scale.unit
    entries = store.catalogue.roster.classes.entries
    new = bool(np.isinf(distance) or distance > max(NEW_VIEW, entries[owner].spacing * 1.001))
    if new:
        nearest = store.add(class_id, _number(store, strand), signature, Pictures.of(view.crop, view.track.patch))
    if nearest not in strand.stored and (new or class_id in (owner, LOOSE)):
        strand.stored = [*strand.stored[1 - REMEMBERED_VIEWS :], nearest]
    return new


def _number(store: Store, strand: Strand) -> int:
    strand.number = strand.number or store.take_id("next_strand")
    return strand.number
