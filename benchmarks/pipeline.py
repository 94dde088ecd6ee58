"""The whole pipeline's speed beside Open3D's segmentation alone, and on a table with ten times the objects."""

import contextlib
import io
import os
import tempfile
from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import DATA, table, timed
from benchmarks.segmentation import recipe, run
from mgc_ros import Pipeline
from mgc_ros.cli.main import main as command
from mgc_ros.records.frame import Frame
from mgc_ros.sources.recording import open_recording
from mgc_ros.sources.simulator.render import Placed, Studio, orbit, render
from mgc_ros.sources.simulator.scenarios import assortment

ROUNDS = 3
CROWD_FRAMES, CROWD_SEED = 60, 7
CROWD_STUDIO = Studio(table=(2.6, 2.1), wall=2, resolution=(1280, 960))
ROW, PITCH = 10, 0.22  # things in a row of the crowd, and metres between them


def one_by_one(frames: list[Frame]) -> None:
    with Pipeline() as pipeline:
        deque(map(pipeline.process, frames), 0)


def all_at_once(frames: list[Frame]) -> None:
    with Pipeline() as pipeline:
        deque(pipeline.process_all(frames), 0)


def against_open3d(folder: Path) -> Iterator[list[object]]:
    """The jobs take turns, so that a change in the machine's speed falls on all of them."""
    frames = list(open_recording(DATA / "table_1"))

    def through_command() -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            assert command(["run", str(DATA / "table_1"), "--out", str(folder)]) == 0

    jobs = {
        "`mgc run`: decoding, all stages, and writing every file": through_command,
        "`Pipeline.process_all`: all stages, decoded frames": partial(all_at_once, frames),
        "`Pipeline.process`: the same on one thread": partial(one_by_one, frames),
    }
    for job in jobs.values():
        job()  # start-up aside
    rounds = [
        [run(recipe, frames[start :: 2 * ROUNDS])[1], *(1000 * timed(job)[1] / len(frames) for job in jobs.values())]
        for start in range(ROUNDS)
    ]
    times = np.median(rounds, axis=0)
    for title, milliseconds in zip(["Open3D recipe: segmentation alone, decoded frames", *jobs], times, strict=True):
        yield [title, f"{milliseconds:.1f}", f"{times[0] / milliseconds:.0f}×"]


def crowd(objects: int) -> list[object]:
    places = ((PITCH * (index % ROW - 4.5), PITCH * (index // ROW - 3.5)) for index in range(objects))
    things = zip(assortment(CROWD_SEED, objects), places, strict=True)
    world = [Placed(identity, thing, x, y, identity) for identity, (thing, (x, y)) in enumerate(things, 1)]
    frames = [
        render(world, orbit(0.003 * index, 1.15, 2.4), CROWD_STUDIO, index).frame for index in range(CROWD_FRAMES)
    ]
    times = (timed(partial(job, frames))[1] for job in (all_at_once, one_by_one))
    return [objects, *(f"{1000 * seconds / len(frames):.1f}" for seconds in times)]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        title = f"Pipeline on table_1, with {os.cpu_count()} cores"
        table(title, ["Job", "ms a frame", "Speed"], list(against_open3d(Path(name))))
    header = ["Objects", "`process_all`, ms a frame", "`process`, ms a frame"]
    table("A simulated table at 1280×960", header, [crowd(8), crowd(80)])


if __name__ == "__main__":
    main()
