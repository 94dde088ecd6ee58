"""Finds the camera among the live topics, and tries the segmentation node on it."""

import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node

from mgc_ros.errors import InputError, option
from mgc_ros.nodes.base.topics import Subscription
from mgc_ros.nodes.process.lifecycle import ros
from mgc_ros.nodes.process.process_group import ProcessGroup
from mgc_ros.nodes.ros.message_types import TYPES
from mgc_ros.nodes.settings import NAMESPACE
from mgc_ros.sources.bags.topics import find_topics
from mgc_ros.sources.camera_presets import choices_of, presets_for, without_transport
from mgc_ros.sources.settings import InputSettings

DISCOVERY_SECONDS = 5.0  # Fast DDS announces a process every three
FIRST_MESSAGE_SECONDS = 5.0
TRIAL_SECONDS = 12.0  # from the node being ready; it explains a silence within five
CAMERA_TYPES = ("Image", "CompressedImage", "PointCloud2")


class LiveTopics(Node):
    """The topics that have a publisher, offered as a bag offers its own, so that `find_topics` can choose."""

    def __init__(self, stop: threading.Event) -> None:
        super().__init__("doctor", namespace=f"{NAMESPACE}_doctor_{os.getpid()}")
        self._stop = stop
        self.spin_until(lambda: False, DISCOVERY_SECONDS)
        types = {topic: names[0] for topic, names in self.get_topic_names_and_types() if self.count_publishers(topic)}
        # To subscribe to a compressed copy would make the driver compress it.
        self.types = {
            topic: name for topic, name in types.items() if without_transport(topic) not in types.keys() - {topic}
        }

    def topics(self, *type_names: str) -> list[str]:
        return sorted(topic for topic, name in self.types.items() if name.rpartition("/")[2] in type_names)

    def first_messages(self, topics: Iterable[str]) -> dict[str, Any]:
        first: dict[str, Any] = {}
        subscriptions = []
        for topic in topics:
            message_type = getattr(TYPES, self.types[topic].rpartition("/")[2])
            keep = partial(first.__setitem__, topic)
            subscriptions.append(Subscription(self, topic, [message_type], keep, depth=1, latched=True))
            subscriptions[-1].match_publishers()
        self.spin_until(lambda: len(first) == len(subscriptions), FIRST_MESSAGE_SECONDS)
        for subscription in subscriptions:
            subscription.close()
        return first

    def spin_until(self, condition: Callable[[], Any], timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        while not condition():
            if self._stop.is_set():
                raise KeyboardInterrupt
            if time.monotonic() > deadline:
                return False
            rclpy.spin_once(self, timeout_sec=0.1)
        return True


@contextmanager
def live_topics() -> Iterator[LiveTopics]:
    with ros([]) as stop:
        yield LiveTopics(stop)


def find_camera(live: LiveTopics, given: InputSettings) -> InputSettings:
    """The user's settings, with a preset or with topics added if they name no camera."""
    topics = live.topics(*CAMERA_TYPES)
    if not topics:
        raise InputError(
            f"no camera publishes on ROS_DOMAIN_ID={os.environ.get('ROS_DOMAIN_ID') or 0}; "
            "start its driver, with the same domain and RMW_IMPLEMENTATION as this shell"
        )
    if given.camera != "auto" or given.points_topic or (given.colour_topic and given.depth_topic):
        return given
    if (presets := presets_for(topics)) and not (given.colour_topic or given.depth_topic):
        return replace(given, camera=presets[0])
    try:
        found = find_topics(cast(Any, live), given)
    except InputError as error:
        raise InputError(
            f"no one camera, with its camera_info, was found among {', '.join(topics)}; name its topics with "
            f"{option('colour_topic')} and {option('depth_topic')}, or with {option('points_topic')}"
        ) from error
    (beside,) = choices_of(replace(found, info_topic="", depth_info_topic=""))
    return replace(
        found,
        info_topic="" if found.info_topic == beside.info else found.info_topic,
        depth_info_topic="" if found.depth_info_topic == beside.depth_info else found.depth_info_topic,
    )


def try_camera(live: LiveTopics, parameters: Mapping[str, Any]) -> tuple[str, str]:
    """Run the segmentation node with these parameters, and give a verdict and what it sees. It writes no file."""
    report: dict[str, str] = {}

    def on_diagnostics(message: Any) -> None:
        for status in message.status:
            if status.name == f"{live.get_namespace()}/segmentation":
                report.update({pair.key: pair.value for pair in status.values}, message=status.message)

    def reported(condition: Callable[[], bool]) -> bool:
        group.check()
        return report.get("ready") == "True" and condition()

    Subscription(live, "/diagnostics", [DiagnosticArray], on_diagnostics, depth=100)
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessGroup(Path(folder), parameters, live.get_namespace(), ["segmentation"]) as group,
    ):
        live.spin_until(partial(reported, lambda: True), float("inf"))
        if live.spin_until(partial(reported, lambda: report["message"] == "running"), TRIAL_SECONDS):
            return "ok", f"{report['objects']} objects in view"
    if not int(report["frames_out"]):
        raise InputError(report["message"])
    return "note", f"frames arrive, but the node says: {report['message']}"
