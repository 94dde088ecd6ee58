"""The teaching page: how often one click selects a foreign object, and its speed in a browser on a large memory.

`python -m benchmarks.teaching WORD…` runs only `groups`, `speed` or `live`.
"""

import csv
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import psutil

from benchmarks.common import DATA, table
from benchmarks.memory_load import VIEWS_EACH, fill, simulated
from mgc_ros.clustering.distances import pairwise_distances
from mgc_ros.features.describer import Describer
from mgc_ros.sources.crops import read_crop
from mgc_ros.teaching.grouping import Group, by_look

sys.path.append(str(Path(__file__).parents[1] / "test" / "helpers"))
from browsing import LAPTOP, Page, chromium

CLASSES, REPEATS = 1000, 5
SETS = ("turntable", "lookalikes", "washington", "coil50", "eth40")
STRAYS = 8  # views of another object, in the class's own tracklet
# Milliseconds from pressing a form's button to the first frame that is drawn with the result.
TIMED_EDIT = """
const [form, button, done] = arguments, start = performance.now();
new MutationObserver((_, observer) => {
  if (document.body.ariaBusy === "true") return;
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
}).observe(document.body, { attributeFilter: ["aria-busy"] });
form.requestSubmit(button);
"""


def all_groups(groups: list[Group]) -> list[set[int]]:
    return [views for group in groups for views in (set(group.views), *all_groups(group.parts))]


def one_click(name: str) -> list[str]:
    """Each object takes in those that look most like it. Every second crop is a view, and a height a tracklet."""
    with (DATA / name / "truth.csv").open() as file:
        rows = sorted(csv.DictReader(file), key=lambda row: (row["identity"], row["height"], int(row["step"])))[::2]
    describer, things = Describer(), np.array([row["identity"] for row in rows])
    signatures = np.array([describer.signature(read_crop(DATA / name / row["sample"])) for row in rows])
    turns = np.unique([f"{row['identity']} {row['height']}" for row in rows], return_inverse=True)[1]
    found: dict[str, list[bool]] = defaultdict(list)
    for thing in np.unique(things):
        own = np.flatnonzero(things == thing)
        gaps = pairwise_distances(signatures[own], signatures)
        nearest = list(dict.fromkeys(things[gaps.min(axis=0).argsort()][len(own) :]))
        others = [np.flatnonzero(things == other) for other in nearest if other != thing][:3]
        first = min(int(gaps[:, others[0]].min(axis=0).argmin()), len(others[0]) - STRAYS)
        strays = others[0][first : first + STRAYS]
        for case, foreign in {"merged": others, "one": others[:1], "three": others, "strays": [strays]}.items():
            views, tracklets = np.concatenate([own, *foreign]), turns.copy()
            if case == "strays":
                tracklets[foreign[0]] = turns[own[gaps[:, foreign[0]].min(axis=1).argmin()]]
            origins = things[views] if case == "merged" else np.zeros(len(views))
            groups = all_groups(by_look(views, signatures[views], tracklets[views], origins))
            found[case] += [set(one.tolist()) in groups for one in foreign]
    return [name, *(f"{np.mean(hits):.0%}" for hits in found.values())]


@contextmanager
def opened(path: Path, *options: str) -> Iterator[tuple[Page, psutil.Process]]:
    command = [sys.executable, "-m", "mgc_ros", "teach", str(path), "--port", "0", *options]
    with chromium() as browser, subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            page = Page(browser, [server.stdout.readline() for _ in range(2)][1].strip().rstrip("/"))
            page.resize(LAPTOP)
            yield page, psutil.Process(server.pid)
        finally:
            server.terminate()


def timings(page: Page, server: psutil.Process) -> list[list[object]]:
    """For each step: the median and worst milliseconds in the browser, and the median of the server's CPU time."""
    times = defaultdict(list)

    def measure(step: str, job: partial[float]) -> None:
        before = sum(server.cpu_times()[:2])
        times[step].append((job(), 1e3 * (sum(server.cpu_times()[:2]) - before)))

    def load(address: str) -> float:
        page.open(address)
        return page.browser.execute_script("return performance.getEntriesByType('navigation')[0].loadEventEnd")

    def edit(form: str, button: object = None) -> partial[float]:
        return partial(page.browser.execute_async_script, TIMED_EDIT, page.each(form, "e")[0], button)

    for repeat in range(REPEATS):
        measure("A gallery page, first shown", partial(load, f"/?page={repeat + 1}"))
        first, second, third, *_ = page.classes
        page.each(f"#name-{first}", f"e.value = 'thing {server.pid} {repeat}'")
        measure("Name", edit(f"form:has(#name-{first})"))
        page.click(f"#class-{first}")
        page.click(f"#class-{second}")
        measure("Merge", edit("#selection", page.find(".bar button", "Merge")))
        measure("Undo", edit("form:has(#undo)", page.find("#undo")))
        measure("A class, first shown", partial(load, f"/class/{third}"))
        page.click(".pictures input")
        measure("Move", edit("#selection", page.find(".bar button", "Move to a new")))
    medians = {step: np.median(found, axis=0) for step, found in times.items()}
    return [[step, round(ms), round(max(times[step])[0]), round(cpu)] for step, (ms, cpu) in medians.items()]


HEADER = ["Step", "median, ms", "worst, ms", "Server's CPU, ms"]


def groups() -> None:
    header = ["Real set", "Three, by merges", "One, with no merge", "Three, with no merge", f"{STRAYS} stray views"]
    table("Foreign objects that one click selects exactly", header, [one_click(name) for name in SETS])


def speed() -> None:
    with tempfile.TemporaryDirectory() as folder:
        fill(path := Path(folder, "large.db"), CLASSES, simulated(1)[0].views)
        with opened(path) as (page, server):
            table(f"{CLASSES:,} classes and {CLASSES * VIEWS_EACH:,} views", HEADER, timings(page, server))


def live() -> None:
    from benchmarks.live_rig import TIMEOUT_SECONDS, Case, bench

    with bench() as place, place.running(Case(views=CLASSES * VIEWS_EACH)) as camera, ThreadPoolExecutor(1) as person:
        labels = [["No page", *camera.speed(camera.run(5))]]
        with opened(place.folder / "memory.db", "--namespace", camera.player.get_namespace()) as (page, server):
            work = person.submit(timings, page, server)
            labels.append(["Editing without a pause", *camera.speed(camera.run(TIMEOUT_SECONDS, until=work.done))])
            table("The same, beside four nodes that learn at 30 Hz", HEADER, work.result())
            page.open("/live")
            camera.run(3)
            labels.append(["Live", *camera.speed(camera.run(5))])
    table("The nodes' labels meanwhile", ["Page", "Labelled", "median, ms", "95%, ms"], labels)


if __name__ == "__main__":
    for part in groups, speed, live:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
