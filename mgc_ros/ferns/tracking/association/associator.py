"""Data association: assign segments to tracks by appearance and position, allowing for the camera's motion."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.optimize import linear_sum_assignment

from mgc_ros.ferns.tracking.association.appearance import (
    AppearanceModel,
    Descriptors,
    TrackAppearance,
    appearance_log_odds,
)
from mgc_ros.ferns.tracking.association.continuity import MAX_GAP_FRAMES, Continuity, Snapshot, snapshots_of
from mgc_ros.ferns.tracking.association.ego_motion import GravityAlignedFrame, camera_motion, moved, position_odds
from mgc_ros.ferns.tracking.association.frame_changes import still_there
from mgc_ros.ferns.tracking.association.reidentification import Reidentifier
from mgc_ros.ferns.tracking.association.track_state import TrackState
from mgc_ros.ferns.tracking.association.visibility import at_border, inside, vacant
from mgc_ros.ferns.tracking.settings import TrackerSettings
from mgc_ros.identity.model import ONE_TRACK
from mgc_ros.identity.views import Views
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

Matches = dict[int, tuple[TrackState, float]]  # a segment's row → its track, and the log odds of that match


@dataclass(frozen=True)
class Assignment:
    """The track that a segment belongs to."""

    id: int
    confidence: float = 1.0
    merged: bool = False  # the segment also holds another track's object


def best_pairs(gains: np.ndarray) -> list[tuple[int, int]]:
    """The rows and columns, one to one, with the greatest total gain. A pair that gains nothing is left out."""
    rows, columns = linear_sum_assignment(np.maximum(gains, 0), maximize=True)
    return [pair for pair in zip(rows.tolist(), columns.tolist(), strict=True) if gains[pair] > 0]


def checked_pairs(gains: np.ndarray, check: Callable[[int, int], float]) -> dict[tuple[int, int], float]:
    """The best pairs among those that `check` gives positive log odds, with these. Only chosen pairs are checked."""
    gains, check = gains.copy(), cache(check)
    while True:
        pairs = {pair: check(*pair) for pair in best_pairs(gains)}
        if not (refused := [pair for pair, log_odds in pairs.items() if log_odds <= 0]):
            return pairs
        gains[tuple(zip(*refused, strict=True))] = 0


@dataclass(frozen=True, eq=False)
class Measurements:
    """What association uses of one frame's segments, with a row for each."""

    segments: Sequence[Segment]
    descriptors: Descriptors
    snapshots: Sequence[Snapshot]
    views: Sequence[Views | None]  # for the same-object model
    positions: np.ndarray  # metres, in the gravity-aligned frame
    extents: np.ndarray  # diagonals of the 3-D boxes
    position_sigmas: np.ndarray  # the uncertainty of each position, in metres
    partial: np.ndarray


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
        self._seconds, self._frame = 0.0, 0

    @property
    def alive(self) -> Collection[int]:
        return [track.id for track in self._tracks]

    def assign(
        self, scene: Scene, observations: Sequence[Observation], patches: np.ndarray, seconds: float
    ) -> list[Assignment]:
        """The track of each segment."""
        self._advance(scene, seconds)
        measured = self._describe(scene, observations, patches)
        matches: Matches = {}
        merged: set[int] = set()
        if observations and self._tracks:
            cues = self._appearance_model.cues(measured.descriptors, [track.appearance for track in self._tracks])
            appearance = appearance_log_odds(cues, measured.partial)
            evidence = Evidence(cues, appearance, self._compensate_camera_motion(scene, measured, appearance))
            matches = self._match(scene, measured, evidence)
            self._mark_gone(scene, self._missing(matches))
            merged = self._match_merged(measured, matches)
            self._reidentify(measured, matches, merged, evidence)
        else:
            self._mark_gone(scene, self._tracks)
        for track in self._missing(matches):
            track.missed += 1
        return [
            self._update_track(scene, measured, row, matches.get(row), row in merged)
            for row in range(len(observations))
        ]

    def _advance(self, scene: Scene, seconds: float) -> None:
        oldest = seconds - self._settings.forget_after
        waited_for = [
            t
            for t in self._tracks
            if t.missed and (t.confirmed or t.missed < UNCONFIRMED_MISSED_FRAMES) and t.last_seen >= oldest
        ]
        waited_for.sort(key=lambda track: -track.last_seen)
        self._tracks = [track for track in self._tracks if not track.missed] + waited_for[:MAX_MISSING_TRACKS]
        for track in self._tracks:
            track.predict(seconds - self._seconds)
        self._seconds, self._frame = seconds, self._frame + 1
        self._map_frame.update(scene)

    def _describe(self, scene: Scene, observations: Sequence[Observation], patches: np.ndarray) -> Measurements:
        segments = [observation.segment for observation in observations]
        views = [self._reidentifier.view(o.signature, patch) for o, patch in zip(observations, patches, strict=True)]
        positions = self._map_frame.from_optical(np.array([segment.centre for segment in segments]).reshape(-1, 3))
        sizes = np.array([segment.size for segment in segments], float).reshape(-1, 3)
        extents, partial = np.linalg.norm(sizes, axis=1), np.array([segment.partial for segment in segments], bool)
        position_sigmas = SIGMA_METRES + extents * np.where(partial, PARTIAL_SIGMA_PER_EXTENT, SIGMA_PER_EXTENT)
        descriptors = self._appearance_model.describe(patches, sizes)
        snapshots = snapshots_of(scene, segments, patches, descriptors, self._frame)
        return Measurements(segments, descriptors, snapshots, views, positions, extents, position_sigmas, partial)

    def _compensate_camera_motion(self, scene: Scene, measured: Measurements, appearance: np.ndarray) -> np.ndarray:
        """Move the map with the camera. Gives the log odds (segments, tracks) from positions alone."""
        tracks = self._tracks
        variances = (
            measured.position_sigmas[:, None] ** 2 + np.array([track.position_sigma for track in tracks]) ** 2
        ) / 2
        known = np.array([track.position for track in tracks])
        steady = ~measured.partial[:, None] & [not (t.missed or t.continuity.last.partial) for t in tracks]
        trust, cost = np.where(steady, 1, UNSTEADY_TRUST), POSE_TRUST_LOG_ODDS * scene.frame.anchored
        motion = camera_motion(known, measured.positions, variances, appearance, trust, cost)
        known = moved(known, motion)
        whole_positions = moved(np.array([track.last_whole_position for track in tracks]), motion)
        velocities = moved(np.array([track.velocity for track in tracks]), motion * (1, 0, 0, 0))
        for track, *state in zip(tracks, known, whole_positions, velocities, strict=True):
            track.position, track.last_whole_position, track.velocity = state
        return np.log(position_odds(known, measured.positions, variances))

    def _match(self, scene: Scene, measured: Measurements, evidence: Evidence) -> Matches:
        """Pair segments with the tracks that are expected near them, and that they go on from."""
        tracks, log_odds = self._tracks, evidence.appearance + evidence.position
        for track, likenesses in zip(
            tracks, (evidence.appearance[~measured.partial] > TWIN_LOG_ODDS).sum(axis=0), strict=True
        ):
            track.has_twin |= likenesses > 1
        # Older tracks are favoured, so that a short-lived fragment's track does not take over the object.
        cut_off = np.array([at_border(scene, segment) for segment in measured.segments])[:, None]
        allowance = BORDER_LOG_ODDS * (cut_off | [t.at_border and not t.continuity.last_whole for t in tracks])
        gains = (log_odds + np.maximum(allowance, MAX_STAY_LOG_ODDS)) * [
            1 + AGE_BONUS * min(track.sightings / FULL_AGE_SIGHTINGS, 1) for track in tracks
        ]
        gains[(evidence.position < 0) & [track.missed > 0 for track in tracks]] = 0
        gains[:, [track.gone and track.missed > MAX_GAP_FRAMES for track in tracks]] = 0

        def check(row: int, column: int) -> float:
            track, snapshot = tracks[column], measured.snapshots[row]
            whole = track.continuity.last_whole
            if whole and not snapshot.partial and snapshot.frame - whole.frame > MAX_GAP_FRAMES:
                return self._same_object(measured, row, track)
            stay = (GONE_STAY_LOG_ODDS if track.gone else MAX_STAY_LOG_ODDS) + allowance[row, column]
            return stay + track.continuity.log_odds(snapshot, evidence.cues[row, column])

        pairs = checked_pairs(gains, check)
        expected_matches = min(sum(not track.missed for track in tracks), len(log_odds))
        if len(pairs) < SCENE_CUT_SHARE * expected_matches:
            pairs = {pair: value for pair, value in pairs.items() if tracks[pair[1]].confirmed}
            for track in tracks:
                track.missed += 0 if track.confirmed else UNCONFIRMED_MISSED_FRAMES
                track.gone |= not scene.frame.anchored
        return {row: (tracks[column], min(log_odds[row, column], value)) for (row, column), value in pairs.items()}

    def _same_object(self, measured: Measurements, row: int, track: TrackState) -> float:
        prior = GONE_STAY_LOG_ODDS if track.gone else ONE_TRACK
        return self._reidentifier.margin(measured.views[row], track.views, [t.views for t in self._tracks], prior)

    def _missing(self, matches: Matches) -> list[TrackState]:
        matched = {track for track, _ in matches.values()}
        return [track for track in self._tracks if track not in matched]

    def _mark_gone(self, scene: Scene, missing: list[TrackState]) -> None:
        """Mark the missing tracks whose positions are seen to be empty.

        An object that is hidden or out of view may still be there, and must not lose its id to an identical one.
        """
        if stayed := [track for track in missing if not track.gone]:
            positions = [track.position if track.at_border else track.last_whole_position for track in stayed]
            points = self._map_frame.to_optical(np.array(positions))
            for track, is_vacant in zip(stayed, vacant(scene, points).tolist(), strict=True):
                track.gone = is_vacant

    def _match_merged(self, measured: Measurements, matches: Matches) -> set[int]:
        """The rows of segments that hold two tracks' objects. An unmatched one is given the larger object's track."""
        merged: set[int] = set()
        if hidden := [track for track in self._missing(matches) if track.confirmed and not track.gone]:
            within = inside(
                measured.segments, self._map_frame.to_optical(np.array([track.position for track in hidden]))
            )
            within &= within.cumsum(axis=0) == 1  # where 3-D boxes overlap, a track lies in only one
            for row in np.flatnonzero(within.any(axis=1)).tolist():
                there = [hidden[column] for column in np.flatnonzero(within[row])]
                held = [
                    track
                    for track in there
                    if track.mature and still_there(track.continuity.last.pixels, measured.snapshots[row].pixels)
                ] + ([matches[row][0]] if row in matches else [])
                if len(held) > 1 and measured.extents[row] > MERGED_EXTENT_RATIO * max(track.extent for track in held):
                    merged.add(row)
                    matches.setdefault(row, (max(held, key=lambda track: track.extent), 0.0))
                else:
                    for track in there:  # something else has taken its place
                        track.gone = True
        return merged

    def _reidentify(self, measured: Measurements, matches: Matches, merged: set[int], evidence: Evidence) -> None:
        """Give segments that are whole for the first time to missing tracks that are surely the same thing.

        Looks prove nothing for an object with a twin, nor for one that has moved on out of view, as on a belt.
        """
        rows = [
            row
            for row in np.flatnonzero(~measured.partial).tolist()
            if row not in merged and not (row in matches and matches[row][0].whole_sightings)
        ]
        missing = [t for t in self._missing(matches) if t.confirmed and t.gone and not (t.has_twin or t.at_border)]
        if not rows or not missing:
            return
        block = np.ix_(rows, [self._tracks.index(track) for track in missing])
        gains = evidence.appearance[block]
        first_seen = np.array([matches[row][0].first_seen if row in matches else np.inf for row in rows])
        gains[first_seen[:, None] <= [track.last_seen for track in missing]] = 0  # seen together, so they are two

        def check(i: int, j: int) -> float:
            # With few things in view the model has no rivals to judge by, so the continuity check may veto.
            step = missing[j].continuity.log_odds(measured.snapshots[rows[i]], evidence.cues[block][i, j])
            return min(self._same_object(measured, rows[i], missing[j]), MAX_STAY_LOG_ODDS + step)

        for i, j in checked_pairs(gains, check):
            if rows[i] in matches:
                self._tracks.remove(matches[rows[i]][0])
            matches[rows[i]] = missing[j], 0.0
            missing[j].missed += 1  # it was carried here, which says nothing of its speed

    def _update_track(
        self, scene: Scene, measured: Measurements, row: int, match: tuple[TrackState, float] | None, merged: bool
    ) -> Assignment:
        """Add a segment to its track, or start one."""
        snapshot = replace(measured.snapshots[row], partial=True) if merged else measured.snapshots[row]
        if match:
            track, confidence = match[0], 1 / (1 + math.exp(HALF_CONFIDENCE_LOG_ODDS - match[1]))
            track.continuity.add(snapshot)
        else:
            appearance = TrackAppearance(self._settings.tracker_ferns, measured.descriptors, row)
            track = TrackState(
                next(self._ids),
                appearance,
                Continuity(snapshot),
                measured.positions[row],
                measured.extents[row],
                self._seconds,
            )
            confidence = 1.0
            self._tracks.append(track)
        whole, track.at_border = not snapshot.partial, at_border(scene, measured.segments[row])
        if whole and (view := measured.views[row]):
            track.views.add(view)
        if whole or not track.whole_sightings:
            track.appearance.learn(measured.descriptors, row)
            track.extent += EXTENT_LEARNING_RATE * (measured.extents[row] - track.extent)
        # The centre of two merged objects is the position of neither.
        track.correct(
            track.position if merged else measured.positions[row], measured.position_sigmas[row], whole, self._seconds
        )
        return Assignment(track.id, confidence, merged)
