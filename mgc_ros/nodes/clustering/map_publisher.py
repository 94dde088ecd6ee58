"""Publishes the object map: its instances, their points and their markers, and the names."""

import json
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from mgc_ros.messages.basic import cloud, header
from mgc_ros.messages.instances import instance_points, instance_rows
from mgc_ros.messages.markers import instance_markers
from mgc_ros.nodes.ros.message_types import TYPES
from mgc_ros.records.instances import Instance

if TYPE_CHECKING:
    from mgc_ros.nodes.clustering.node import ClusteringNode

MIN_PERIOD_SECONDS, MAX_PERIOD_SECONDS = 0.2, 1.5
CPU_SHARE = 0.1  # of one core: a large map is published less often, so that it does not hold up the labels


class MapTopics:
    """The map's topics in one namespace."""

    def __init__(self, node: "ClusteringNode", prefix: str) -> None:
        self._instances = node.advertise(prefix + "instances", TYPES.PointCloud2, depth=1, latched=True)
        self._points = node.advertise(prefix + "instances/points", TYPES.PointCloud2, depth=1)
        self._markers = node.advertise(prefix + "instances/markers", TYPES.MarkerArray, depth=1)
        self.names = node.advertise(prefix + "names", TYPES.String, depth=1, latched=True)

    def publish(self, head: Any, map_frame: str, instances: Sequence[Instance]) -> None:
        """A message has one TF frame, so instances in others are left out."""
        instances = [one for one in instances if one.frame_id == map_frame]
        self._instances.publish(cloud(TYPES, head, instance_rows(instances)))
        self._points.publish_if_subscribed(lambda: cloud(TYPES, head, instance_points(instances)))
        self._markers.publish_if_subscribed(instance_markers, head.frame_id, instances)


class MapPublisher:
    """Each camera's namespace gets the map in that camera's frame, and the node's own that of the first camera."""

    def __init__(self, node: "ClusteringNode") -> None:
        self._node = node
        self._topics = [(MapTopics(node, source.namespace + "/"), [source]) for source in node.sources]
        if all(source.namespace != node.get_namespace().rstrip("/") for source in node.sources):
            self._topics.append((MapTopics(node, ""), node.sources))
        self._names: object = None
        self._due = 0.0  # seconds on the steady clock
        self._advice = ""

    def take_turn(self) -> bool:
        """Whether it is time to call `publish`. If so, the next turn is put off until that has run."""
        if due := time.monotonic() >= self._due:
            self._due = time.monotonic() + MAX_PERIOD_SECONDS
        return due

    def publish(self) -> None:
        start, memory = time.thread_time(), self._node.memory
        self._publish_names()
        instances = memory.map.instances()
        for topics, sources in self._topics:
            if source := next((one for one in sources if one.header and one.map_frame), None):
                topics.publish(source.header, source.map_frame, instances)
            else:  # until a camera has sent a frame, the map is given in the TF frame in which a thing was last seen
                frame_id = min(instances, key=lambda one: one.age).frame_id if instances else ""
                topics.publish(header(TYPES, 0, frame_id), frame_id, instances)
        if (advice := memory.map.advice()) != self._advice:
            self._advice = advice
            if advice:
                self._node.get_logger().warning(advice)
        if link := self._node.moveit:
            link.update()
        period = max((time.thread_time() - start) / CPU_SHARE, MIN_PERIOD_SECONDS)
        self._due = time.monotonic() + min(period, MAX_PERIOD_SECONDS)

    def _publish_names(self) -> None:
        if (names := self._node.memory.names()) != self._names:
            self._names = names
            text = json.dumps({"classes": dict(names[0]), "kinds": dict(names[1])}, ensure_ascii=False)
            for topics, _ in self._topics:
                topics.names.publish(TYPES.String(data=text))
