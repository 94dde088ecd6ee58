"""Give a track its final label, after all the joins and splits since it was seen."""

from bisect import bisect_right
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


Stretch = tuple[TrackletSummary, ...]  # a track's tracklets from one change of scene to the next


def stretches_of(history: TrackHistory) -> tuple[Stretch, ...]:
    return tuple(tuple(map(_summary, tracklets)) for tracklets in (*history.earlier, history.tracklets) if tracklets)


def _summary(it: Tracklet) -> TrackletSummary:
    return TrackletSummary(
        it.frames, it.first_stamp, it.last_stamp, it.class_id, tuple(it.stored), it.score, it.kind, _few_views(it)
    )


def _few_views(tracklet: Tracklet) -> Views | None:
    if tracklet.class_id != UNKNOWN:
        return None
    return tracklet.views(most=KEPT_APPEARANCES)


def final_labels(identifier: Identifier, stretches: Sequence[Stretch], stamps: Iterable[int | None]) -> list[Label]:
    """For each stamp, the class of the tracklet at that time; or, failing that, of most frames of its stretch.

    None stands for the longest stretch.
    """
    stretches = stretches or [()]
    starts = [min(it.first_stamp for it in stretch) for stretch in stretches[1:]]
    longest = max(range(len(stretches)), key=lambda index: sum(it.frames for it in stretches[index]))
    classes, labels = [_labelled(identifier, stretch) for stretch in stretches], []
    for stamp in stamps:
        labelled, usual = classes[longest if stamp is None else bisect_right(starts, stamp)]
        own = (label for it, label in labelled if stamp is not None and it.first_stamp <= stamp <= it.last_stamp)
        labels.append(next(own, usual))
    return labels


def _labelled(identifier: Identifier, summaries: Stretch) -> tuple[list[tuple[TrackletSummary, Label]], Label]:
    """The tracklets that have a class, the shortest first, with their labels; and the label of most frames."""
    snapshot, frames = identifier.store.snapshot, Counter[int]()
    labelled: list[tuple[TrackletSummary, Label]] = []
    by_class = {UNKNOWN: label_of(snapshot, UNKNOWN, kind=summaries[-1].kind if summaries else UNKNOWN)}
    for summary in sorted(summaries, key=lambda it: it.last_stamp - it.first_stamp):  # one may lie inside another
        class_id, score = _class_of(identifier, summary)
        if (class_id := snapshot.registry.classes.resolve(class_id)) != UNKNOWN:
            frames[class_id] += max(summary.frames, 1)
            by_class[class_id] = label_of(snapshot, class_id, score=score)
            labelled.append((summary, by_class[class_id]))
    return labelled, by_class[frames.most_common(1)[0][0] if frames else UNKNOWN]


def _class_of(identifier: Identifier, summary: TrackletSummary) -> tuple[int, float]:
    homes = Counter(home for view in summary.stored if (home := identifier.store.index.class_of(view)) != UNKNOWN)
    if homes:
        return homes.most_common(1)[0][0], summary.score or LIKELY  # reclustering has joined what had no score
    if summary.views is None:
        return summary.class_id, summary.score
    verdict = identifier.identify(summary.views)
    # A whole glimpse has given all the evidence that it could. A partial one is more often of something unknown.
    cautious = summary.views.partial or verdict.registry.classes.name(verdict.likeliest)
    needed = verdict.needed if cautious else min(verdict.needed, LIKELY)
    return (verdict.likeliest, score) if (score := verdict.score(verdict.likeliest)) >= needed else (UNKNOWN, 0)
