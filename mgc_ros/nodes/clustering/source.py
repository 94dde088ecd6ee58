"""The topics of one tracker: take its tracks, views and coarse scenes, and publish their labels in its namespace."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.messages import detections
from mgc_ros.messages.basic import cloud, rows_of, transform
from mgc_ros.messages.coarse import COARSE_TOPIC, coarse_of
from mgc_ros.messages.markers import manifold_markers, object_markers
from mgc_ros.messages.rows import ORIENTATION, POSITION, camera_pose_of, object_rows, tracks_of
from mgc_ros.messages.views import view_of
from mgc_ros.nodes.base.topics import Subscription
from mgc_ros.nodes.ros.message_types import TYPES
from mgc_ros.records.instances import CoarseScene
from mgc_ros.records.summary import ClassSummary
from mgc_ros.records.tracks import UNKNOWN, Label, Track, Tracking, View
from mgc_ros.support.stamps import SECOND, stamp_of

if TYPE_CHECKING:
    from mgc_ros.nodes.clustering.node import ClusteringNode

MAX_WAITING_VIEWS = 256  # far more than come while the worker is held up
MAX_WAITING_SCENES = MAX_KEPT_FRAMES = 30  # a second or more, by which either may come before the other
MAX_LEAD = 3 * SECOND  # a scene that is further ahead of the frames is from before a jump back in time
MAX_VIEWS_PER_FRAME = 16  # a backlog is spread over frames, so that it does not hold up their labels


class TrackerTopics:
    def __init__(self, node: "ClusteringNode", namespace: str) -> None:
        self._node = node
        prefix = namespace and namespace.rstrip("/") + "/"
        self._tracks_topic = node.resolve_topic_name(prefix + "tracks")
        self.namespace = self._tracks_topic.rpartition("/")[0]
        self._views: deque[tuple[int, View]] = deque(maxlen=MAX_WAITING_VIEWS)  # each with the tracker's run
        self._scenes: deque[CoarseScene] = deque(maxlen=MAX_WAITING_SCENES)
        self._labelled: deque[tuple[int, tuple[Track, ...], tuple[Label, ...]]] = deque(maxlen=MAX_KEPT_FRAMES)
        self.tracks = self._subscribe(
            prefix + "tracks", _tracks_in, partial(node.enqueue_frame, self._label, source=self)
        )
        self._subscribe(prefix + "views", _view_in, lambda *view: self._views.append(view), depth=MAX_WAITING_VIEWS)
        self.coarse = self._subscribe(prefix + COARSE_TOPIC, lambda message: (coarse_of(message),), self._on_scene)
        self._objects = node.advertise(prefix + "objects", TYPES.PointCloud2)
        self._markers = node.advertise(prefix + "markers", TYPES.MarkerArray)
        self.manifolds = node.advertise(prefix + "manifolds", TYPES.MarkerArray, depth=1)
        if vision := node.vision:
            self._detections = node.advertise(prefix + "detections", vision.Detection3DArray)
            self._detections_2d = node.advertise(prefix + "detections_2d", vision.Detection2DArray)
            self._label_info = node.advertise(prefix + "label_info", vision.LabelInfo, depth=1, latched=True)
        self._run = self._stamp = 0
        self._latest: tuple[Any, np.ndarray] | None = None  # the header and a row of the last frame with objects
        self.in_view: set[int] = set()
        self.header: Any = None  # of the last frame
        self.map_frame = ""  # the `frame_id` of this camera's instances, once the map has had a frame of it

    def publish_manifolds(self, summaries: Sequence[ClassSummary]) -> None:
        if self._latest and self.manifolds.has_subscribers:
            head, row = self._latest
            self.manifolds.publish(manifold_markers(head.frame_id, summaries, camera_pose_of(row)))

    def publish_names(self, head: Any, names: dict[int, str]) -> None:
        self._label_info.publish(detections.label_info(self._node.vision, head, names))

    @property
    def _name(self) -> str:
        """What the memory knows this run of this tracker by."""
        return f"{self.namespace}#{self._run}"

    def _subscribe(self, topic: str, *callbacks: Any, **options: Any) -> Subscription | None:
        return self._node.subscribe_records({topic: "PointCloud2"}, *callbacks, **options).get(topic)

    def _on_scene(self, scene: CoarseScene) -> None:
        self._scenes.append(scene)
        if self._node.ready:
            self._node.run_on_worker(self._feed_map)

    def _label(self, stamp: int, head: Any, rows: np.ndarray, tracks: tuple[Track, ...]) -> int:
        memory = self._node.memory
        run = int(rows["run"][0]) if len(rows) else self._run
        if run != self._run or stamp < self._stamp:
            memory.end_tracks(self._name)
            self._labelled.clear()
        self._run, self._stamp = run, stamp
        if (rows["signature_type"] != self._node.signature_type).any():
            raise InputError(
                f"the signatures on {self._tracks_topic} are of another type than the memory's: "
                "give the features and clustering nodes the same parameters"
            )
        labels = memory.observe(Tracking(stamp, tracks, self._take_views()), self._name)
        self._labelled.appendleft((stamp, tracks, labels))
        objects = object_rows(rows, labels, memory.map.ids_of(tracks, self._name))
        if any(ignored := [label.ignored for label in labels]):
            objects, labels = objects[~np.array(ignored)], tuple(label for label in labels if not label.ignored)
        if self._node.broadcast:
            self._node.broadcast([self._frame_of(head, row) for row in objects])
        self._objects.publish_if_subscribed(cloud, TYPES, head, objects)
        self._markers.publish_if_subscribed(object_markers, stamp, head.frame_id, objects, labels)
        if self._node.vision:
            self._detections.publish_if_subscribed(detections.detections_3d, self._node.vision, head, objects)
            self._detections_2d.publish_if_subscribed(detections.detections_2d, self._node.vision, head, objects)
        self.in_view = {label.class_id for label in labels} - {UNKNOWN}
        if len(rows):
            self._latest = head, rows[0]
        self.header = head
        self._feed_map()
        self._node.status_publisher.publish_map_if_due()
        return stamp

    def _feed_map(self) -> None:
        """Update the map between frames. A coarse scene that comes before its frame has been labelled waits."""
        while self._scenes and not 0 < self._scenes[0].stamp - self._stamp < MAX_LEAD:
            scene = self._scenes.popleft()
            for stamp, tracks, labels in self._labelled:
                if stamp == scene.stamp:
                    self._node.memory.map.update(self._in_map_frame(scene), tracks, labels, self._name)
                    break

    def _in_map_frame(self, scene: CoarseScene) -> CoarseScene:
        """Two cameras of one make have frames of one name, but share places only through a fixed frame."""
        others = (source.map_frame for source in self._node.sources if source is not self)
        own = f"{scene.frame_id} of {self.namespace}"
        apart = not scene.anchored and (self.map_frame == own or scene.frame_id in others)
        self.map_frame = own if apart else scene.frame_id
        return replace(scene, frame_id=self.map_frame)

    def _take_views(self) -> tuple[View, ...]:
        """The waiting views of this run of the tracker. Others are stale, or will be sent again."""
        waiting = [self._views.popleft() for _ in range(min(len(self._views), MAX_VIEWS_PER_FRAME))]
        return tuple(view for run, view in waiting if run == self._run)

    def _frame_of(self, head: Any, row: Any) -> Any:
        name = f"{self.namespace}/object_{row['track']}".lstrip("/").replace("/", "_")
        return transform(TYPES, head, name, row[POSITION], row[ORIENTATION])


def _tracks_in(message: Any) -> tuple[int, Any, np.ndarray, tuple[Track, ...]]:
    rows = rows_of(message)
    return stamp_of(message), message.header, rows, tracks_of(rows)


def _view_in(message: Any) -> tuple[int, View]:
    rows = rows_of(message)
    return int(rows["run"][0]), view_of(rows)
