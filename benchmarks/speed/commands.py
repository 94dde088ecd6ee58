"""What a user waits for when asking and teaching, on a memory and on one of ten times its size."""

import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from benchmarks.common import QUICK, mgc, timed
from benchmarks.inputs import memories
from benchmarks.tables import FITTED, SIMULATED, WITH_HINDSIGHT, Part, Table
from mgc_ros.memory.memory import Memory

SIZES = (250, 500) if QUICK else (2000, 20_000)  # views
INSTANCES_EACH = 3  # of a class
IMPORTED_SHARE = 0.2
PAGES = {"Classes": "", "One class": "class/1", "Questions": "questions", "Map": "map"}
Times = dict[str, float]  # seconds, by job


def of_commands(path: Path, other: Path) -> Times:
    commands = {
        "memory name": [path, 1, "mug"],
        "where": ["mug", "--memory", path],
        "memory list": [path],
        "memory merge": [path, 2, 3],
        "memory undo": [path],
        "memory report": [path],
        "memory export": [path, path.with_suffix("")],
        "memory import": [path, other],
    }
    return {f"`mgc {name}`": timed(partial(mgc, *name.split(), *words))[1] for name, words in commands.items()}


def of_pages(path: Path) -> Times:
    command, client = [sys.executable, "-m", "mgc_ros", "teach", path, "--port", "0"], build_opener(ProxyHandler({}))
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = next(line.strip() for line in server.stdout if "http://" in line)
            return {
                f"Teaching page: {name}": timed(lambda page=page: client.open(link + page).read())[1]
                for name, page in PAGES.items()
            }
        finally:
            server.send_signal(signal.SIGINT)


def of_python(path: Path) -> Times:
    memory, opening = timed(partial(Memory, path, learning=False))
    with memory:
        return {"Python: opening a `Memory`": opening, "Python: `find`": timed(partial(memory.map.find, "mug"))[1]}


def times(views: int) -> Times:
    classes, shown = views // memories.VIEWS_EACH, memories.simulated(1)[0].views
    turned = tuple(replace(it, track=replace(it.track, signature=it.track.signature[::-1])) for it in shown)
    with tempfile.TemporaryDirectory() as folder:
        memories.fill(path := Path(folder, "memory.db"), classes, shown)
        memories.fill(other := Path(folder, "other.db"), max(int(IMPORTED_SHARE * classes), 1), turned)
        memories.fill_map(path, classes, INSTANCES_EACH)
        return of_commands(path, other) | of_pages(path) | of_python(path)


def measure() -> Iterator[Part]:
    yield f"""Milliseconds on the wall clock; a command's include starting Python. The memory holds made-up classes,
    each with {memories.VIEWS_EACH} views and {INSTANCES_EACH} instances in the map. The imported one has
    {IMPORTED_SHARE:.0%} as many, all new. Most of an export's time goes on Open3D's meshes. A page is
    timed until it has been sent."""
    times(memories.VIEWS_EACH * 4)  # compiles the kernels
    small, large = map(times, SIZES)
    rows = [[job, *(f"{1000 * it[job]:,.{int(it[job] < 0.01)}f}" for it in (small, large))] for job in small]
    yield Table(SIMULATED | WITH_HINDSIGHT | FITTED, ["Job", *(f"{views:,} views" for views in SIZES)], rows)
