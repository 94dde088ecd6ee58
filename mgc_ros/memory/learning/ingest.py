"""Store the views that add something new, and create classes for new objects."""

from collections.abc import Iterator

import numpy as np

from mgc_ros.ferns.patch import sketch_of
from mgc_ros.memory.learning.settling import FOUNDER_SCORE, number_of
from mgc_ros.memory.recognition.identification import Identifier
from mgc_ros.memory.recognition.recogniser import Request
from mgc_ros.memory.recognition.tracklets import Tracklet
from mgc_ros.memory.storage import capacity, edits, view_rows
from mgc_ros.memory.storage.pictures import Pictures
from mgc_ros.memory.storage.store import Store
from mgc_ros.memory.view_spacing import MIN_VIEW_GAP
from mgc_ros.records import UNKNOWN
from mgc_ros.records.tracks import View

REMEMBERED_VIEWS = 16  # view ids kept for each tracklet, to find its class after later joins and splits


def store_views(identifier: Identifier, request: Request) -> set[int]:
    """Store those of the request's views that are new. Gives the classes that have gained views. Hold the lock."""
    store, tracklet = identifier.store, request.tracklet
    home = store.snapshot.registry.classes.resolve(tracklet.class_id)
    if home == UNKNOWN and tracklet.class_id != UNKNOWN:
        return set()  # forgotten meanwhile
    if added := sum(_add(identifier, tracklet, view, home) for view in request.views):
        store.evict()
    return {home} if added else set()


def create_class(identifier: Identifier, request: Request) -> set[int]:
    """Give the tracklet a class of its own.

    The id is on the disk before it is published, so that a kill cannot make it be given out twice. Hold the lock.
    """
    store, tracklet = identifier.store, request.tracklet
    if not capacity.has_room(store.snapshot.views_by_class, store.snapshot.caps):
        return set()
    for view in request.views:
        _add(identifier, tracklet, view, UNKNOWN)
    unassigned = store.snapshot.views_by_class[UNKNOWN]
    own = unassigned.ids[np.isin(unassigned.ids, tracklet.stored) | (unassigned.tracklets == tracklet.number)].tolist()
    if not own:
        return set()
    with store.writing() as file:
        class_id = edits.new_class(file)
        view_rows.assign(file, own, class_id, number_of(store, tracklet))
        file.touch(class_id, UNKNOWN)
    tracklet.stored, tracklet.founded, tracklet.score = own[-REMEMBERED_VIEWS:], class_id, FOUNDER_SCORE
    tracklet.class_id = class_id
    store.evict()
    return {class_id}


def _add(identifier: Identifier, tracklet: Tracklet, view: View, class_id: int) -> bool:
    store, signature, patch = identifier.store, view.track.signature, view.track.patch
    owner, view_id = _duplicate(store, signature, sketch := sketch_of(patch), class_id)
    if new := view_id == UNKNOWN:
        view_id = store.add(class_id, number_of(store, tracklet), signature, sketch, Pictures.of(view.crop, patch))
        identifier.remember(view_id, patch)
    if view_id not in tracklet.stored and class_id == owner:
        tracklet.stored = [*tracklet.stored[1 - REMEMBERED_VIEWS :], view_id]
    return new


def _duplicate(store: Store, signature: np.ndarray, sketch: np.ndarray, class_id: int) -> tuple[int, int]:
    """The class and id of a stored view that shows the same; else this class and -1.

    It is looked for in this class, and in the nearest if a person has decided on that: its views stay its own.
    """
    point = store.scale.with_sketch(signature, sketch)

    def owners() -> Iterator[int]:
        yield class_id
        if not any(views.decided for views in store.snapshot.views_by_class.values()):
            return
        nearest = int(store.index.search(signature[None], 1).classes[0, 0])
        if nearest not in (class_id, UNKNOWN) and store.snapshot.is_decided(nearest):
            yield nearest

    for owner in owners():
        if len(class_views := store.snapshot.views_by_class[owner]):
            gaps = store.view_gaps(owner, point[None])[0]
            if gaps.min() <= (store.min_view_gap(owner) if owner == class_id else MIN_VIEW_GAP):
                return owner, int(class_views.ids[gaps.argmin()])
    return class_id, UNKNOWN
