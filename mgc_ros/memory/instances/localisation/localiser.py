"""Correct one camera's poses for drift and jumps, by the things in the map that it sees."""

from collections.abc import Iterable, Mapping, Sequence

import cv2
import numpy as np

from mgc_ros.memory.instances.catalogue import Catalogue
from mgc_ros.memory.instances.entry import DRIFT_METRES, GOOD_OVERLAP, RESTING_LOOKS, STILL_METRES, Entry
from mgc_ros.memory.instances.geometry.poses import carried, inverted, length, lengths, upright
from mgc_ros.memory.instances.geometry.visibility import OTHER_COLOUR_LEVELS
from mgc_ros.memory.instances.localisation.constellations import MIN_WITNESSES, Constellation, level_motion, likeliest
from mgc_ros.memory.instances.matching.association import Match, lies_on
from mgc_ros.memory.instances.sightings import Sighting
from mgc_ros.memory.storage.map.map_entries import Submap
from mgc_ros.records.instances import GONE, CoarseScene
from mgc_ros.support.geometry import rigid

MAX_SLACK_METRES, SLACK_PER_SPEED, SLACK_SECONDS = 0.02, 0.15, 0.5  # a moving camera's pose is less exact
MAX_DRIFT_METRES = 0.08  # corrected in one look
FOLLOWING_SECONDS = 1.0  # the pace at which the map follows a drift
MAX_UNEXPLAINED = 0.45  # of the witnesses' shifts; with more, they have not moved alike
SUDDEN_METRES = 0.06  # a pose that departs by more from its course, in one frame, may have jumped
LOST_WITNESSES = 2  # things that must be out of place then: one alone has probably been moved
CHANGED_METRES, CHANGED_SHARE = 0.03, 0.3  # an unanchored camera has moved if so much of its depth differs by so much
ALIKE_SHARE = 0.04  # two frames from one place differ in less
MAX_STILL_METRES = 0.015  # or if the things in its view have shifted together by this


def travel(one: np.ndarray, other: np.ndarray) -> float:
    """Metres by which a change of a camera's pose moves a point one metre away, at most."""
    change = one - other
    return length(change[:3, 3]) + length(change[:3, :3].ravel()) / 2**0.5


