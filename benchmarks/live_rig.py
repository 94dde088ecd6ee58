"""What the live benchmarks share: simulated input, the nodes as processes, and a camera that times their markers.

The publisher and the listener are the benchmark's own process, so they share the cores with the nodes.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks.common import timed
from benchmarks.memory_load import VIEWS_EACH, fill, simulated
from mgc_ros.messages.basic import cloud, header, image
from mgc_ros.messages.frames import camera_messages
from mgc_ros.nodes.base.topics import Publisher, Subscription
from mgc_ros.nodes.player import Player, playing
from mgc_ros.nodes.process.process_group import ProcessGroup, ros_arguments
from mgc_ros.nodes.ros.dds import confine
from mgc_ros.nodes.ros.message_types import TYPES
from mgc_ros.nodes.settings import NO_FILE, PARAMETERS, PlaybackSettings
from mgc_ros.records.frame import Frame
from mgc_ros.sources.simulator.render import Placed, Studio, orbit, render
from mgc_ros.sources.simulator.scenarios import assortment, scatter, swaying
from mgc_ros.support.stamps import stamp_of

RATE_HZ, OBJECTS, VIEWS, FRAMES = 30, 8, 10_000, 45
SETTLE_SECONDS, TIMEOUT_SECONDS = 2, 90  # seconds
DOMAIN = 19
PCL_POINT = np.dtype(
    {"names": ["x", "y", "z", "rgb"], "formats": ["<f4"] * 4, "offsets": [0, 4, 8, 16], "itemsize": 32}
)


@dataclass(frozen=True)
class Case:
    together: bool = False  # in one process
    resolution: tuple[int, int] = (640, 480)
    as_cloud: bool = False
    objects: int = OBJECTS
    views: int = VIEWS


@cache
def recording(resolution: tuple[int, int], objects: int) -> list[Frame]:
    """A moving camera over things that the memory has not seen, of which two turn. Many get a larger table."""
    things, studio, poses = assortment(2, objects), Studio(resolution=resolution), map(swaying, range(FRAMES))
    if objects <= OBJECTS:
        world = scatter(things, np.random.default_rng(2), 0.04)
    else:
        world = [Placed(i + 1, one, 0.2 * (i % 8) - 0.7, 0.24 * (i // 8) - 0.45) for i, one in enumerate(things)]
        studio, poses = replace(studio, table=(2.2, 1.8)), (orbit(0.003 * i, 1.15, 1.75) for i in range(FRAMES))
    worlds = ([replace(one, yaw=one.yaw + i / RATE_HZ * (one.identity < 3)) for one in world] for i in range(FRAMES))
    return [render(world, pose, studio, i, 2).frame for i, (world, pose) in enumerate(zip(worlds, poses, strict=True))]


def driver_messages(frame: Frame, as_cloud: bool) -> dict[str, Any]:
    colour, _, info = camera_messages(TYPES, frame)
    if not as_cloud:
        depth = image(TYPES, colour.header, np.rint(1000 * frame.depth), "mono16")
        return {"camera_info": info, "rgb/image": colour, "depth/image": depth}
    (v, u), points = np.indices(frame.depth.shape), np.zeros(frame.depth.shape, PCL_POINT)
    xyz = frame.camera.lift(u, v, np.where(frame.depth > 0, frame.depth, np.nan))
    points["x"], points["y"], points["z"] = np.moveaxis(xyz, 2, 0)
    points["rgb"] = np.pad(frame.colour, ((0, 0), (0, 0), (0, 1))).view("<f4")[..., 0]
    message = cloud(TYPES, colour.header, points.ravel())
    message.height, message.width = points.shape
    message.row_step = message.width * message.point_step
    return {"points": message}


class Camera:
    """Publishes at a steady rate, notes when each frame's markers come, and keeps an eye on the nodes' RAM."""

    def __init__(self, player: Player, frames: list[dict[str, Any]]) -> None:
        self.player = player
        self.processes: list[psutil.Process] = []
        self.latencies: dict[int, float] = {}  # by stamp, in milliseconds
        self.launched = time.monotonic()
        self.first_label: float | None = None  # seconds from the launch
        self.peak = (0, 0)  # bytes: the resident sets of the nodes and of their children, when their sum was greatest
        self._frames = cycle(frames + frames[-2:0:-1])
        self._outputs = {topic: Publisher(player, topic, type(message)) for topic, message in frames[0].items()}
        self._children: list[psutil.Process] = []
        Subscription(player, "markers", [TYPES.MarkerArray], self._on_markers, depth=30)

    def run(self, seconds: float, until: Callable[[], Any] = lambda: False) -> list[int]:
        """The stamps of the frames sent."""
        start, stamps = time.monotonic(), []
        while len(stamps) < seconds * RATE_HZ and not (stamps and until()):
            if self.player.stop.is_set():
                raise KeyboardInterrupt
            stamps.append(time.time_ns())
            for topic, message in next(self._frames).items():
                message.header = header(TYPES, stamps[-1], "camera")
                self._outputs[topic].publish(message)
            self._weigh(look_for_children=len(stamps) % RATE_HZ == 1)
            time.sleep(max(start + len(stamps) / RATE_HZ - time.monotonic(), 0))
        return stamps

    def run_with_load(self, seconds: float) -> tuple[list[int], str]:
        """As `run`, and each process's share of a core meanwhile."""
        before = self.cpu_seconds()
        stamps, elapsed = timed(lambda: self.run(seconds))
        return stamps, " + ".join(f"{share:.0%}" for share in (self.cpu_seconds() - before) / elapsed)

    def speed(self, stamps: list[int]) -> list[str]:
        """The share of these frames that were labelled, and the median and 95th percentile of their latency."""
        times = [self.latencies[stamp] for stamp in stamps if stamp in self.latencies]
        return [f"{len(times) / len(stamps):.1%}", *(f"{ms:.0f}" for ms in np.percentile(times or [np.nan], [50, 95]))]

    def cpu_seconds(self) -> np.ndarray:
        return np.array([sum(process.cpu_times()[:2]) for process in self.processes])

    def take_peak(self) -> str:
        """In megabytes, since it was last taken."""
        peak, self.peak = self.peak, (0, 0)
        return " + ".join(f"{size / 1e6:.0f}" for size in peak)

    def shared_once(self) -> str:
        """Megabytes of the nodes and their children, with shared pages counted once."""
        return f"{sum(one.memory_full_info().pss for one in self.processes + self._children) / 1e6:.0f}"

    def _weigh(self, look_for_children: bool) -> None:
        if look_for_children:
            self._children = [child for parent in self.processes for child in parent.children()]
        self._children = [child for child in self._children if child.is_running()]
        nodes, children = (sum(one.memory_info().rss for one in group) for group in (self.processes, self._children))
        self.peak = max(self.peak, (nodes, children), key=sum)

    def _on_markers(self, array: Any) -> None:
        stamp = stamp_of(array.markers[0])
        if any(marker.text and not marker.text.startswith("unknown") for marker in array.markers):
            self.latencies[stamp] = (time.time_ns() - stamp) / 1e6
            self.first_label = self.first_label or time.monotonic() - self.launched


