"""The work on each frame: follow each track's tracklets, label it, and request the work that takes longer."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from mgc_ros.identity.model import ALIKE
from mgc_ros.identity.views import Views
from mgc_ros.memory.recognition import presence
from mgc_ros.memory.recognition.continuity import continued
from mgc_ros.memory.recognition.final_labels import Stretch, stretches_of
from mgc_ros.memory.recognition.identification import Identifier
from mgc_ros.memory.recognition.labels import label_of
from mgc_ros.memory.recognition.tracklets import (
    MAX_APPEARANCES,
    MAX_FUSED_FRAMES,
    Appearances,
    Presence,
    TrackHistory,
    Tracklet,
)
from mgc_ros.memory.storage.class_model import FIRST_VIEW_CLUSTER, ClassModel
from mgc_ros.records.tracks import UNKNOWN, Label, Track, Tracking, View

MAX_HELD_VIEWS, MAX_SAMPLES = 12, 6  # of one tracklet
MAX_STRETCHES = 16  # of one track, between changes of scene
GONE_FRAMES = 15  # a track missed for so long gives up the views that it holds
MAX_ABSENT_TRACKS = 500  # tracks that may yet come back
SCENE_CUT_SHARE = 0.34  # if no more of the tracks than this go on into the next frame, the scene has changed
ASK_AGAIN_GROWTH = 1.5  # a tracklet is identified again when its appearances, or a partial one's box, grow so much
EMBEDDED_VIEWS = (1, 3, 9)  # which of a tracklet's views are embedded for it


@dataclass(frozen=True, eq=False)
class Request:
    """Work on a tracklet that is done away from the frame path."""

    tracklet: Tracklet
    views: list[View] = field(default_factory=list)  # to store if they are new; unassigned if it has no class
    identify: bool = False  # first judge its class anew
    companions: tuple[Tracklet, ...] = ()  # the others in the frame
    creates_class: bool = False  # if it is not recognised, it is to get a class of its own


class Recogniser:
    """`submit` and `embed` queue their work if `background`, and else do it at once."""

    def __init__(
        self,
        identifier: Identifier,
        submit: Callable[[Request], None],
        embed: Callable[[Tracklet, View], None],
        background: bool,
    ) -> None:
        self._identifier, self._store = identifier, identifier.store
        self._submit, self._embed, self._background = submit, embed, background
        self._present: dict[str, dict[int, TrackHistory]] = defaultdict(dict)
        self._watches: dict[str, presence.Watch] = defaultdict(presence.Watch)
        self._absent: dict[tuple[str, int], TrackHistory] = {}  # the latest last
        self._archive: dict[tuple[str, int], tuple[Stretch, ...]] = {}

    def observe(self, tracking: Tracking, source: str) -> tuple[Label, ...]:
        tracks, stamp = tracking.tracks, tracking.stamp
        histories = [self._history(source, track.id) for track in tracks]
        current: list[Tracklet] = []
        if tracks or not tracking.views:
            current = self._follow_scene(source, histories, tracks, stamp)
        rows = {track.id: row for row, track in enumerate(tracks)}
        for view in (view for view in tracking.views if not view.track.segment.partial):
            row = rows.get(view.track.id)
            if row is not None and not current[row].partial and _is_same_frame(view.track, tracks[row]):
                self._hold(current[row], view)
            else:  # it has come apart from its frame, and may be early or late
                history, alone = self._history(source, view.track.id), Appearances([view.track], self._store.scale)
                self._hold(continued(self._identifier.model, history, alone, 0, stamp), view)
        if not tracks and tracking.views:
            return ()
        earned = self._watches[source].earned(stamp, tracks, current)
        for track, tracklet in zip(tracks, current, strict=True):
            tracklet.last_stamp = stamp
            self._request(tracklet, track, tracklet in earned, current)
        return tuple(map(self._label, histories, tracks))

    def end_tracks(self, source: str) -> None:
        self._watches.pop(source, None)
        for track_id, history in self._present.pop(source, {}).items():
            self._end_track((source, track_id), history, cut=history.absent <= 0)

    def sources(self) -> list[str]:
        return list(self._present)

    def stretches(self, track_id: int, source: str) -> tuple[Stretch, ...]:
        key = source, track_id
        history = self._present.get(source, {}).get(track_id) or self._absent.get(key)
        return stretches_of(history) if history else self._archive.get(key, ())

    def _history(self, source: str, track_id: int) -> TrackHistory:
        present = self._present[source]
        if track_id not in present:
            present[track_id] = self._absent.pop((source, track_id), TrackHistory())
            present[track_id].absent, present[track_id].returned = -1, True
        return present[track_id]

    def _follow_scene(
        self, source: str, histories: list[TrackHistory], tracks: tuple[Track, ...], stamp: int
    ) -> list[Tracklet]:
        """Add the frame to each track's history, and end the tracks that have gone. Gives the current tracklets."""
        present, frame = self._present[source], Appearances(tracks, self._store.scale)
        kept = {row: history for row, history in enumerate(histories) if history.absent == 0}
        cut = len(kept) <= SCENE_CUT_SHARE * sum(history.absent == 0 for history in present.values())
        for row, history in kept.items() if cut else ():
            known = any(tracklet.class_id != UNKNOWN for tracklet in history.tracklets)
            if not (known or history.tracklets[-1].resembles(frame, row, ALIKE * self._store.scale.unit)):
                self._release_views(history, cut=True)  # only its place has carried the track into the new scene
                history.earlier = (*history.earlier[1 - MAX_STRETCHES :], history.tracklets)
                history.tracklets, history.partial_area = [], 0
        for row, history in enumerate(histories):
            self._advance(history, frame, row, stamp)
        seen = {track.id for track in tracks}
        for track_id, history in list(present.items()):
            history.absent = 0 if track_id in seen else max(history.absent, 0) + 1
            if history.absent >= (1 if cut else GONE_FRAMES):
                self._end_track((source, track_id), present.pop(track_id), cut and history.absent == 1)
        return [history.tracklets[-1] for history in histories]

    def _advance(self, history: TrackHistory, frame: Appearances, row: int, stamp: int) -> None:
        """Add a frame, and put its tracklet last. A partial frame counts only while the track has never been whole."""
        segment = frame.tracks[row].segment
        area = segment.box[2] * segment.box[3]
        if not segment.partial:
            tracklet = continued(self._identifier.model, history, frame, row, stamp)
            history.tracklets.append(history.tracklets.pop(history.tracklets.index(tracklet)))
            tracklet.frames += 1
        elif all(it.partial for it in history.tracklets) and area >= ASK_AGAIN_GROWTH * history.partial_area:
            history.tracklets, history.partial_area = [Tracklet.of(frame, row, stamp, partial=True)], area

    def _hold(self, tracklet: Tracklet, view: View) -> None:
        if len(tracklet.held) >= MAX_HELD_VIEWS:
            del tracklet.held[1::2]
        tracklet.held.append(view)
        tracklet.views_received += 1
        tracklet.samples = (*tracklet.samples[:: 1 if len(tracklet.samples) < MAX_SAMPLES else 2], view)
        if tracklet.views_received in EMBEDDED_VIEWS:
            self._embed(tracklet, view)

    def _request(self, tracklet: Tracklet, track: Track, earned: bool, frame: list[Tracklet]) -> None:
        """Have the tracklet identified if there is new evidence, and its views stored once it has a class."""
        store = self._store
        if self._background and not (tracklet.changes_when_asked or tracklet.partial):  # until the full answer comes
            verdict = self._identifier.identify(Views(tracklet.seen.signatures[-1:]))
            tracklet.class_id, tracklet.score = verdict.recognised, verdict.score(verdict.recognised)
        moved = False
        if (was := tracklet.class_id) != UNKNOWN:  # it goes where a join or a split has taken its views
            home = store.index.class_of(tracklet.stored[-1]) if tracklet.stored else UNKNOWN
            if moved := (now := store.snapshot.registry.classes.resolve(was if home == UNKNOWN else home)) != was:
                tracklet.class_id = now  # and its score, which was for the other class, is judged anew
        creates = earned and tracklet.class_id == UNKNOWN
        if creates or moved or _has_new_evidence(tracklet, store.edits, not track.segment.partial):
            tracklet.changes_when_asked, tracklet.edits_when_asked = tracklet.changes, store.edits
            tracklet.embedded_anew = False
            others = tuple(other for other in frame if other is not tracklet)
            self._submit(Request(tracklet, list(tracklet.held) if creates else [], True, others, creates))
        if tracklet.class_id != UNKNOWN and tracklet.held:
            held, tracklet.held = tracklet.held, []
            self._submit(Request(tracklet, held))

    def _label(self, history: TrackHistory, track: Track) -> Label:
        snapshot, current = self._store.snapshot, history.tracklets[-1]
        class_id = snapshot.registry.classes.resolve(current.class_id)
        if class_id != history.class_id:
            history.class_id, history.view = class_id, UNKNOWN
        if class_id != UNKNOWN:
            _follow_view(history, track, snapshot.views_by_class[class_id].model)
        score = 0.0 if class_id == UNKNOWN else current.score
        if history.labelled != (inputs := (snapshot, class_id, history.view, score, current.kind)):
            history.label, history.labelled = label_of(*inputs), inputs
        return history.label

    def _end_track(self, key: tuple[str, int], history: TrackHistory, cut: bool) -> None:
        self._absent[key], history.viewed, history.labelled = history, (), ()  # they would keep a snapshot alive
        if len(self._absent) > MAX_ABSENT_TRACKS:
            stretches = stretches_of(self._absent.pop(oldest := next(iter(self._absent))))
            if not self._background:
                self._archive[oldest] = stretches
        self._release_views(history, cut)

    def _release_views(self, history: TrackHistory, cut: bool) -> None:
        """A thing seen too briefly for a class is stored unassigned, where other views of it may find it.

        That is only if the scene was `cut`: what flickers away while the rest stays is a bad segment.
        """
        longest = max(history.tracklets, key=lambda tracklet: tracklet.frames, default=None)
        for tracklet in history.tracklets:
            if (held := tracklet.held) and (
                tracklet.class_id != UNKNOWN or (cut and tracklet is longest and presence.rests(tracklet))
            ):
                self._submit(Request(tracklet, held))
            tracklet.held, tracklet.samples = [], tracklet.samples[-1:]
            tracklet.presence = Presence(tracklet.presence.seconds)


def _is_same_frame(one: Track, other: Track) -> bool:
    return one is other or one.signature.tobytes() == other.signature.tobytes()


def _follow_view(history: TrackHistory, track: Track, model: ClassModel | None) -> None:
    """Ask the ferns which side is showing, unless it looks as it did when they were last asked."""
    viewed = model, history.tracklets[-1], history.tracklets[-1].showing
    if model is None:
        history.view = FIRST_VIEW_CLUSTER
    elif history.view == UNKNOWN or (not track.segment.partial and viewed != history.viewed):
        history.view, history.viewed = int(model.ferns.assign(track.patch[None], held=[history.view])[0]), viewed


def _has_new_evidence(tracklet: Tracklet, edits: int, whole: bool) -> bool:
    if tracklet.class_id != UNKNOWN and tracklet.changes > MAX_APPEARANCES:
        return False  # its stored views now hold more of the evidence than it does, so reclustering judges
    before = tracklet.changes_when_asked
    grown = tracklet.changes >= min(ASK_AGAIN_GROWTH * before, before + MAX_APPEARANCES / 4)
    steadied = whole and tracklet.frames == MAX_FUSED_FRAMES
    return grown or steadied or tracklet.embedded_anew or tracklet.edits_when_asked != edits
