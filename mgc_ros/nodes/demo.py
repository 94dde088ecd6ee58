"""The simulated table through four node processes, each frame waiting for the labels of the one before."""

import os
import random
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from std_srvs.srv import Trigger

from mgc_ros.errors import InputError
from mgc_ros.messages.basic import rows_of
from mgc_ros.nodes.base.topics import Subscription
from mgc_ros.nodes.player import Player, playing
from mgc_ros.nodes.process.process_group import ProcessGroup
from mgc_ros.nodes.ros.dds import localhost_environment
from mgc_ros.nodes.ros.message_types import TYPES
from mgc_ros.nodes.settings import NAMESPACE, NO_FILE, PARAMETERS, PlaybackSettings
from mgc_ros.records.frame import Frame
from mgc_ros.support.stamps import SECOND, stamp_of

PRIVATE_DOMAINS = range(60, 100)  # above those that people tend to pick, and below the system's ephemeral ports
PATIENCE = 900.0  # seconds; only a node that hangs takes longer, even compiling on a busy machine
SETTLING = 30.0  # seconds
RESEND = 2.0  # seconds; a frame is lost if it is sent before all the nodes have found each other


class Demo:
    """Frames go one at a time, so that a slow machine takes longer but drops none."""

    def __init__(self, player: Player, group: ProcessGroup) -> None:
        self._player, self._group = player, group
        self._answers: dict[int, np.ndarray] = {}
        Subscription(player, "objects", [TYPES.PointCloud2], self._on_objects)

    def wait_until_ready(self) -> None:
        self._wait(lambda: self._player.ready(PARAMETERS), "the nodes did not start")

    def label(self, frame: Frame) -> np.ndarray:
        """The frame's rows from the `objects` topic."""
        frame, sent = replace(frame, stamp=frame.stamp + SECOND), -RESEND  # a stamp of zero would mean none

        def answered() -> bool:
            nonlocal sent
            if frame.stamp not in self._answers and time.monotonic() - sent > RESEND:
                self._player.publish(frame)
                sent = time.monotonic()
            return frame.stamp in self._answers

        self._wait(answered, "no labels came")
        return self._answers.pop(frame.stamp)

    def settle(self) -> None:
        """Let the view clusters catch up. They are trained at low priority, so a busy machine does not wait for it."""
        self._player.wait_for(self._ask("recluster").done, SETTLING)

    def call(self, service: str) -> str:
        reply = self._ask(service)
        self._wait(reply.done, f"the service {service} did not answer")
        result: Any = reply.result()
        if not result.success:
            raise InputError(result.message)
        return result.message

    def _ask(self, service: str) -> Any:
        client: Any = self._player.create_client(Trigger, f"clustering/{service}")
        self._wait(client.service_is_ready, f"there is no service {service}")
        return client.call_async(Trigger.Request())

    def _on_objects(self, message: Any) -> None:
        self._answers[stamp_of(message)] = rows_of(message)

    def _wait(self, condition: Any, failure: str) -> None:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            if self._player.stop.wait(0.002):
                raise KeyboardInterrupt
            self._group.check()
            if time.monotonic() > deadline:
                raise InputError(f"{failure} within {PATIENCE:.0f} s")


@contextmanager
def demonstration(parameters: Mapping[str, object]) -> Iterator[Demo]:
    """Four nodes that no other hears: they keep to this machine, with a domain and a namespace of their own."""
    domain = random.choice([one for one in PRIVATE_DOMAINS if str(one) != os.environ.get("ROS_DOMAIN_ID")])
    namespace = f"{NAMESPACE}_demo_{os.getpid()}"
    with tempfile.TemporaryDirectory(prefix="mgc_demo_") as folder:
        os.environ.update(localhost_environment(domain), ROS_LOG_DIR=folder)
        with (
            ProcessGroup(Path(folder), {"memory": NO_FILE, **parameters}, namespace) as group,
            playing([], PlaybackSettings(), namespace) as player,
        ):
            yield Demo(player, group)