class Bench:
    """A folder for memories and logs."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._runs = folder, 0

    def memory(self, views: int) -> Path:
        """A fresh copy of a memory of this size."""
        if not (full := self.folder / f"{views}.db").exists():
            fill(full, views // VIEWS_EACH, simulated(1)[0].views)
        return Path(shutil.copy(full, self.folder / "memory.db"))

    @contextmanager
    def running(self, case: Case) -> Iterator[Camera]:
        """The nodes, labelling a camera's frames."""
        self._runs += 1
        frames = [driver_messages(frame, case.as_cloud) for frame in recording(case.resolution, case.objects)]
        namespace, memory = f"/benchmark_{self._runs}", self.memory(case.views)
        with playing([], PlaybackSettings(), namespace) as player:
            camera = Camera(player, frames)
            with self._nodes(case, {"memory": memory, "max_views": 2 * case.views}, namespace) as pids:
                camera.processes = [psutil.Process(pid) for pid in pids]
                camera.run(TIMEOUT_SECONDS, until=lambda: camera.first_label)
                if not camera.first_label:
                    raise SystemExit(f"no label came: {case}")
                camera.run(SETTLE_SECONDS)
                yield camera

    @contextmanager
    def _nodes(self, case: Case, parameters: dict[str, object], namespace: str) -> Iterator[list[int]]:
        if not case.together:
            with ProcessGroup(self.folder, parameters, namespace) as group:
                yield [process.pid for process in group.processes.values()]
            return
        command = [sys.executable, "-m", "mgc_ros", "live", *ros_arguments(parameters, namespace)]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            try:
                yield [process.pid]
            finally:
                process.send_signal(signal.SIGINT)


@contextmanager
def bench() -> Iterator[Bench]:
    """With ROS kept to this machine, and the kernels compiled, so that each start is that of a later run."""
    with tempfile.TemporaryDirectory() as folder:
        confine(DOMAIN)
        os.environ["ROS_LOG_DIR"] = folder
        with ProcessGroup(Path(folder), {"memory": NO_FILE}) as group, playing([], PlaybackSettings()) as player:
            while not player.ready(PARAMETERS):
                group.check()
                if player.stop.wait(0.1):
                    raise KeyboardInterrupt
        yield Bench(Path(folder))
