"""The nodes at camera rate: frames labelled, latency from image to marker, CPU, RAM and start-up.

The publisher and the listener are this process, so they share the cores with the nodes. `python -m benchmarks.live
CASE…` runs only the cases whose names hold those words.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from std_srvs.srv import Trigger

from benchmarks.common import table
from benchmarks.memory_load import VIEWS_EACH, fill, simulated
from mgc_ros.messages.basic import cloud, header, image
from mgc_ros.messages.frames import camera_messages
from mgc_ros.nodes.crew import Crew
from mgc_ros.nodes.message_types import TYPES
from mgc_ros.nodes.player import Player, playing
from mgc_ros.nodes.settings import NO_FILE, PARAMETERS, PlaybackSettings
from mgc_ros.nodes.topics import Inlet, Outlet
from mgc_ros.nodes.transport import confinement
from mgc_ros.records.frame import Frame
from mgc_ros.sources.simulator.render import Studio, render
from mgc_ros.sources.simulator.scenarios import assortment, scatter, swaying
from mgc_ros.sources.stamps import stamp_of

RATE, OBJECTS, VIEWS, FRAMES = 30, 8, 10_000, 45
SETTLE, MEASURE, IDLE = 2, 10, 3  # seconds; the second half of MEASURE is spent reclustering
DOMAIN = 19
PCL_POINT = np.dtype(
    {"names": ["x", "y", "z", "rgb"], "formats": ["<f4"] * 4, "offsets": [0, 4, 8, 16], "itemsize": 32}
)
# Name → in one process, resolution, as a cloud.
CASES = {
    "four processes, 640×480": (False, (640, 480), False),
    "mgc live, 640×480": (True, (640, 480), False),
    "four processes, cloud": (False, (640, 480), True),
    "four processes, 1280×720": (False, (1280, 720), False),
}


@cache
def recording(resolution: tuple[int, int]) -> list[Frame]:
    """A moving camera over eight things that the memory has not seen, of which two turn."""
    world = scatter(assortment(2, OBJECTS), np.random.default_rng(2), 0.04)
    studio = Studio(resolution=resolution)
    worlds = ([replace(one, yaw=one.yaw + i / RATE * (one.identity < 3)) for one in world] for i in range(FRAMES))
    return [render(world, swaying(index), studio, index, 2).frame for index, world in enumerate(worlds)]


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


@contextmanager
def nodes(together: bool, folder: Path, memory: Path, namespace: str) -> Iterator[list[psutil.Process]]:
    if not together:
        with Crew(folder, {"memory": memory}, namespace) as crew:
            yield [psutil.Process(process.pid) for process in crew.processes.values()]
        return
    command = [sys.executable, "-m", "mgc_ros", "live", f"--memory={memory}", "--ros-args", "-r", f"__ns:={namespace}"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield [psutil.Process(process.pid)]
        finally:
            process.send_signal(signal.SIGINT)


class Camera:
    """Publishes at a steady rate, and notes when each frame's markers come."""

    def __init__(self, player: Player, frames: list[dict[str, Any]]) -> None:
        self._frames = cycle(frames + frames[-2:0:-1])
        self._outlets = {topic: Outlet(player, topic, type(message)) for topic, message in frames[0].items()}
        self.latencies: dict[int, float] = {}  # by stamp, in milliseconds
        self.first_label: float | None = None
        Inlet(player, "markers", [TYPES.MarkerArray], self._on_markers, depth=30)

    def run(self, seconds: float) -> list[int]:
        start, stamps = time.monotonic(), []
        for index in range(round(seconds * RATE)):
            time.sleep(max(start + index / RATE - time.monotonic(), 0))
            stamps.append(time.time_ns())
            for topic, message in next(self._frames).items():
                message.header = header(TYPES, stamps[-1], "camera")
                self._outlets[topic].publish(message)
        time.sleep(max(start + seconds - time.monotonic(), 0))
        return stamps

    def _on_markers(self, array: Any) -> None:
        stamp = stamp_of(array.markers[0])
        if any(marker.text.startswith("class") for marker in array.markers):
            self.latencies[stamp] = (time.time_ns() - stamp) / 1e6
            self.first_label = self.first_label or time.monotonic()


