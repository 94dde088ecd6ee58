"""The clustering stage: label tracks, and learn from their views."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mgc_ros.clustering.settings import ClusteringSettings
from mgc_ros.errors import InputError
from mgc_ros.features.describer import Describer
from mgc_ros.features.settings import FeatureSettings
from mgc_ros.ferns import views as view_ferns
from mgc_ros.memory import edits, hindsight
from mgc_ros.memory.charts import FIRST_VIEW
from mgc_ros.memory.embedding import Embeddings
from mgc_ros.memory.file import FileFault, MemoryFile
from mgc_ros.memory.keeper import keep
from mgc_ros.memory.kinds import Kinds
from mgc_ros.memory.labels import view_of
from mgc_ros.memory.lanes import Lane, ThreadLane
from mgc_ros.memory.matching import match, match_embedded
from mgc_ros.memory.recogniser import Recogniser, Sighting
from mgc_ros.memory.scale import Scale
from mgc_ros.memory.settings import MemorySettings
from mgc_ros.memory.store import LearningOff, Store
from mgc_ros.memory.strands import Strand
from mgc_ros.memory.summaries import summaries
from mgc_ros.memory.upkeep import Upkeep
from mgc_ros.memory.worker import Inline, Worker
from mgc_ros.records.summary import ClassSummary
from mgc_ros.records.tracks import UNKNOWN, Label, Tracking, View

UPKEEP_SECONDS = 1.0  # the shortest pause between rounds of upkeep in the background
FIRST_PAUSE, LONGEST_PAUSE = 30, 120  # the same otherwise, in frames; it doubles, since the frames wait for each round

log = logging.getLogger(__name__)


class Memory:
    """Classes, their views and their names, in one SQLite file, or in RAM if `path` is None. Any thread may call it.

    With `background`, `observe` only labels: storing runs on a thread, and reclustering, training and embedding in
    other processes. Without it all is done in the caller's thread, and a run repeats exactly. Without
    `live_views`, ferns are trained only by `recluster`: that saves time where only `views_of` is read, at the end.
    """

    def __init__(
        self,
        path: Path | str | None = None,
        memory_settings: MemorySettings | None = None,
        clustering_settings: ClusteringSettings | None = None,
        feature_settings: FeatureSettings | None = None,
        *,
        learning: bool = True,
        background: bool = False,
        live_views: bool = True,
    ) -> None:
        settings, features = memory_settings or MemorySettings(), feature_settings or FeatureSettings()
        self.clustering = clustering_settings or ClusteringSettings()
        self.describer = Describer(features)
        self._learning, self._background, self._live_views = learning, background, live_views
        self._frame_lock, self._upkeep_lock = threading.RLock(), threading.RLock()
        self._changed: set[int] = set()  # classes, since the last upkeep
        self._frames = 0  # likewise
        self._pause, self._tended = FIRST_PAUSE, 0.0
        self._problem: Exception | None = None
        self._last_problem = ""
        self._closing = False
        with ExitStack() as opened:
            self._workers = [Worker(), Worker()] if background else [Inline(), Inline()]
            for worker in self._workers:
                opened.callback(worker.close)
            self.embeddings = Embeddings(features.embedding, self._workers[1]) if features.embedding else None
            file = MemoryFile(None if path is None else Path(path), create=learning)
            opened.callback(file.close)
            file.check_pages()
            self._check_facts(file)
            self.store = Store(file, self.describer, settings, Scale.of(self.describer, settings.tolerance))
            if learning:
                self._start_learning()
            self._opened = opened.pop_all()
        embedded = self.embeddings is not None
        self.kinds = Kinds(self.store, self.describer.blocks, embedded)
        self.upkeep = Upkeep(self.store, self.kinds, self.clustering, self._workers[0], embedded)
        self._recogniser = Recogniser(self.store, self._submit, self._ask, embedded, archiving=not background)
        self._keeper = self._lane("keeper", self.store.tick)
        self._gardener = self._lane("upkeep", self._tend)
        self._embedder = self._lane("embedder", self._embed_some) if embedded else self._keeper

    def observe(self, tracking: Tracking, source: str = "") -> tuple[Label, ...]:
        """A label for each track. Views may also come alone, before or after their tracks."""
        for track in (*tracking.tracks, *(view.track for view in tracking.views)):
            if track.signature.shape != (self.store.size,) or not np.isfinite(track.signature.sum()):
                raise InputError(f"the memory takes signatures of {self.store.size} finite numbers: check `method`")
        with self._frame_lock, self._guarded():
            labels = self._recogniser.observe(tracking, source)
            self._frames += bool(tracking.tracks or not tracking.views)
            if not self._background:
                self._tend()
                self.store.tick()
        return labels

    def final_label(self, track_id: int, source: str = "") -> Label:
        """The track's label with hindsight. In the background, only the last few hundred tracks are kept for this."""
        with self._frame_lock:
            return hindsight.final_label(self.store, self._recogniser.traces(track_id, source))

    def views_of(self, class_id: int, patches: np.ndarray) -> np.ndarray:
        """The view clusters of one track's patches, in time order."""
        catalogue = self.store.catalogue
        class_id = catalogue.roster.classes.resolve(class_id)
        if class_id == UNKNOWN:
            return np.full(len(patches), UNKNOWN)
        views = [UNKNOWN]
        chart = catalogue.manifolds[class_id].chart
        for patch in patches:
            views.append(int(chart.model.assign(patch[None], held=views[-1:])[0]) if chart else FIRST_VIEW)
        return np.array(views[1:], int) + view_of(catalogue, class_id, 0)

    def end_tracks(self, source: str = "") -> None:
        """The source has stopped, or its tracker has started again."""
        with self._frame_lock, self._guarded():
            self._recogniser.end_tracks(source)

    def recluster(self) -> None:
        """Grow all manifolds again, and bring ferns and kinds up to date. It returns when that is done."""
        self._keeper.wait()
        with self._upkeep_lock:
            if not self._learning:
                raise InputError("learning is off, so the memory is not reclustered")
            with self._guarded():
                self.embed_stored()
                self._changed, self._frames = set(), 0
                self.upkeep.run(None)
                self.store.flush()

    @property
    def learning(self) -> bool:
        """Off, the memory only recognises, and nothing but a person's edit changes its file."""
        return self._learning

    @learning.setter
    def learning(self, on: bool) -> None:
        if on and not self._learning:
            with self.store.lock, ExitStack() as undo:
                self.store.file.claim()
                undo.callback(self.store.file.release)
                self._check_facts(self.store.file)
                self.store.sync()
                self._start_learning()
                undo.pop_all()
            self._learning = True
        elif self._learning and not on:
            self._keeper.wait()
            with self.store.lock:
                try:
                    self.store.flush()
                finally:
                    self._stop_learning()

    def name(self, class_id: int, text: str) -> None:
        """Classes with one name read as one. An empty text takes the name away."""
        self.edit(edits.name, class_id, text)

    def name_kind(self, kind: int, text: str) -> None:
        self.edit(edits.name_kind, kind, text)

    def edit(self, change: Callable[..., Any], *arguments: Any) -> Any:
        """Make one of the changes in `memory.edits`. It is on the disk by the time that this returns."""
        with self.store.lock:
            with self._guarded():
                self.store.flush()
            result = change(self.store.file, *arguments)
            self.store.sync()
        return result

    def listing(self) -> list[dict[str, Any]]:
        """`id`, `name`, `views`, `kind`, `kind_name` and `aliases` (other ids that stand for it) of each class."""
        catalogue = self.store.catalogue
        return catalogue.roster.listing({item: len(manifold) for item, manifold in catalogue.manifolds.items()})

    def resolve(self, class_id: int) -> int:
        """The id that a class goes by now; -1 if it has been forgotten."""
        return self.store.catalogue.roster.classes.shown(class_id)

    def summaries(self, ids: Iterable[int] | None = None, thumbnails: bool = True) -> list[ClassSummary]:
        """Without `thumbnails` it is quick, and leaves out the similar classes too."""
        return summaries(self.store, ids, thumbnails, self.kinds.similar() if thumbnails else {})

    def events(self) -> list[edits.Event]:
        """Merges, splits, namings and forgettings since the last call."""
        return [self.store.events.popleft() for _ in range(len(self.store.events))]

    def poll(self) -> None:
        """Save new views, and take in other processes' edits. Raises, once, any fault in the background."""
        if not self._background:
            with self._guarded():
                self.store.tick()
        problem, self._problem = self._problem, None
        if problem:
            raise problem

    def warm_up(self) -> None:
        """Load the kernels that `observe` uses, so that the first frame is as quick as the rest."""
        view_ferns.warm_up()
        match(self.store, np.zeros((1, self.store.size), np.float32))

    def close(self) -> None:
        if self._closing:
            return
        with self._opened:
            try:
                for source in self._recogniser.sources():
                    self.end_tracks(source)
                self._keeper.wait()
            finally:
                self._closing = True
                for closable in (*self._workers, self._gardener, self._embedder, self._keeper):
                    closable.close()
            with self._upkeep_lock:
                self.store.flush()

    def __enter__(self) -> "Memory":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _check_facts(self, file: MemoryFile) -> None:
        signature, model = file.fact("signature"), file.fact("embedding")
        if signature and signature != self.describer.identity:
            raise InputError(
                f"{file.path} was made with other signature settings ({signature}), not these "
                f"({self.describer.identity}): use the same, or convert it with `mgc memory rebuild`"
            )
        if self.embeddings and model != self.embeddings.identity and (model or not self._learning):
            raise InputError(
                f"{file.path} was filled by {f'the model {model}' if model else 'no model'}, not "
                f"{self.embeddings.identity}: convert it with `mgc memory rebuild --embedding`"
            )

    def _start_learning(self) -> None:
        self.store.open = True
        facts = {"signature": self.describer.identity} | (
            {"embedding": self.embeddings.identity} if self.embeddings else {}
        )
        if any(self.store.file.fact(key) != value for key, value in facts.items()):
            with self.store.writing() as file:
                for key, value in facts.items():
                    file.set_fact(key, value)
        self.store.thin()

    def _stop_learning(self) -> None:
        with self.store.lock:
            self._learning = self.store.open = False
            self.store.file.release()

    def _lane(self, name: str, tick: Callable[[], object]) -> Lane:
        return ThreadLane(name, tick, self._fail) if self._background else Lane()

    def _fail(self, error: Exception) -> None:
        """Labels go on from what is known, but a memory that cannot be written stops learning."""
        if self._closing or isinstance(error, LearningOff):
            return
        if isinstance(error, FileFault) and self._learning:
            self._stop_learning()
            self._problem = InputError(f"{error}. Learning is now off")
        elif str(error) != self._last_problem:
            self._problem = InputError(str(error))
            if not isinstance(error, InputError):
                log.error("a job of the memory failed", exc_info=error)
        self._last_problem = str(error)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except FileFault:
            self._stop_learning()
            raise

    def _submit(self, sighting: Sighting) -> None:
        if self._learning:
            self._keeper.put(partial(self._keep, sighting))

    def _keep(self, sighting: Sighting) -> None:
        with self.store.lock:
            if self._learning:
                self._changed |= keep(self.store, sighting)

    def _ask(self, strand: Strand, view: View) -> None:
        self._embedder.put(partial(self._consider, strand, view))

    def _consider(self, strand: Strand, view: View) -> None:
        """What a new strand's first view takes too long for the frame path: its embedding, and its kind."""
        signatures, embeddings = view.track.signature[None], None
        if self.embeddings:
            embeddings = self.embeddings.of([view.crop])
            strand.verdict = match_embedded(self.store, signatures, embeddings)[0]
        if strand.class_id == UNKNOWN and (strand.verdict or match(self.store, signatures)[0]).recognised == UNKNOWN:
            strand.kind = self.kinds.like(signatures, embeddings)

    def _embed_some(self) -> bool:
        filled = self.embeddings.fill(self.store) if self.embeddings and self._learning else set()
        with self.store.lock:
            self._changed |= filled
        return bool(filled)

    def embed_stored(self) -> None:
        """Wait until every stored view has its embedding."""

        def drain() -> None:
            while self._embed_some():
                pass

        self._embedder.put(drain)
        self._embedder.wait()

    def _tend(self) -> None:
        rested = time.monotonic() > self._tended + UPKEEP_SECONDS if self._background else self._frames >= self._pause
        if self._learning and self._changed and rested:
            with self._upkeep_lock:
                if not self._background:
                    self.embed_stored()
                with self.store.lock:
                    changed, self._changed = self._changed, set()
                    self.store.flush()
                self.upkeep.run(changed, training=self._live_views)
                self._frames, self._tended = 0, time.monotonic()
                self._pause = min(2 * self._pause, LONGEST_PAUSE)
