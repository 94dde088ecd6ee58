"""Data association: assign segments to tracks by appearance and position, allowing for the camera's motion."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mgc_ros.ferns.tracking.association.appearance import (
    AppearanceModel,
    Descriptors,
    TrackAppearance,
    appearance_log_odds,
)
from mgc_ros.ferns.tracking.association.continuity import (
    MAX_GAP_FRAMES,
    Continuity,
    Snapshot,
    Verdict,
    check,
    snapshots_of,
)
from mgc_ros.ferns.tracking.association.ego_motion import GravityAlignedFrame, camera_motion, position_odds
from mgc_ros.ferns.tracking.association.frame_changes import still_there
from mgc_ros.ferns.tracking.association.kinematics import Kinematics
from mgc_ros.ferns.tracking.association.pairing import Pair, best_pairs
from mgc_ros.ferns.tracking.association.reidentification import Reidentifier, TrackViews
from mgc_ros.ferns.tracking.association.track_state import TrackState
from mgc_ros.ferns.tracking.association.visibility import at_border, inside, vacant
from mgc_ros.ferns.tracking.settings import TrackerSettings
from mgc_ros.identity.model import ONE_TRACK, SURE
from mgc_ros.records.scene import Scene, Segment
from mgc_ros.records.tracks import Observation

UNCONFIRMED_MISSED_FRAMES = 3  # an unconfirmed track ends once it has been missed this often
MAX_MISSING_TRACKS = 64
# The error of a segment's centre: a constant, plus a share of its extent (larger if it is partial).
SIGMA_METRES, SIGMA_PER_EXTENT, PARTIAL_SIGMA_PER_EXTENT = 0.012, 0.08, 0.25
POSE_TRUST_LOG_ODDS = 12.0  # against camera motion that the pose does not report; finite, as a robot's pose can jump
UNSTEADY_TRUST = 0.25  # the say in the camera's motion of an object that is entering, leaving or missing
# That a segment at a track's position is its object and no replacement, before looking at it.
MAX_STAY_LOG_ODDS, GONE_STAY_LOG_ODDS = 3.0, -2.0
# Added at the image's edge, where a sliver shows too little to judge by. The next whole sighting is checked again.
BORDER_LOG_ODDS = 4.0
TWIN_LOG_ODDS = 2.0  # by appearance: two segments that both fit a track this well cannot be told apart
SCENE_CUT_SHARE = 1 / 3  # a frame in which a smaller share of the objects goes on shows another scene
# A track's log odds are raised with its age, by up to this share at this many sightings.
FULL_AGE_SIGHTINGS, AGE_BONUS = 30, 0.5
HALF_CONFIDENCE_LOG_ODDS = 4.0  # a match with these log odds has confidence 0.5
MERGED_EXTENT_RATIO = 1.1  # a segment must be this much larger than a track to hold a second object
EXTENT_LEARNING_RATE = 0.3

Matches = dict[int, tuple[int, Verdict]]  # a segment's row → its track's column, and the verdict on that match


class Assignment(NamedTuple):
    """The track that a segment belongs to."""

    id: int
    confidence: float = 1.0
    merged: bool = False  # the segment also holds another track's object, or is only a part of its own


def checked_pairs(gains: np.ndarray, judge: Callable[[list[Pair]], list[Verdict]]) -> dict[Pair, Verdict]:
    """The best pairs among those that `judge` gives positive log odds. Only chosen pairs are judged."""
    gains, verdicts = gains.copy(), dict[Pair, Verdict]()
    while True:
        pairs = best_pairs(gains)
        if new := [pair for pair in pairs if pair not in verdicts]:
            verdicts.update(zip(new, judge(new), strict=True))
        if not (refused := [pair for pair in new if verdicts[pair].log_odds <= 0]):
            return {pair: verdicts[pair] for pair in pairs}
        for pair in refused:
            gains[pair] = 0


@dataclass(frozen=True, eq=False)
class Measurements:
    """What association uses of one frame's segments, with a row for each."""

    segments: Sequence[Segment]
    descriptors: Descriptors
    snapshots: Sequence[Snapshot]
    signatures: Sequence[np.ndarray]
    positions: np.ndarray  # metres, in the gravity-aligned frame
    extents: np.ndarray  # diagonals of the 3-D boxes
    position_sigmas: np.ndarray  # the uncertainty of each position, in metres
    partial: np.ndarray
    at_border: Sequence[bool]


