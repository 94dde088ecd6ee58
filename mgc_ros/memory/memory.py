"""The clustering stage: label tracks, and learn from their views."""

import threading
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

from mgc_ros.clustering.settings import ClusteringSettings
from mgc_ros.errors import InputError
from mgc_ros.features.describer import Describer
from mgc_ros.features.settings import FeatureSettings
from mgc_ros.ferns.view_clusters import model as view_ferns
from mgc_ros.memory.learning.embedding import Embeddings
from mgc_ros.memory.learning.kinds import Kinds
from mgc_ros.memory.learning.scheduler import Learner, check_facts
from mgc_ros.memory.learning.subprocess_runner import Inline, Worker
from mgc_ros.memory.recognition import final_labels
from mgc_ros.memory.recognition.labels import view_of
from mgc_ros.memory.recognition.matching import match
from mgc_ros.memory.recognition.recogniser import Recogniser
from mgc_ros.memory.settings import MemorySettings
from mgc_ros.memory.storage import edits
from mgc_ros.memory.storage.class_model import FIRST_VIEW
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.storage.store import Store
from mgc_ros.memory.summaries import summaries
from mgc_ros.memory.thresholds import Scale
from mgc_ros.records.summary import ClassSummary
from mgc_ros.records.tracks import UNKNOWN, Label, Tracking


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
        self._frame_lock = threading.RLock()
        with ExitStack() as opened:
            worker = opened.enter_context(closing(Worker() if background else Inline()))
            self.embeddings = Embeddings(features.embedding, worker) if features.embedding else None
            file = opened.enter_context(closing(MemoryFile(None if path is None else Path(path), create=learning)))
            file.check_pages()
            check_facts(file, self.describer.identity, self.embeddings, learning)
            self.store = Store(file, self.describer, settings, Scale.of(self.describer, settings.tolerance))
            embedded = self.embeddings is not None
            self.kinds = Kinds(self.store, self.describer.blocks, embedded)
            self.learner = learner = Learner(
                self.store, self.kinds, self.embeddings, self.clustering, background, live_views
            )
            opened.callback(learner.close)
            self._recogniser = Recogniser(self.store, learner.submit, learner.ask, embedded, archiving=not background)
            self.learning = learning
            self._opened = opened.pop_all()

    def observe(self, tracking: Tracking, source: str = "") -> tuple[Label, ...]:
        """A label for each track. Views may also come alone, before or after their tracks."""
        for track in (*tracking.tracks, *(view.track for view in tracking.views)):
            if track.signature.shape != (self.store.size,) or not np.isfinite(track.signature.sum()):
                raise InputError(f"the memory takes signatures of {self.store.size} finite numbers: check `method`")
        with self._frame_lock, self.learner.guarded():
            labels = self._recogniser.observe(tracking, source)
            self.learner.step(frames=bool(tracking.tracks or not tracking.views))
        return labels

    def final_label(self, track_id: int, source: str = "") -> Label:
        """The track's label with hindsight. In the background, only the last few hundred tracks are kept for this."""
        with self._frame_lock:
            return final_labels.final_label(self.store, self._recogniser.traces(track_id, source))

    def views_of(self, class_id: int, patches: np.ndarray) -> np.ndarray:
        """The view clusters of one track's patches, in time order."""
        catalogue = self.store.catalogue
        class_id = catalogue.roster.classes.resolve(class_id)
        if class_id == UNKNOWN:
            return np.full(len(patches), UNKNOWN)
        chart = catalogue.manifolds[class_id].chart
        views = chart.model.follow(patches) if chart else np.full(len(patches), FIRST_VIEW)
        return views + view_of(catalogue, class_id, 0)

    def end_tracks(self, source: str = "") -> None:
        """The source has stopped, or its tracker has started again."""
        with self._frame_lock, self.learner.guarded():
            self._recogniser.end_tracks(source)

    def recluster(self) -> None:
        """Grow all manifolds again, and bring ferns and kinds up to date. It returns when that is done."""
        with self.learner.guarded():
            self.learner.recluster()

    @property
    def learning(self) -> bool:
        """Off, the memory only recognises, and nothing but a person's edit changes its file."""
        return self.store.open

    @learning.setter
    def learning(self, on: bool) -> None:
        if on != self.learning:
            (self.learner.start if on else self.learner.stop)()

    def name(self, class_id: int, text: str) -> None:
        """Classes with one name read as one. An empty text takes the name away."""
        self.edit(edits.name, class_id, text)

    def name_kind(self, kind: int, text: str) -> None:
        self.edit(edits.name_kind, kind, text)

    def edit(self, change: Callable[..., Any], *arguments: Any) -> Any:
        """Make one of the changes in `memory.edits`. It is on the disk by the time that this returns."""
        with self.store.lock:
            with self.learner.guarded():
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
        with self.learner.guarded():
            self.learner.step()
        self.learner.raise_problem()

    def warm_up(self) -> None:
        """Load the kernels that `observe` uses, so that the first frame is as quick as the rest."""
        view_ferns.warm_up()
        match(self.store, np.zeros((1, self.store.size), np.float32))

    def close(self) -> None:
        with self._opened:
            for source in self._recogniser.sources():
                self.end_tracks(source)

    def __enter__(self) -> "Memory":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
