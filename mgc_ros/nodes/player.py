"""The node behind `mgc play`: it publishes frames on the input topics, as a camera driver would."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rosgraph_msgs.msg import Clock

from mgc_ros.errors import InputError
from mgc_ros.messages.basic import header, transform
from mgc_ros.messages.frames import ROBOT_MASK_TOPIC, camera_messages, optical_frame, overlay_messages, robot_image
from mgc_ros.nodes.base.parameters import Parameters
from mgc_ros.nodes.base.topics import Publisher, Subscription
from mgc_ros.nodes.process.lifecycle import ros
from mgc_ros.nodes.ros.dds import IMAGE_SEGMENT_BYTES, dds_profile
from mgc_ros.nodes.ros.message_types import TYPES
from mgc_ros.nodes.ros.tf import broadcaster
from mgc_ros.nodes.settings import NAMESPACE, PARAMETERS, PLAYER, PlaybackSettings
from mgc_ros.records.frame import Frame
from mgc_ros.support.geometry import quaternions_of
from mgc_ros.support.stamps import FRAME_PERIOD, SECOND

POLL_SECONDS = 0.05
DISCOVERY_SECONDS = 5.0  # a running node is discovered within this time
CONNECT_SECONDS = 0.2  # from discovering a subscriber until it has discovered the player too
START_TIMEOUT_SECONDS = 300.0  # far longer than the first start of a node takes
LINGER_SECONDS = 1.0  # after the last frame, so that a slow subscriber still receives it


class Player(Node):
    def __init__(self, stop: threading.Event, playback: PlaybackSettings, namespace: str = NAMESPACE) -> None:
        super().__init__(PLAYER, namespace=namespace)
        self.stop = stop
        self.parameters = Parameters(self, [PlaybackSettings], vars(playback), {PlaybackSettings: lambda _: None})
        self._colour = Publisher(self, "rgb/image", TYPES.Image)
        self._depth = Publisher(self, "depth/image", TYPES.Image)
        self._info = Publisher(self, "camera_info", TYPES.CameraInfo)
        self._overlays: dict[str, Publisher] = {}  # made on demand, since the node waits for any that exists
        self._clock_publisher: Publisher | None = None
        self._reports: dict[str, dict[str, str]] = {}  # the diagnostics of each node that serves this namespace
        Subscription(self, "/diagnostics", [DiagnosticArray], self._on_diagnostics, depth=20)
        self._broadcast: Callable[[list[Any]], None] | None = None
        with suppress(InputError):  # without tf2, the frames are still usable in their own optical frame
            self._broadcast = broadcaster(self, "publishing the camera's pose")

    def keep_time(self) -> None:
        """From now on, keep the frames' own stamps and publish them on /clock, instead of using the present time."""
        self._clock_publisher = Publisher(self, "/clock", Clock)

    def publish(self, frame: Frame) -> None:
        head = header(TYPES, frame.stamp, frame.frame_id)
        if self._clock_publisher:
            self._clock_publisher.publish(Clock(clock=head.stamp))
        if self._broadcast and optical_frame(frame) != frame.frame_id:
            quaternion = quaternions_of(frame.pose[:3, :3])
            self._broadcast([transform(TYPES, head, optical_frame(frame), frame.pose[:3, 3], quaternion)])
        overlays = overlay_messages(TYPES, frame)
        if frame.robot is None and ROBOT_MASK_TOPIC in self._overlays:
            overlays[ROBOT_MASK_TOPIC] = robot_image(TYPES, head, frame)
        for topic, message in overlays.items():
            if topic not in self._overlays:
                self._overlays[topic] = Publisher(self, topic, TYPES.Image)
                self.stop.wait(CONNECT_SECONDS)
            self._overlays[topic].publish(message)
        colour, depth, info = camera_messages(TYPES, frame)
        self._info.publish(info)
        self._colour.publish(colour)
        self._depth.publish(depth)

    def play(
        self, frames: Iterable[Frame], rate: float | None = None, guarded: bool = False, teach: bool = False
    ) -> int:
        """Publish `rate` frames a second, or at the pace of their stamps. Returns how many were published.

        It first waits until the running mgc_ros nodes are ready, or with `guarded` for all four. Unless `teach` is
        true, it raises `InputError` rather than play to a node that learns into the robot's default memory.
        """
        if guarded or self.wait_for(self._has_subscribers, DISCOVERY_SECONDS):
            # Subscribers are discovered before the names of nodes are, and a short recording could end in between.
            self.wait_for(
                lambda: any("default_memory" in one for one in list(self._reports.values())), DISCOVERY_SECONDS
            )
            self.wait_for(
                lambda: self.ready(PARAMETERS if guarded else self._running()),
                np.inf if guarded else START_TIMEOUT_SECONDS,
            )
            self.stop.wait(CONNECT_SECONDS)
        elif not self.stop.is_set():
            self.get_logger().warning(f"nothing listens to {self._colour.topic} yet; `mgc live` starts the nodes")
        if self.stop.is_set():
            return 0
        count, due, last = 0, time.monotonic(), None
        for frame in frames:
            if last is not None:
                gap = 1 / rate if rate else (frame.stamp - last if frame.stamp > last else FRAME_PERIOD) / SECOND
                # After a delay it does not catch up: a burst would only be dropped.
                due = max(due + gap / self.parameters.get(PlaybackSettings).speed, time.monotonic() - POLL_SECONDS)
            self.stop.wait(due - time.monotonic())
            while self.parameters.get(PlaybackSettings).paused and not self.stop.wait(POLL_SECONDS):
                due = time.monotonic()
            if self.stop.is_set():
                break
            if not teach and self._would_teach():
                raise InputError(
                    f"nodes under {self.get_namespace()} are learning into the robot's own memory: start them with "
                    "`--memory none` (or `memory:=none`), or use `mgc play --teach` to teach it on purpose"
                )
            # Zero means "no stamp", so a recording that starts there is played a nanosecond late.
            self.publish(replace(frame, stamp=frame.stamp or 1 if self._clock_publisher else time.time_ns()))
            count, last = count + 1, frame.stamp
        self.stop.wait(LINGER_SECONDS)
        return count

    def wait_for(self, condition: Callable[[], Any], timeout: float = np.inf) -> bool:
        """Returns true once `condition` holds, or false after `timeout` seconds or Ctrl-C."""
        deadline = time.monotonic() + timeout
        while not condition():
            if self.stop.wait(POLL_SECONDS) or time.monotonic() > deadline:
                return False
        return True

    def ready(self, nodes: Iterable[str]) -> bool:
        return all(self._reports.get(name, {}).get("ready") == "True" for name in nodes)

    def _would_teach(self) -> bool:
        return any(one.get("default_memory") == one.get("learning") == "True" for one in list(self._reports.values()))

    def _has_subscribers(self) -> bool:
        return self._colour.has_subscribers or self._depth.has_subscribers

    def _running(self) -> set[str]:
        here = {name for name, space in self.get_node_names_and_namespaces() if space == self.get_namespace()}
        return here & PARAMETERS.keys()

    def _on_diagnostics(self, message: Any) -> None:
        for status in message.status:
            namespace, _, name = status.name.rpartition("/")
            report = {pair.key: pair.value for pair in status.values}
            if (namespace or "/") == self.get_namespace():
                self._reports[name] = report
            elif "default_memory" in report and (namespace or "/", name) in self._takers_of_tracks():
                self._reports[status.name] = report  # a clustering node that serves several namespaces

    def _takers_of_tracks(self) -> set[tuple[str, str]]:
        subscribers = self.get_subscriptions_info_by_topic(self.resolve_topic_name("tracks"))
        return {(one.node_namespace, one.node_name) for one in subscribers}


@contextmanager
def playing(arguments: Sequence[str], playback: PlaybackSettings, namespace: str = NAMESPACE) -> Iterator[Player]:
    """Start ROS with `arguments`, and give a player whose callbacks run on a background thread."""
    with ros(arguments) as stop:
        with dds_profile(IMAGE_SEGMENT_BYTES):
            player = Player(stop, playback, namespace)
        executor, done = SingleThreadedExecutor(), threading.Event()
        executor.add_node(player)

        def spin() -> None:
            while not done.is_set():
                executor.spin_once(0.2)

        thread = threading.Thread(target=spin, daemon=True)
        thread.start()
        try:
            yield player
        finally:
            done.set()
            thread.join()
