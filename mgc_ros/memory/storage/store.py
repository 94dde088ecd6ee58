"""The file and its mirror in RAM.

The file is the truth. The mirror follows it by reading again each class whose revision has risen, whoever changed it.
Only new views run ahead of the file, until the next flush.
"""

import threading
import time
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.features.describer import Describer
from mgc_ros.memory.settings import MemorySettings
from mgc_ros.memory.storage import capacity
from mgc_ros.memory.storage.class_views import Manifold, blob
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.storage.edits import PERSON, Event
from mgc_ros.memory.storage.pictures import Pictures
from mgc_ros.memory.storage.registry import LOOSE, NONE, Roster, changed_classes
from mgc_ros.memory.storage.view_index import Finder
from mgc_ros.memory.thresholds import Scale

FLUSH_SECONDS = 0.4  # with the keeper's tick and the commit, well inside the second of views that a kill may cost
KEPT_EVENTS = 10_000


class LearningOff(InputError):
    """A job has ended after learning was turned off, and its result is dropped."""


@dataclass(frozen=True, eq=False)
class Catalogue:
    """The memory at one moment. It is never changed, so the frame path reads it with no lock."""

    roster: Roster = field(default_factory=Roster)
    manifolds: dict[int, Manifold] = field(default_factory=dict)  # of the living classes, and of `LOOSE`


@dataclass(frozen=True, eq=False)
class NewView:
    id: int
    class_id: int
    strand: int
    signature: np.ndarray
    sketch: np.ndarray
    pictures: Pictures
    embedding: np.ndarray | None = None


class Store:
    """Hold `lock` to use `file` or to change anything. `catalogue` and `finder` need none."""

    def __init__(self, file: MemoryFile, describer: Describer, settings: MemorySettings, scale: Scale) -> None:
        self.file, self.settings, self.scale = file, settings, scale
        self.size, self.identity = describer.size, describer.identity
        self.lock = threading.RLock()
        self.open = False  # to learning
        self.catalogue = Catalogue()
        self.finder = Finder(self.size)
        self.events: deque[Event] = deque(maxlen=KEPT_EVENTS)
        self.edits = 0  # by people, so far: a plan made before the last one is out of date
        self.changed: set[int] = set()  # classes that upkeep has yet to look at
        self._pending: list[NewView] = []
        self._pending_since = 0.0
        self._revision = -1
        self._next = {"next_view": 0, "next_strand": 0}
        self._last_event: int = file.value("SELECT coalesce(max(id), 0) FROM events")
        self.sync()

    def take_id(self, counter: str) -> int:
        """Only the one learner gives out ids of views and strands, so this needs no transaction."""
        self._next[counter] += 1
        return self._next[counter] - 1

    def take_changed(self) -> set[int]:
        with self.lock:
            changed, self.changed = self.changed, set()
        return changed

    def add(self, class_id: int, strand: int, signature: np.ndarray, sketch: np.ndarray, pictures: Pictures) -> int:
        view = NewView(self.take_id("next_view"), class_id, strand, signature.copy(), sketch, pictures)
        if not self._pending:
            self._pending_since = time.monotonic()
        self._pending.append(view)
        grown = self.catalogue.manifolds[class_id].plus(view.id, strand, signature, sketch)
        self._publish(replace(self.catalogue, manifolds=self.catalogue.manifolds | {class_id: grown}), [class_id])
        return view.id

    def tick(self) -> None:
        """Write the views that have waited long enough, and take in what other processes have done."""
        with self.lock:
            if self._pending and time.monotonic() - self._pending_since >= FLUSH_SECONDS:
                self.flush()
            else:
                self.sync()

    def flush(self) -> None:
        with self.lock:
            if self._pending:
                with self.writing():
                    pass

    def sync(self) -> None:
        with self.lock:
            if self.file.fact("revision") != self._revision:
                if self.file.fact("signature") not in ("", self.identity):
                    raise InputError(f"{self.file.path} has been rebuilt with other signature settings: open it again")
                self.flush()
                with self.file.reading():
                    self._reload()

    @contextmanager
    def writing(self) -> Iterator[MemoryFile]:
        """One transaction, which starts and ends with the mirror up to date."""
        with self.lock:
            if not self.open:
                raise LearningOff("learning is off, so the memory does not change")
            unsaved = {view.class_id for view in self._pending}
            try:
                with self.file.writing():
                    self._save_pending()
                    if self.file.fact("revision") != self._revision + 1:
                        self._reload(settled=False)
                    yield self.file
                    for counter, value in self._next.items():
                        self.file.set_fact(counter, value)
            except BaseException:
                self._pending.clear()
                with self.file.reading():
                    self._reload(also=unsaved)
                raise
            with self.file.reading():
                self._reload()

    def thin(self) -> None:
        """Meet the caps."""
        with self.lock:
            if capacity.exceeded(self.catalogue.manifolds, self.settings):
                with self.writing() as file:
                    capacity.enforce(file, self.catalogue.roster, self.catalogue.manifolds, self.settings, self.scale)

    def _save_pending(self) -> None:
        file, classes = self.file, self.catalogue.roster.classes
        if self._pending and file.fact("revision") != self._revision + 1:
            classes = Roster.read(file).classes  # a person may have merged or forgotten the class meanwhile
        touched = set()
        for view in self._pending:
            class_id = classes.resolve(view.class_id)
            if class_id != NONE or view.class_id == LOOSE:
                insert(file, replace(view, class_id=class_id))
                touched.add(class_id)
        file.touch(*touched)
        self._pending.clear()

    def _reload(self, *, settled: bool = True, also: set[int] | frozenset[int] = frozenset()) -> None:
        """Not `settled` inside a transaction, which may yet change more under the same revision."""
        file = self.file
        changed = changed_classes(file, self._revision)
        roster = self.catalogue.roster.updated(file, changed)
        manifolds = dict(self.catalogue.manifolds)
        for class_id in (stale := sorted(changed.keys() | also)):
            if roster.classes.entries[class_id].successor is None:
                manifolds[class_id] = Manifold.read(file, class_id, self.size).keeping_chart_of(manifolds.get(class_id))
            else:
                manifolds.pop(class_id, None)
        self._publish(Catalogue(roster, manifolds), stale)
        self._revision = file.fact("revision") - (not settled)
        self._next = {counter: max(value, file.fact(counter)) for counter, value in self._next.items()}
        for row in file.rows("SELECT id, event, class, other, cause FROM events WHERE id > ?", self._last_event):
            self._last_event = row[0]
            self.events.append(event := Event(*row[1:]))
            if event.cause == PERSON:
                self.edits += 1
                self.changed |= {event.class_id, event.other} - {NONE}

    def _publish(self, catalogue: Catalogue, changed: list[int]) -> None:
        before, self.catalogue = self.catalogue, catalogue
        self.finder.update(before.manifolds, catalogue.manifolds, changed)


def insert(file: MemoryFile, view: NewView) -> None:
    file.run("INSERT INTO views (id, class, strand) VALUES (?, ?, ?)", view.id, view.class_id, view.strand)
    signature, embedding = blob(view.signature), None if view.embedding is None else blob(view.embedding)
    row = view.id, zlib.crc32(signature), signature, view.sketch.tobytes(), embedding
    file.run("INSERT INTO signatures VALUES (?, ?, ?, ?, ?)", *row)
    file.run("INSERT INTO pictures VALUES (?, ?, ?, ?, ?, ?, ?)", view.id, *view.pictures)
