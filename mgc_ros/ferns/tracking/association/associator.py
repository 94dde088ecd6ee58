"""Link segments to tracks by look and by place, allowing for the camera's motion."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mgc_ros.ferns.tracking.association.appearance import Appearance, Eye, Looks
from mgc_ros.ferns.tracking.association.ego_motion import Level, camera_motion, moved, nearness
from mgc_ros.ferns.tracking.association.links import Link, best_pairs
from mgc_ros.ferns.tracking.association.track_state import Thing
from mgc_ros.ferns.tracking.association.visibility import inside, vacant
from mgc_ros.ferns.tracking.settings import TrackerSettings
from mgc_ros.records.scene import Scene, Segment

FLICKER = 3  # frames that a track which is not established may be missing
MOST_MISSING = 64
JITTER, JITTER_BY_SIZE, PARTIAL_BY_SIZE = 0.012, 0.08, 0.25  # of a centre: metres, and shares of the object's extent
POSE_TRUST = 12.0  # log odds against camera motion beyond what the pose tells of; a robot's pose can jump
CARRIED = -4.0  # log odds that an object which has left its place is now at some other given place
CUT = 2.6  # a frame whose links have less log odds than this, for each object, shows another scene
SENIOR, SENIORITY = 30, 0.5  # the odds of a track with this many sightings count more by this share
SURE = 4.0  # log odds at which a link's confidence is one half
GROWTH = 1.1  # of a segment's extent, for it to hold a second object
EXTENT_RATE = 0.3

Matches = dict[int, tuple[Thing, float]]  # a segment's row → its track, and the log odds of that link


@dataclass(frozen=True, eq=False)
class Found:
    """The segments of one frame, a row each."""

    segments: Sequence[Segment]
    looks: Looks
    places: np.ndarray  # in the level frame
    extents: np.ndarray  # diagonals of the 3-D boxes
    doubts: np.ndarray  # metres by which the places may be off
    partial: np.ndarray


class Linker:
    """Keeps a map of the objects, seen or not, which moves with the camera."""

    def __init__(self, settings: TrackerSettings, ids: Iterator[int]) -> None:
        self._settings, self._ids = settings, ids
        self._eye, self._level = Eye(settings.tracker_ferns, settings.seed), Level()
        self._things: list[Thing] = []
        self._seconds = 0.0

    @property
    def alive(self) -> Collection[int]:
        return [thing.id for thing in self._things]

    def link(self, scene: Scene, segments: Sequence[Segment], patches: np.ndarray, seconds: float) -> list[Link]:
        """The track of each segment."""
        self._advance(scene, seconds)
        found = self._describe(segments, patches)
        matches: Matches = {}
        merged: set[int] = set()
        if segments and self._things:
            evidence = self._eye.evidence(found.looks, [thing.appearance for thing in self._things], found.partial)
            odds = evidence + self._register(scene, found, evidence)
            matches = self._match(scene, found, evidence, odds)
            self._check_places(scene, self._missing(matches))
            merged = self._match_merged(found, matches)
            self._match_returns(matches, merged, evidence, odds)
        else:
            self._check_places(scene, self._things)
        for thing in self._missing(matches):
            thing.missed += 1
        return [self._take(found, row, matches.get(row), row in merged) for row in range(len(segments))]

    def _advance(self, scene: Scene, seconds: float) -> None:
        oldest = seconds - self._settings.forget_after
        waited_for = [
            t for t in self._things if t.missed and (t.established or t.missed < FLICKER) and t.last_seen >= oldest
        ]
        waited_for.sort(key=lambda thing: -thing.last_seen)
        self._things = [thing for thing in self._things if not thing.missed] + waited_for[:MOST_MISSING]
        for thing in self._things:
            thing.coast(seconds - self._seconds)
        self._seconds = seconds
        self._level.update(scene)

    def _describe(self, segments: Sequence[Segment], patches: np.ndarray) -> Found:
        places = self._level.from_optical(np.array([segment.centre for segment in segments]).reshape(-1, 3))
        sizes = np.array([segment.size for segment in segments], float).reshape(-1, 3)
        extents, partial = np.linalg.norm(sizes, axis=1), np.array([segment.partial for segment in segments], bool)
        doubts = JITTER + extents * np.where(partial, PARTIAL_BY_SIZE, JITTER_BY_SIZE)
        return Found(segments, self._eye.describe(patches, sizes), places, extents, doubts, partial)

    def _register(self, scene: Scene, found: Found, evidence: np.ndarray) -> np.ndarray:
        """Move the map with the camera. Gives the log odds (segments, tracks) from places alone."""
        things = self._things
        variances = (found.doubts[:, None] ** 2 + np.array([thing.doubt for thing in things]) ** 2) / 2
        known = np.array([thing.place for thing in things])
        motion = camera_motion(known, found.places, variances, evidence, POSE_TRUST * scene.frame.anchored)
        known = moved(known, motion)
        whole_places = moved(np.array([thing.last_whole_place for thing in things]), motion)
        velocities = moved(np.array([thing.velocity for thing in things]), motion * (1, 0, 0, 0))
        for thing, *state in zip(things, known, whole_places, velocities, strict=True):
            thing.place, thing.last_whole_place, thing.velocity = state
        return np.log(nearness(known, found.places, variances))

    def _match(self, scene: Scene, found: Found, evidence: np.ndarray, odds: np.ndarray) -> Matches:
        """Pair segments with the tracks that are expected near them."""
        things = self._things
        # Where the track of a passing fragment and that of the object both fit, the object's goes on.
        gains = odds * [1 + SENIORITY * min(thing.sightings / SENIOR, 1) for thing in things]
        # Place alone does not make a track.
        gains[(evidence < 0) & ~found.partial[:, None] & [not thing.established for thing in things]] = 0
        pairs = best_pairs(gains)
        if sum(odds[pair] for pair in pairs) < CUT * min(sum(not thing.missed for thing in things), len(odds)):
            pairs = [(row, column) for row, column in pairs if things[column].established]
            for thing in things:
                thing.missed += 0 if thing.established else FLICKER
                thing.gone |= not scene.frame.anchored
        return {row: (things[column], odds[row, column]) for row, column in pairs}

    def _missing(self, matches: Matches) -> list[Thing]:
        matched = {thing for thing, _ in matches.values()}
        return [thing for thing in self._things if thing not in matched]

    def _check_places(self, scene: Scene, missing: list[Thing]) -> None:
        """One that is hidden or out of view may well have stayed, and must not lose its id to a twin."""
        if stayed := [thing for thing in missing if not thing.gone]:
            points = self._level.to_optical(np.array([thing.last_whole_place for thing in stayed]))
            for thing, is_vacant in zip(stayed, vacant(scene, points).tolist(), strict=True):
                thing.gone = is_vacant

    def _match_merged(self, found: Found, matches: Matches) -> set[int]:
        """The rows of segments that hold two tracks' objects. One that has no track gets that of the larger."""
        merged: set[int] = set()
        if hidden := [thing for thing in self._missing(matches) if thing.established and not thing.gone]:
            within = inside(found.segments, self._level.to_optical(np.array([thing.place for thing in hidden])))
            within &= within.cumsum(axis=0) == 1  # where 3-D boxes overlap, a track lies in only one
            for row in np.flatnonzero(within.any(axis=1)).tolist():
                there = [hidden[column] for column in np.flatnonzero(within[row])]
                held = [thing for thing in there if thing.settled] + ([matches[row][0]] if row in matches else [])
                if len(held) > 1 and found.extents[row] > GROWTH * max(thing.extent for thing in held):
                    merged.add(row)
                    matches.setdefault(row, (max(held, key=lambda thing: thing.extent), 0.0))
                else:
                    for thing in there:  # something else has taken its place
                        thing.gone = True
        return merged

    def _match_returns(self, matches: Matches, merged: set[int], evidence: np.ndarray, odds: np.ndarray) -> None:
        """Give segments that are new, or nearly so, to missing tracks that look like them, wherever they are.

        An object that comes back is first seen in part, and may be recognised only some frames later.
        """
        rows = [
            row for row in range(len(odds)) if row not in merged and not (row in matches and matches[row][0].settled)
        ]
        missing = [thing for thing in self._missing(matches) if thing.established]
        if not rows or not missing:
            return
        block = np.ix_(rows, [self._things.index(thing) for thing in missing])
        gains = np.maximum(odds[block], evidence[block] + [CARRIED if thing.gone else -np.inf for thing in missing])
        born = np.array([matches[row][0].born if row in matches else np.inf for row in rows])
        gains[born[:, None] <= [thing.last_seen for thing in missing]] = 0  # seen together, so they are two
        for i, j in best_pairs(gains):
            if rows[i] in matches:
                self._things.remove(matches[rows[i]][0])
            matches[rows[i]] = missing[j], gains[i, j]
            missing[j].missed += 1  # it was carried here, which says nothing of its speed

    def _take(self, found: Found, row: int, match: tuple[Thing, float] | None, merged: bool) -> Link:
        """Add a segment to its track, or start one."""
        if match:
            thing, confidence = match[0], 1 / (1 + math.exp(SURE - match[1]))
        else:
            appearance = Appearance(self._settings.tracker_ferns, found.looks, row)
            thing = Thing(next(self._ids), appearance, found.places[row], found.extents[row], self._seconds)
            confidence = 1.0
            self._things.append(thing)
        whole = not (merged or found.partial[row])
        if whole or not thing.whole_sightings:
            thing.appearance.learn(found.looks, row)
            thing.extent += EXTENT_RATE * (found.extents[row] - thing.extent)
        # The centre of two merged objects is the place of neither.
        thing.sight(thing.place if merged else found.places[row], found.doubts[row], whole, self._seconds)
        return Link(thing.id, confidence, merged)
