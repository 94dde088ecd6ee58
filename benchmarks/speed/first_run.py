"""How long the first run takes, in which Numba compiles the kernels, beside the last release."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import DATA, QUICK, timed
from benchmarks.speed.live_rig import Case, running, workplace
from benchmarks.speed.versions import RELEASE, Version, verdict, versions
from benchmarks.tables import FITTED, LIVE, REAL, SIMULATED, Part, Table


def run(version: Version, folder: Path) -> float:
    command = version.mgc("run", DATA / "table_1", "--out", tempfile.mkdtemp(dir=folder))
    return timed(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL))[1]


def nodes(version: Version, folder: Path) -> float:
    with running(version, Case(), {"memory": Path(tempfile.mkdtemp(dir=folder), "memory.db")}, folder) as started:
        return started.first_label


JOBS = {"`mgc run` on the real `table_1`": run, "Four nodes, to the first label of a simulated table": nodes}


def measure() -> Iterator[Part]:
    yield f"""Seconds from the command, with an empty Numba cache and then once more. The first run compiles.
    {RELEASE}'s figures are in brackets."""
    rows = []
    with workplace() as folder:
        for title, job in JOBS.items():
            cold = [it if QUICK else it.with_kernels_in(Path(tempfile.mkdtemp(dir=folder))) for it in versions()]
            (now, old), again = ([job(version, folder) for version in cold] for _ in range(2))
            cells = f"{now:.0f} ({old:.0f})", "{:.1f} ({:.1f})".format(*again)
            rows.append([title, *cells, f"First run: half of {RELEASE}'s", verdict(now <= old / 2)])
    yield Table(REAL | SIMULATED | LIVE | FITTED, ["Job", "First run", "Second", "Target", "Met"], rows)
