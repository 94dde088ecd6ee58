"""Label the tracks of each frame, and choose the views to store and the objects that get a new class."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mgc_ros.memory.recognition import hand_filter
from mgc_ros.memory.recognition.final_labels import TrackletSummary, summarise_tracklets
from mgc_ros.memory.recognition.labels import label_of, score_of
from mgc_ros.memory.recognition.matching import ClassMatch, match
from mgc_ros.memory.recognition.tracklets import TrackHistory, Tracklet
from mgc_ros.memory.storage.class_model import FIRST_VIEW_CLUSTER
from mgc_ros.memory.storage.store import Store
from mgc_ros.memory.thresholds import MAX_STEP_DISTANCE, SAME_CLASS_DISTANCE, SWITCH_MARGIN
from mgc_ros.records.tracks import UNKNOWN, Label, Track, Tracking, View

SETTLE_FRAMES = 3  # that must agree before a track is bound to a known class
NEW_CLASS_FRAMES = 5  # of a thing at rest before it gets a class of its own
DOUBTED_FRAMES = 30  # the same after a track's signature has jumped, which is most often a bad segment
MOVING_FRAMES = 90  # the same for a thing that moves or floats: longer than a hand takes to pass
EMBEDDING_WAIT_FRAMES = 30  # the longest wait for an embedding
MIN_LINK_CONFIDENCE = 0.5  # the tracker's confidence
MAX_TRACKLETS = 4  # of one track
MAX_HELD_VIEWS = 12  # views of one tracklet
GONE_FRAMES = 15  # a track missed for so long gives up the views that it holds
MAX_ABSENT_TRACKS = 500  # tracks that may yet come back
SCENE_CUT_SHARE = 0.34  # if no more of the tracks than this go on into the next frame, the scene has changed
SCORE_SMOOTHING = 0.3  # the latest frame's share in a track's score


@dataclass(frozen=True, eq=False)
class StoreRequest:
    """Views to store if they are new."""

    tracklet: Tracklet
    views: list[View]
    class_id: int  # -1 stores them unassigned
    creates_class: bool = False  # the tracklet is to get a class of its own


class Recogniser:
    """`submit` queues views for storing. `ask` queues a tracklet's first view for its embedding and its kind."""

    def __init__(
        self,
        store: Store,
        submit: Callable[[StoreRequest], None],
        ask: Callable[[Tracklet, View], None],
        embedded: bool,
        archiving: bool,
    ) -> None:
        self._store, self._submit, self._ask = store, submit, ask
        self._embedded, self._archiving = embedded, archiving
        self._present: dict[str, dict[int, TrackHistory]] = defaultdict(dict)
        self._absent: dict[tuple[str, int], TrackHistory] = {}  # the latest last
        self._archive: dict[tuple[str, int], tuple[TrackletSummary, ...]] = {}

    def observe(self, tracking: Tracking, source: str) -> tuple[Label, ...]:
        tracks, views = tracking.tracks, {view.track.id: view for view in tracking.views}
        matches = match(self._store, np.array([track.signature for track in tracks])) if tracks else []
        centres = {track.id: track.segment.centre for track in tracks if not track.segment.partial}
        labels = []
        for track, found in zip(tracks, matches, strict=True):
            history = self._history(source, track.id)
            if track.id in centres:
                tracklet = self._tracklet(history, track, found)
                if (view := views.get(track.id)) is not None and np.array_equal(view.track.signature, track.signature):
                    self._hold(tracklet, views.pop(track.id))
                self._weigh(history, track, found, centres)
            elif not history.tracklets and (area := track.segment.box[2] * track.segment.box[3]) > history.partial_area:
                history.partial_signature, history.partial_area = track.signature.copy(), area
            labels.append(self._label(history, track, found))
        for view in tracking.views:
            if view.track.id in views and not view.track.segment.partial:
                self._take_lone_view(self._history(source, view.track.id), view)
        if tracks or not tracking.views:
            self._count_absences(source, {track.id for track in tracks})
        return tuple(labels)

    def end_tracks(self, source: str) -> None:
        for track_id, history in self._present.pop(source, {}).items():
            self._end_track((source, track_id), history, cut=history.absent <= 0)

    def sources(self) -> list[str]:
        return list(self._present)

    def tracklet_summaries(self, track_id: int, source: str) -> tuple[TrackletSummary, ...]:
        key = source, track_id
        history = self._present.get(source, {}).get(track_id) or self._absent.get(key)
        return summarise_tracklets(history) if history else self._archive.get(key, ())

    def _history(self, source: str, track_id: int) -> TrackHistory:
        present = self._present[source]
        if track_id not in present:
            present[track_id] = self._absent.pop((source, track_id), TrackHistory())
            present[track_id].absent = -1
        return present[track_id]

    def _tracklet(self, history: TrackHistory, track: Track, found: ClassMatch) -> Tracklet:
        """The tracklet that this signature goes on from, or a new one; it becomes the current one."""
        limit = MAX_STEP_DISTANCE if track.confidence >= MIN_LINK_CONFIDENCE else SAME_CLASS_DISTANCE
        gaps = [self._gap(tracklet, track, found) for tracklet in history.tracklets]
        fitting = [index for index, gap in enumerate(gaps) if gap <= limit]
        if fitting:  # one with a class wins back the track as soon as it fits
            index = min(fitting, key=lambda index: (history.tracklets[index].class_id == UNKNOWN, gaps[index]))
            tracklet = history.tracklets.pop(index)
            tracklet.signature = track.signature.copy()
        else:
            tracklet = Tracklet(track.signature.copy())
            if len(history.tracklets) >= MAX_TRACKLETS:
                history.tracklets.remove(min(history.tracklets, key=lambda tracklet: tracklet.frames))
        history.tracklets.append(tracklet)
        return tracklet

    def _gap(self, tracklet: Tracklet, track: Track, found: ClassMatch) -> float:
        return min(self._store.scale.between(tracklet.signature, track.signature), found.distance(tracklet.class_id))

    def _hold(self, tracklet: Tracklet, view: View) -> None:
        if not tracklet.asked:
            tracklet.asked = True
            self._ask(tracklet, view)
        if tracklet.class_id != UNKNOWN:
            self._submit(StoreRequest(tracklet, [view], tracklet.class_id))
            return
        if len(tracklet.held) >= MAX_HELD_VIEWS:
            del tracklet.held[1::2]
        tracklet.held.append(view)

    def _take_lone_view(self, history: TrackHistory, view: View) -> None:
        """A view that has come apart from its frame. It may be late, so it does not move the track's tracklets on."""
        found = match(self._store, view.track.signature[None])[0]
        gaps = [self._gap(tracklet, view.track, found) for tracklet in history.tracklets]
        if gaps and min(gaps) <= (
            MAX_STEP_DISTANCE if view.track.confidence >= MIN_LINK_CONFIDENCE else SAME_CLASS_DISTANCE
        ):
            self._hold(history.tracklets[gaps.index(min(gaps))], view)
        else:
            self._hold(self._tracklet(history, view.track, found), view)

    def _weigh(self, history: TrackHistory, track: Track, found: ClassMatch, centres: dict[int, np.ndarray]) -> None:
        """Add one whole frame to the evidence on the current tracklet's class."""
        tracklet, classes = history.tracklets[-1], self._store.snapshot.registry.classes
        tracklet.frames += 1
        if tracklet.class_id != UNKNOWN:  # it goes where a split has taken its views
            home = self._store.index.class_of(tracklet.stored[-1]) if tracklet.stored else UNKNOWN
            tracklet.class_id = classes.resolve(tracklet.class_id if home == UNKNOWN else home)
        if tracklet.class_id != UNKNOWN:
            self._weigh_competitor(history, found)
        else:
            guess = (tracklet.embedding_match or found).recognised
            tracklet.streak = tracklet.streak + 1 if guess == tracklet.guess else 1
            tracklet.guess = guess = classes.resolve(guess)
            tracklet.frames_unassigned += 1
            if self._embedded and tracklet.embedding_match is None and tracklet.frames < EMBEDDING_WAIT_FRAMES:
                tracklet.centres = tracklet.centres or centres
            elif guess != UNKNOWN and tracklet.streak >= SETTLE_FRAMES:
                tracklet.class_id, tracklet.embedding_match = guess, None
                tracklet.streak = tracklet.frames_unassigned = 0
            else:
                self._weigh_new_class(history, track, centres)
        if tracklet.class_id != UNKNOWN and tracklet.held:
            held, tracklet.held = tracklet.held, []
            self._submit(StoreRequest(tracklet, held, tracklet.class_id))

    def _weigh_competitor(self, history: TrackHistory, found: ClassMatch) -> None:
        """Leave a class only for one that is clearly nearer for several frames, as it is after a split."""
        tracklet = history.tracklets[-1]
        competing_class = found.recognised
        if competing_class == UNKNOWN or found.distance(competing_class) + SWITCH_MARGIN > found.distance(
            tracklet.class_id
        ):
            tracklet.streak = 0
            return
        tracklet.streak = tracklet.streak + 1 if competing_class == tracklet.competing_class else 1
        tracklet.competing_class = competing_class
        if tracklet.streak >= SETTLE_FRAMES:
            history.tracklets[-1] = Tracklet(tracklet.signature, competing_class, frames=tracklet.streak, asked=True)

    def _weigh_new_class(self, history: TrackHistory, track: Track, centres: dict[int, np.ndarray]) -> None:
        tracklet = history.tracklets[-1]
        tracklet.centres = tracklet.centres or centres
        if tracklet.frames_unassigned % NEW_CLASS_FRAMES or not tracklet.held:
            return
        tracklet.moving = hand_filter.moves(track.id, tracklet.centres, centres) or hand_filter.floats(
            tracklet.held[-1].crop
        )
        tracklet.centres = centres
        doubted = any(other.class_id != UNKNOWN for other in history.tracklets)
        if tracklet.frames_unassigned >= (
            MOVING_FRAMES if tracklet.moving else DOUBTED_FRAMES if doubted else NEW_CLASS_FRAMES
        ):
            held, tracklet.frames_unassigned, tracklet.centres, tracklet.embedding_match = tracklet.held, 0, {}, None
            tracklet.held = held[-1:]  # to ask again with, if learning is off
            self._submit(StoreRequest(tracklet, held, UNKNOWN, creates_class=True))

    def _label(self, history: TrackHistory, track: Track, found: ClassMatch) -> Label:
        snapshot = self._store.snapshot
        classes, tracklets = snapshot.registry.classes, history.tracklets
        settled = (item for tracklet in reversed(tracklets) if (item := classes.resolve(tracklet.class_id)) != UNKNOWN)
        guess = classes.resolve(tracklets[-1].guess if tracklets else found.recognised)
        class_id = next(settled, guess)
        if (class_views := snapshot.views_by_class.get(class_id)) is None or class_id == UNKNOWN:
            history.class_id = UNKNOWN
            return label_of(snapshot, UNKNOWN, kind=tracklets[-1].kind if tracklets else UNKNOWN)
        if class_id != history.class_id and class_id not in found.distances:  # created in this very frame
            found = match(self._store, track.signature[None])[0]
        score = score_of(snapshot, found, class_id)
        if class_id != history.class_id:
            history.class_id, history.view, history.score = class_id, UNKNOWN, score
        elif not (
            track.segment.partial and tracklets
        ):  # a cut-off signature says little against what the whole one said
            history.score += SCORE_SMOOTHING * (score - history.score)
        if tracklets and classes.resolve(tracklets[-1].class_id) == class_id:
            tracklets[-1].score = history.score
        if class_views.model is None:
            history.view = FIRST_VIEW_CLUSTER
        elif history.view == UNKNOWN or not track.segment.partial:
            history.view = int(class_views.model.ferns.assign(track.patch[None], held=[history.view])[0])
        return label_of(snapshot, class_id, history.view, history.score, tracklets[-1].kind if tracklets else UNKNOWN)

    def _count_absences(self, source: str, seen: set[int]) -> None:
        present = self._present[source]
        before = [track_id in seen for track_id, history in present.items() if history.absent == 0]
        cut = sum(before) <= SCENE_CUT_SHARE * len(before)
        for track_id, history in list(present.items()):
            history.absent = 0 if track_id in seen else max(history.absent, 0) + 1
            if history.absent >= (1 if cut else GONE_FRAMES):
                self._end_track((source, track_id), present.pop(track_id), cut and history.absent == 1)

    def _end_track(self, key: tuple[str, int], history: TrackHistory, cut: bool) -> None:
        """A thing seen too briefly for a class is stored unassigned, where other views of it may find it.

        That is only if the scene was `cut`: what flickers away while the rest stays is a bad segment.
        """
        self._absent[key] = history
        if len(self._absent) > MAX_ABSENT_TRACKS:
            tracklet_summaries = summarise_tracklets(self._absent.pop(oldest := next(iter(self._absent))))
            if self._archiving:
                self._archive[oldest] = tracklet_summaries
        longest = max(history.tracklets, key=lambda tracklet: tracklet.frames, default=None)
        for tracklet in history.tracklets:
            held, tracklet.held, tracklet.centres = tracklet.held, [], {}
            if held and (
                tracklet.class_id != UNKNOWN
                or (cut and tracklet is longest and not tracklet.moving and not hand_filter.floats(held[-1].crop))
            ):
                self._submit(StoreRequest(tracklet, held, tracklet.class_id))
