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
        self.tracks = node.subscribe(prefix + "tracks", [TYPES.PointCloud2], self._on_tracks)
        self.namespace = self.tracks.topic.rpartition("/")[0]
        self._views: deque[Any] = deque(maxlen=MAX_WAITING_VIEWS)
        node.subscribe(prefix + "views", [TYPES.PointCloud2], self._views.append, depth=MAX_WAITING_VIEWS)
        self._scenes: deque[Any] = deque(maxlen=MAX_WAITING_SCENES)
        self._labelled: deque[tuple[int, tuple[Track, ...], tuple[Label, ...]]] = deque(maxlen=MAX_KEPT_FRAMES)
        self.coarse = node.subscribe(prefix + COARSE_TOPIC, [TYPES.PointCloud2], self._scenes.append)
        self._objects = node.advertise(prefix + "objects", TYPES.PointCloud2)
        self._markers = node.advertise(prefix + "markers", TYPES.MarkerArray)
        self._spare_markers: list[Any] = []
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
            self.manifolds.publish(manifold_markers(TYPES, head, summaries, camera_pose_of(row)))

    def publish_names(self, head: Any, names: dict[int, str]) -> None:
        self._label_info.publish(detections.label_info(self._node.vision, head, names))

    @property
    def _name(self) -> str:
        """What the memory knows this run of this tracker by."""
        return f"{self.namespace}#{self._run}"

    def _on_tracks(self, message: Any) -> None:
        self._node.enqueue_frame(partial(self._label, message), source=self)

    def _label(self, message: Any) -> int:
        memory, stamp, rows = self._node.memory, stamp_of(message), rows_of(message)
        run = int(rows["run"][0]) if len(rows) else self._run
        if run != self._run or stamp < self._stamp:
            memory.end_tracks(self._name)
            self._labelled.clear()
        self._run, self._stamp = run, stamp
        if (rows["signature_type"] != self._node.signature_type).any():
            raise InputError(
                f"the signatures on {self.tracks.topic} are of another type than the memory's: "
                "give the features and clustering nodes the same parameters"
            )
        tracks = tracks_of(rows)
        labels = memory.observe(Tracking(stamp, tracks, self._take_views()), self._name)
        self._labelled.appendleft((stamp, tracks, labels))
        self._feed_map(stamp)
        head, objects = message.header, object_rows(rows, labels, memory.map.ids_of(tracks, self._name))
        if any(ignored := [label.ignored for label in labels]):
            objects, labels = objects[~np.array(ignored)], tuple(label for label in labels if not label.ignored)
        if self._node.broadcast:
            self._node.broadcast([self._frame_of(head, row) for row in objects])
        self._objects.publish(cloud(TYPES, head, objects))
        self._markers.publish_if_subscribed(object_markers, TYPES, head, objects, labels, self._spare_markers)
        if self._node.vision:
            self._detections.publish_if_subscribed(detections.detections_3d, self._node.vision, head, objects)
            self._detections_2d.publish_if_subscribed(detections.detections_2d, self._node.vision, head, objects)
        self.in_view = {label.class_id for label in labels} - {UNKNOWN}
        if len(rows):
            self._latest = head, rows[0]
        self.header = head
        self._node.status_publisher.publish_map_if_due()
        return stamp

    def _feed_map(self, stamp: int) -> None:
        """A coarse scene is large, so it may come after its frame has been labelled; or before, and then it waits."""
        while self._scenes and not 0 < stamp_of(self._scenes[0]) - stamp < MAX_LEAD:
            scene = self._scenes.popleft()
            for frame_stamp, tracks, labels in self._labelled:
                if frame_stamp == stamp_of(scene):
                    self._node.memory.map.update(self._in_map_frame(coarse_of(scene)), tracks, labels, self._name)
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
        waiting = [rows_of(self._views.popleft()) for _ in range(min(len(self._views), MAX_VIEWS_PER_FRAME))]
        return tuple(view_of(rows) for rows in waiting if rows["run"][0] == self._run)

    def _frame_of(self, head: Any, row: Any) -> Any:
        name = f"{self.namespace}/object_{row['track']}".lstrip("/").replace("/", "_")
        return transform(TYPES, head, name, row[POSITION], row[ORIENTATION])
