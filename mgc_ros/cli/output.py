"""What the commands show and write: progress and CSV files."""

import csv
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def progress(items: Iterable[Item], unit: str, total: int | None = None) -> Iterable[Item]:
    """Show a bar on standard error once the job has taken two seconds; in a log file, only now and then."""
    return tqdm(
        items, unit=f" {unit}", total=total, delay=2, leave=False, mininterval=0.2 if sys.stderr.isatty() else 10
    )


def as_text(text: str) -> str:
    """A name for a CSV cell. A spreadsheet would run one that starts like a formula, so that gets an apostrophe."""
    return f"'{text}" if text.startswith(FORMULA_STARTS) else text


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(rows)
