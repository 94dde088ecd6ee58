"""The whole pipeline on recordings, beside the last release and beside Open3D's segmentation alone."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.common import DATA, QUICK, few_if_quick
from benchmarks.inputs.simulated import crowd
from benchmarks.open3d_recipe import recipe
from benchmarks.speed.versions import RELEASE, verdict, versions
from benchmarks.tables import FITTED, LIVE, REAL, SIMULATED, Part, Table
from mgc_ros.sources.bag_writer import write_frames
from mgc_ros.sources.recording import open_recording

ROUNDS, REPEATS = (1, 1) if QUICK else (3, 2)
RECIPE_STRIDE = 9  # the recipe is too slow for every frame in every round
TARGET_SPEED = 25  # times the recipe's
CROWDS = (8, 80)


def against_open3d() -> list[list[str]]:
    frames, rounds = list(open_recording(DATA / "table_1")), []
    recipe(frames[0])
    for start in range(ROUNDS):
        ours = [np.mean(version.probe("run", DATA / "table_1", REPEATS)) / len(frames) for version in versions()]
        rounds.append([*ours, np.median([recipe(frame)[1] for frame in few_if_quick(frames[start::RECIPE_STRIDE])])])
    now, old, peer = 1000 * np.median(rounds, axis=0)
    speeds = f"{peer / now:.1f}×", f"{peer / old:.1f}×", f"{TARGET_SPEED}×", verdict(peer / now >= TARGET_SPEED)
    return [
        ["Real `table_1`: `mgc run`, ms", f"{now:.1f}", f"{old:.1f}", "", ""],
        [f"Its speed against the Open3D recipe's {peer:.0f} ms", *speeds],
    ]


def crowded(objects: int) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        write_frames(bag := Path(folder, "bag"), frames := crowd(objects))
        times = [1000 * version.probe("process_all", bag, 1)[0] / len(frames) for version in versions()]
    return [f"Simulated 1280×960, {objects} objects: `process_all`, ms", *(f"{ms:.1f}" for ms in times), "", ""]


def measure() -> Iterator[Part]:
    yield """Time for each frame on the wall clock, without start-up. `mgc run` decodes, runs all stages and writes its
    files; the Open3D recipe only segments."""
    rows = [*against_open3d(), *map(crowded, few_if_quick(CROWDS))]
    yield Table(REAL | SIMULATED | LIVE | FITTED, ["Job", "Now", RELEASE, "Target", "Met"], rows)