@dataclass(frozen=True, eq=False)
class Evidence:
    """What speaks for each pair of a segment and a track."""

    cues: np.ndarray  # (segments, tracks, 3), of the appearance model
    appearance: np.ndarray  # (segments, tracks) log odds
    position: np.ndarray


class Associator:
    """Keeps a map of the objects, seen or not, which moves with the camera."""

    def __init__(self, settings: TrackerSettings, ids: Iterator[int]) -> None:
        self._settings, self._ids = settings, ids
        self._appearance_model = AppearanceModel(settings.tracker_ferns, settings.seed)
        self._reidentifier = Reidentifier()
        self._map_frame = GravityAlignedFrame()
        self._tracks: list[TrackState] = []
        self._kinematics = Kinematics()  # with a row for each of the tracks
        self._seconds, self._frame = 0.0, 0

    @property
    def alive(self) -> Collection[int]:
        return [track.id for track in self._tracks]

    def assign(
        self, scene: Scene, observations: Sequence[Observation], patches: np.ndarray, seconds: float
    ) -> list[Assignment]:
        """The track of each segment."""
        self._advance(scene, seconds)
        if not observations:
            self._mark_gone(scene, self._missing({}))
            for track in self._tracks:
                track.missed += 1
            return []
        measured = self._describe(scene, observations, patches)
        matches: Matches = {}
        merged: set[int] = set()
        if self._tracks:
            cues = self._appearance_model.cues(measured.descriptors, [track.appearance for track in self._tracks])
            appearance = appearance_log_odds(cues, measured.partial)
            evidence = Evidence(cues, appearance, self._compensate_camera_motion(scene, measured, appearance))
            matches = self._match(scene, measured, evidence)
            self._mark_gone(scene, self._missing(matches))
            merged = self._match_merged(measured, matches) | {row for row, (_, it) in matches.items() if it.partial}
            self._reidentify(measured, matches, merged, evidence)
        for column in self._missing(matches):
            self._tracks[column].missed += 1
        self._start_tracks(measured, matches)
        self._update_places(measured, matches, merged)
        return [self._update_track(measured, row, *matches[row], row in merged) for row in range(len(observations))]

    def _advance(self, scene: Scene, seconds: float) -> None:
        tracks, oldest = self._tracks, seconds - self._settings.forget_after
        waited_for = [
            column
            for column, t in enumerate(tracks)
            if t.missed and t.last_seen >= oldest and (t.missed < UNCONFIRMED_MISSED_FRAMES or t.confirmed)
        ]
        waited_for.sort(key=lambda column: -tracks[column].last_seen)
        kept = [column for column, track in enumerate(tracks) if not track.missed] + waited_for[:MAX_MISSING_TRACKS]
        self._tracks = [tracks[column] for column in kept]
        self._kinematics.keep(kept)
        self._kinematics.predict(seconds - self._seconds)
        self._seconds, self._frame = seconds, self._frame + 1
        self._map_frame.update(scene)

    def _describe(self, scene: Scene, observations: Sequence[Observation], patches: np.ndarray) -> Measurements:
        segments, signatures = [it.segment for it in observations], [it.signature for it in observations]
        positions = self._map_frame.from_optical(np.array([segment.centre for segment in segments]))
        sizes = np.array([segment.size for segment in segments], float)
        extents, partial = np.linalg.norm(sizes, axis=1), np.array([segment.partial for segment in segments], bool)
        sigmas = SIGMA_METRES + extents * np.where(partial, PARTIAL_SIGMA_PER_EXTENT, SIGMA_PER_EXTENT)
        descriptors = self._appearance_model.describe(patches, sizes)
        snapshots = snapshots_of(scene, segments, patches, descriptors, self._frame)
        cut_off = [at_border(scene, segment) for segment in segments]
        return Measurements(segments, descriptors, snapshots, signatures, positions, extents, sigmas, partial, cut_off)

    def _compensate_camera_motion(self, scene: Scene, measured: Measurements, appearance: np.ndarray) -> np.ndarray:
        """Move the map with the camera. Gives the log odds (segments, tracks) from positions alone."""
        known = self._kinematics
        variances = (measured.position_sigmas[:, None] ** 2 + known.sigmas**2) / 2
        steady = ~measured.partial[:, None] & [not (t.missed or t.continuity.last.partial) for t in self._tracks]
        trust, cost = np.where(steady, 1, UNSTEADY_TRUST), POSE_TRUST_LOG_ODDS * scene.frame.anchored
        known.move(camera_motion(known.positions, measured.positions, variances, appearance, trust, cost))
        return np.log(position_odds(known.positions, measured.positions, variances))

    def _match(self, scene: Scene, measured: Measurements, evidence: Evidence) -> Matches:
        """Pair segments with the tracks that are expected near them, and that they go on from."""
        tracks, log_odds = self._tracks, evidence.appearance + evidence.position
        for column in np.flatnonzero((evidence.appearance[~measured.partial] > TWIN_LOG_ODDS).sum(axis=0) > 1):
            tracks[column].has_twin = True
        entering = [t.at_border and not t.continuity.last_whole for t in tracks]
        allowance = BORDER_LOG_ODDS * (np.array(measured.at_border)[:, None] | entering)
        # Older tracks are favoured, so that a short-lived fragment's track does not take over the object.
        ages = np.minimum(np.array([track.sightings for track in tracks]) / FULL_AGE_SIGHTINGS, 1)
        gains = (log_odds + np.maximum(allowance, MAX_STAY_LOG_ODDS)) * (1 + AGE_BONUS * ages)
        gains[(evidence.position < 0) & [track.missed > 0 for track in tracks]] = 0
        gains[:, [track.gone and track.missed > MAX_GAP_FRAMES for track in tracks]] = 0

        pairs = checked_pairs(gains, lambda pairs: self._judge(measured, evidence.cues, allowance, pairs))
        expected_matches = min(sum(not track.missed for track in tracks), len(log_odds))
        if len(pairs) < SCENE_CUT_SHARE * expected_matches:
            pairs = {pair: verdict for pair, verdict in pairs.items() if tracks[pair[1]].confirmed}
            for track in tracks:
                track.missed += 0 if track.confirmed else UNCONFIRMED_MISSED_FRAMES
                track.gone |= not scene.frame.anchored
        return {
            row: (column, verdict._replace(log_odds=min(log_odds.item(row, column), verdict.log_odds)))
            for (row, column), verdict in pairs.items()
        }

    def _judge(
        self, measured: Measurements, cues: np.ndarray, allowance: np.ndarray, pairs: list[Pair]
    ) -> list[Verdict]:
        """Whether each segment shows its track's object: by the continuity check, or after a gap by its looks."""
        tracks, snapshots = self._tracks, measured.snapshots

        def after_a_gap(row: int, column: int) -> bool:
            whole = tracks[column].continuity.last_whole
            return bool(whole and not snapshots[row].partial and self._frame - whole.frame > MAX_GAP_FRAMES)

        def stay(pair: Pair) -> float:
            return (GONE_STAY_LOG_ODDS if tracks[pair[1]].gone else MAX_STAY_LOG_ODDS) + allowance.item(pair)

        verdicts = {pair: Verdict(self._same_object(measured, *pair)) for pair in pairs if after_a_gap(*pair)}
        steps = [pair for pair in pairs if pair not in verdicts]
        for pair, (value, change, _) in zip(steps, self._check(snapshots, cues, steps), strict=True):
            if 0 < value + stay(pair) < stay(pair) and not snapshots[pair[0]].partial:
                value += min(self._looks(measured, *pair) or 0, 0)  # only the place speaks for it, so looks may veto
            verdicts[pair] = Verdict(value + stay(pair), change)
        for (row, column), verdict in verdicts.items():
            track = tracks[column]
            if verdict.log_odds <= 0 and track.at_border and not (track.missed or snapshots[row].partial):
                # Depth often ends short of the image's edge, so a thing that was cut off there may be so still.
                (again,) = check([(track.continuity, snapshots[row]._replace(partial=True), cues[row, column])])
                verdicts[row, column] = Verdict(again.log_odds, partial=True)
        return [verdicts[pair] for pair in pairs]

    def _check(self, snapshots: Sequence[Snapshot], cues: np.ndarray, pairs: list[Pair]) -> list[Verdict]:
        return check([(self._tracks[column].continuity, snapshots[row], cues[row, column]) for row, column in pairs])

    def _looks(self, measured: Measurements, row: int, column: int) -> float | None:
        view, views = (measured.signatures[row], measured.snapshots[row].patch), [it.views for it in self._tracks]
        return self._reidentifier.log_odds(*view, views[column], views)

    def _same_object(self, measured: Measurements, row: int, column: int) -> float:
        """By how many log odds the same-object model is more than sure."""
        if (log_odds := self._looks(measured, row, column)) is None:
            return -math.inf
        prior = GONE_STAY_LOG_ODDS if self._tracks[column].gone else ONE_TRACK
        return log_odds + prior - math.log(SURE / (1 - SURE))

    def _missing(self, matches: Matches) -> list[int]:
        matched = {column for column, _ in matches.values()}
        return [column for column in range(len(self._tracks)) if column not in matched]

    def _mark_gone(self, scene: Scene, missing: list[int]) -> None:
        """Mark the missing tracks whose positions are seen to be empty.

        An object that is hidden or out of view may still be there, and must not lose its id to an identical one.
        """
        tracks, known = self._tracks, self._kinematics
        if stayed := [column for column in missing if not tracks[column].gone]:
            positions = [(known.positions if tracks[it].at_border else known.whole_positions)[it] for it in stayed]
            points = self._map_frame.to_optical(np.array(positions))
            for column, is_vacant in zip(stayed, vacant(scene, points).tolist(), strict=True):
                tracks[column].gone = is_vacant

    def _match_merged(self, measured: Measurements, matches: Matches) -> set[int]:
        """The rows of segments that hold two tracks' objects. An unmatched one is given the larger object's track."""
        tracks, merged = self._tracks, set[int]()
        if hidden := [it for it in self._missing(matches) if not tracks[it].gone and tracks[it].confirmed]:
            within = inside(measured.segments, self._map_frame.to_optical(self._kinematics.positions[hidden]))
            within &= within.cumsum(axis=0) == 1  # where 3-D boxes overlap, a track lies in only one
            for row in np.flatnonzero(within.any(axis=1)).tolist():
                there = [hidden[index] for index in np.flatnonzero(within[row])]
                held = [
                    column
                    for column in there
                    if tracks[column].mature
                    if still_there(
                        (last := tracks[column].continuity.last).pixels, last.row, measured.snapshots[row].pixels, row
                    )
                ] + ([matches[row][0]] if row in matches else [])
                largest = max(held, key=lambda column: tracks[column].extent, default=0)
                if len(held) > 1 and measured.extents[row] > MERGED_EXTENT_RATIO * tracks[largest].extent:
                    merged.add(row)
                    matches.setdefault(row, (largest, Verdict(0.0)))
                else:
                    for column in there:  # something else has taken its place
                        tracks[column].gone = True
        return merged

    def _reidentify(self, measured: Measurements, matches: Matches, merged: set[int], evidence: Evidence) -> None:
        """Give segments that are whole for the first time to missing tracks that are surely the same thing.

        Looks prove nothing for an object with a twin, nor for one that has moved on out of view, as on a belt.
        """
        tracks = self._tracks
        rows = [
            row
            for row in np.flatnonzero(~measured.partial).tolist()
            if row not in merged and not (row in matches and tracks[matches[row][0]].whole_sightings)
        ]
        missing = [
            column
            for column in (self._missing(matches) if rows else ())
            if (t := tracks[column]).gone and t.confirmed and not (t.has_twin or t.at_border)
        ]
        if not missing:
            return
        gains = evidence.appearance[rows][:, missing]
        first_seen = np.array([tracks[matches[row][0]].first_seen if row in matches else np.inf for row in rows])
        gains[first_seen[:, None] <= [tracks[it].last_seen for it in missing]] = 0  # seen together, so they are two

        def judge(indices: list[Pair]) -> list[Verdict]:
            # With few things in view the model has no rivals to judge by, so the continuity check may veto.
            pairs = [(rows[i], missing[j]) for i, j in indices]
            vetoes = [MAX_STAY_LOG_ODDS + it.log_odds for it in self._check(measured.snapshots, evidence.cues, pairs)]
            return [
                Verdict(veto if veto <= 0 else self._same_object(measured, *pair))
                for pair, veto in zip(pairs, vetoes, strict=True)
            ]

        for i, j in checked_pairs(gains, judge):
            if rows[i] in matches:  # the track that it had while it was partial ends
                tracks[matches[rows[i]][0]].last_seen = -math.inf
            matches[rows[i]] = missing[j], Verdict(0.0)
            tracks[missing[j]].missed += 1  # it was carried here, which says nothing of its speed

    def _start_tracks(self, measured: Measurements, matches: Matches) -> None:
        """Match each segment that is left over to a new track."""
        if rows := [row for row in range(len(measured.segments)) if row not in matches]:
            self._kinematics.extend(measured.positions[rows])
        for row in rows:
            matches[row] = len(self._tracks), Verdict(math.inf)
            appearance = TrackAppearance(self._settings.tracker_ferns, measured.descriptors, row)
            pictures = Continuity(measured.snapshots[row]), TrackViews(self._reidentifier.size)
            self._tracks.append(
                TrackState(next(self._ids), appearance, *pictures, measured.extents[row], self._seconds)
            )

    def _update_places(self, measured: Measurements, matches: Matches, merged: set[int]) -> None:
        columns = [matches[row][0] for row in range(len(matches))]
        positions, whole = measured.positions.copy(), ~measured.partial
        for row in merged:  # the centre of two merged objects is the position of neither
            positions[row], whole[row] = self._kinematics.positions[columns[row]], False
        intervals = [math.inf if (t := self._tracks[it]).missed else self._seconds - t.last_seen for it in columns]
        self._kinematics.correct(np.array(columns), positions, measured.position_sigmas, whole, np.array(intervals))

    def _update_track(
        self, measured: Measurements, row: int, column: int, verdict: Verdict, merged: bool
    ) -> Assignment:
        """Add a segment to its track."""
        track, snapshot = self._tracks[column], measured.snapshots[row]
        track.continuity.add(snapshot._replace(partial=True) if merged else snapshot, verdict.change)
        whole, track.at_border = not (snapshot.partial or merged), measured.at_border[row]
        if whole:
            track.views.add(measured.signatures[row], snapshot.patch)
        if whole or not track.whole_sightings:
            track.appearance.learn(measured.descriptors, row)
            track.extent += EXTENT_LEARNING_RATE * (measured.extents[row] - track.extent)
        track.count_sighting(whole, self._seconds)
        return Assignment(track.id, 1 / (1 + math.exp(HALF_CONFIDENCE_LOG_ODDS - verdict.log_odds)), merged)
