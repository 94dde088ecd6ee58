"""The four stages in a row, with no ROS."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import compress, starmap
from pathlib import Path
from typing import Any

from mgc_ros.clustering.settings import ClusteringSettings
from mgc_ros.errors import InputError
from mgc_ros.features.describer import Describer
from mgc_ros.features.settings import FeatureSettings
from mgc_ros.ferns.tracking.settings import TrackerSettings
from mgc_ros.ferns.tracking.tracker import Tracker
from mgc_ros.memory.memory import Memory
from mgc_ros.memory.settings import MemorySettings
from mgc_ros.pipeline_settings import SETTING_NAMES
from mgc_ros.records.frame import Frame
from mgc_ros.records.instances import CoarseScene, Instance
from mgc_ros.records.scene import Scene
from mgc_ros.records.tracks import Label, Observation, Track
from mgc_ros.segmentation.outputs.coarse_scene import coarse_scene
from mgc_ros.segmentation.segmenter import Segmenter
from mgc_ros.segmentation.settings import SegmentationSettings
from mgc_ros.support.prefetch import prefetch


@dataclass(frozen=True, eq=False)
class Result:
    """What a robot is told of one frame. `labels[i]` is the label of `tracks[i]`. Ignored classes are left out."""

    scene: Scene
    tracks: tuple[Track, ...]
    labels: tuple[Label, ...]
    instances: tuple[int, ...]  # each track's id in the object map, or -1 until it has one


class Pipeline:
    """Frames in, labelled objects out. Use it in a `with` block, which closes the memory.

    Args:
        memory: The file to recognise with and to learn into, or None to keep nothing.
        learning: If false, the file is only read.
        live_views: If false, view clusters are trained only by `finish`, which saves time.
        settings: Any stage's settings, by the names in docs/settings.md.
    """

    def __init__(
        self, memory: Path | str | None = None, *, learning: bool = True, live_views: bool = True, **settings: Any
    ) -> None:
        if unknown := settings.keys() - SETTING_NAMES:
            raise InputError(f"there is no setting named {', '.join(sorted(unknown))}")
        features = FeatureSettings.pick(settings)
        self.segmenter = Segmenter(SegmentationSettings.pick(settings))
        self.describer = Describer(features)
        self.tracker = Tracker(TrackerSettings.pick(settings))
        self.memory = Memory(
            None if memory is None else Path(memory),
            MemorySettings.pick(settings),
            ClusteringSettings.pick(settings),
            features,
            learning=learning,
            live_views=live_views,
        )

    def process(self, frame: Frame) -> Result:
        """Segment, describe, track and label one frame. Frames must come in time order, from one camera."""
        return self._track_and_label(*self._segment_and_describe(frame))

    def process_all(self, frames: Iterable[Frame]) -> Iterator[Result]:
        """The same results as `process` on each frame, but faster: other threads read and segment the next frames."""
        return starmap(self._track_and_label, prefetch(map(self._segment_and_describe, prefetch(frames))))

    def find(self, name: str | int) -> list[Instance]:
        """Where the things of a class or a kind are, the best first. See `ObjectMap.find`."""
        return self.memory.map.find(name)

    def _segment_and_describe(self, frame: Frame) -> tuple[Scene, tuple[Observation, ...], CoarseScene]:
        scene = self.segmenter.segment(frame)
        return scene, self.describer.observe(scene), coarse_scene(scene)

    def _track_and_label(self, scene: Scene, observations: tuple[Observation, ...], coarse: CoarseScene) -> Result:
        tracking = self.tracker.update(scene, observations)
        labels = self.memory.observe(tracking)
        instances = self.memory.map.update(coarse, tracking.tracks, labels)
        wanted = [not label.ignored for label in labels]
        tracks, labels = tuple(compress(tracking.tracks, wanted)), tuple(compress(labels, wanted))
        return Result(scene, tracks, labels, tuple(compress(instances, wanted)))

    def finish(self) -> None:
        """End the recording: recluster once more, so that `memory.final_label` answers with hindsight."""
        self.memory.end_tracks("")
        if self.memory.learning:
            self.memory.recluster()

    def __enter__(self) -> "Pipeline":
        return self

    def __exit__(self, *_: object) -> None:
        self.memory.close()