def cpu_seconds(processes: list[psutil.Process]) -> np.ndarray:
    return np.array([sum(process.cpu_times()[:2]) for process in processes])


def megabytes(processes: list[psutil.Process]) -> list[str]:
    """With shared pages counted once, and then each process's resident set: of the nodes + of their children."""
    children = [child for parent in processes for child in parent.children()]
    used = [[process.memory_full_info() for process in group] for group in (processes, children)]
    resident = (f"{sum(one.rss for one in group) / 1e6:.0f}" for group in used)
    return [f"{sum(one.pss for group in used for one in group) / 1e6:.0f}", " + ".join(resident)]


def compile_kernels(folder: Path) -> None:
    """So that the time to the first label is that of a later run."""
    with Crew(folder, {"memory": NO_FILE}) as crew, playing([], PlaybackSettings()) as player:
        while not (player.ready(PARAMETERS) or player.stop.wait(0.1)):
            crew.check()


def measure(case: str, folder: Path, full_memory: Path) -> tuple[list[object], list[object]]:
    together, resolution, as_cloud = CASES[case]
    frames = [driver_messages(frame, as_cloud) for frame in recording(resolution)]
    namespace = f"/benchmark_{list(CASES).index(case)}"
    memory = Path(shutil.copy(full_memory, folder / f"{namespace[1:]}.db"))
    with playing([], PlaybackSettings(), namespace) as player:
        camera, recluster = Camera(player, frames), player.create_client(Trigger, "clustering/recluster")
        launched = time.monotonic()
        with nodes(together, folder, memory, namespace) as processes:
            while not camera.first_label:
                camera.run(0.2)
                if player.stop.is_set() or time.monotonic() - launched > 90:
                    raise SystemExit(f"{case}: no label came")
            camera.run(SETTLE)
            before, start = cpu_seconds(processes), time.monotonic()
            steady = camera.run(MEASURE / 2)
            load = (cpu_seconds(processes) - before) / (time.monotonic() - start)
            reply = recluster.call_async(Trigger.Request())
            busy = []
            while not busy or (not reply.done() and len(busy) < MEASURE / 2 * RATE):
                busy += camera.run(1)
            camera.run(0.3)
            ram = megabytes(processes)
            player.wait_for(reply.done, 60)
            time.sleep(1)
            before = cpu_seconds(processes)
            time.sleep(IDLE)
            idle = (cpu_seconds(processes) - before).sum() / IDLE
    row: list[object] = [case]
    for stamps in steady, busy:
        times = [camera.latencies[stamp] for stamp in stamps if stamp in camera.latencies]
        row += [f"{len(times) / len(stamps):.1%}", *(f"{ms:.0f}" for ms in np.percentile(times or [np.nan], [50, 95]))]
    costs = [" + ".join(f"{share:.0%}" for share in load), f"{idle:.1%}", *ram]
    return row, [case, *costs, f"{camera.first_label - launched:.1f}"]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(confinement(DOMAIN), ROS_LOG_DIR=folder)
        fill(memory := Path(folder, "full.db"), VIEWS // VIEWS_EACH, simulated(1)[0].views)
        compile_kernels(Path(folder))
        words = sys.argv[1:] if __name__ == "__main__" else []
        chosen = [case for case in CASES if all(word in case for word in words)]
        speeds, costs = zip(*(measure(case, Path(folder), memory) for case in chosen), strict=True)
    times = ["median, ms", "95%, ms"]
    title = f"Image to marker at {RATE} Hz: {OBJECTS} simulated objects, learning on, {VIEWS:,} views in memory"
    table(title, ["Case", "Labelled", *times, "Labelled while reclustering", *times], speeds)
    costs_header = ["Case", "CPU of each process", "Idle, all", "RAM, MB", "Resident sets, MB", "First label, s"]
    table("What the nodes use (CPU as a share of one core)", costs_header, costs)


if __name__ == "__main__":
    main()
