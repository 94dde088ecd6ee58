"""Schedule the learning jobs: turn learning on and off, choose when and where each runs, and handle faults."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from mgc_ros.clustering.settings import ClusteringSettings
from mgc_ros.errors import InputError
from mgc_ros.memory.learning.embedding import EmbeddingService
from mgc_ros.memory.learning.ingest import create_class, store_views
from mgc_ros.memory.learning.kinds import KindGrouper
from mgc_ros.memory.learning.maintenance import Maintenance
from mgc_ros.memory.learning.settling import is_new, settle
from mgc_ros.memory.learning.subprocess_runner import InlineRunner, Runner, SubprocessRunner
from mgc_ros.memory.recognition.identification import Identifier
from mgc_ros.memory.recognition.recogniser import Request
from mgc_ros.memory.recognition.relighting import Relighter
from mgc_ros.memory.recognition.tracklets import Tracklet
from mgc_ros.memory.storage import capacity
from mgc_ros.memory.storage.database import FileFault, MemoryFile
from mgc_ros.memory.storage.store import LearningOff
from mgc_ros.records.tracks import UNKNOWN, View
from mgc_ros.support.job_queue import InlineQueue, ThreadedQueue

MAINTENANCE_SECONDS = 1.0  # the shortest pause between rounds of maintenance in the background
MAX_RETRY_SECONDS = 60.0  # that pause doubles with each round that fails, up to this
LINGER_SECONDS = 20.0  # idle time after which the child process ends and frees its RAM
# With no background threads, frames wait for maintenance, so the pause between its rounds doubles each time.
FIRST_PAUSE_FRAMES, MAX_PAUSE_FRAMES = 30, 120

log = logging.getLogger(__name__)


class Scheduler:
    """Has a queue each for tracklets, maintenance and embedding. It starts with learning off."""

    def __init__(
        self,
        identifier: Identifier,
        relighter: Relighter,
        kinds: KindGrouper,
        embeddings: EmbeddingService | None,
        settings: ClusteringSettings,
        background: bool,
        live_views: bool,
    ) -> None:
        self._identifier, self._relighter, self._store = identifier, relighter, identifier.store
        self._kinds, self._embeddings = kinds, embeddings
        self._background, self._live_views = background, live_views
        runner: Runner = SubprocessRunner(linger=LINGER_SECONDS) if background else InlineRunner()
        self.maintenance = Maintenance(identifier, kinds, settings, runner)
        self._maintenance_lock = threading.RLock()
        self._frames, self._pause, self._maintained_at = 0, FIRST_PAUSE_FRAMES, 0.0
        self._pause_seconds = MAINTENANCE_SECONDS
        self.dropped_jobs = 0  # that found their queue full
        self._why_halted = self._why_unreadable = ""
        self._problem: InputError | None = None
        self._last_problem = ""
        self._closing = False
        self._ingest_queue = self.queue("ingest", self._tick_store)
        self._maintenance_queue = self.queue("maintenance", self._run_maintenance)
        self._embedding_queue = self.queue("embedder", self._embed_some) if embeddings else self._ingest_queue

    @property
    def fault(self) -> str:
        return self._why_halted or self._why_unreadable

    def start(self) -> None:
        store = self._store
        with store.lock, ExitStack() as undo:
            undo.callback(store.stop_learning)
            store.file.check_in_place()
            store.file.claim()
            check_compatible(store.file, store.identity, self._embeddings, learning=True)
            store.sync()
            store.learning = True
            metadata = {"signature": store.identity} | (
                {"embedding": self._embeddings.identity} if self._embeddings else {}
            )
            caps = capacity.caps_for(store.file, store.settings)
            if caps != store.snapshot.caps or any(store.file.metadata(key) != value for key, value in metadata.items()):
                with store.writing() as file:
                    for key, value in metadata.items():
                        file.set_metadata(key, value)
                    caps.save(file)
            self._why_halted = ""
            undo.pop_all()

    def stop(self) -> None:
        self._ingest_queue.wait()
        with self._store.lock:
            try:
                self._store.flush()
            finally:
                self._store.stop_learning()

    def close(self) -> None:
        self._ingest_queue.wait()
        self._closing = True
        for part in (
            self.maintenance.runner,
            self._embeddings,
            self._maintenance_queue,
            self._embedding_queue,
            self._ingest_queue,
        ):
            if part:
                part.close()
        with self._maintenance_lock:
            self.stop()

    def submit(self, request: Request) -> None:
        if request.identify or self._store.learning:
            self._ingest_queue.put(partial(self._work_on, request))

    def embed(self, tracklet: Tracklet, view: View) -> None:
        if self._embeddings:
            self._embedding_queue.put(partial(self._embed_view, self._embeddings, tracklet, view))

    def step(self, frames: int = 0) -> None:
        """With no background threads, do their periodic work here."""
        if not self._background:
            self._frames += frames
            self._run_maintenance()
            self._tick_store()

    def raise_problem(self) -> None:
        problem, self._problem = self._problem, None
        if problem:
            raise problem

    def recluster(self) -> None:
        self._ingest_queue.wait()
        with self._maintenance_lock:
            if not self._store.learning:
                raise InputError("learning is off, so the memory is not reclustered")
            self.embed_stored()
            with self._taking_changed() as changed:
                self.maintenance.catch_up(changed)

    def embed_stored(self) -> None:
        """Wait until every stored view has its embedding."""

        def drain() -> None:
            while self._embed_some():
                pass

        self._embedding_queue.put(drain)
        self._embedding_queue.wait()

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Turn learning off if the block finds that the file cannot be written. Labelling goes on."""
        try:
            yield
        except FileFault as error:
            self._halt(error)
            raise

    def _halt(self, error: FileFault) -> None:
        with self._store.lock:
            if self._store.learning:
                self._why_halted = f"{error}. Learning is now off"
            self._store.stop_learning()

    def _tick_store(self) -> None:
        try:
            self._store.tick()
        except InputError as error:
            self._why_unreadable = str(error)
            raise
        self._why_unreadable = ""

    @contextmanager
    def _taking_changed(self) -> Iterator[set[int]]:
        """The changed classes. If the block fails, they are still to be done."""
        changed = self._store.take_changed()
        try:
            yield changed
        except BaseException:
            with self._store.lock:
                self._store.changed |= changed
            raise

    def _count_dropped(self) -> None:
        self.dropped_jobs += 1

    def queue(self, name: str, tick: Callable[[], object]) -> InlineQueue | ThreadedQueue:
        """A queue whose faults are handled here. In the background, its thread calls `tick` often."""
        if not self._background:
            return InlineQueue()
        # Discarding jobs when the queue is full loses nothing for good, since the tracker sends its views again.
        queue = ThreadedQueue(
            f"memory {name}", tick=tick, on_error=self._fail, on_drop=self._count_dropped, max_jobs=512
        )
        queue.start()
        return queue

    def _fail(self, error: Exception) -> None:
        if self._closing or isinstance(error, LearningOff):
            return
        if isinstance(error, FileFault) and self._store.learning:
            self._halt(error)
            self._problem = InputError(self._why_halted)
        elif str(error) != self._last_problem:
            self._problem = InputError(str(error))
            if not isinstance(error, InputError):
                log.error("a job of the memory failed", exc_info=error)
        self._last_problem = str(error)

    def _work_on(self, request: Request) -> None:
        store, tracklet = self._store, request.tracklet
        verdict = settle(self._identifier, self._relighter, request) if request.identify else None
        if store.learning and (gains := tracklet.gains) is not None:
            request = replace(request, views=[self._relighter.view(view, gains) for view in request.views])
        if verdict and tracklet.class_id == tracklet.kind == UNKNOWN and not tracklet.partial:
            tracklet.kind = self._kinds.like(tracklet.seen.signatures, tracklet.embeddings)
        with store.lock:
            if not store.learning:
                return
            if not (request.creates_class and tracklet.class_id == UNKNOWN):
                store.changed |= store_views(self._identifier, request)
            elif verdict and is_new(verdict):
                store.changed |= create_class(self._identifier, request)

    def _embed_view(self, embeddings: EmbeddingService, tracklet: Tracklet, view: View) -> None:
        embedding = embeddings.of([view.crop])
        tracklet.embeddings = embedding if tracklet.embeddings is None else np.r_[tracklet.embeddings, embedding]
        tracklet.embedded_anew = True

    def _embed_some(self) -> bool:
        if not (self._embeddings and self._store.learning and (filled := self._embeddings.fill(self._store))):
            return False
        with self._store.lock:
            self._store.changed |= filled
        return True

    def _run_maintenance(self) -> None:
        due = (
            time.monotonic() > self._maintained_at + self._pause_seconds
            if self._background
            else self._frames >= self._pause
        )
        if self._store.learning and self._store.changed and due:
            with self._maintenance_lock:
                if not self._background:
                    self.embed_stored()
                self._pause_seconds = min(2 * self._pause_seconds, MAX_RETRY_SECONDS)
                try:
                    self._store.flush()
                    with self._taking_changed() as changed:
                        self.maintenance.run(changed, training=self._live_views)
                finally:
                    self._frames, self._maintained_at = 0, time.monotonic()
                self._pause_seconds = MAINTENANCE_SECONDS
                self._pause = min(2 * self._pause, MAX_PAUSE_FRAMES)


def check_compatible(file: MemoryFile, identity: str, embeddings: EmbeddingService | None, learning: bool) -> None:
    """Refuse a file whose vectors do not compare with ours. A learner may give embeddings to one that has none."""
    signature, model = file.metadata("signature"), file.metadata("embedding")
    if signature and signature != identity:
        raise InputError(
            f"{file.path} was made with other signature settings ({signature}), not these ({identity}): "
            "use the same, or convert it with `mgc memory rebuild`"
        )
    if embeddings and model != embeddings.identity and (model or not learning):
        raise InputError(
            f"{file.path} was filled by {f'the model {model}' if model else 'no model'}, not {embeddings.identity}: "
            "convert it with `mgc memory rebuild --embedding`"
        )
