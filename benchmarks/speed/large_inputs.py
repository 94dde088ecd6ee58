"""A million rows for `ManifoldGrowing`, and a small change to a large memory, beside the last release."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import QUICK
from benchmarks.speed.versions import RELEASE, verdict, versions
from benchmarks.tables import FITTED, SIMULATED, WITH_HINDSIGHT, Part, Table

ROWS, VIEWS = ((2000, 20_000), (500, 2000)) if QUICK else ((100_000, 1_000_000), (10_000, 100_000))
MAX_FIT_GROWTH = 15  # of the time, for ten times the rows
MAX_CHANGE_GROWTH = 2  # of the time of one change, for ten times the views: it should follow the change alone


def row(title: str, now: list[float], old: list[float], max_growth: int) -> list[str]:
    cells = [f"{ours:.3g} ({theirs:.3g})" for ours, theirs in zip(now, old, strict=True)]
    target = [f"Under {max_growth}×", verdict(now[1] < max_growth * now[0])]
    return [title, *cells, f"{now[1] / now[0]:.1f}× ({old[1] / old[0]:.1f}×)", *target]


def measure() -> Iterator[Part]:
    yield f"""Seconds on the wall clock, with {RELEASE}'s in brackets. `ManifoldGrowing.fit` gets noisy circles. The
    memory holds made-up classes, and is shown a few objects for a second; it reclusters what has changed by itself."""
    (now, now_ari), (old, old_ari) = (zip(*version.probe("fit", ROWS), strict=True) for version in versions())
    rows = [row(f"`fit` on {ROWS[0]:,} rows", now, old, MAX_FIT_GROWTH)]
    rows.append(["Its ARI", *(f"{a:.3f} ({b:.3f})" for a, b in zip(now_ari, old_ari, strict=True)), "", "", ""])
    with tempfile.TemporaryDirectory() as folder:
        now, old = (
            [*zip(*(it.probe("recluster", it.memories, n, it.memory(n, Path(folder))) for n in VIEWS), strict=True)]
            for it in versions()
        )
    rows.append(row(f"A small change to {VIEWS[0]:,} views", now[0], old[0], MAX_CHANGE_GROWTH))
    rows.append(row("`recluster()` after it", now[1], old[1], MAX_CHANGE_GROWTH))
    header = ["Job", "That size", "Ten times the size", "Growth", "Target", "Met"]
    yield Table(SIMULATED | WITH_HINDSIGHT | FITTED, header, rows)
