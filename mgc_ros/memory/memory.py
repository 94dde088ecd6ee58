"""The clustering stage: label tracks, and learn from their views."""

import math
import threading
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

from mgc_ros.clustering.settings import ClusteringSettings
from mgc_ros.errors import InputError
from mgc_ros.features.describer import Describer
from mgc_ros.features.settings import FeatureSettings
from mgc_ros.ferns.view_clusters import model as view_ferns
from mgc_ros.identity import model as same_object
from mgc_ros.identity.model import SameObjectModel
from mgc_ros.identity.nearness import nearest_row
from mgc_ros.memory.editing.teaching import Teaching
from mgc_ros.memory.instances.object_map import ObjectMap
from mgc_ros.memory.learning.embedding import EmbeddingService
from mgc_ros.memory.learning.kinds import KindGrouper
from mgc_ros.memory.learning.scheduler import Scheduler, check_compatible
from mgc_ros.memory.learning.subprocess_runner import InlineRunner, SubprocessRunner
from mgc_ros.memory.recognition.final_labels import final_labels
from mgc_ros.memory.recognition.identification import Identifier
from mgc_ros.memory.recognition.labels import display_view
from mgc_ros.memory.recognition.recogniser import Recogniser
from mgc_ros.memory.recognition.relighting import Relighter
from mgc_ros.memory.settings import MemorySettings
from mgc_ros.memory.storage import edits
from mgc_ros.memory.storage.class_model import FIRST_VIEW_CLUSTER
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.storage.store import Store
from mgc_ros.memory.summaries import summaries
from mgc_ros.memory.view_spacing import DistanceScale
from mgc_ros.records.summary import ClassSummary
from mgc_ros.records.tracks import UNKNOWN, Label, Tracking


