"""Each command as a user runs it, start-up included, on a small input and on one ten times the size."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import table, timed
from benchmarks.memory_load import VIEWS_EACH, fill, simulated
from mgc_ros.memory.memory import Memory
from mgc_ros.records.scene import Crop
from mgc_ros.records.tracks import View
from mgc_ros.sources.bag_writer import write_frames
from mgc_ros.sources.crops import write_crop
from mgc_ros.sources.simulator.scenarios import random_table

FRAMES, OBJECTS, CLASSES = 60, 8, 20
SEED = 731  # of scenes that nothing was tuned on


def seen_again(views: tuple[View, ...]) -> tuple[View, ...]:
    """With slightly other signatures, so that an import has to ask the same-object model."""
    return tuple(replace(view, track=replace(view.track, signature=view.track.signature * 1.01)) for view in views)


def simulate(folder: Path, scale: int) -> str:
    """Write a bag, a video, crops, a table of points and a memory. Returns the first object's box in the video."""
    (folder / "crops").mkdir(parents=True)
    video = cv2.VideoWriter(str(folder / "video.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 30, (640, 480))
    shots = list(random_table(SEED, OBJECTS, FRAMES * scale))
    write_frames(folder / "bag", (shot.frame for shot in shots))
    truth = ["frame,identity,x,y,width,height"]
    for index, shot in enumerate(shots):
        frame = shot.frame
        video.write(frame.colour)
        for identity in shot.identities[::2]:
            x, y, width, height = cv2.boundingRect((shot.truth == identity).view(np.uint8))
            truth.append(f"{index},{identity},{x},{y},{width},{height}")
            window = np.s_[y : y + height, x : x + width]
            crop = Crop(
                frame.colour[window], shot.truth[window] == identity, frame.depth[window], frame.camera.cropped(x, y)
            )
            name = f"{'ab'[identity > OBJECTS // 2]}_{identity}_{1 + 2 * index // len(shots)}_{index}"
            write_crop(folder / "crops" / str(identity) / name, crop)  # named as `mgc evaluate` needs
    video.release()
    (folder / "truth.csv").write_text("\n".join(truth))
    rng = np.random.default_rng(SEED)
    angle, ring = rng.uniform(0, 2 * np.pi, 2000 * scale), rng.integers(0, 4, 2000 * scale)
    points = np.c_[np.cos(angle) + 3 * ring, np.sin(angle)] + rng.normal(0, 0.01, (len(angle), 2))
    np.savetxt(folder / "points.csv", points, delimiter=",")
    fill(folder / "full.db", CLASSES * scale, simulated(1)[0].views)
    with Memory(folder / "full.db") as memory:
        memory.recluster()
        memory.export(folder / "export")
    fill(folder / "other.db", CLASSES * scale, seen_again(simulated(1)[0].views))
    return ",".join(map(str, cv2.boundingRect((shots[0].truth == 1).view(np.uint8))))


def cost(words: list[str], folder: Path) -> list[str]:
    """Seconds and peak megabytes of a whole command, start-up included."""
    shutil.copy(folder / "full.db", folder / "memory.db")
    shutil.rmtree(folder / "exported", ignore_errors=True)
    (folder / "new.db").unlink(missing_ok=True)
    # A child's peak starts at its parent's, so a small process stands between this one and the command.
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-Sc", script, sys.executable, "-m", "mgc_ros", *words]
    peak, seconds = timed(lambda: subprocess.check_output(command, cwd=folder))
    return [f"{seconds:.2f}", f"{int(peak) / 1024:.0f}"]


def by_size(folder: Path) -> Iterator[list[object]]:
    small, large = folder / "small", folder / "large"
    box, _ = simulate(small, 1), simulate(large, 10)
    frames, views = f"{FRAMES} frames", f"{CLASSES * VIEWS_EACH:,} views"
    crops = f"{FRAMES * OBJECTS // 2} crops"
    for title, rest, size in [
        ("--help", "", ""),
        ("run", "bag --out run", frames),
        ("run --bag", "bag --out run", frames),
        ("run --video", "bag --out run", frames),
        ("evaluate --truth", "truth.csv run --out evaluation", frames),
        ("run --memory", "memory.db ../small/bag --out run", f"{views} known"),
        ("segment", "bag --out labels", frames),
        ("discover", "crops --out classes", crops),
        ("evaluate", "crops --out evaluation", crops),
        ("cluster", "points.csv --out labels.csv", "2,000 rows"),
        ("cluster", "video.avi --out labels.csv", frames),
        ("track", f"video.avi --box {box} --out boxes.csv", frames),
        ("learn", f"video.avi --box {box} --out model", frames),
        ("detect", "video.avi --model model", frames),
        ("memory list", "memory.db", views),
        ("memory name", "memory.db 1 mug", views),
        ("memory merge", "memory.db 1 2", views),
        ("memory split", "memory.db 1", views),
        ("memory forget", "memory.db 1", views),
        ("memory export", "memory.db exported", views),
        ("memory import", "new.db full.db", f"{views}, into none"),
        ("memory import", "new.db export", f"{views}, exported"),
        ("memory import", "memory.db other.db", f"{views}, into as many"),
        ("memory import", "memory.db crops", f"{crops}, into {views}"),
        ("memory report", "memory.db --out page.html", views),
        ("memory rebuild", "memory.db --method published", views),
    ]:
        words = f"{title} {rest}".split()
        cost(words, small)  # compiles
        yield [f"`mgc {title}`", size, *cost(words, small), *cost(words, large)]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        header = ["Command", "Small input", "s", "MB", "s, tenfold", "MB, tenfold"]
        table("Commands on simulated input", header, list(by_size(Path(name))))


if __name__ == "__main__":
    main()
