"""Keep a copy of the memory's file in RAM, and write new views to the file in batches.

The copy follows the file by reading again each class whose revision has risen, whichever process changed it.
Only new views are in RAM before they are in the file, until the next flush.
"""

import threading
import time
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from mgc_ros.clustering.distances import pairwise_distances
from mgc_ros.errors import InputError
from mgc_ros.features.describer import Describer
from mgc_ros.memory.settings import MemorySettings
from mgc_ros.memory.storage import capacity
from mgc_ros.memory.storage.class_views import ClassViews, blob
from mgc_ros.memory.storage.database import FileBusy, MemoryFile
from mgc_ros.memory.storage.edits import KEPT_EVENTS, OTHER_EDIT, PERSON, Event
from mgc_ros.memory.storage.pictures import Pictures, read_pictures
from mgc_ros.memory.storage.registry import Registry, changed_classes
from mgc_ros.memory.storage.view_index import ViewIndex
from mgc_ros.memory.view_spacing import MIN_VIEW_GAP, DistanceScale
from mgc_ros.records import UNKNOWN

FLUSH_SECONDS = 0.4  # with the queue's tick and the commit, a kill then loses less than a second of views


class LearningOff(InputError):
    """A job has ended after learning was turned off, and its result is dropped."""


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The memory at one moment. It is never changed, so the frame path reads it with no lock."""

    registry: Registry = field(default_factory=Registry)
    views_by_class: dict[int, ClassViews] = field(default_factory=dict)  # living classes; `UNKNOWN` has the rest
    caps: capacity.Caps = field(default_factory=capacity.Caps)

    def is_decided(self, class_id: int) -> bool:
        """Whether a person has made a decision on this living class. Learning never ends such a class."""
        return self.views_by_class[class_id].decided

    def may_join(self, one: int, other: int) -> bool:
        """Whether learning may join two living classes. If both are decided, only a person may: ask a question."""
        return not (self.is_decided(one) and self.is_decided(other))


@dataclass(frozen=True, eq=False)
class NewView:
    id: int
    class_id: int
    tracklet: int
    signature: np.ndarray
    sketch: np.ndarray
    pictures: Pictures
    embedding: np.ndarray | None = None


class Store:
    """Hold `lock` to use `file` or to change anything. `snapshot` and `index` need none."""

    def __init__(self, file: MemoryFile, describer: Describer, settings: MemorySettings, scale: DistanceScale) -> None:
        self.file, self.settings, self.scale = file, settings, scale
        self.size, self.identity = describer.size, describer.identity
        self.lock = threading.RLock()
        self.learning = False
        self.snapshot = Snapshot()
        self.index = ViewIndex(self.size)
        self.events: deque[Event] = deque(maxlen=KEPT_EVENTS)
        self.edits = 0  # by people, so far: a plan made before the last one is out of date
        self.changed: set[int] = set()  # classes that maintenance has yet to look at
        self.seen_together: deque[tuple[int, int]] = deque(maxlen=KEPT_EVENTS)  # tracklets; maintenance saves them
        self._pending: list[NewView] = []
        self._pending_since = 0.0
        self._revision = -1
        self._next = {"next_view": 0, "next_strand": 0}
        self._last_event: int = file.value("SELECT coalesce(max(id), 0) FROM events")
        self.sync()

    def take_id(self, counter: str) -> int:
        """Only the one learner gives out ids of views and tracklets, so this needs no transaction."""
        self._next[counter] += 1
        return self._next[counter] - 1

    def view_gaps(self, class_id: int, points: np.ndarray) -> np.ndarray:
        """(points, views) distances from `DistanceScale.with_sketch` points to the class's stored views."""
        return pairwise_distances(points, self.snapshot.views_by_class[class_id].points(self.scale))

    def min_view_gap(self, class_id: int) -> float:
        """How far a view must be from all of the class's stored views to be new.

        It exceeds the spacing that eviction left, or an evicted view would be stored and evicted over and over.
        """
        return max(MIN_VIEW_GAP, self.snapshot.registry.classes.entries[class_id].spacing * 1.001)

    def take_changed(self) -> set[int]:
        with self.lock:
            changed, self.changed = self.changed, set()
        return changed

    def add(self, class_id: int, tracklet: int, signature: np.ndarray, sketch: np.ndarray, pictures: Pictures) -> int:
        view = NewView(self.take_id("next_view"), class_id, tracklet, signature.copy(), sketch, pictures)
        if not self._pending:
            self._pending_since = time.monotonic()
        self._pending.append(view)
        grown = self.snapshot.views_by_class[class_id].plus(view.id, tracklet, signature, sketch)
        self._publish(
            replace(self.snapshot, views_by_class=self.snapshot.views_by_class | {class_id: grown}), [class_id]
        )
        return view.id

    def pictures(self, view_id: int) -> Pictures | None:
        """Of a view, also if it is not yet in the file. Hold the lock."""
        pending = next((view.pictures for view in self._pending if view.id == view_id), None)
        return pending or read_pictures(self.file, [view_id]).get(view_id)

    def tick(self) -> None:
        """Write the views that have waited long enough, and take in what other processes have done."""
        with self.lock:
            if self._pending and time.monotonic() - self._pending_since >= FLUSH_SECONDS:
                self.flush()
            elif not self.file.is_as_it_was(self._revision):
                self.sync()

    def flush(self) -> None:
        with self.lock:
            if self._pending:
                with self.writing():
                    pass

    def stop_learning(self) -> None:
        """Views that could not be saved are dropped from the copy too, at the next `sync`."""
        with self.lock:
            self.learning = False
            self.file.release()
            if self._pending:
                self._pending, self._revision = [], -1

    def sync(self) -> None:
        with self.lock:
            self.file.check_in_place()
            if self.file.metadata("revision") != self._revision:
                if self.file.metadata("signature") not in ("", self.identity):
                    raise InputError(f"{self.file.path} has been rebuilt with other signature settings: open it again")
                self.flush()
                with self.file.reading():
                    self._reload()

    @contextmanager
    def writing(self) -> Iterator[MemoryFile]:
        """One transaction, which starts and ends with the copy in RAM up to date."""
        with self.lock:
            if not self.learning:
                raise LearningOff("learning is off, so the memory does not change")
            pending, revision = list(self._pending), self._revision
            try:
                with self.file.writing():
                    self._save_pending()
                    if self.file.metadata("revision") != self._revision + 1:
                        self._reload(settled=False)
                    yield self.file
                    for counter, value in self._next.items():
                        self.file.set_metadata(counter, value)
            except FileBusy:
                self._pending, self._revision = pending, min(self._revision, revision)  # for the next try
                raise
            except BaseException:
                self._pending.clear()
                self._revision = -1  # read everything again, now or when the file is back
                self.file.check_in_place()
                with self.file.reading():
                    self._reload()
                raise
            with self.file.reading():
                self._reload()

    def evict(self) -> None:
        """Delete views until the file's caps are met."""
        with self.lock:
            if capacity.exceeded(self.snapshot.views_by_class, self.snapshot.caps):
                with self.writing() as file:
                    capacity.enforce(file, self.snapshot.views_by_class, self.snapshot.caps, self.scale)

    def _save_pending(self) -> None:
        file, classes = self.file, self.snapshot.registry.classes
        if self._pending and file.metadata("revision") != self._revision + 1:
            classes = Registry.read(file).classes  # a person may have merged or forgotten the class meanwhile
        touched = set()
        for view in self._pending:
            class_id = classes.resolve(view.class_id)
            if class_id != UNKNOWN or view.class_id == UNKNOWN:
                insert(file, replace(view, class_id=class_id))
                touched.add(class_id)
        file.touch(*touched)
        self._pending.clear()

    def _reload(self, *, settled: bool = True) -> None:
        """Read the changed classes. Pass `settled=False` inside a transaction, whose revision may change more."""
        file = self.file
        changed = changed_classes(file, self._revision)
        registry = self.snapshot.registry.updated(file, changed)
        views_by_class = dict(self.snapshot.views_by_class)
        for class_id in (stale := sorted(changed)):
            if registry.classes.entries[class_id].successor is None:
                views_by_class[class_id] = ClassViews.read(file, class_id, self.size).keeping_model_of(
                    views_by_class.get(class_id)
                )
            else:
                views_by_class.pop(class_id, None)
        self._publish(Snapshot(registry, views_by_class, capacity.Caps.read(file)), stale)
        self._revision = file.metadata("revision") - (not settled)
        self._next = {counter: max(value, file.metadata(counter)) for counter, value in self._next.items()}
        for row in file.rows("SELECT id, event, class, other, cause FROM events WHERE id > ?", self._last_event):
            self._last_event = row[0]
            if (event := Event(*row[1:])).event != OTHER_EDIT:
                self.events.append(event)
            if event.cause == PERSON:
                self.edits += 1
                self.changed |= {event.class_id, event.other} - {UNKNOWN}

    def _publish(self, snapshot: Snapshot, changed: list[int]) -> None:
        before, self.snapshot = self.snapshot, snapshot
        self.index.update(before.views_by_class, snapshot.views_by_class, changed)


def insert(file: MemoryFile, view: NewView) -> None:
    file.run("INSERT INTO views (id, class, strand) VALUES (?, ?, ?)", view.id, view.class_id, view.tracklet)
    signature, embedding = blob(view.signature), None if view.embedding is None else blob(view.embedding)
    row = view.id, zlib.crc32(signature), signature, view.sketch.tobytes(), embedding
    file.run("INSERT INTO signatures VALUES (?, ?, ?, ?, ?)", *row)
    file.run("INSERT INTO pictures VALUES (?, ?, ?, ?, ?, ?, ?)", view.id, *view.pictures)
