"""Give a track its final label, after all the merges and splits since it was seen."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from mgc_ros.memory.recognition.labels import label_of, score_of
from mgc_ros.memory.recognition.matching import match
from mgc_ros.memory.recognition.tracklets import TrackHistory
from mgc_ros.memory.storage.store import Store
from mgc_ros.memory.thresholds import PARTIAL_MATCH_DISTANCE, SAME_CLASS_DISTANCE, SAME_MANIFOLD_DISTANCE
from mgc_ros.records.tracks import UNKNOWN, Label


class TrackletSummary(NamedTuple):
    """The little that is kept of a tracklet, since a long recording has very many."""

    frames: int  # in which it was whole
    class_id: int
    stored: tuple[int, ...]
    score: float
    kind: int
    signature: np.ndarray | None  # only where it never had a class


def summarise_tracklets(history: TrackHistory) -> tuple[TrackletSummary, ...]:
    if not history.tracklets and history.partial_signature is not None:
        return (TrackletSummary(0, UNKNOWN, (), 0, UNKNOWN, history.partial_signature),)
    return tuple(
        TrackletSummary(
            s.frames, s.class_id, tuple(s.stored), s.score, s.kind, s.signature if s.class_id == UNKNOWN else None
        )
        for s in history.tracklets
    )


def final_label(store: Store, tracklet_summaries: tuple[TrackletSummary, ...]) -> Label:
    """The class of most of the track's frames. It has no view cluster, as a track shows many."""
    snapshot, frames, scores = store.snapshot, Counter[int](), {}
    for summary in sorted(tracklet_summaries, key=lambda summary: summary.frames):
        homes = Counter(home for view in summary.stored if (home := store.index.class_of(view)) != UNKNOWN)
        class_id, score = homes.most_common(1)[0][0] if homes else summary.class_id, summary.score
        if summary.signature is not None:
            found = match(store, summary.signature[None])[0]
            if class_id == UNKNOWN and found.distance(found.nearest) <= _max_distance(summary):
                class_id = found.nearest
            score = score_of(snapshot, found, class_id)
        if (class_id := snapshot.registry.classes.resolve(class_id)) != UNKNOWN:
            frames[class_id] += max(summary.frames, 1)
            scores[class_id] = score
    if not frames:
        return label_of(snapshot, UNKNOWN, kind=tracklet_summaries[-1].kind if tracklet_summaries else UNKNOWN)
    class_id = frames.most_common(1)[0][0]
    return label_of(snapshot, class_id, score=scores[class_id])


def _max_distance(summary: TrackletSummary) -> float:
    """The largest distance that still matches. It shrinks with the frames for which the object stayed unknown."""
    return (PARTIAL_MATCH_DISTANCE, SAME_MANIFOLD_DISTANCE, SAME_CLASS_DISTANCE)[min(summary.frames, 2)]
