"""Store the views that add something new, and create classes for new objects."""

from collections.abc import Iterator

import numpy as np

from mgc_ros.ferns.patch import sketch_of
from mgc_ros.memory.recognition.matching import match
from mgc_ros.memory.recognition.recogniser import StoreRequest
from mgc_ros.memory.recognition.tracklets import Tracklet
from mgc_ros.memory.storage import capacity, edits, view_rows
from mgc_ros.memory.storage.pictures import Pictures
from mgc_ros.memory.storage.store import Store
from mgc_ros.records import UNKNOWN
from mgc_ros.records.tracks import View

REMEMBERED_VIEWS = 16  # view ids kept for each tracklet, to find its class after later merges and splits


def store_views(store: Store, request: StoreRequest) -> set[int]:
    """Store those of the request's views that are new. Gives the classes that have gained views."""
    tracklet, class_id = request.tracklet, request.class_id
    with store.lock:
        if request.creates_class and tracklet.class_id == UNKNOWN:
            # An identical object may have been given a class since the request was made.
            tracklet.class_id = match(store, request.views[-1].track.signature[None])[0].recognised
            if tracklet.class_id == UNKNOWN:
                return _create_class(store, request)
        if request.creates_class:
            class_id = tracklet.class_id
        home = store.snapshot.registry.classes.resolve(class_id)
        if home == UNKNOWN and class_id != UNKNOWN:
            return set()  # forgotten meanwhile
        added = [_add(store, tracklet, view, home) for view in request.views]
        if any(added):
            store.evict()
        return {home} if any(added) else set()


def _create_class(store: Store, request: StoreRequest) -> set[int]:
    """The id is on the disk before it is published, so that a kill cannot make it be given out twice."""
    tracklet = request.tracklet
    if not capacity.has_room(store.snapshot.views_by_class, store.snapshot.caps):
        return set()
    for view in request.views:
        _add(store, tracklet, view, UNKNOWN)
    own = np.intersect1d(store.snapshot.views_by_class[UNKNOWN].ids, tracklet.stored).tolist()
    if not own:
        return set()
    with store.writing() as file:
        class_id = edits.new_class(file)
        view_rows.assign(file, own, class_id, _tracklet_id(store, tracklet))
        file.touch(class_id, UNKNOWN)
    tracklet.stored, tracklet.class_id = own, class_id
    store.evict()
    return {class_id}


def _add(store: Store, tracklet: Tracklet, view: View, class_id: int) -> bool:
    signature, sketch = view.track.signature, sketch_of(view.track.patch)
    owner, view_id = _duplicate(store, signature, sketch, class_id)
    if new := view_id == UNKNOWN:
        view_id = store.add(
            class_id, _tracklet_id(store, tracklet), signature, sketch, Pictures.of(view.crop, view.track.patch)
        )
    if view_id not in tracklet.stored and class_id in (owner, UNKNOWN):
        tracklet.stored = [*tracklet.stored[1 - REMEMBERED_VIEWS :], view_id]
    return new


def _duplicate(store: Store, signature: np.ndarray, sketch: np.ndarray, class_id: int) -> tuple[int, int]:
    """The class and id of a stored view that shows the same, in this class or the nearest; else this class and -1."""
    point = store.scale.with_sketch(signature, sketch)

    def owners() -> Iterator[int]:
        yield class_id
        if (nearest := int(store.index.search(signature[None], 1).classes[0, 0])) != class_id:
            yield nearest

    for owner in owners():
        if len(class_views := store.snapshot.views_by_class[owner]):
            gaps = store.view_gaps(owner, point[None])[0]
            if gaps.min() <= store.min_view_gap(owner):
                return owner, int(class_views.ids[gaps.argmin()])
    return class_id, UNKNOWN


def _tracklet_id(store: Store, tracklet: Tracklet) -> int:
    tracklet.number = tracklet.number or store.take_id("next_strand")
    return tracklet.number
