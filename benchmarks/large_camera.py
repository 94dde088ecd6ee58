"""An Azure Kinect at 2048×1536, unrectified: what a frame costs to read from a bag, and to label in `mgc live`.

`python -m benchmarks.large_camera FOLDER…` also measures the other checkouts of the project in those folders.
"""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import psutil

from benchmarks.common import table
from benchmarks.live_rig import DOMAIN, OBJECTS, RATE_HZ, Camera
from benchmarks.sources import drivers, record
from mgc_ros.nodes.player import playing
from mgc_ros.nodes.process.process_group import ros_arguments
from mgc_ros.nodes.ros.dds import confine
from mgc_ros.nodes.ros.message_types import TYPES
from mgc_ros.nodes.settings import PlaybackSettings
from mgc_ros.sources.bags import message_types
from mgc_ros.sources.simulator.render import Studio, render
from mgc_ros.sources.simulator.scenarios import assortment, scatter, swaying
from mgc_ros.support.stamps import SECOND

SCENES, TIMED_FRAMES, STEADY_SECONDS, START_SECONDS = 4, 30, 5, 600
READ = """
import sys, time, cv2
from mgc_ros.sources.recording import open_recording
cv2.setNumThreads(1)
frames = iter(open_recording(sys.argv[1]))
next(frames)
start = time.process_time()
count = sum(1 for _ in frames)
print(f"{1000 * (time.process_time() - start) / count:.0f}")
"""


def inside(checkout: Path) -> dict[str, Any]:
    return {"cwd": checkout, "env": os.environ | {"PYTHONPATH": f"{checkout}:{os.environ.get('PYTHONPATH', '')}"}}


@contextmanager
def live(checkout: Path, memory: Path, messages: list[dict[str, Any]]) -> Iterator[Camera]:
    namespace = f"/{memory.stem}"
    arguments = ros_arguments({"memory": memory, "camera": "azure_kinect"}, namespace)
    with (
        playing([], PlaybackSettings(), namespace) as player,
        subprocess.Popen([sys.executable, "-m", "mgc_ros", "live", *arguments], **inside(checkout)) as process,
    ):
        try:
            camera = Camera(player, messages)
            camera.processes = [psutil.Process(process.pid)]
            while not camera.first_label:
                if process.poll() is not None or time.monotonic() - camera.launched > START_SECONDS:
                    raise SystemExit(f"no label came from {checkout}")
                one_frame(camera)
            yield camera
        finally:
            process.send_signal(signal.SIGINT)


def one_frame(camera: Camera) -> bool:
    """Send a frame, and tell whether its labels came within a second."""
    (stamp,), end = camera.run(1 / RATE_HZ), time.monotonic() + 1
    while stamp not in camera.latencies and time.monotonic() < end:
        time.sleep(0.005)
    return stamp in camera.latencies


def labelling(camera: Camera) -> list[str]:
    """The processor time is taken one frame at a time, so that no dropped frame flatters it."""
    before = camera.cpu_seconds().sum()
    labelled = sum(one_frame(camera) for _ in range(TIMED_FRAMES))
    cost = 1000 * (camera.cpu_seconds().sum() - before) / max(labelled, 1)
    start, stamps = time.monotonic(), camera.run(STEADY_SECONDS)
    rate = len(stamps) / (time.monotonic() - start)
    camera.run(0.3)
    return [f"{cost:.0f}", f"{rate:.0f}", *camera.speed(stamps)]


def main() -> None:
    confine(DOMAIN)
    world = scatter(assortment(2, OBJECTS), np.random.default_rng(2), 0.04)
    frames = [replace(render(world, swaying(i), Studio(), i, 2).frame, stamp=SECOND) for i in range(SCENES)]
    messages, rows = [dict(drivers.azure_kinect(TYPES, frame)) for frame in frames], []
    with TemporaryDirectory() as folder:
        os.environ["ROS_LOG_DIR"] = folder
        bag = record(Path(folder, "bag"), drivers.azure_kinect(message_types.TYPES, frames[0]), 15)
        for index, checkout in enumerate([Path(__file__).parents[1], *(Path(name).resolve() for name in sys.argv[1:])]):
            read = subprocess.check_output([sys.executable, "-c", READ, bag], text=True, **inside(checkout))
            with live(checkout, Path(folder, f"large_camera_{index}.db"), messages) as camera:
                rows.append([checkout.name, read.strip(), *labelling(camera)])
    header = ["Checkout", "Bag to frame, CPU ms", "`mgc live`, CPU ms", "Sent, Hz", "Labelled", "median, ms", "95%, ms"]
    table(f"An Azure Kinect at 2048×1536, with {OBJECTS} simulated objects and learning on", header, rows)


if __name__ == "__main__":
    main()
