"""A node that keeps the latest labelled frame of running nodes, for the teaching page."""

import os
import threading
import time
from functools import partial
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from mgc_ros.errors import InputError
from mgc_ros.messages.basic import pixels_of, rows_of
from mgc_ros.nodes.base.exact_time_sync import ExactTimeSynchroniser
from mgc_ros.nodes.base.topics import Subscription
from mgc_ros.nodes.ros.dds import ROW_SEGMENT_BYTES, dds_profile
from mgc_ros.nodes.ros.message_types import TYPES
from mgc_ros.records.labelled_frame import LabelledFrame

TOPICS = {"frame/image": TYPES.Image, "frame/labels": TYPES.Image, "objects": TYPES.PointCloud2}
DISCOVERY_SECONDS = 4.0  # from subscribing, before a silence counts as a fault
IDLE_SECONDS = 20.0  # with no page looking, after which it stops taking images
STALE_SECONDS = 3.0  # an older frame is not shown as live
TICK_SECONDS = 0.2


class FrameWatcher:
    """It has a ROS context and a thread of its own, and subscribes to images only while `latest` is being called."""

    def __init__(self, namespace: str) -> None:
        self._context = rclpy.Context()
        try:
            rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
            with dds_profile(ROW_SEGMENT_BYTES):
                self._node = rclpy.create_node(f"teach_{os.getpid()}", context=self._context, namespace=namespace)
        except Exception as error:  # rclpy's errors for a bad namespace or middleware share no narrower class
            self._context.try_shutdown()
            raise InputError(f"ROS could not start: {error}") from error
        self._subscriptions: list[Subscription] = []
        self._asked = self._first_asked = time.monotonic()
        self._frame: tuple[float, dict[str, Any]] | None = None  # when it came, and its messages by topic
        self._reports: dict[str, dict[str, str]] = {}  # each node's latest diagnostics, by its full name
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._spin, name="frame watcher", daemon=True)
        self._thread.start()

    def latest(self) -> LabelledFrame:
        """Raises `InputError`, which says what is missing, if there is no recent frame."""
        if (now := time.monotonic()) - self._asked > IDLE_SECONDS:
            self._first_asked = now
        self._asked = now
        try:
            return self._recent_frame()
        except InputError:
            if now - self._first_asked < DISCOVERY_SECONDS:
                raise InputError("looking for the nodes…") from None
            raise

    def close(self) -> None:
        self._stop.set()
        self._thread.join()
        self._node.destroy_node()
        self._context.try_shutdown()

    def _recent_frame(self) -> LabelledFrame:
        topic = self._node.resolve_topic_name("objects")
        if not (publishers := self._node.get_publishers_info_by_topic(topic)):
            raise InputError(
                f"no node publishes {topic} on ROS_DOMAIN_ID={os.environ.get('ROS_DOMAIN_ID') or 0}: "
                "start the nodes, or give their --namespace"
            )
        if len(publishers) > 1:
            raise InputError(f"{len(publishers)} nodes publish {topic}, so their classes cannot be told apart")
        report = self._reports.get(f"{publishers[0].node_namespace.rstrip('/')}/{publishers[0].node_name}")
        frame = self._frame
        if not (frame and report and report.get("ready") == "True") or self._asked - frame[0] > STALE_SECONDS:
            raise InputError("the nodes are running, but no labelled frames arrive: is the camera on?")
        colour, labels, objects = (frame[1][name] for name in TOPICS)
        memory = report.get("memory_file", ""), report.get("memory", "")
        return LabelledFrame(pixels_of(colour), pixels_of(labels), rows_of(objects), *memory)

    def _spin(self) -> None:
        executor = SingleThreadedExecutor(context=self._context)
        executor.add_node(self._node)
        while not self._stop.is_set():
            self._subscribe_while_asked()
            executor.spin_once(TICK_SECONDS)
        executor.shutdown()

    def _subscribe_while_asked(self) -> None:
        wanted = time.monotonic() - self._asked < IDLE_SECONDS
        if wanted and not self._subscriptions:
            frames = ExactTimeSynchroniser(TOPICS, self._keep, lambda: None)
            self._subscriptions = [
                *(Subscription(self._node, name, [kind], partial(frames.add, name)) for name, kind in TOPICS.items()),
                Subscription(self._node, "/diagnostics", [DiagnosticArray], self._on_diagnostics, depth=100),
            ]
        elif self._subscriptions and not wanted:
            self._frame, self._reports = None, {}
            while self._subscriptions:
                self._subscriptions.pop().close()

    def _keep(self, messages: dict[str, Any]) -> None:
        self._frame = time.monotonic(), messages

    def _on_diagnostics(self, message: Any) -> None:
        for status in message.status:
            self._reports[status.name] = {pair.key: pair.value for pair in status.values}