class Memory(Teaching):
    """Classes, their views and their names. Any thread may call it. Close it, or use it in a `with` block.

    `map` is the `ObjectMap`, which says where things are.

    Args:
        path: The SQLite file, which is created if `learning` is on. None keeps everything in RAM.
        memory_settings, clustering_settings, feature_settings: The defaults if None. The feature settings must be
            those that made the signatures, both in the file and in the tracks.
        learning: If false, the memory only recognises.
        background: If true, `observe` only labels: a thread stores views, and child processes recluster, train and
            embed. If false, all work is done in the caller's thread, and a run repeats exactly.
        live_views: If false, only `recluster` trains the view ferns. That saves time where view clusters are read
            only at the end, with `views_of`.

    Raises:
        InputError: The file is damaged, newer, made with other settings, or in use by another learner.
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
            runner = opened.enter_context(closing(SubprocessRunner() if background else InlineRunner()))
            self.embeddings = EmbeddingService(features.embedding, runner) if features.embedding else None
            file = opened.enter_context(closing(MemoryFile(None if path is None else Path(path), create=learning)))
            file.check_pages()
            check_compatible(file, self.describer.identity, self.embeddings, learning)
            self.store = Store(file, self.describer, settings, DistanceScale.of(self.describer, settings.tolerance))
            embedded = self.embeddings is not None
            self.kinds = KindGrouper(self.store, self.describer.blocks, embedded)
            self.identifier = Identifier(self.store, SameObjectModel(self.describer, settings.tolerance), embedded)
            relighter = Relighter(self.identifier, self.describer)
            self.scheduler = scheduler = Scheduler(
                self.identifier, relighter, self.kinds, self.embeddings, self.clustering, background, live_views
            )
            opened.callback(scheduler.close)
            self.map = ObjectMap(self.store, self.identifier.model, scheduler, live=background)
            opened.callback(self.map.close)
            self._recogniser = Recogniser(self.identifier, scheduler.submit, scheduler.embed, background)
            self.learning = learning
            self._opened = opened.pop_all()

    def observe(self, tracking: Tracking, source: str = "") -> tuple[Label, ...]:
        """Label one frame's tracks, and learn from its views.

        Args:
            tracking: The tracker's result. Views may also come alone, before or after their tracks.
            source: Names the tracker, if there are several. Track ids are distinct only within one source.

        Returns:
            A label for each of `tracking.tracks`, in order. Its `class_id` is -1 while the object is unknown.
        """
        for track in (*tracking.tracks, *(view.track for view in tracking.views)):
            if track.signature.shape != (self.store.size,) or not math.isfinite(track.signature.dot(track.signature)):
                raise InputError(f"the memory takes signatures of {self.store.size} finite numbers: check `method`")
        with self._frame_lock, self.scheduler.guarded():
            labels = self._recogniser.observe(tracking, source)
            self.scheduler.step(frames=bool(tracking.tracks or not tracking.views))
        return labels

    def final_label(self, track_id: int, source: str = "") -> Label:
        """The label of the class that most of a track's frames belong to, after all merges and splits so far.

        `track_id` and `source` are as given to `observe`. The label's `view` is -1, since a track shows many.
        With `background`, only the last few hundred tracks are remembered; others are unknown.
        """
        return self.final_labels(track_id, [None], source)[0]

    def final_labels(self, track_id: int, stamps: Iterable[int | None], source: str = "") -> list[Label]:
        """The same for each of a track's frames, given their stamps. They differ if it has passed to another thing."""
        with self._frame_lock:
            return final_labels(self.identifier, self._recogniser.stretches(track_id, source), stamps)

    def views_of(self, class_id: int, patches: np.ndarray) -> np.ndarray:
        """(n,) view clusters, for one track's (n, 32, 32, 3) uint8 patches in time order. -1 for an unknown class."""
        snapshot = self.store.snapshot
        class_id = snapshot.registry.classes.resolve(class_id)
        if class_id == UNKNOWN:
            return np.full(len(patches), UNKNOWN)
        model = snapshot.views_by_class[class_id].model
        views = model.ferns.follow(patches) if model else np.full(len(patches), FIRST_VIEW_CLUSTER)
        return views + display_view(snapshot, class_id, 0)

    def end_tracks(self, source: str = "") -> None:
        """End all tracks of `source`. Call it when its tracker has stopped or has started again."""
        with self._frame_lock, self.scheduler.guarded():
            self._recogniser.end_tracks(source)
            self.map.end_tracks(source)

    def recluster(self) -> None:
        """Part and join classes, and bring questions, ferns and kinds up to date. It returns when done.

        It takes all classes the first time, and after that those that have changed, unless the settings differ.
        """
        with self.scheduler.guarded():
            self.scheduler.recluster()

    @property
    def learning(self) -> bool:
        """Whether it learns; it can be set. If false, only a person's edits change the file."""
        return self.store.learning

    @learning.setter
    def learning(self, on: bool) -> None:
        if on and self.learning:
            with self.scheduler.guarded():
                self.store.sync()  # it raises if the file has just gone
        if on != self.learning:
            self.map.save(at_once=True)
            (self.scheduler.start if on else self.scheduler.stop)()

    @property
    def fault(self) -> str:
        """What has turned learning off, until it is on again; else why the file cannot be read; else empty."""
        return self.scheduler.fault

    @property
    def dropped_jobs(self) -> int:
        """How many jobs, such as storing a view, have been dropped because the background work fell behind."""
        return self.scheduler.dropped_jobs

    def names(self) -> tuple[Mapping[int, str], Mapping[int, str]]:
        """The names of classes and of kinds, by id. Merged ids are included, and unnamed ones are not.

        It gives the same tuple until the file changes, so it is cheap to poll.
        """
        return self.store.snapshot.registry.names

    def class_names(self) -> Mapping[int, str]:
        """The name of each class in `listing`, by id; empty if it has none."""
        return self.store.snapshot.registry.classes.display_names

    def listing(self) -> list[dict[str, Any]]:
        """`id`, `name`, `views`, `kind`, `kind_name`, `aliases` (its other ids), `ignored` and `suspect` by class."""
        snapshot = self.store.snapshot
        return snapshot.registry.listing(
            {item: len(class_views) for item, class_views in snapshot.views_by_class.items()}
        )

    def resolve(self, class_id: int) -> int:
        """The id that a class goes by now; -1 if it has been forgotten."""
        return self.store.snapshot.registry.classes.display_id(class_id)

    def summaries(self, ids: Iterable[int] | None = None, thumbnails: bool = True) -> list[ClassSummary]:
        """A summary of each class in `ids`, or of every class, by ascending id. `write_report` takes these.

        Without `thumbnails` it is quick, and leaves out the similar classes too.
        """
        return summaries(self.store, ids, thumbnails, self.kinds.similar() if thumbnails else {})

    def events(self) -> list[edits.Event]:
        """The merges, splits, namings and deletions of classes since the last call, the oldest first."""
        return [self.store.events.popleft() for _ in range(len(self.store.events))]

    def poll(self) -> None:
        """Save new views, and take in other processes' edits. Raises, once, any fault in the background."""
        with self.scheduler.guarded():
            self.scheduler.step()
            self.map.save()
        self.scheduler.raise_problem()

    def warm_up(self) -> None:
        """Load what `observe` uses, so that the first frame is as quick as the rest."""
        view_ferns.warm_up()
        same_object.warm_up()
        nearest_row(*[np.zeros((1, 1), np.float32)] * 2, 0)
        self.map.warm_up()
        self.kinds.warm_up()
        self.store.index.search(np.zeros((1, self.store.size), np.float32), 1)

    def close(self) -> None:
        """End all tracks, save the views that are not yet in the file, and stop the background work."""
        with self._opened:
            for source in self._recogniser.sources():
                self.end_tracks(source)

    def __enter__(self) -> "Memory":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
