"""Link segments to tracks by look and by place, allowing for the camera's motion."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from mgc_ros.ferns.tracking.links import Link, best_pairs
from mgc_ros.ferns.tracking.looks import Appearance, Eye, Looks
from mgc_ros.ferns.tracking.motion import ROOM, Level, camera_motion, moved, nearness
from mgc_ros.ferns.tracking.settings import TrackerSettings
from mgc_ros.ferns.tracking.sightlines import inside, seen_through
from mgc_ros.records.scene import Scene, Segment

ESTABLISHED = 3  # sightings before a track is waited for; a flicker, or an object in a single still, is not
SETTLED = 8  # whole sightings, after which a track is no longer tested for being an older one come back
FLICKER = 3  # frames that a track which is not established may be missing
MOST_MISSING = 64
JITTER, JITTER_BY_SIZE, PARTIAL_BY_SIZE = 0.012, 0.08, 0.25  # of a centre: metres, and shares of the object's size
DRIFT = 0.05  # metres in the first second; it grows with the square root of the time unseen
COAST = 0.7  # seconds in which an unseen object's speed dies away
RELUCTANCE, ANCHORED_RELUCTANCE = 0.0, 12.0  # log odds against camera motion, beyond any that the pose tells of
CARRIED = -4.0  # log odds that an object which has left its place is now at some other given place
CUT = 2.6  # a frame whose links have less log odds than this, for each object, shows another scene
SENIOR, SENIORITY = 30, 0.5  # the odds of a track with this many sightings count more by this share
SURE = 4.0  # log odds at which a link's confidence is one half
GROWTH = 1.1  # of a segment's extent, for it to hold a second object


@dataclass(eq=False)
class Thing:
    """What is known of one track."""

    id: int
    appearance: Appearance
    place: np.ndarray  # in the level frame
    extent: float  # the diagonal of its 3-D box, metres
    born: float  # seconds
    last_seen: float
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(3))
    doubt: float = 0.0  # metres by which `place` may be off
    sightings: int = 0
    whole_sightings: int = 0
    missed: int = 0  # frames
    gone: bool = False  # it is not known to be at `place`, so it may turn up anywhere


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
        elapsed, self._seconds = seconds - self._seconds, seconds
        self._level.update(scene)
        self._forget()
        self._coast(elapsed)
        places = self._level.from_optical(np.array([segment.centre for segment in segments]).reshape(-1, 3))
        sizes = np.array([segment.size for segment in segments]).reshape(-1, 3)
        looks, extents = self._eye.describe(patches, sizes), np.linalg.norm(sizes, axis=1)
        partial = np.array([segment.partial for segment in segments], bool)
        doubts = JITTER + extents * np.where(partial, PARTIAL_BY_SIZE, JITTER_BY_SIZE)
        matches = self._match(scene, looks, places, doubts, partial) if segments and self._things else {}
        matched = {thing.id for thing, _ in matches.values()}
        self._miss(scene, [thing for thing in self._things if thing.id not in matched])
        merged = self._merged(segments, extents, matches)
        links = []
        for row, segment in enumerate(segments):
            if row in matches:
                thing, odds = matches[row]
                confidence = 1 / (1 + math.exp(SURE - odds))
            else:
                appearance = Appearance(self._settings.tracker_ferns, looks, row)
                thing, confidence = Thing(next(self._ids), appearance, places[row], extents[row], seconds, seconds), 1.0
                self._things.append(thing)
            whole = not segment.partial and row not in merged
            if whole or not thing.whole_sightings:
                thing.appearance.learn(looks, row)
                thing.extent += 0.3 * (extents[row] - thing.extent)
            # The centre of two merged objects is the place of neither.
            self._sight(thing, thing.place if row in merged else places[row], doubts[row], whole)
            links.append(Link(thing.id, confidence, row in merged))
        return links

    def _forget(self) -> None:
        kept = [
            thing
            for thing in self._things
            if (thing.missed < FLICKER or thing.sightings >= ESTABLISHED)
            and (not thing.missed or self._seconds - thing.last_seen <= self._settings.forget_after)
        ]
        missing = sorted((thing for thing in kept if thing.missed), key=lambda thing: -thing.last_seen)
        self._things = [thing for thing in kept if not thing.missed] + missing[:MOST_MISSING]

    def _coast(self, elapsed: float) -> None:
        fade = math.exp(-elapsed / COAST)
        for thing in self._things:
            step = thing.velocity * (COAST * (1 - fade))
            thing.place, thing.velocity = thing.place + step, thing.velocity * fade
            thing.doubt = min(math.sqrt(thing.doubt**2 + DRIFT**2 * elapsed) + 0.5 * math.hypot(*step), ROOM / 3)

    def _match(
        self, scene: Scene, looks: Looks, places: np.ndarray, doubts: np.ndarray, partial: np.ndarray
    ) -> dict[int, tuple[Thing, float]]:
        """Row → its track and the log odds of the link."""
        things = self._things
        evidence = self._eye.evidence(looks, [thing.appearance for thing in things], partial)
        variances = (doubts[:, None] ** 2 + np.array([thing.doubt for thing in things]) ** 2) / 2
        odds = evidence + nearness(self._register(scene, places, variances, evidence), places, variances)
        young = np.array([thing.sightings < ESTABLISHED for thing in things])
        odds[(evidence < 0) & young & ~partial[:, None]] = -np.inf  # place alone does not make a track
        # Where the track of a passing fragment and that of the object both fit, the object's goes on.
        pairs = best_pairs(odds * np.array([1 + SENIORITY * min(thing.sightings / SENIOR, 1) for thing in things]))
        matches = {row: (things[column], odds[row, column]) for row, column in pairs}
        if sum(odds[pair] for pair in pairs) < CUT * min(sum(not thing.missed for thing in things), len(places)):
            matches = {row: match for row, match in matches.items() if match[0].sightings >= ESTABLISHED}
            for thing in things:
                thing.missed += FLICKER * (thing.sightings < ESTABLISHED)
                thing.gone |= not scene.frame.anchored
        self._match_returns(matches, odds, evidence)
        return matches

    def _register(self, scene: Scene, places: np.ndarray, variances: np.ndarray, evidence: np.ndarray) -> np.ndarray:
        """Move the map with the camera. Gives the tracks' new places."""
        known = np.array([thing.place for thing in self._things])
        reluctance = ANCHORED_RELUCTANCE if scene.frame.anchored else RELUCTANCE
        motion = camera_motion(known, places, variances, evidence, reluctance)
        known = moved(known, motion)
        velocities = moved(np.array([thing.velocity for thing in self._things]), motion * (1, 0, 0, 0))
        for thing, place, velocity in zip(self._things, known, velocities, strict=True):
            thing.place, thing.velocity = place, velocity
        return known

    def _match_returns(self, matches: dict[int, tuple[Thing, float]], odds: np.ndarray, evidence: np.ndarray) -> None:
        """Give segments that are new, or nearly so, to missing tracks that look like them, wherever they are.

        An object that comes back is first seen in part, and may be recognised only some frames later.
        """
        taken = {thing.id for thing, _ in matches.values()}
        rows = [row for row in range(len(odds)) if row not in matches or matches[row][0].whole_sightings < SETTLED]
        columns = [
            i for i, thing in enumerate(self._things) if thing.id not in taken and thing.sightings >= ESTABLISHED
        ]
        if not rows or not columns:
            return
        missing, block = [self._things[i] for i in columns], np.ix_(rows, columns)
        gains = np.where([thing.gone for thing in missing], np.maximum(odds, evidence + CARRIED)[block], odds[block])
        born = np.array([matches[row][0].born if row in matches else np.inf for row in rows])
        gains[born[:, None] <= [thing.last_seen for thing in missing]] = 0  # seen together, so they are two
        for i, j in best_pairs(gains):
            if rows[i] in matches:
                self._things.remove(matches[rows[i]][0])
            matches[rows[i]] = missing[j], gains[i, j]

    def _miss(self, scene: Scene, missing: list[Thing]) -> None:
        """Look where each missing object should be."""
        points = self._level.to_optical(np.array([thing.place for thing in missing]).reshape(-1, 3))
        for thing, empty in zip(missing, seen_through(scene, points).tolist(), strict=True):
            thing.missed += 1
            thing.gone |= empty

    def _merged(
        self, segments: Sequence[Segment], extents: np.ndarray, matches: dict[int, tuple[Thing, float]]
    ) -> set[int]:
        """The rows of segments that hold two tracks' objects. One that has no track gets that of its largest."""
        hidden = [
            thing for thing in self._things if thing.missed and not thing.gone and thing.whole_sightings >= SETTLED
        ]
        if not hidden or not segments:
            return set()
        merged, within = set(), inside(segments, self._level.to_optical(np.array([thing.place for thing in hidden])))
        for row in np.flatnonzero(within.any(axis=1)).tolist():
            held = [thing for thing, is_within in zip(hidden, within[row], strict=True) if is_within]
            held += [matches[row][0]] if row in matches else []
            if len(held) > 1 and extents[row] > GROWTH * max(thing.extent for thing in held):
                merged.add(row)
                if row not in matches:
                    largest = max(held, key=lambda thing: thing.extent)
                    matches[row] = largest, 0.0
                    within[:, hidden.index(largest)] = False
        return merged

    def _sight(self, thing: Thing, place: np.ndarray, doubt: float, whole: bool) -> None:
        elapsed = self._seconds - thing.last_seen
        if thing.missed:
            thing.velocity = np.zeros(3)
        elif whole and elapsed > 0:
            thing.velocity = thing.velocity + (place - thing.place) / (elapsed + COAST / 4)
        thing.place, thing.doubt, thing.last_seen, thing.missed, thing.gone = place, doubt, self._seconds, 0, False
        thing.sightings += 1
        thing.whole_sightings += whole
