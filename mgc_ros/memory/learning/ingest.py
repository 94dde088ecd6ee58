"""Store the views that are new, and found classes."""

from collections.abc import Iterator

import numpy as np

from mgc_ros.ferns.patch import sketch_of
from mgc_ros.memory.recognition.matching import match
from mgc_ros.memory.recognition.recogniser import Sighting
from mgc_ros.memory.recognition.tracklets import Strand
from mgc_ros.memory.storage import edits
from mgc_ros.memory.storage.pictures import Pictures
from mgc_ros.memory.storage.registry import LOOSE, NONE
from mgc_ros.memory.storage.store import Store
from mgc_ros.memory.thresholds import least_novelty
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
    return len(manifolds) <= most or sum(bool(manifold.pinned.any()) for manifold in manifolds.values()) < most


def _add(store: Store, strand: Strand, view: View, class_id: int) -> bool:
    signature, sketch = view.track.signature, sketch_of(view.track.patch)
    owner, view_id = _duplicate(store, signature, sketch, class_id)
    if new := view_id == NONE:
        view_id = store.add(
            class_id, _number(store, strand), signature, sketch, Pictures.of(view.crop, view.track.patch)
        )
    if view_id not in strand.stored and class_id in (owner, LOOSE):
        strand.stored = [*strand.stored[1 - REMEMBERED_VIEWS :], view_id]
    return new


def _duplicate(store: Store, signature: np.ndarray, sketch: np.ndarray, class_id: int) -> tuple[int, int]:
    """The class and id of a stored view that shows the same, in this class or the nearest; else this class and -1."""
    catalogue, scale = store.catalogue, store.scale
    point = scale.sided(signature, sketch)

    def owners() -> Iterator[int]:
        yield class_id
        if (nearest := int(store.finder.search(signature[None], 1).classes[0, 0])) != class_id:
            yield nearest

    for owner in owners():
        if len(manifold := catalogue.manifolds[owner]):
            gaps = np.square(manifold.points(scale) - point).sum(axis=1)
            if gaps.min() <= least_novelty(catalogue.roster.classes.entries[owner].spacing) ** 2:
                return owner, int(manifold.ids[gaps.argmin()])
    return class_id, NONE


def _number(store: Store, strand: Strand) -> int:
    strand.number = strand.number or store.take_id("next_strand")
    return strand.number
