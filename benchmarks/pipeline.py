"""The whole pipeline's speed beside Open3D's segmentation alone, and each command on a small and a tenfold input."""

import contextlib
import io
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import DATA, table, timed
from benchmarks.segmentation import recipe, run
from mgc_ros import Pipeline
from mgc_ros.cli.main import main as command
from mgc_ros.records.scene import Crop
from mgc_ros.sources.bag_writer import write_frames
from mgc_ros.sources.crops import write_crop
from mgc_ros.sources.recording import open_recording
from mgc_ros.sources.simulator.scenarios import random_table

FRAMES = 60
OBJECTS = 8
SEED = 731  # of scenes that nothing was tuned on
REPEATS = 3


def against_open3d(folder: Path) -> Iterator[list[object]]:
    recording = open_recording(DATA / "table_1")
    frames = list(recording)

    def through_command() -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            assert command(["run", str(DATA / "table_1"), "--out", str(folder / "table_1")]) == 0

    def through_python() -> None:
        with Pipeline() as pipeline:
            for frame in frames:
                pipeline.process(frame)

    baseline = run(recipe, frames[::3])[1]
    yield ["Open3D recipe: segmentation alone, decoded frames", f"{baseline:.1f}", "1×"]
    for title, job in {
        "`mgc run`: decoding, all stages, and writing every file": through_command,
        "`Pipeline.process`: all stages on one thread, decoded frames": through_python,
    }.items():
        job()  # start-up aside
        milliseconds = 1000 * float(np.median([timed(job)[1] for _ in range(REPEATS)])) / len(frames)
        yield [title, f"{milliseconds:.1f}", f"{baseline / milliseconds:.0f}×"]


def simulate(folder: Path, scale: int) -> str:
    """Write a bag, a video, crops and a table of points. Returns the first object's box in the video."""
    (folder / "crops").mkdir(parents=True)
    video = cv2.VideoWriter(str(folder / "video.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 30, (640, 480))
    shots = list(random_table(SEED, OBJECTS, FRAMES * scale))
    write_frames(folder / "bag", (shot.frame for shot in shots))
    for shot in shots:
        frame = shot.frame
        video.write(frame.colour)
        for identity in shot.identities[::2]:
            x, y, width, height = cv2.boundingRect((shot.truth == identity).view(np.uint8))
            window = np.s_[y : y + height, x : x + width]
            crop = Crop(
                frame.colour[window], shot.truth[window] == identity, frame.depth[window], frame.camera.cropped(x, y)
            )
            write_crop(folder / "crops" / f"{identity}_{frame.name}", crop)
    video.release()
    rng = np.random.default_rng(SEED)
    angle, ring = rng.uniform(0, 2 * np.pi, 2000 * scale), rng.integers(0, 4, 2000 * scale)
    points = np.c_[np.cos(angle) + 3 * ring, np.sin(angle)] + rng.normal(0, 0.01, (len(angle), 2))
    np.savetxt(folder / "points.csv", points, delimiter=",")
    return ",".join(map(str, cv2.boundingRect((shots[0].truth == 1).view(np.uint8))))


def cost(words: list[str], folder: Path) -> list[str]:
    """Seconds and peak megabytes of a whole command, start-up included."""
    # A child's peak starts at its parent's, so a small process stands between this one and the command.
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    start = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-Sc", script, sys.executable, "-m", "mgc_ros", *words], cwd=folder)
    return [f"{time.perf_counter() - start:.2f}", f"{int(peak) / 1024:.0f}"]


def by_size(folder: Path) -> Iterator[list[object]]:
    small, large = folder / "small", folder / "large"
    box, _ = simulate(small, 1), simulate(large, 10)
    frames = f"{FRAMES} frames"
    for line, size in {
        "--help": "",
        "run bag --out run": frames,
        "memory list run/memory.db": "that run's",
        "segment bag --out labels": frames,
        "discover crops --out classes": f"{FRAMES * OBJECTS // 2} crops",
        "cluster points.csv --out labels.csv": "2,000 rows",
        "cluster video.avi --out labels.csv": frames,
        f"track video.avi --box {box} --out boxes.csv": frames,
        f"learn video.avi --box {box} --out model": frames,
        "detect video.avi --model model": frames,
    }.items():
        words = line.split()
        cost(words, small)  # compiles
        yield [f"`mgc {' '.join(words[:2])}`", size, *cost(words, small), *cost(words, large)]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        title = f"Pipeline on table_1, with {os.cpu_count()} cores"
        table(title, ["Job", "ms a frame", "Speed"], list(against_open3d(Path(name))))
        header = ["Command", "Small input", "s", "MB", "s, tenfold", "MB, tenfold"]
        table("Commands on simulated input", header, list(by_size(Path(name))))


if __name__ == "__main__":
    main()
