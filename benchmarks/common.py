"""What all benchmarks share: the data, the command line, the clocks, and the choice of a quick try."""

import csv
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from importlib import import_module
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import TypeVar

Item = TypeVar("Item")
ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("MGC_DATA", ROOT.parent / "shared" / "data")).absolute()
TOOLS, TEST_HELPERS = DATA.parent / "tools", ROOT / "test" / "helpers"
QUICK_VARIABLE = "MGC_BENCHMARK_QUICK"
QUICK = bool(os.environ.get(QUICK_VARIABLE))


def few_if_quick(items: Iterable[Item], count: int = 1) -> list[Item]:
    """All of them, or in a quick try the first few."""
    return list(islice(items, count if QUICK else None))


def module_in(folder: Path, name: str) -> ModuleType:
    """Import from a folder that is no package."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    return import_module(name)


def read_rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


def mgc(*words: object) -> None:
    """Run the command line as a user does."""
    subprocess.run([sys.executable, "-m", "mgc_ros", *map(str, words)], check=True, stdout=subprocess.DEVNULL)


def timed(job: Callable[[], Item], clock: Callable[[], float] = time.perf_counter) -> tuple[Item, float]:
    """The job's result, and the seconds that it took: on the wall clock, unless another is given."""
    start = clock()
    return job(), clock() - start
