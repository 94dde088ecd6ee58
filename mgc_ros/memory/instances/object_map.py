"""The object map's public face: frames in, instances out, and a copy in the memory's file."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from copy import copy

import numpy as np

from mgc_ros.errors import InputError, option
from mgc_ros.identity.model import SURE, SameObjectModel
from mgc_ros.memory.instances.catalogue import Catalogue
from mgc_ros.memory.instances.entry import Entry
from mgc_ros.memory.instances.following import Follower
from mgc_ros.memory.instances.geometry.fusion import boxed, fit_of, fused
from mgc_ros.memory.instances.geometry.visibility import DepthView
from mgc_ros.memory.instances.localisation.localiser import Localiser
from mgc_ros.memory.instances.mapper import Mapper, Viewer
from mgc_ros.memory.instances.matching.moves import Moves
from mgc_ros.memory.instances.matching.turns import Turns
from mgc_ros.memory.instances.supports import Supports
from mgc_ros.memory.learning.scheduler import Scheduler
from mgc_ros.memory.storage import questions
from mgc_ros.memory.storage.database import FileBusy, FileFault
from mgc_ros.memory.storage.map import map_classes, map_rows
from mgc_ros.memory.storage.map.map_entries import Shape, Submap, classes_named, reported, reported_support
from mgc_ros.memory.storage.store import Store
from mgc_ros.records import UNKNOWN
from mgc_ros.records.instances import VISIBLE, CoarseScene, Instance, MappedSupport
from mgc_ros.records.naming import ranked
from mgc_ros.records.tracks import Label, Track
from mgc_ros.support.jit import read_only
from mgc_ros.support.stamps import FRAME_PERIOD, SECOND

SAVING_SECONDS = 0.6  # with the thread's tick and the commit, a kill then loses less than a second
MAX_LAG_SECONDS = 0.2  # of one camera's clock behind another's
SHAPE_SECONDS = 10.0  # a cloud that has only been refined is saved this seldom, to spare the disk


class ObjectMap:
    """Where each physical thing is. It is `Memory.map`, and any thread may call it.

    With `live`, a thread saves it, and ages grow by the wall clock while no frame comes.
    """

    def __init__(self, store: Store, model: SameObjectModel, scheduler: Scheduler, live: bool) -> None:
        self._store, self._scheduler, self._live, self._lock = store, scheduler, live, threading.RLock()
        self._catalogue = catalogue = Catalogue(store)
        self._supports = Supports(catalogue.take_id)
        self._mapper = Mapper(catalogue, self._supports, Moves(catalogue, model))
        self._follower = Follower(catalogue, self._supports, store.size)
        self._submaps = self._follower.submaps
        self._viewers: dict[str, Viewer] = {}
        self._saved_at, self._changed = 0.0, False
        self._saved_shapes: dict[int, tuple[Shape, np.ndarray, float]] = {}  # with the box's sides and the time then
        stored = map_rows.read_map(store.file)
        self._clock, self._frame_at = stored.clock, time.monotonic()
        self._take(stored)
        catalogue.unsaved = {
            it.id for it in stored.entries if it.state == VISIBLE or (not it.submap.anchored and it.located)
        }
        for submap in stored.submaps:
            if not submap.lasts:
                self._mapper.lose(submap)
        self._saver = scheduler.queue("map", self.save)

    def update(
        self, scene: CoarseScene, tracks: Sequence[Track], labels: Sequence[Label], source: str = ""
    ) -> tuple[int, ...]:
        """Take one frame, with its tracks and the labels that `Memory.observe` gave them for the same `source`.

        Returns the instance id of each track, or -1 until it has one.
        """
        counts = scene.objects[:, 2]
        if not (
            scene.colour.shape == (*scene.depth.shape, 3)
            and scene.points.shape == scene.point_colours.shape == (counts.sum(), 3)
            and counts.min(initial=0) >= 0
            and np.isfinite(scene.points.sum() + scene.pose.sum())
        ):
            raise InputError("the coarse scene is not whole: its arrays must match in size, and be finite")
        with self._lock:
            self._catalogue.follow_classes()
            viewer = self._viewer(scene, source)
            self._clock, self._frame_at = max(self._clock, viewer.clock), time.monotonic()
            self._changed |= not viewer.localiser.submap.lasts  # readers trust such a frame only while it is written
            self._mapper.take(viewer, scene, tracks, labels)
        if not self._live:
            self.save()
        return self.ids_of(tracks, source)

    def ids_of(self, tracks: Sequence[Track], source: str = "") -> tuple[int, ...]:
        """The instance id of each track as of the last `update`, or -1."""
        with self._lock:
            followed = self._viewers[source].followed if source in self._viewers else {}
            entries = [followed.get(track.id) for track in tracks]
            return tuple(it.id if it and self._catalogue.holds(it) else UNKNOWN for it in entries)

    def find(self, name: str | int, gone: bool = False) -> list[Instance]:
        """The instances of a class or a kind, the best first; empty if none is in the map.

        Args:
            name: A class's or a kind's name, or a class's id.
            gone: Also give those that are gone.

        Raises:
            UnknownName: Nothing has this name. The message gives the nearest names.
        """
        self._catch_up()
        with self._lock:
            self._catalogue.follow_classes()
            registry = self._catalogue.snapshot.registry
            entries = self._catalogue.of_classes(classes_named(name, registry))
            return ranked(reported(entries, registry, self._now()), gone)

    def instances(self, ignored: bool = False) -> list[Instance]:
        """All instances by id, with those that are gone. `ignored` adds those of ignored classes, with no class."""
        self._catch_up()
        with self._lock:
            self._catalogue.follow_classes()
            entries = sorted(self._catalogue.entries.values(), key=lambda entry: entry.id)
            return reported(entries, self._catalogue.snapshot.registry, self._now(), ignored)

    def supports(self) -> list[MappedSupport]:
        """The tables, shelf boards, floors and containers that have been seen."""
        self._catch_up()
        with self._lock:
            return [reported_support(entry) for entry in self._supports.confirmed()]

    def advice(self) -> str:
        """What the map lacks to do its job, or an empty text."""
        with self._lock:
            if all(viewer.localiser.submap.anchored for viewer in self._viewers.values()):
                return ""
            cure = f"give {option('fixed_frame', 'NAME')} to keep places"
            if self._mapper.camera_has_moved:
                return f"the camera has moved and there is no fixed frame, so only things in view have a place: {cure}"
            return f"there is no fixed frame, so places hold only while the camera stands still: {cure} beyond that"

    def end_tracks(self, source: str) -> None:
        with self._lock:
            if viewer := self._viewers.pop(source, None):
                self._mapper.dismiss(viewer)

    def save(self, at_once: bool = False) -> None:
        """Take in another process's changes, and with learning on write this one's, unless that was just done."""
        store, catalogue = self._store, self._catalogue
        if not (at_once or time.monotonic() - self._saved_at >= SAVING_SECONDS):
            return
        with self._scheduler.guarded(), store.lock:
            self._follow_file()
            if not store.learning:
                self._saved_at = time.monotonic()
                return
            if not (self._changed or self._supports.unsaved or catalogue.unsaved or catalogue.deleted):
                return
            self._saved_at, entries, deleted = time.monotonic(), [], set[int]()
            try:
                with store.writing() as file:
                    with self._lock:  # only to take copies: frames do not wait for the disk
                        catalogue.follow_classes()  # a person may just have forgotten a class
                        entries, deleted = [copy(catalogue.entries[it]) for it in catalogue.unsaved], catalogue.deleted
                        catalogue.unsaved, catalogue.deleted, self._changed = set(), set(), False
                        supports = list(map(copy, self._supports.confirmed())) if self._supports.unsaved else None
                        self._supports.unsaved = False
                        pairs, catalogue.one_shape = catalogue.one_shape, set()
                        header = catalogue.next_id, self._now(), list(map(copy, self._submaps.values()))
                    deleted |= {entry.id for entry in entries if entry.ignored}
                    entries = [entry for entry in entries if not entry.ignored]
                    reshaped = [entry for entry in entries if self._needs_shape(entry, at_once)]
                    map_classes.delete_instances(file, deleted)
                    map_rows.write_header(file, *header)
                    map_rows.write_instances(file, entries)
                    map_rows.write_shapes(file, reshaped)
                    questions.save_clashes(file, [(*pair, SURE) for pair in pairs])
                    if supports is not None:
                        map_rows.write_supports(file, supports)
            except BaseException:
                with self._lock:
                    catalogue.unsaved |= {entry.id for entry in entries} & catalogue.entries.keys()
                    catalogue.deleted |= deleted - catalogue.entries.keys()
                    self._supports.unsaved = True
                raise
            self._follower.wrote(header[0], {entry.id: entry.last_seen for entry in entries}, deleted)
            for item in deleted:
                self._saved_shapes.pop(item, None)
            self._saved_shapes |= {entry.id: (entry.shape, entry.size, self._saved_at) for entry in reshaped}

    def close(self) -> None:
        self._saver.close()
        self.save(at_once=True)

    def warm_up(self) -> None:
        points, colours = np.eye(3, dtype=np.float32), np.zeros((3, 3), np.uint8)
        shape = boxed(fused(None, points, colours), 0.0)[0]
        fit_of(shape, points, colours, np.zeros(3))
        images = read_only(np.zeros((2, 2)), np.uint16), read_only(np.zeros((2, 2, 3)), np.uint8)
        DepthView(*images, (1.0, 1.0, 0.0, 0.0), np.eye(4), 0.0).verdicts(np.eye(4), shape.points, shape.colours)

    def _catch_up(self) -> None:
        """For a query. With `live`, the saving thread does this, so that a query never waits for the file."""
        if not (self._live or self._store.learning):
            with self._store.lock:
                self._follow_file()

    def _follow_file(self) -> None:
        """The map in RAM still answers if the file cannot be read. `Memory.poll` reports that."""
        file = self._store.file
        with suppress(FileFault, FileBusy):
            file.check_in_place()
            if map_rows.read_revision(file) != self._follower.revision:
                with file.reading():
                    self._store.sync()  # the instances may be of new classes
                    stored = map_rows.read_map(file, since=self._follower.revision)
                self._take(stored)

    def _take(self, stored: map_rows.StoredMap) -> None:
        with self._lock:
            self._catalogue.follow_classes()
            watched = {viewer.localiser.submap for viewer in self._viewers.values()}
            for entry in self._follower.take(stored, self._now(), watched):
                self._saved_shapes[entry.id] = entry.shape, entry.size, -np.inf

    def _needs_shape(self, entry: Entry, at_once: bool) -> bool:
        if entry.id not in self._saved_shapes:
            return True
        shape, size, saved_at = self._saved_shapes[entry.id]
        settled = entry.state == VISIBLE and entry.looks > 20 and np.abs(size - entry.size).max() < 0.002
        return shape is not entry.shape and (at_once or not settled or self._saved_at - saved_at > SHAPE_SECONDS)

    def _now(self) -> float:
        return self._clock + self._live * (time.monotonic() - self._frame_at)

    def _viewer(self, scene: CoarseScene, source: str) -> Viewer:
        """The source's viewer, with its clock brought up to this frame."""
        key = scene.frame_id, bool(scene.anchored)
        submap = self._submaps.setdefault(key, Submap(*key))
        viewer = self._viewers.get(source)
        if viewer and viewer.localiser.submap is submap and scene.stamp >= viewer.stamp:
            viewer.clock += (scene.stamp - viewer.stamp or FRAME_PERIOD) / SECOND
            viewer.stamp, viewer.clock = scene.stamp, max(viewer.clock, self._clock - MAX_LAG_SECONDS)
            return viewer
        if viewer and scene.stamp < viewer.stamp and not submap.lasts:  # a simulation or a recording has restarted
            self._mapper.lose(submap)
        self.end_tracks(source)
        clock = self._now() + FRAME_PERIOD / SECOND
        turns = Turns(clock - FRAME_PERIOD / SECOND)
        self._viewers[source] = Viewer(Localiser(submap, scene, clock), scene.stamp, clock, turns)
        return self._viewers[source]
