"""Ask the clustering node's map from your own program: `MapClient().find("mug")`."""

import atexit
import json
import os
import secrets
import threading
import time
from functools import partial
from typing import Any

import numpy as np
import rclpy
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import String

from mgc_ros.messages.basic import rows_of
from mgc_ros.messages.instances import instance_of, text_of, with_cloud
from mgc_ros.nodes.base.exact_time_sync import ExactTimeSynchroniser
from mgc_ros.records import naming
from mgc_ros.records.instances import Instance

ROWS, POINTS = "instances", "instances/points"
STALE_SECONDS = 3.0  # the node sends the map at least every two seconds


class MapClient:
    """Keeps a copy of the map. It listens on a thread of its own, so it may be asked from any callback, or with no
    node at all. Create it after `rclpy.init()`. `close` or a `with` block ends it.

    Args:
        namespace: Where the topic `instances` is.
        context: rclpy's context, if it is not the default one.
        timeout: Seconds for which a question waits for a map, before it raises `TimeoutError`.
    """

    def __init__(self, namespace: str = "/mgc", context: Context | None = None, timeout: float = 10.0) -> None:
        self.timeout = timeout
        self._map: dict[str, Any] = {}
        self._names: list[str] | None = None
        self._heard = -float("inf")  # seconds on the steady clock
        self._changed, self._closed = threading.Condition(), False
        name = f"map_client_{os.getpid()}_{secrets.token_hex(2)}"
        # The program's own remappings would give this node the same name as its node.
        self._node = node = rclpy.create_node(name, context=context, namespace=namespace, use_global_arguments=False)
        pairs = ExactTimeSynchroniser([ROWS, POINTS], self._on_map, lambda: None)
        for topic in ROWS, POINTS:  # not transient local: a kept message would pass for a fresh one
            node.create_subscription(PointCloud2, topic, partial(pairs.add, topic), 1)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        node.create_subscription(String, "names", self._on_names, latched)
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self._thread = threading.Thread(target=self._spin, name="map client", daemon=True)
        self._thread.start()
        atexit.register(self.close)  # a thread that is inside DDS when Python ends aborts the process

    def find(self, name: str | int, gone: bool = False) -> list[Instance]:
        """The instances of a class or a kind, the best first, each with its `pose`, `size`, `cloud`, `age` and `score`.

        Args:
            name: A class's or a kind's name, or a class's id.
            gone: Also give those whose place was seen empty.

        Raises:
            UnknownName: Nothing has this name. The error lists the nearest names.
            TimeoutError: The clustering node is not running.
        """
        messages, elapsed, known = self._latest()
        rows = rows_of(messages[ROWS])
        wanted = rows["class"] == naming.class_number(name)
        for column in "name", "kind_name":  # converting every row of a large map would take too long
            texts, inverse = np.unique(rows[column].copy().view(f"S{rows[column].shape[1]}"), return_inverse=True)
            names = [text_of(np.asarray(text)) for text in texts]
            wanted |= np.isin(names, list(naming.meant(str(name), names)))[inverse.ravel()]
        found = [instance_of(row, messages[ROWS].header.frame_id, elapsed) for row in rows[wanted]]
        return [with_cloud(one, rows_of(messages[POINTS])) for one in naming.find(found, name, known, gone)]

    def instances(self) -> list[Instance]:
        """Every instance, named or not and gone or not, by ascending id. They have no clouds."""
        messages, elapsed, _ = self._latest()
        return [instance_of(row, messages[ROWS].header.frame_id, elapsed) for row in rows_of(messages[ROWS])]

    def close(self) -> None:
        """Stop listening."""
        atexit.unregister(self.close)
        if self._closed:
            return
        self._closed = True
        self._thread.join()
        self._executor.shutdown()
        self._node.destroy_node()

    def __enter__(self) -> "MapClient":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _latest(self) -> tuple[dict[str, Any], float, list[str]]:
        """The map's messages, their age in seconds, and all names."""
        with self._changed:
            if not self._changed.wait_for(self._is_fresh, self.timeout):
                raise TimeoutError(
                    f"no map arrives on {self._node.resolve_topic_name(ROWS)}: "
                    "start the clustering node in that namespace, on the same ROS_DOMAIN_ID"
                )
            return self._map, time.monotonic() - self._heard, self._names or []

    def _is_fresh(self) -> bool:
        return self._names is not None and time.monotonic() - self._heard < STALE_SECONDS

    def _on_map(self, messages: dict[str, Any]) -> None:
        with self._changed:
            self._map, self._heard = messages, time.monotonic()
            self._changed.notify_all()

    def _on_names(self, message: String) -> None:
        with self._changed:
            self._names = [name for names in json.loads(message.data).values() for name in names.values()]
            self._changed.notify_all()

    def _spin(self) -> None:
        while not self._closed and self._node.context.ok():
            try:
                self._executor.spin_once(0.1)
            except Exception:  # rclpy raises errors of several types when it is shut down during a wait
                if self._node.context.ok():
                    raise
