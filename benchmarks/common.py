"""What all benchmarks share: the data, the scorer, the clock and the table that they print."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")
DATA = Path(os.environ.get("MGC_DATA", Path(__file__).parents[2] / "shared" / "data"))
SCORER = DATA.parent / "tools" / "score.py"


def mgc(*words: object) -> None:
    """Run the command line as a user does."""
    subprocess.run([sys.executable, "-m", "mgc_ros", *map(str, words)], check=True, stdout=subprocess.DEVNULL)


def score(*words: object) -> dict[str, float]:
    """Run the scorer that comes with the data."""
    command = [sys.executable, SCORER, *map(str, words)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def timed(job: Callable[[], Result]) -> tuple[Result, float]:
    """The job's result, and the seconds that it took on the wall clock."""
    start = time.perf_counter()
    return job(), time.perf_counter() - start


def table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print Markdown."""
    print(f"\n### {title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row), "|", flush=True)
