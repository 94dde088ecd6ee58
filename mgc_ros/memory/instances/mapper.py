"""Bring the map up to date with one camera's frame."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from mgc_ros.memory.instances.catalogue import Catalogue
from mgc_ros.memory.instances.entry import Entry
from mgc_ros.memory.instances.geometry.visibility import DepthView
from mgc_ros.memory.instances.localisation.constellations import MIN_WITNESSES
from mgc_ros.memory.instances.localisation.localiser import Localiser
from mgc_ros.memory.instances.localisation.lost_places import LostPlaces
from mgc_ros.memory.instances.matching.absence import GONE_SECONDS, holds, is_fragment, weigh_absence
from mgc_ros.memory.instances.matching.association import Match, associate, lies_on
from mgc_ros.memory.instances.matching.moves import Moves
from mgc_ros.memory.instances.matching.newcomers import Newcomers
from mgc_ros.memory.instances.matching.turns import LOOK_SECONDS, Turns
from mgc_ros.memory.instances.pruning import prune
from mgc_ros.memory.instances.sightings import Examined, Sighting, is_larger, sightings_of
from mgc_ros.memory.instances.supports import Supports
from mgc_ros.memory.storage.map.map_entries import IN_DOUBT, Submap
from mgc_ros.memory.storage.map.map_rows import NO_SHAPE
from mgc_ros.records import UNKNOWN
from mgc_ros.records.instances import GONE, HIDDEN, VISIBLE, CoarseScene
from mgc_ros.records.tracks import Label, Track

LEADING_SECONDS = 1.0  # the map follows another camera's poses when its leader has seen nothing known for so long
BLINK_SECONDS = 0.38  # a thing that is missed for no longer, which is in one of its turns, is still visible
MAX_LOSSES = 4  # the latest, whose places may yet be recovered
PRUNING_SECONDS = 10.0


@dataclass(eq=False)
class Viewer:
    """What is kept of one camera between its frames."""

    localiser: Localiser
    stamp: int
    clock: float  # the map's time at that stamp
    turns: Turns
    followed: dict[int, Entry] = field(default_factory=dict)  # by track id
    missed: set[int] = field(default_factory=set)  # tracks that did not show their instance at their last turn
    newcomers: Newcomers = field(default_factory=Newcomers)
    checked_at: dict[Entry, float] = field(default_factory=dict)  # the places in view whose things were not sighted


class Mapper:
    """It takes no lock."""

    def __init__(self, catalogue: Catalogue, supports: Supports, moves: Moves) -> None:
        self._catalogue, self._supports, self._moves = catalogue, supports, moves
        self._visible: set[Entry] = set()
        self._leaders: dict[Submap, tuple[Viewer, float]] = {}  # whose poses each submap follows, and its last look
        self._losses: list[LostPlaces] = []
        self._pruned_at = -np.inf
        self.camera_has_moved = False

    def take(self, viewer: Viewer, scene: CoarseScene, tracks: Sequence[Track], labels: Sequence[Label]) -> None:
        """Look at the frame, if it is time to."""
        news = viewer.localiser.notice(scene, viewer.clock) or viewer.newcomers.waiting
        seconds = max(viewer.clock - viewer.turns.looked_at, 1e-3)
        ids = [track.id for track in tracks]
        if (chosen := viewer.turns.take(viewer.clock, ids, viewer.followed, news)) is not None:
            examined = [(it, label, chosen[it.id]) for it, label in zip(tracks, labels, strict=True) if it.id in chosen]
            self._look(viewer, scene, examined, set(ids) - chosen.keys(), seconds)

    def _look(
        self, viewer: Viewer, scene: CoarseScene, examined: Examined, passed_over: set[int], seconds: float
    ) -> None:
        """The tracks that are `passed_over` are taken to show what they showed at their last turn."""
        catalogue, localiser, submap, now = self._catalogue, viewer.localiser, viewer.localiser.submap, viewer.clock
        followed = {track: it for track, it in viewer.followed.items() if catalogue.holds(it) and it.state == VISIBLE}
        waiting = {entry for track, entry in followed.items() if track in passed_over and track not in viewer.missed}
        matches, unmatched = self._localise(viewer, scene, examined, followed, waiting, seconds)
        pose = localiser.pose
        view = DepthView.of(scene, pose, localiser.slack)
        in_view = waiting | {entry for _, entry, _ in matches}
        vanished = self._check_absent(viewer, scene, view, in_view, unmatched)
        lost = localiser.is_lost(catalogue, matches, waiting, unmatched, vanished, now)
        if lost and self._leaders[submap][0] is viewer:
            self.lose(submap, localiser.sound_until)
        elif len(vanished) >= MIN_WITNESSES and len(vanished) > 2 * len(in_view) and localiser.may_have_jumped:
            self._doubt_hidden(submap)
        unplaced = [entry for _, entry, _ in matches if not (entry.located and entry.whole)]
        support_ids = self._supports.update(submap, scene, pose, view)
        for sighting, entry, _ in matches:
            entry.watched &= followed.get(sighting.track.id) is entry
        seen = [self._absorb(match, view) for match in matches] + self._welcome(viewer, unmatched, passed_over, scene)
        for sighting, entry in seen:
            entry.mark_seen(sighting.label, scene.stamp, now)
            if 0 <= sighting.support < len(support_ids) and support_ids[sighting.support] != UNKNOWN:
                entry.support = support_ids[sighting.support]
            catalogue.update(entry)
        sighted = {entry for _, entry in seen}
        viewer.followed = {track: entry for track, entry in followed.items() if entry not in sighted}
        viewer.followed |= {sighting.track.id: entry for sighting, entry in seen}
        viewer.missed = (viewer.missed & passed_over) | {
            it.id for it, *_ in examined if viewer.followed.get(it.id) not in sighted
        }
        self._visible |= sighted
        self.hide_unseen(now - BLINK_SECONDS)
        for entry in vanished:
            if entry.emptiness >= GONE_SECONDS and entry.located:
                entry.state = GONE
                catalogue.relabelled.update(new.id for new in self._moves.later_selves(entry))
        if found := [entry for entry in unplaced if entry.whole] + self._moves.settle():
            self._losses = [it for it in self._losses if it.submap is not submap or not it.recover(catalogue, found)]
        if now - self._pruned_at > PRUNING_SECONDS:
            self._pruned_at = now
            prune(catalogue, now)

    def lose(self, submap: Submap, sound_until: float = np.inf) -> None:
        """The submap's frame has moved or restarted, so its places mean nothing until things are seen again.

        Those seen after `sound_until` may have been placed after a jump, and are recovered apart from the others.
        """
        self._supports.clear(submap)
        entries = [it for it in self._catalogue.entries.values() if it.submap is submap and it.located]
        for later in (False, True) if submap.anchored else ():
            if group := [entry for entry in entries if (entry.seen_at > sound_until) == later]:
                self._losses = [*self._losses[1 - MAX_LOSSES :], LostPlaces(submap, group)]
        for entry in entries:
            entry.located = False
            self._catalogue.unsaved.add(entry.id)

    def dismiss(self, viewer: Viewer) -> None:
        """The camera's stream has ended, so the map follows its poses no longer."""
        self._leaders = {submap: led for submap, led in self._leaders.items() if led[0] is not viewer}

    def hide_unseen(self, since: float) -> None:
        for entry in [entry for entry in self._visible if entry.seen_at < since]:
            self._visible.remove(entry)
            entry.watched = False
            if entry.state == VISIBLE and self._catalogue.holds(entry):
                entry.state = HIDDEN
                self._catalogue.update(entry)

    def _localise(
        self,
        viewer: Viewer,
        scene: CoarseScene,
        examined: Examined,
        followed: dict[int, Entry],
        waiting: set[Entry],
        seconds: float,
    ) -> tuple[list[Match], list[Sighting]]:
        """Match the frame's objects to instances, and correct the camera's pose by them."""
        catalogue, localiser, submap, now = self._catalogue, viewer.localiser, viewer.localiser.submap, viewer.clock
        localiser.advance(scene, seconds)
        sightings = sightings_of(scene, examined, pose := localiser.pose)
        if jumped := localiser.undo_jump(catalogue, sightings, followed):
            sightings = sightings_of(scene, examined, pose := localiser.pose)
        view = DepthView.of(scene, pose, localiser.slack)
        matches, unmatched = associate(catalogue, submap, sightings, followed, waiting, view)
        if (motion := localiser.undo_drift(matches)) is not None:
            for sighting in sightings:
                sighting.pose[:] = motion @ sighting.pose
            for _, entry, fit in matches:
                fit.shift[:] = motion[:3, :3] @ (entry.centre + fit.shift) + motion[:3, 3] - entry.centre
        leader, led_at = self._leaders.get(submap, (viewer, now))
        if leader is viewer or now - led_at > LEADING_SECONDS:
            self._leaders[submap] = viewer, now if matches else led_at
            localiser.lead(seconds, jumped)
        if not submap.anchored and localiser.camera_has_moved(scene, catalogue, sightings, matches):
            self.camera_has_moved = True
            self.lose(submap)
        return matches, unmatched

    def _check_absent(
        self, viewer: Viewer, scene: CoarseScene, view: DepthView, seen: set[Entry], unmatched: list[Sighting]
    ) -> list[Entry]:
        """Examine the places in view whose things were not `seen`. Gives those that look empty."""
        catalogue, submap, now = self._catalogue, viewer.localiser.submap, viewer.clock
        camera, (rows, columns) = scene.camera, scene.depth.shape
        slopes = np.array(
            [max(camera.cx, columns - camera.cx) / camera.fx, max(camera.cy, rows - camera.cy) / camera.fy]
        )
        ahead = catalogue.ahead(submap, view.to_camera, slopes, scene.depth.max(initial=0) / 1000)
        checked_at = viewer.checked_at = {
            entry: viewer.checked_at.get(entry, -np.inf)
            for entry in ahead
            if entry not in seen and entry.state != GONE and entry.located
        }
        due = [entry for entry, then in checked_at.items() if now - then >= LOOK_SECONDS]
        for entry, nearby in zip(due, catalogue.near(submap, due, 0.0), strict=True):
            seconds, checked_at[entry] = now - max(checked_at[entry], entry.seen_at), now
            if entry.presence > IN_DOUBT and any(holds(it, entry) for it in unmatched):  # a stranger is in its place
                entry.presence = IN_DOUBT
                catalogue.update(entry)
            neighbours = [other for other in nearby if other in seen and other.state == VISIBLE]
            if is_fragment(entry, neighbours):
                catalogue.remove(entry)
            elif weigh_absence(entry, view, neighbours, seconds):
                catalogue.update(entry)
                if entry.displaced:
                    catalogue.relabelled.update(new.id for new in self._moves.later_selves(entry))
        return [entry for entry in checked_at if entry.emptiness and catalogue.holds(entry)]

    def _doubt_hidden(self, submap: Submap) -> None:
        """When nothing is where it should be, the camera's pose may have drifted far."""
        for entry in self._catalogue.entries.values():
            if entry.submap is submap and entry.state == HIDDEN and entry.presence > IN_DOUBT:
                entry.presence = IN_DOUBT
                self._catalogue.unsaved.add(entry.id)

    def _absorb(self, match: Match, view: DepthView) -> tuple[Sighting, Entry]:
        catalogue, (sighting, entry, fit) = self._catalogue, match
        same_class = catalogue.same_class(entry.class_id, sighting.label.class_id)
        registry = catalogue.snapshot.registry
        if sighting.label.ignored and not registry.classes.entries[entry.class_id].ignored:
            entry.class_score = min(entry.class_score, IN_DOUBT)
        first_class = entry.class_id == UNKNOWN and not is_larger(sighting.size, entry.size)
        if entry.absorb(sighting, fit, view) or same_class or first_class:
            # A new side of a thing often gets a class of its own. One that other things have already is no such class.
            classes, told = registry.classes, sighting.label.class_id
            is_new = entry.class_id != UNKNOWN and told > entry.newest_class and not catalogue.namesakes(told)
            if is_new and entry.watched and entry.looks > 1 and lies_on(fit):
                catalogue.one_shape.add((entry.class_id, told))
            new_side = is_new and bool(classes.name(entry.class_id))
            if entry.take_label(sighting, fit, same_class, new_side):
                catalogue.set_class(entry, told)
            if catalogue.same_class(entry.class_id, told):
                entry.newest_class = classes.living[-1]
        return sighting, entry

    def _welcome(
        self, viewer: Viewer, unmatched: Sequence[Sighting], passed_over: set[int], scene: CoarseScene
    ) -> list[tuple[Sighting, Entry]]:
        """Give an instance to each new thing that has been steady for long enough."""
        catalogue, born = self._catalogue, []
        for sighting in viewer.newcomers.admitted(unmatched, passed_over):
            submap = viewer.localiser.submap
            entry = Entry(catalogue.take_id(), submap, sighting.pose, sighting.size, NO_SHAPE, np.empty(0))
            entry.restart(sighting)
            entry.first_seen, entry.born_at, entry.watched = scene.stamp, viewer.clock, True
            entry.class_score, entry.presence = float(sighting.label.score), 1.0 if entry.whole else IN_DOUBT
            catalogue.add(entry)
            catalogue.set_class(entry, sighting.label.class_id)
            catalogue.relabelled.add(entry.id)
            born.append((sighting, entry))
        return born
