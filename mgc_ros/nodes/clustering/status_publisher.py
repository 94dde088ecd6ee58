"""What the clustering node publishes of the memory as a whole: merges and splits, names, the map and the manifolds."""

import json
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING

from mgc_ros.messages.basic import header
from mgc_ros.nodes.clustering.map_publisher import MapPublisher
from mgc_ros.nodes.ros.message_types import TYPES
from mgc_ros.support.job_queue import ThreadedQueue

if TYPE_CHECKING:
    from mgc_ros.nodes.clustering.node import ClusteringNode

MANIFOLDS_PERIOD_SECONDS = 2.0  # they are sent again even if unchanged, as RViz drops all when time goes back
MAX_DRAWN_CLASSES = 24  # more would not be legible
EVENTS_DEPTH = 100


class StatusPublisher:
    """Works on a thread of its own, so that none of this holds up the labels."""

    def __init__(self, node: "ClusteringNode") -> None:
        self._node = node
        self._events = node.advertise("events", TYPES.String, EVENTS_DEPTH)
        self._worker = ThreadedQueue("status")
        self.start, self.stop = self._worker.start, self._worker.stop
        self._names: dict[int, str] | None = None
        self._drawn = 0.0
        self._map = MapPublisher(node)

    def tick(self) -> None:
        self._enqueue(self._publish)
        self.publish_map_if_due()

    def publish_map_if_due(self) -> None:
        if self._map.take_turn():
            self._enqueue(self._map.publish)

    def _enqueue(self, job: Callable[[], None]) -> None:
        self._worker.put_frame(partial(self._node.run_guarded, job, report=self._node.diagnostics.warn_throttled), job)

    def _publish(self) -> None:
        node = self._node
        if fault := node.memory.fault:  # for as long as it lasts, so that the diagnostics never say OK
            node.diagnostics.warn_throttled(fault)
        node.memory.poll()
        for event in node.memory.events():
            text = json.dumps(asdict(event), ensure_ascii=False)
            node.get_logger().info(text)
            self._events.publish(TYPES.String(data=text))
            if (event.event, event.cause) == ("forget", "person"):
                node.delete_report()
        names = node.memory.class_names()
        if node.vision:
            self._publish_names(dict(names))
        if time.monotonic() - self._drawn > MANIFOLDS_PERIOD_SECONDS and any(
            one.manifolds.has_subscribers for one in node.sources
        ):
            self._publish_manifolds(names)

    def _publish_names(self, names: dict[int, str]) -> None:
        if names != self._names:
            self._names = names
            for source in self._node.sources:
                source.publish_names(header(TYPES, self._node.now(), ""), names)

    def _publish_manifolds(self, classes: Iterable[int]) -> None:
        """Draw the classes in view first, and then the newest."""
        self._drawn = time.monotonic()
        in_view = set().union(*(source.in_view for source in self._node.sources))
        ids = sorted(classes, key=lambda one: (one not in in_view, -one))
        summaries = self._node.memory.summaries(sorted(ids[:MAX_DRAWN_CLASSES]), thumbnails=False)
        for source in self._node.sources:
            source.publish_manifolds(summaries)
