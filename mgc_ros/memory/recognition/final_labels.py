"""The class that a track has ended up in, after all the merges and splits since."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from mgc_ros.memory.recognition.labels import label_of, score_of
from mgc_ros.memory.recognition.matching import match
from mgc_ros.memory.recognition.tracklets import Followed
from mgc_ros.memory.storage.store import Store
from mgc_ros.memory.thresholds import CUT_OFF, SAME_CLASS, SAME_MANIFOLD
from mgc_ros.records.tracks import UNKNOWN, Label


class Trace(NamedTuple):
    """The little that is kept of a strand, since a long recording has very many."""

    frames: int  # in which it was whole
    class_id: int
    stored: tuple[int, ...]
    score: float
    kind: int
    look: np.ndarray | None  # only where it never had a class


def traces_of(followed: Followed) -> tuple[Trace, ...]:
    if not followed.strands and followed.glimpse is not None:
        return (Trace(0, UNKNOWN, (), 0, UNKNOWN, followed.glimpse),)
    return tuple(
        Trace(s.frames, s.class_id, tuple(s.stored), s.score, s.kind, s.look if s.class_id == UNKNOWN else None)
        for s in followed.strands
    )


def final_label(store: Store, traces: tuple[Trace, ...]) -> Label:
    """The class of most of the track's frames. It has no view cluster, as a track shows many."""
    catalogue, frames, scores = store.catalogue, Counter[int](), {}
    for trace in sorted(traces, key=lambda trace: trace.frames):
        homes = Counter(home for view in trace.stored if (home := store.finder.class_of(view)) != UNKNOWN)
        class_id, score = homes.most_common(1)[0][0] if homes else trace.class_id, trace.score
        if trace.look is not None:
            found = match(store, trace.look[None])[0]
            if class_id == UNKNOWN and found.distance(found.nearest) <= _reach(trace):
                class_id = found.nearest
            score = score_of(catalogue, found, class_id)
        if (class_id := catalogue.roster.classes.resolve(class_id)) != UNKNOWN:
            frames[class_id] += max(trace.frames, 1)
            scores[class_id] = score
    if not frames:
        return label_of(catalogue, UNKNOWN, kind=traces[-1].kind if traces else UNKNOWN)
    class_id = frames.most_common(1)[0][0]
    return label_of(catalogue, class_id, score=scores[class_id])


def _reach(trace: Trace) -> float:
    """A glimpse may well be an odd view of a known thing. What stayed unknown frame after frame is most likely new."""
    return (CUT_OFF, SAME_MANIFOLD, SAME_CLASS)[min(trace.frames, 2)]
