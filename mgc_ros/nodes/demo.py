"""Runs `mgc demo`: starts the four nodes as processes, and sends them frames one at a time."""

import logging
import os
import re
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
from mgc_ros.nodes.ros.message_types import TYPES
from mgc_ros.nodes.settings import NAMESPACE, NO_FILE, PARAMETERS, PlaybackSettings
from mgc_ros.records.frame import Frame
from mgc_ros.support.stamps import SECOND, stamp_of

TIMEOUT_SECONDS = 900.0  # only a node that hangs takes longer, even compiling on a busy machine
RECLUSTER_SECONDS = 30.0  # the longest wait for the view clusters
RESEND_SECONDS = 2.0  # a frame is lost if it is sent before all the nodes have found each other
PROGRESS_SECONDS = 1.0  # between looks at the nodes' logs
COMPILE_PROGRESS = re.compile(r"compil\w+ [\d of]+ kernels?")
log = logging.getLogger(__name__)


class Demo:
    """Each frame waits for the labels of the one before, so that a slow machine takes longer but drops none."""

    def __init__(self, player: Player, group: ProcessGroup) -> None:
        self._player, self._group = player, group
        self._rows_by_stamp: dict[int, np.ndarray] = {}
        self._shown: set[str] = set()
        Subscription(player, "objects", [TYPES.PointCloud2], self._on_objects)

    def wait_until_ready(self) -> None:
        self._wait(lambda: self._player.ready(PARAMETERS), "the nodes did not start")

    def label(self, frame: Frame) -> np.ndarray:
        """Publish a frame, and return its rows from the `objects` topic."""
        frame, sent = replace(frame, stamp=frame.stamp + SECOND), -RESEND_SECONDS  # zero would mean "no stamp"

        def answered() -> bool:
            nonlocal sent
            if frame.stamp not in self._rows_by_stamp and time.monotonic() - sent > RESEND_SECONDS:
                self._player.publish(frame)
                sent = time.monotonic()
            return frame.stamp in self._rows_by_stamp

        self._wait(answered, "no labels came")
        return self._rows_by_stamp.pop(frame.stamp)

    def settle(self) -> None:
        """Wait a limited time for the view clusters. They are trained at low priority, so a busy machine may not
        finish.
        """
        self._player.wait_for(self._call_async("recluster").done, RECLUSTER_SECONDS)

    def call(self, service: str) -> str:
        """Call a Trigger service of the clustering node, and return the message of its reply."""
        reply = self._call_async(service)
        self._wait(reply.done, f"the service {service} did not answer")
        result: Any = reply.result()
        if not result.success:
            raise InputError(result.message)
        return result.message

    def _call_async(self, service: str) -> Any:
        client: Any = self._player.create_client(Trigger, f"clustering/{service}")
        self._wait(client.service_is_ready, f"there is no service {service}")
        return client.call_async(Trigger.Request())

    def _on_objects(self, message: Any) -> None:
        self._rows_by_stamp[stamp_of(message)] = rows_of(message)

    def _show_compilation(self) -> None:
        """The nodes log to files, where the user would not see how far they have come."""
        for name in self._group.processes:
            for progress in COMPILE_PROGRESS.findall(self._group.log(name)):
                if (line := f"{name}: {progress}") not in self._shown:
                    self._shown.add(line)
                    log.info(line)

    def _wait(self, condition: Any, failure: str) -> None:
        deadline, due = time.monotonic() + TIMEOUT_SECONDS, time.monotonic() + PROGRESS_SECONDS
        while not condition():
            if self._player.stop.wait(0.002):
                raise KeyboardInterrupt
            self._group.check()
            if time.monotonic() > due:
                due += PROGRESS_SECONDS
                self._show_compilation()
            if time.monotonic() > deadline:
                raise InputError(f"{failure} within {TIMEOUT_SECONDS:.0f} s")


@contextmanager
def demonstration(parameters: Mapping[str, object]) -> Iterator[Demo]:
    """Start four nodes in a namespace of their own. The caller has kept this process to itself, with `confine`."""
    namespace = f"{NAMESPACE}_demo_{os.getpid()}"
    with tempfile.TemporaryDirectory(prefix="mgc_demo_") as folder:
        os.environ["ROS_LOG_DIR"] = folder
        with (
            ProcessGroup(Path(folder), {"memory": NO_FILE, **parameters}, namespace) as group,
            playing([], PlaybackSettings(), namespace) as player,
        ):
            yield Demo(player, group)
