"""The frame path: label each track, and decide which of its views are worth the keeper's time."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mgc_ros.memory.recognition import hand_filter
from mgc_ros.memory.recognition.final_labels import Trace, traces_of
from mgc_ros.memory.recognition.labels import label_of, score_of
from mgc_ros.memory.recognition.matching import Match, match
from mgc_ros.memory.recognition.tracklets import Followed, Strand
from mgc_ros.memory.storage.class_model import FIRST_VIEW
from mgc_ros.memory.storage.store import Store
from mgc_ros.memory.thresholds import CLEAR_LEAD, JUMP, SAME_CLASS
from mgc_ros.records.tracks import UNKNOWN, Label, Track, Tracking, View

SETTLE_FRAMES = 3  # that must agree before a track is bound to a known class
FOUND_FRAMES = 5  # of a thing at rest before it gets a class of its own
DOUBTED_FRAMES = 30  # the same after a track's look has jumped, which is most often a bad segment
RESTLESS_FRAMES = 90  # the same for a thing that moves or floats: longer than a hand takes to pass
VERDICT_FRAMES = 30  # the longest wait for an embedding
DOUBTFUL_LINK = 0.5  # the tracker's confidence
MOST_STRANDS = 4  # of one track
MOST_HELD = 12  # views of one strand
GONE_FRAMES = 15  # a track missed for so long gives up the views that it holds
MOST_ABSENT = 500  # tracks that may yet come back
CUT_SHARE = 0.34  # if no more of the tracks than this go on into the next frame, the scene has changed
SCORE_PACE = 0.3  # the latest frame's share in a track's score


@dataclass(frozen=True, eq=False)
class Sighting:
    """Work for the keeper: views to store if they are new."""

    strand: Strand
    views: list[View]
    class_id: int  # -1 stores them loose
    founding: bool = False  # the strand has earned a class


class Recogniser:
    """`submit` takes sightings; `ask` takes a strand's first view, to work out what needs more than a frame's time."""

    def __init__(
        self,
        store: Store,
        submit: Callable[[Sighting], None],
        ask: Callable[[Strand, View], None],
        embedded: bool,
        archiving: bool,
    ) -> None:
        self._store, self._submit, self._ask = store, submit, ask
        self._embedded, self._archiving = embedded, archiving
        self._present: dict[str, dict[int, Followed]] = defaultdict(dict)
        self._absent: dict[tuple[str, int], Followed] = {}  # the latest last
        self._archive: dict[tuple[str, int], tuple[Trace, ...]] = {}

    def observe(self, tracking: Tracking, source: str) -> tuple[Label, ...]:
        tracks, views = tracking.tracks, {view.track.id: view for view in tracking.views}
        matches = match(self._store, np.array([track.signature for track in tracks])) if tracks else []
        places = {track.id: track.segment.centre for track in tracks if not track.segment.partial}
        labels = []
        for track, found in zip(tracks, matches, strict=True):
            followed = self._followed(source, track.id)
            if track.id in places:
                strand = self._strand(followed, track, found)
                if (view := views.get(track.id)) is not None and np.array_equal(view.track.signature, track.signature):
                    self._hold(strand, views.pop(track.id))
                self._weigh(followed, track, found, places)
            elif not followed.strands and (area := track.segment.box[2] * track.segment.box[3]) > followed.glimpse_area:
                followed.glimpse, followed.glimpse_area = track.signature.copy(), area
            labels.append(self._label(followed, track, found))
        for view in tracking.views:
            if view.track.id in views and not view.track.segment.partial:
                self._take_stray(self._followed(source, view.track.id), view)
        if tracks or not tracking.views:
            self._count_absences(source, {track.id for track in tracks})
        return tuple(labels)

    def end_tracks(self, source: str) -> None:
        for track_id, followed in self._present.pop(source, {}).items():
            self._let_go((source, track_id), followed, cut=followed.absent <= 0)

    def sources(self) -> list[str]:
        return list(self._present)

    def traces(self, track_id: int, source: str) -> tuple[Trace, ...]:
        key = source, track_id
        followed = self._present.get(source, {}).get(track_id) or self._absent.get(key)
        return traces_of(followed) if followed else self._archive.get(key, ())

    def _followed(self, source: str, track_id: int) -> Followed:
        present = self._present[source]
        if track_id not in present:
            present[track_id] = self._absent.pop((source, track_id), Followed())
            present[track_id].absent = -1
        return present[track_id]

    def _strand(self, followed: Followed, track: Track, found: Match) -> Strand:
        """The strand that this look goes on from, or a new one; it becomes the current one."""
        limit = JUMP if track.confidence >= DOUBTFUL_LINK else SAME_CLASS
        gaps = [self._gap(strand, track, found) for strand in followed.strands]
        fitting = [index for index, gap in enumerate(gaps) if gap <= limit]
        if fitting:  # one with a class wins back the track as soon as it fits
            index = min(fitting, key=lambda index: (followed.strands[index].class_id == UNKNOWN, gaps[index]))
            strand = followed.strands.pop(index)
            strand.look = track.signature.copy()
        else:
            strand = Strand(track.signature.copy())
            if len(followed.strands) >= MOST_STRANDS:
                followed.strands.remove(min(followed.strands, key=lambda strand: strand.frames))
        followed.strands.append(strand)
        return strand

    def _gap(self, strand: Strand, track: Track, found: Match) -> float:
        return min(self._store.scale.between(strand.look, track.signature), found.distance(strand.class_id))

    def _hold(self, strand: Strand, view: View) -> None:
        if not strand.asked:
            strand.asked = True
            self._ask(strand, view)
        if strand.class_id != UNKNOWN:
            self._submit(Sighting(strand, [view], strand.class_id))
            return
        if len(strand.held) >= MOST_HELD:
            del strand.held[1::2]
        strand.held.append(view)

    def _take_stray(self, followed: Followed, view: View) -> None:
        """A view that has come apart from its frame. It may be late, so it does not move the track's strands on."""
        found = match(self._store, view.track.signature[None])[0]
        gaps = [self._gap(strand, view.track, found) for strand in followed.strands]
        if gaps and min(gaps) <= (JUMP if view.track.confidence >= DOUBTFUL_LINK else SAME_CLASS):
            self._hold(followed.strands[gaps.index(min(gaps))], view)
        else:
            self._hold(self._strand(followed, view.track, found), view)

    def _weigh(self, followed: Followed, track: Track, found: Match, places: dict[int, np.ndarray]) -> None:
        """Add one whole frame to the evidence on the current strand's class."""
        strand, classes = followed.strands[-1], self._store.catalogue.roster.classes
        strand.frames += 1
        if strand.class_id != UNKNOWN:  # it goes where a split has taken its views
            home = self._store.finder.class_of(strand.stored[-1]) if strand.stored else UNKNOWN
            strand.class_id = classes.resolve(strand.class_id if home == UNKNOWN else home)
        if strand.class_id != UNKNOWN:
            self._weigh_rival(followed, found)
        else:
            guess = (strand.verdict or found).recognised
            strand.streak = strand.streak + 1 if guess == strand.guess else 1
            strand.guess = guess = classes.resolve(guess)
            strand.unclaimed += 1
            if self._embedded and strand.verdict is None and strand.frames < VERDICT_FRAMES:
                strand.places = strand.places or places
            elif guess != UNKNOWN and strand.streak >= SETTLE_FRAMES:
                strand.class_id, strand.streak, strand.unclaimed, strand.verdict = guess, 0, 0, None
            else:
                self._weigh_founding(followed, track, places)
        if strand.class_id != UNKNOWN and strand.held:
            held, strand.held = strand.held, []
            self._submit(Sighting(strand, held, strand.class_id))

    def _weigh_rival(self, followed: Followed, found: Match) -> None:
        """Leave a class only for one that is clearly nearer for several frames, as it is after a split."""
        strand = followed.strands[-1]
        rival = found.recognised
        if rival == UNKNOWN or found.distance(rival) + CLEAR_LEAD > found.distance(strand.class_id):
            strand.streak = 0
            return
        strand.streak, strand.rival = strand.streak + 1 if rival == strand.rival else 1, rival
        if strand.streak >= SETTLE_FRAMES:
            followed.strands[-1] = Strand(strand.look, rival, frames=strand.streak, asked=True)

    def _weigh_founding(self, followed: Followed, track: Track, places: dict[int, np.ndarray]) -> None:
        strand = followed.strands[-1]
        strand.places = strand.places or places
        if strand.unclaimed % FOUND_FRAMES or not strand.held:
            return
        strand.restless = hand_filter.moves(track.id, strand.places, places) or hand_filter.floats(strand.held[-1].crop)
        strand.places = places
        doubted = any(other.class_id != UNKNOWN for other in followed.strands)
        if strand.unclaimed >= (RESTLESS_FRAMES if strand.restless else DOUBTED_FRAMES if doubted else FOUND_FRAMES):
            held, strand.unclaimed, strand.places, strand.verdict = strand.held, 0, {}, None
            strand.held = held[-1:]  # to ask again with, if learning is off
            self._submit(Sighting(strand, held, UNKNOWN, founding=True))

    def _label(self, followed: Followed, track: Track, found: Match) -> Label:
        catalogue = self._store.catalogue
        classes, strands = catalogue.roster.classes, followed.strands
        settled = (item for strand in reversed(strands) if (item := classes.resolve(strand.class_id)) != UNKNOWN)
        guess = classes.resolve(strands[-1].guess if strands else found.recognised)
        class_id = next(settled, guess)
        if (manifold := catalogue.manifolds.get(class_id)) is None or class_id == UNKNOWN:
            followed.class_id = UNKNOWN
            return label_of(catalogue, UNKNOWN, kind=strands[-1].kind if strands else UNKNOWN)
        if class_id != followed.class_id and class_id not in found.distances:  # founded in this very frame
            found = match(self._store, track.signature[None])[0]
        score = score_of(catalogue, found, class_id)
        if class_id != followed.class_id:
            followed.class_id, followed.view, followed.score = class_id, UNKNOWN, score
        elif not (track.segment.partial and strands):  # a cut-off look says little against what the whole one said
            followed.score += SCORE_PACE * (score - followed.score)
        if strands and classes.resolve(strands[-1].class_id) == class_id:
            strands[-1].score = followed.score
        if manifold.chart is None:
            followed.view = FIRST_VIEW
        elif followed.view == UNKNOWN or not track.segment.partial:
            followed.view = int(manifold.chart.model.assign(track.patch[None], held=[followed.view])[0])
        return label_of(catalogue, class_id, followed.view, followed.score, strands[-1].kind if strands else UNKNOWN)

    def _count_absences(self, source: str, seen: set[int]) -> None:
        present = self._present[source]
        before = [track_id in seen for track_id, followed in present.items() if followed.absent == 0]
        cut = sum(before) <= CUT_SHARE * len(before)
        for track_id, followed in list(present.items()):
            followed.absent = 0 if track_id in seen else max(followed.absent, 0) + 1
            if followed.absent >= (1 if cut else GONE_FRAMES):
                self._let_go((source, track_id), present.pop(track_id), cut and followed.absent == 1)

    def _let_go(self, key: tuple[str, int], followed: Followed, cut: bool) -> None:
        """A thing seen too briefly for a class is stored loose, where other glimpses of it may find it.

        That is only if the scene was `cut`: what flickers away while the rest stays is a bad segment.
        """
        self._absent[key] = followed
        if len(self._absent) > MOST_ABSENT:
            traces = traces_of(self._absent.pop(oldest := next(iter(self._absent))))
            if self._archiving:
                self._archive[oldest] = traces
        longest = max(followed.strands, key=lambda strand: strand.frames, default=None)
        for strand in followed.strands:
            held, strand.held, strand.places = strand.held, [], {}
            if held and (
                strand.class_id != UNKNOWN
                or (cut and strand is longest and not strand.restless and not hand_filter.floats(held[-1].crop))
            ):
                self._submit(Sighting(strand, held, strand.class_id))