class Localiser:
    """For one camera. `slack` is the distance, in metres, by which its corrected pose may still be wrong."""

    def __init__(self, submap: Submap, scene: CoarseScene, now: float) -> None:
        self.submap, self.slack = submap, 0.0
        self.reported = scene.pose
        self._correction = np.eye(4)  # in the submap's frame_id
        self._before, self._step, self._allowed_drift = self.pose, 0.0, MAX_DRIFT_METRES
        self._course = scene.pose, scene.pose  # as reported with the last two frames
        # Since things were last found in place: when the pose last changed suddenly, and when it first did.
        self._sudden_at, self.sound_until = now if submap.anchored else -np.inf, now
        self._scenes = scene, scene  # at the last two looks
        self._still_depth, self._common_shift = scene.depth, np.zeros(3)

    @property
    def pose(self) -> np.ndarray:
        """The optical frame → the submap's coordinates."""
        return inverted(self.submap.origin) @ self._correction @ self.reported

    @property
    def may_have_jumped(self) -> bool:
        return self.submap.anchored and self._allowed_drift >= DRIFT_METRES

    def notice(self, scene: CoarseScene, now: float) -> bool:
        """Take each frame's pose. True if it has changed more suddenly than a camera moves."""
        (earlier, last), self._course = self._course, (self._course[1], scene.pose)
        sudden = travel(last, scene.pose) > SUDDEN_METRES < travel(last @ inverted(earlier) @ last, scene.pose)
        if sudden := sudden and self.submap.anchored:
            self._sudden_at = now
        return sudden

    def advance(self, scene: CoarseScene, seconds: float) -> None:
        self._before, self._step, self.reported = self.pose, travel(self.reported, scene.pose), scene.pose
        self._scenes = self._scenes[1], scene
        fresh = min(SLACK_PER_SPEED * self._step / seconds, MAX_SLACK_METRES)
        self.slack = max(self.slack * float(np.exp(-seconds / SLACK_SECONDS)), fresh)
        # While the reported pose stands still, it does not drift: then it is the things that move.
        self._allowed_drift = min(self._allowed_drift + 1.5 * self._step, MAX_DRIFT_METRES)

    def undo_jump(self, catalogue: Catalogue, sightings: Sequence[Sighting], followed: Mapping[int, Entry]) -> bool:
        """If the things in view lie as in the map, but all elsewhere, correct the pose. True if it has."""
        if not self.may_have_jumped:
            return False
        pairs = [(it, entry) for it in sightings if not it.partial for entry in self._known_as(catalogue, it, followed)]
        if not pairs:
            return False
        constellation = Constellation(pairs)
        in_place = len(constellation.agreeing(np.eye(4)))
        if 2 * in_place > constellation.witnesses:
            return False
        sudden = not in_place and all(entry.seen_at < self._sudden_at for _, entry in pairs)
        motion, count = constellation.best_motion(2 if sudden else MIN_WITNESSES)
        if not count and self._step > DRIFT_METRES and _look_alike(*self._scenes):
            motion = self._before @ inverted(self.pose)  # as if the camera had not moved at all
            count = len(constellation.agreeing(motion))
        if 2 * count < constellation.witnesses or count <= 2 * in_place:
            return False
        self._correct(motion)
        self._allowed_drift = MAX_DRIFT_METRES
        return True

    def is_lost(
        self,
        catalogue: Catalogue,
        matches: Sequence[Match],
        waiting: Iterable[Entry],
        unmatched: Sequence[Sighting],
        vanished: Sequence[Entry],
        now: float,
    ) -> bool:
        """Whether the pose has jumped, it is not known how: since a sudden step, things are not where they were.

        Call it before the matches count as seen. Those `waiting` have yet to have their turn, and the places of the
        `vanished` look empty.
        """
        since = self._sudden_at
        if any(entry.located and entry.seen_at < since and lies_on(fit) for _, entry, fit in matches):
            self._sudden_at = -np.inf
        if self._sudden_at == -np.inf:
            self.sound_until = now
            return False
        if any(entry.seen_at < since for entry in waiting):
            return False
        astray = [known[0] for it in unmatched if not it.partial and (known := self._known_as(catalogue, it, {}))]
        if lost := len({entry for entry in (*vanished, *astray) if entry.seen_at < since}) >= LOST_WITNESSES:
            self._sudden_at = -np.inf
        return lost

    def undo_drift(self, matches: Sequence[Match]) -> np.ndarray | None:
        """Correct the pose by the motion that the things in view have in common, and give that correction."""
        witnesses = [
            (entry.centre, fit.shift)
            for _, entry, fit in matches
            if fit.overlap >= GOOD_OVERLAP and entry.located and entry.looks >= RESTING_LOOKS and not entry.is_flat
        ]
        if len(witnesses) < 2:
            return None
        known, shifts = np.array(witnesses).transpose(1, 0, 2)
        allowed, self._allowed_drift = self._allowed_drift, self._allowed_drift / 2

        def misses(motion: np.ndarray) -> np.ndarray:
            return lengths(carried(known + shifts, motion) - known)

        if (before := _middle(lengths(shifts))) < STILL_METRES * 2 / (len(known) + 1):
            return None
        ranked = np.sort(shifts, axis=0)
        common = (ranked[len(shifts) // 2] + ranked[(len(shifts) - 1) // 2]) / 2
        motion = upright(0, *(-common).tolist())
        if len(known) >= MIN_WITNESSES:
            good = (missed := misses(motion)) <= 3 * _middle(missed)
            turned = level_motion((known + shifts)[good], known[good])
            motion = turned if misses(turned)[good].max() < _middle(missed) / 2 else motion
        if _middle(misses(motion)) > MAX_UNEXPLAINED * before:
            return None
        if not self.submap.anchored:
            self._common_shift += common
            return None
        self._correct(motion := _part_of(motion, allowed / before, known.mean(axis=0)))
        return motion

    def lead(self, seconds: float, jumped: bool) -> None:
        """Move the map until this camera's poses need no correction: a robot reaches by its present poses."""
        correction, looked_at = self._correction, self.reported[:3, 3] + self.reported[:3, 2]
        error = travel(correction @ (there := upright(0, *looked_at.tolist())), there)
        if error > self.slack / 4 + 1e-4:
            share = (1 - self.slack / 4 / error) * (
                seconds / FOLLOWING_SECONDS + max(error / MAX_DRIFT_METRES - 0.5, 0)
            )
            taken = correction if jumped else _part_of(correction, share, looked_at)
            self.submap.origin = np.linalg.solve(taken, self.submap.origin)
            self._correction = np.linalg.solve(taken, correction)

    def camera_has_moved(
        self, scene: CoarseScene, catalogue: Catalogue, sightings: Sequence[Sighting], matches: Sequence[Match]
    ) -> bool:
        """With no fixed frame: whether the camera has moved since this was last true."""
        shifted = length(self._common_shift) > MAX_STILL_METRES
        in_place = any(it.overlap >= GOOD_OVERLAP and length(it.shift) < MAX_STILL_METRES for *_, it in matches)
        astray = () if in_place else [it for it in sightings if not it.partial and self._known_as(catalogue, it, {})]
        moved = shifted or len(astray) > 1 or scene.depth.shape != self._still_depth.shape
        if not moved:
            now, before = (depth[::3, ::3] * np.float32(0.001) for depth in (scene.depth, self._still_depth))
            change = ((now - before) / np.maximum(before, 1) ** 2)[(now > 0.01) & (before > 0.01)]
            nearer, farther = np.count_nonzero(change < -CHANGED_METRES), np.count_nonzero(change > CHANGED_METRES)
            # What only comes nearer covers the view, unless it is nearly everything and has things on it.
            approached = nearer > 0.8 * len(change) and len(scene.objects) > 0
            moved = bool(approached or (nearer + farther > CHANGED_SHARE * len(change) and 10 * farther > len(change)))
        if moved:
            self._still_depth, self._common_shift = scene.depth, np.zeros(3)
        return moved

    def _known_as(self, catalogue: Catalogue, sighting: Sighting, followed: Mapping[int, Entry]) -> list[Entry]:
        """The instances that a sighting may show, wherever they are."""
        entries = catalogue.namesakes(sighting.label.class_id) or (
            [own] if (own := followed.get(sighting.track.id)) else []
        )
        return likeliest(
            sighting, (it for it in entries if it.submap is self.submap and it.located and it.state != GONE)
        )

    def _correct(self, motion: np.ndarray) -> None:
        """`motion` is in the submap's coordinates."""
        origin = self.submap.origin
        self._correction = origin @ motion @ np.linalg.solve(origin, self._correction)


def _look_alike(one: CoarseScene, other: CoarseScene) -> bool:
    """Whether two frames were taken from about the same place."""
    if one.depth.shape != other.depth.shape:
        return False
    differs = (cv2.absdiff(one.depth, other.depth) > 1000 * CHANGED_METRES) & (one.depth > 0) & (other.depth > 0)
    differs |= cv2.absdiff(one.colour, other.colour).max(axis=2) > OTHER_COLOUR_LEVELS
    return bool(differs.mean() < ALIKE_SHARE)


def _part_of(motion: np.ndarray, share: float, centre: np.ndarray) -> np.ndarray:
    """A share of a motion, which turns about `centre`."""
    if share >= 1:
        return motion
    turn = cv2.Rodrigues(share * cv2.Rodrigues(np.ascontiguousarray(motion[:3, :3]))[0])[0]
    return rigid(turn, centre + share * (motion[:3, :3] @ centre + motion[:3, 3] - centre) - turn @ centre)


def _middle(values: np.ndarray) -> float:
    """The median; of an even number, the upper one, so that one of two things cannot speak for both."""
    return sorted(values.tolist())[len(values) // 2]
