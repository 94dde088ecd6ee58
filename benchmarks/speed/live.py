"""The nodes at camera rate, beside the last release: frames labelled, delay from image to marker, CPU and RAM."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.common import QUICK, timed
from benchmarks.inputs.simulated import FEW_OBJECTS
from benchmarks.speed.live_rig import RATE_HZ, Case, running, workplace
from benchmarks.speed.versions import RELEASE, Version, verdict, versions
from benchmarks.tables import FITTED, LIVE, SIMULATED, Part, Table

VIEWS, SETTLE_SECONDS, TIMED_SECONDS, ROUNDS = (500, 0.3, 1, 1) if QUICK else (10_000, 4, 8, 3)
LATE_SECONDS = 0.5  # for the last markers to come
MAX_MEGABYTES = 700


class Figures(NamedTuple):
    labelled: float  # % of the frames that were due
    median: float  # delay in milliseconds
    slow: float  # its 95th percentile
    cpu: float  # % of one core
    megabytes: float


# Each with its target, and whether the present figures meet that, given the release's.
CASES: dict[str, tuple[Case, str, Callable[[Figures, Figures], bool]]] = {
    "`mgc live`": (
        Case(together=True),
        f"No more CPU or delay than {RELEASE}",
        lambda now, old: now.cpu <= old.cpu and now.median <= old.median and now.slow <= old.slow,
    ),
    "The same on one core": (Case(together=True, one_core=True), "Every frame", lambda now, _: now.labelled == 100),
    "The same, Azure Kinect": (
        Case(together=True, azure_kinect=True),
        "Every frame",
        lambda now, _: now.labelled == 100,
    ),
    "Four processes": (Case(), f"{MAX_MEGABYTES} MB", lambda now, _: now.megabytes <= MAX_MEGABYTES),
    "Four processes, 40 objects": (
        Case(objects=40),
        f"Half of {RELEASE}'s 95% delay",
        lambda now, old: now.slow <= old.slow / 2,
    ),
}


def figures(version: Version, case: Case, folder: Path) -> Figures:
    with running(version, case, {"memory": version.memory(VIEWS, folder)}, folder) as nodes:
        camera = nodes.camera
        camera.run(SETTLE_SECONDS)
        before = nodes.cpu_seconds()
        stamps, seconds = timed(lambda: camera.run(TIMED_SECONDS))
        cpu = (nodes.cpu_seconds() - before) / seconds
        camera.run(LATE_SECONDS)
        megabytes = nodes.megabytes()
    delays = [camera.delays[stamp] for stamp in stamps if stamp in camera.delays]
    due = max(len(stamps), int(seconds * RATE_HZ))  # a camera that falls behind must not flatter the nodes
    return Figures(100 * len(delays) / due, *np.percentile(delays or [np.inf], [50, 95]), 100 * cpu, megabytes)


def measure() -> Iterator[Part]:
    yield f"""A moving camera sends 640×480 at {RATE_HZ} Hz, from the same cores, and is timed for {TIMED_SECONDS} s. It
    sees {FEW_OBJECTS} new objects, and the memory holds {VIEWS:,} views. Learning, the arm filter and the map are on,
    with no TF and no robot description. The Azure Kinect sends 2048×1536, unrectified. Delay is from image to marker.
    CPU and RAM include the child process that reclusters; RAM is the proportional set size. Each figure is the median
    of {ROUNDS} runs, and {RELEASE}'s are in brackets."""
    rows = []
    with workplace() as folder:
        for title, (case, target, is_met) in CASES.items():
            rounds = [[figures(version, case, folder) for version in versions()] for _ in range(ROUNDS)]
            now, old = map(Figures._make, np.median(rounds, axis=0))
            digits = zip(now, old, (1, 0, 0, 0, 0), strict=True)
            cells = [f"{round(ours, n):g} ({round(theirs, n):g})" for ours, theirs, n in digits]
            rows.append([title, *cells, target, verdict(is_met(now, old))])
    header = ["Case", "Frames labelled, %", "Median delay, ms", "95% delay", "CPU, % of a core", "RAM, MB"]
    yield Table(SIMULATED | LIVE | FITTED, [*header, "Target", "Met"], rows)
