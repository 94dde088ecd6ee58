"""Run either version's nodes as processes, and time their markers against a simulated camera.

The camera is the benchmark's own process, so it shares the cores with the nodes.
"""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import count, cycle
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks.common import TEST_HELPERS, module_in
from benchmarks.inputs.simulated import FEW_OBJECTS, live_table
from benchmarks.speed.versions import Version
from mgc_ros.messages.basic import header, image
from mgc_ros.messages.frames import camera_messages
from mgc_ros.nodes.base.topics import Publisher, Subscription
from mgc_ros.nodes.player import Player, playing
from mgc_ros.nodes.process.process_group import ProcessGroup, ros_arguments
from mgc_ros.nodes.ros.dds import confine
from mgc_ros.nodes.ros.message_types import TYPES
from mgc_ros.nodes.settings import PlaybackSettings
from mgc_ros.support.stamps import SECOND, stamp_of

RATE_HZ, DOMAIN = 30, 19
AZURE_FRAMES = 6  # each takes 25 MB
START_SECONDS = 900  # far more than compilation takes
Messages = dict[str, Any]  # one frame's, by topic
_runs = count()


@dataclass(frozen=True)
class Case:
    together: bool = False  # as `mgc live`, and not as four processes
    one_core: bool = False
    objects: int = FEW_OBJECTS
    azure_kinect: bool = False


@cache
def driver_messages(objects: int, azure_kinect: bool) -> list[Messages]:
    if azure_kinect:
        driver = module_in(TEST_HELPERS, "drivers").azure_kinect
        return [dict(driver(TYPES, replace(frame, stamp=SECOND))) for frame in live_table(objects)[:AZURE_FRAMES]]
    messages = []
    for frame in live_table(objects):
        colour, _, info = camera_messages(TYPES, frame)
        depth = image(TYPES, colour.header, np.rint(1000 * frame.depth), "mono16")
        messages.append({"camera_info": info, "rgb/image": colour, "depth/image": depth})
    return messages


class Camera:
    """Plays frames to and fro at a steady rate, and notes when each one's markers come."""

    def __init__(self, player: Player, frames: list[Messages]) -> None:
        self._player, self._frames = player, cycle(frames + frames[-2:0:-1])
        self._outputs = {topic: Publisher(player, topic, type(message)) for topic, message in frames[0].items()}
        self.delays: dict[int, float] = {}  # milliseconds by stamp, of the frames in which some object had a class
        Subscription(player, "markers", [TYPES.MarkerArray], self._on_markers, depth=30)

    def run(self, seconds: float) -> list[int]:
        """The stamps of the frames sent."""
        start, stamps = time.monotonic(), []
        while len(stamps) < seconds * RATE_HZ:
            if self._player.stop.is_set():
                raise KeyboardInterrupt
            stamps.append(time.time_ns())
            for topic, message in next(self._frames).items():
                message.header = header(TYPES, stamps[-1], "camera")
                self._outputs[topic].publish(message)
            time.sleep(max(start + len(stamps) / RATE_HZ - time.monotonic(), 0))
        return stamps

    def _on_markers(self, array: Any) -> None:
        if any(marker.text and not marker.text.startswith("unknown") for marker in array.markers):
            stamp = stamp_of(array.markers[0])
            self.delays[stamp] = (time.time_ns() - stamp) / 1e6


@dataclass(frozen=True)
class Running:
    camera: Camera
    nodes: list[psutil.Process]
    first_label: float  # seconds from the start of the nodes

    def cpu_seconds(self) -> float:
        """Of the nodes and their children, even those that have ended."""
        return sum(sum(times[:4]) for times in self._of_each("cpu_times"))

    def megabytes(self) -> float:
        """Of the nodes and their children. A shared page is divided among all the processes that use it, ours too."""
        return sum(memory.pss for memory in self._of_each("memory_full_info")) / 1e6

    def _of_each(self, question: str) -> Iterator[Any]:
        for process in [one for node in self.nodes for one in (node, *node.children(recursive=True))]:
            with suppress(psutil.NoSuchProcess):
                yield getattr(process, question)()


@contextmanager
def workplace() -> Iterator[Path]:
    """A folder for memories and logs, with ROS kept to this machine."""
    with tempfile.TemporaryDirectory() as folder:
        confine(DOMAIN)
        os.environ["ROS_LOG_DIR"] = folder
        yield Path(folder)


@contextmanager
def running(version: Version, case: Case, parameters: dict[str, object], folder: Path) -> Iterator[Running]:
    """The nodes, once they have labelled a frame."""
    namespace, frames = f"/benchmark_{os.getpid()}_{next(_runs)}", driver_messages(case.objects, case.azure_kinect)
    parameters = parameters | ({"camera": "azure_kinect"} if case.azure_kinect else {})
    with playing([], PlaybackSettings(), namespace) as player:
        camera, start = Camera(player, frames), time.monotonic()
        with _started(version, case, parameters, namespace, folder) as nodes:
            while not camera.delays:
                if any(node.poll() is not None for node in nodes) or time.monotonic() - start > START_SECONDS:
                    logs = "".join(path.read_text()[-2000:] for path in sorted(folder.glob("*.log")))
                    raise SystemExit(f"{logs}\nno label came from version {version.name}, in {case}")
                camera.run(0.1)
            yield Running(camera, [psutil.Process(node.pid) for node in nodes], time.monotonic() - start)


@contextmanager
def _started(
    version: Version, case: Case, parameters: dict[str, object], namespace: str, folder: Path
) -> Iterator[list[subprocess.Popen[bytes]]]:
    pinning = ["taskset", "-c", str(max(os.sched_getaffinity(0)))] if case.one_core else []
    if not case.together:
        with ProcessGroup(folder, parameters, namespace, prefix=[*pinning, *version.prefix()]) as group:
            yield list(group.processes.values())
        return
    command = [*pinning, *version.mgc("live", *ros_arguments(parameters, namespace))]
    with (folder / "live.log").open("wb") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            yield [process]
        finally:
            process.send_signal(signal.SIGINT)
