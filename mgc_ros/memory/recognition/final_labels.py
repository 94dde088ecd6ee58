"""Give a track its final label, after all the joins and splits since it was seen."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mgc_ros.identity.model import LIKELY
from mgc_ros.identity.views import Views
from mgc_ros.memory.recognition.identification import Identifier
from mgc_ros.memory.recognition.labels import label_of
from mgc_ros.memory.recognition.tracklets import TrackHistory, Tracklet
from mgc_ros.records.tracks import UNKNOWN, Label

KEPT_APPEARANCES = 3  # of a tracklet that never had a class


class TrackletSummary(NamedTuple):
    """The little that is kept of a tracklet, since a long recording has very many."""

    frames: int  # in which it was whole
    first_stamp: int
    last_stamp: int
    class_id: int
    stored: tuple[int, ...]
    score: float
    kind: int
    views: Views | None  # only where it never had a class


def summarise_tracklets(history: TrackHistory) -> tuple[TrackletSummary, ...]:
    return tuple(
        TrackletSummary(
            it.frames, it.first_stamp, it.last_stamp, it.class_id, tuple(it.stored), it.score, it.kind, _few_views(it)
        )
        for it in history.tracklets
    )


def _few_views(tracklet: Tracklet) -> Views | None:
    if tracklet.class_id != UNKNOWN:
        return None
    return tracklet.views(most=KEPT_APPEARANCES)


def final_labels(
    identifier: Identifier, summaries: Sequence[TrackletSummary], stamps: Iterable[int | None]
) -> list[Label]:
    """For each stamp, the class of the tracklet at that time; or, failing that, of most of the track's frames."""
    snapshot, frames = identifier.store.snapshot, Counter[int]()
    labelled: list[tuple[TrackletSummary, Label]] = []
    by_class = {UNKNOWN: label_of(snapshot, UNKNOWN, kind=summaries[-1].kind if summaries else UNKNOWN)}
    for summary in sorted(summaries, key=lambda it: it.last_stamp - it.first_stamp):  # one may lie inside another
        class_id, score = _class_of(identifier, summary)
        if (class_id := snapshot.registry.classes.resolve(class_id)) != UNKNOWN:
            frames[class_id] += max(summary.frames, 1)
            by_class[class_id] = label_of(snapshot, class_id, score=score)
            labelled.append((summary, by_class[class_id]))
    usual = by_class[frames.most_common(1)[0][0] if frames else UNKNOWN]
    return [
        next((label for it, label in labelled if stamp is not None and it.first_stamp <= stamp <= it.last_stamp), usual)
        for stamp in stamps
    ]


def _class_of(identifier: Identifier, summary: TrackletSummary) -> tuple[int, float]:
    homes = Counter(home for view in summary.stored if (home := identifier.store.index.class_of(view)) != UNKNOWN)
    if homes:
        return homes.most_common(1)[0][0], summary.score or LIKELY  # reclustering has joined what had no score
    if summary.views is None:
        return summary.class_id, summary.score
    verdict = identifier.identify(summary.views)
    # A thing that was never seen whole has given all the evidence that it could.
    needed = (
        LIKELY if summary.views.partial and not verdict.registry.classes.name(verdict.likeliest) else verdict.needed
    )
    return (verdict.likeliest, score) if (score := verdict.score(verdict.likeliest)) >= needed else (UNKNOWN, 0)
