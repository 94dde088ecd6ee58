"""Settle which class a tracklet belongs to, on all that has been seen of it so far."""

import numpy as np

from mgc_ros.identity.model import REFUTED, SURE
from mgc_ros.memory.recognition.identification import Identifier, Verdict
from mgc_ros.memory.recognition.recogniser import Request
from mgc_ros.memory.recognition.tracklets import Tracklet
from mgc_ros.memory.storage import joins, view_rows
from mgc_ros.memory.storage.store import Store
from mgc_ros.records import UNKNOWN

FOUNDER_SCORE = 0.99  # a class means the thing that it was created for, so only a bad track can make it wrong


def settle(identifier: Identifier, request: Request) -> Verdict:
    """Bind the tracklet to the class that it surely shows, and release it from one that the evidence refutes."""
    store, tracklet = identifier.store, request.tracklet
    tracklet.companions |= {other.class_id for other in request.companions} - {UNKNOWN}
    current = store.snapshot.registry.classes.resolve(tracklet.class_id)
    verdict = identifier.identify(tracklet.views(), tracklet.number, tracklet.companions, also=current)
    with store.lock:
        if current not in store.snapshot.views_by_class:  # a person has just merged or forgotten it
            return verdict
        if current != UNKNOWN and not _defines(store, tracklet, current) and verdict.probability(current) < REFUTED:
            current = _release(store, tracklet, current)
        found = store.snapshot.registry.classes.resolve(verdict.recognised)
        if current == UNKNOWN:
            current = found
        elif found not in (UNKNOWN, current) and _is_alone(store, tracklet, current):
            current = _join(store, current, found)
        score = FOUNDER_SCORE if current != UNKNOWN and _defines(store, tracklet, current) else verdict.score(current)
        tracklet.score, tracklet.class_id = score, current
    return verdict


def is_new(verdict: Verdict) -> bool:
    """False also where it is surely one of two classes, and cannot be told which."""
    return verdict.probability(verdict.likeliest) < SURE


def _own(store: Store, tracklet: Tracklet, class_id: int) -> np.ndarray:
    return store.snapshot.views_by_class[class_id].tracklets == tracklet.number


def _is_alone(store: Store, tracklet: Tracklet, class_id: int) -> bool:
    return bool(_own(store, tracklet, class_id).all())


def _defines(store: Store, tracklet: Tracklet, class_id: int) -> bool:
    """Whether the class was made for this tracklet, or a person has said that it belongs there."""
    pinned = store.snapshot.views_by_class[class_id].pinned[_own(store, tracklet, class_id)]
    return class_id == tracklet.founded or bool(pinned.any()) or _is_alone(store, tracklet, class_id)


def _join(store: Store, own: int, other: int) -> int:
    if not (store.learning and store.snapshot.may_join(own, other)):
        return own
    with store.writing() as file:
        resolve = store.snapshot.registry.classes.resolve
        if (resolve(own), resolve(other)) == (own, other):  # or another process has edited them meanwhile
            joins.join(file, own, other)
    store.changed.add(own := store.snapshot.registry.classes.resolve(own))
    store.evict()
    return own


def _release(store: Store, tracklet: Tracklet, class_id: int) -> int:
    """Take its views out of the class. Gives the class that it had founded, if that lives again; else -1."""
    own = store.snapshot.views_by_class[class_id].ids[_own(store, tracklet, class_id)].tolist()
    class_now = UNKNOWN
    if own and store.learning:
        with store.writing() as file:
            if tracklet.founded != UNKNOWN and joins.take_back(file, tracklet.founded):
                class_now = tracklet.founded
            else:
                view_rows.move(file, own, UNKNOWN)
                file.touch(class_id, UNKNOWN)
        store.changed |= {class_id, class_now}
    tracklet.stored = [view for view in tracklet.stored if view in own and store.learning]
    return class_now
