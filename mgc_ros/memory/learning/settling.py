"""Settle which class a tracklet belongs to, on all that has been seen of it so far."""

from itertools import compress

import numpy as np

from mgc_ros.identity.model import ALIKE, REFUTED
from mgc_ros.memory.recognition.identification import Identifier, Verdict
from mgc_ros.memory.recognition.recogniser import Request
from mgc_ros.memory.recognition.relighting import Relighter
from mgc_ros.memory.recognition.tracklets import Tracklet
from mgc_ros.memory.storage import joins, view_rows
from mgc_ros.memory.storage.store import Store
from mgc_ros.records import UNKNOWN

FOUNDER_SCORE = 0.99  # a class means the thing that it was created for, so only a bad track can make it wrong


def settle(identifier: Identifier, relighter: Relighter, request: Request) -> Verdict:
    """Bind the tracklet to the class that it surely shows, and release it from one that the evidence refutes."""
    store, tracklet = identifier.store, request.tracklet
    tracklet.companions |= {other.class_id for other in request.companions} - {UNKNOWN}
    current = store.snapshot.registry.classes.resolve(tracklet.class_id)
    verdict, gains = _judge(identifier, relighter, request, current)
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
        if gains is not None and tracklet.gains is None and current == found != UNKNOWN:
            _drop_own_views(store, tracklet, current)
        tracklet.gains = gains if current != UNKNOWN and (current == found or tracklet.gains is not None) else None
        score = FOUNDER_SCORE if current != UNKNOWN and _defines(store, tracklet, current) else verdict.score(current)
        tracklet.score, tracklet.class_id = score, current
        if store.learning and not tracklet.partial:
            _note_companions(store, request)
    return verdict


def _judge(
    identifier: Identifier, relighter: Relighter, request: Request, current: int
) -> tuple[Verdict, np.ndarray | None]:
    """The verdict on the tracklet as it was seen or, if that recognises nothing, under another light; and its gains."""
    tracklet = request.tracklet
    if tracklet.gains is None:
        verdict = identifier.identify(tracklet.views(), tracklet.number, tracklet.companions, current)
        if not is_new(verdict):
            return verdict, None
    for gains, prior in relighter.candidates(tracklet, request.companions):
        views = relighter.views(tracklet, gains)
        relit = identifier.identify(views, tracklet.number, tracklet.companions, current, prior)
        if tracklet.gains is not None or not is_new(relit):
            return relit, gains
    return verdict, None


def _drop_own_views(store: Store, tracklet: Tracklet, class_id: int) -> None:
    """What it stored before its light was known would look foreign in the class, and reclustering would part it."""
    views = store.snapshot.views_by_class[class_id]
    own = views.ids[_own(store, tracklet, class_id) & ~views.pinned].tolist()
    if store.learning and 0 < len(own) < len(views):
        with store.writing() as file:
            view_rows.delete(file, own)
            file.touch(class_id)
        tracklet.stored = []


def is_new(verdict: Verdict) -> bool:
    """False also where it is surely one of two classes, and cannot be told which."""
    return verdict.probability(verdict.likeliest) < verdict.needed


def number_of(store: Store, tracklet: Tracklet) -> int:
    """Its id in the file, which it is given on first use."""
    tracklet.number = tracklet.number or store.take_id("next_strand")
    return tracklet.number


def _note_companions(store: Store, request: Request) -> None:
    """Keep for reclustering which look-alikes were in the frame."""

    def stored_as(tracklet: Tracklet) -> int:
        """One that has shown nothing new is known by the tracklet whose view it repeats."""
        if not tracklet.stored:
            return number_of(store, tracklet)
        views = store.snapshot.views_by_class[store.index.class_of(tracklet.stored[-1])]
        return int(next(iter(views.tracklets[views.ids == tracklet.stored[-1]]), number_of(store, tracklet)))

    if others := [other for other in request.companions if not other.partial]:
        offsets = np.array([other.seen.signatures[-1] for other in others]) - request.tracklet.seen.signatures[-1]
        for other in compress(others, np.einsum("ij,ij->i", offsets, offsets) < (ALIKE * store.scale.unit) ** 2):
            store.seen_together.append((stored_as(request.tracklet), stored_as(other)))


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
