"""Everything behind the frame path: whether learning is on, which job runs where and when, and what a fault does."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from mgc_ros.clustering.settings import ClusteringSettings
from mgc_ros.errors import InputError
from mgc_ros.memory.learning.embedding import Embeddings
from mgc_ros.memory.learning.ingest import keep
from mgc_ros.memory.learning.kinds import Kinds
from mgc_ros.memory.learning.maintenance import Upkeep
from mgc_ros.memory.learning.subprocess_runner import Inline, Worker
from mgc_ros.memory.recognition.matching import match, match_embedded
from mgc_ros.memory.recognition.recogniser import Sighting
from mgc_ros.memory.recognition.tracklets import Strand
from mgc_ros.memory.storage.database import FileFault, MemoryFile
from mgc_ros.memory.storage.store import LearningOff, Store
from mgc_ros.records.tracks import UNKNOWN, View
from mgc_ros.support.job_queue import InlineQueue, ThreadedQueue

UPKEEP_SECONDS = 1.0  # the shortest pause between rounds of upkeep in the background
LINGER_SECONDS = 20.0  # with nothing to learn, after which the worker's process ends and gives back its RAM
FIRST_PAUSE, LONGEST_PAUSE = 30, 120  # the same otherwise, in frames; it doubles, since the frames wait for each round

log = logging.getLogger(__name__)


class Learner:
    """It starts with learning off."""

    def __init__(
        self,
        store: Store,
        kinds: Kinds,
        embeddings: Embeddings | None,
        settings: ClusteringSettings,
        background: bool,
        live_views: bool,
    ) -> None:
        self._store, self._kinds, self._embeddings = store, kinds, embeddings
        self._background, self._live_views = background, live_views
        worker = Worker(linger=LINGER_SECONDS) if background else Inline()
        self.upkeep = Upkeep(store, kinds, settings, worker, embeddings is not None)
        self._upkeep_lock = threading.RLock()
        self._frames, self._pause, self._tended = 0, FIRST_PAUSE, 0.0
        self._problem: InputError | None = None
        self._last_problem = ""
        self._closing = False
        self._keeper = self._lane("keeper", store.tick)
        self._gardener = self._lane("upkeep", self._tend)
        self._embedder = self._lane("embedder", self._embed_some) if embeddings else self._keeper

    def start(self) -> None:
        store = self._store
        with store.lock, ExitStack() as undo:
            undo.callback(self._halt)
            store.file.claim()
            check_facts(store.file, store.identity, self._embeddings, learning=True)
            store.sync()
            store.open = True
            facts = {"signature": store.identity} | (
                {"embedding": self._embeddings.identity} if self._embeddings else {}
            )
            if any(store.file.fact(key) != value for key, value in facts.items()):
                with store.writing() as file:
                    for key, value in facts.items():
                        file.set_fact(key, value)
            store.thin()
            undo.pop_all()

    def stop(self) -> None:
        self._keeper.wait()
        with self._store.lock:
            try:
                self._store.flush()
            finally:
                self._halt()

    def close(self) -> None:
        self._keeper.wait()
        self._closing = True
        for part in (self.upkeep.worker, self._embeddings, self._gardener, self._embedder, self._keeper):
            if part:
                part.close()
        with self._upkeep_lock:
            self.stop()

    def submit(self, sighting: Sighting) -> None:
        if self._store.open:
            self._keeper.put(partial(self._keep, sighting))

    def ask(self, strand: Strand, view: View) -> None:
        self._embedder.put(partial(self._consider, strand, view))

    def step(self, frames: int = 0) -> None:
        """With no background, do here what its threads would do."""
        if not self._background:
            self._frames += frames
            self._tend()
            self._store.tick()

    def raise_problem(self) -> None:
        problem, self._problem = self._problem, None
        if problem:
            raise problem

    def recluster(self) -> None:
        self._keeper.wait()
        with self._upkeep_lock:
            if not self._store.open:
                raise InputError("learning is off, so the memory is not reclustered")
            self.embed_stored()
            self._store.take_changed()
            self.upkeep.run(None)
            self._store.flush()

    def embed_stored(self) -> None:
        """Wait until every stored view has its embedding."""

        def drain() -> None:
            while self._embed_some():
                pass

        self._embedder.put(drain)
        self._embedder.wait()

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Labels go on from what is known, but a memory that cannot be written stops learning."""
        try:
            yield
        except FileFault:
            self._halt()
            raise

    def _halt(self) -> None:
        with self._store.lock:
            self._store.open = False
            self._store.file.release()

    def _lane(self, name: str, tick: Callable[[], object]) -> InlineQueue | ThreadedQueue:
        if not self._background:
            return InlineQueue()
        # Discarding jobs when the queue is full loses nothing for good, since the tracker sends its views again.
        queue = ThreadedQueue(f"memory {name}", tick=tick, on_error=self._fail, max_jobs=512)
        queue.start()
        return queue

    def _fail(self, error: Exception) -> None:
        if self._closing or isinstance(error, LearningOff):
            return
        if isinstance(error, FileFault) and self._store.open:
            self._halt()
            self._problem = InputError(f"{error}. Learning is now off")
        elif str(error) != self._last_problem:
            self._problem = InputError(str(error))
            if not isinstance(error, InputError):
                log.error("a job of the memory failed", exc_info=error)
        self._last_problem = str(error)

    def _keep(self, sighting: Sighting) -> None:
        with self._store.lock:
            if self._store.open:
                self._store.changed |= keep(self._store, sighting)

    def _consider(self, strand: Strand, view: View) -> None:
        """What takes too long for the frame path: a new strand's embedding, and its kind."""
        signatures, embeddings = view.track.signature[None], None
        if self._embeddings:
            embeddings = self._embeddings.of([view.crop])
            strand.verdict = match_embedded(self._store, signatures, embeddings)[0]
        if strand.class_id == UNKNOWN and (strand.verdict or match(self._store, signatures)[0]).recognised == UNKNOWN:
            strand.kind = self._kinds.like(signatures, embeddings)

    def _embed_some(self) -> bool:
        if not (self._embeddings and self._store.open and (filled := self._embeddings.fill(self._store))):
            return False
        with self._store.lock:
            self._store.changed |= filled
        return True

    def _tend(self) -> None:
        rested = time.monotonic() > self._tended + UPKEEP_SECONDS if self._background else self._frames >= self._pause
        if self._store.open and self._store.changed and rested:
            with self._upkeep_lock:
                if not self._background:
                    self.embed_stored()
                self._store.flush()
                self.upkeep.run(self._store.take_changed(), training=self._live_views)
                self._frames, self._tended = 0, time.monotonic()
                self._pause = min(2 * self._pause, LONGEST_PAUSE)


def check_facts(file: MemoryFile, identity: str, embeddings: Embeddings | None, learning: bool) -> None:
    """Refuse a file whose vectors do not compare with ours. A learner may give embeddings to one that has none."""
    signature, model = file.fact("signature"), file.fact("embedding")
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
