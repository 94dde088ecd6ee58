"""Timed jobs that run on either version: python probes.py FUNCTION ARGUMENTS. Arguments and result are JSON.

They use only names that both versions have. `memories` names the version's own module for made-up memories.
"""

import json
import sys
import tempfile
import time
from collections import deque
from contextlib import redirect_stderr
from importlib import import_module
from io import StringIO
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

from mgc_ros import ManifoldGrowing, Pipeline
from mgc_ros.cli.main import main as command_line
from mgc_ros.memory.memory import Memory
from mgc_ros.memory.settings import MemorySettings
from mgc_ros.sources.recording import open_recording

CIRCLE_ROWS, DIMENSIONS, NOISE = 40, 96, 0.02
MAX_VIEWS = 200_000  # so that none is evicted
LEARNING_FRAMES = 31  # a round of reclustering is due after 30


def fill(memories: str, views: int, path: str) -> None:
    """A memory that is at rest: it has been reclustered since its last change."""
    made_up = import_module(memories)
    made_up.fill(Path(path), views // made_up.VIEWS_EACH, made_up.simulated(1)[0].views)
    with Memory(path, MemorySettings(max_views=MAX_VIEWS)) as memory:
        memory.recluster()
        if (kept := sum(row["views"] for row in memory.listing())) < 0.99 * views:
            sys.exit(f"the made-up memory has kept only {kept} of its {views} views")


def run(recording: str, repeats: int) -> list[float]:
    """Seconds of `mgc run`, each time but the first, which also starts up."""
    times = []
    for _ in range(1 + repeats):
        with tempfile.TemporaryDirectory() as out, redirect_stderr(messages := StringIO()):
            start, status = time.perf_counter(), command_line(["run", recording, "--out", out])
            times.append(time.perf_counter() - start)
        if status:
            sys.exit(messages.getvalue())
    return times[1:]


def process_all(recording: str, repeats: int) -> list[float]:
    """The same for `Pipeline.process_all`, on frames that have been decoded."""
    frames, times = list(open_recording(recording)), []
    for _ in range(1 + repeats):
        start = time.perf_counter()
        with Pipeline() as pipeline:
            deque(pipeline.process_all(frames), 0)
        times.append(time.perf_counter() - start)
    return times[1:]


def circles(count: int) -> np.ndarray:
    """Each is at a random place, so no coarser structure helps."""
    rng = np.random.default_rng(100)
    spread = np.arange(1, DIMENSIONS + 1, dtype=np.float32) ** -0.5
    frames = rng.standard_normal((count // CIRCLE_ROWS, 3, DIMENSIONS), np.float32) * spread
    angles = np.linspace(0, 2 * np.pi, CIRCLE_ROWS, endpoint=False, dtype=np.float32)
    circle = np.column_stack([np.ones_like(angles), np.cos(angles) / 2, np.sin(angles) / 2])
    points = (circle @ frames).reshape(-1, DIMENSIONS)
    points += NOISE * rng.standard_normal(points.shape, np.float32)
    return points


def fit(counts: list[int]) -> list[tuple[float, float]]:
    """Seconds and ARI for each number of rows."""
    ManifoldGrowing().fit(circles(counts[0] // 5))  # loads the kernels
    results = []
    for count in counts:
        points, start = circles(count), time.perf_counter()
        labels = ManifoldGrowing().fit_predict(points)
        results.append((time.perf_counter() - start, adjusted_rand_score(np.arange(count) // CIRCLE_ROWS, labels)))
    return results


def recluster(memories: str, views: int, path: str) -> list[float]:
    """Seconds to learn a few new objects, with the reclustering that this sets off; then those of `recluster`."""
    made_up = import_module(memories)
    shown = made_up.simulated(1)[0].views
    frames = [made_up.showing(shown, index, views // made_up.VIEWS_EACH, True) for index in range(LEARNING_FRAMES)]
    with Memory() as memory:  # loads the kernels
        deque(map(memory.observe, frames), 0)
        memory.recluster()
    with Memory(path, MemorySettings(max_views=MAX_VIEWS)) as memory:
        memory.warm_up()
        classes, start = len(memory.listing()), time.perf_counter()
        deque(map(memory.observe, frames), 0)
        learned = time.perf_counter()
        memory.recluster()
        times = [learned - start, time.perf_counter() - learned]
        if len(memory.listing()) <= classes:
            sys.exit("the memory has learned no new class, so there was no change to time")
    return times


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*json.loads(sys.argv[2]))))
