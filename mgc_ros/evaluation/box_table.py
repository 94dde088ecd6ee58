"""Read a CSV file of boxes: a run's `detections.csv`, or a `truth.csv` as a person or a spreadsheet has saved it."""

import csv
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mgc_ros.errors import InputError

BOX = ("x", "y", "width", "height")
DELIMITERS = ",;\t"


def read_boxes(path: Path, texts: Sequence[str], numbers: Sequence[str] = ()) -> list[dict[str, Any]]:
    """The named columns and the box of each row. Rows with no box, as for an absent object, are left out."""
    columns = [*texts, *numbers, *BOX]
    with path.open(encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        first = next((line for line in file if line.strip()), "")
        file.seek(0)
        reader = csv.reader(file, delimiter=max(DELIMITERS, key=first.count), skipinitialspace=True, strict=True)
        try:
            if "\0" in first:
                raise ValueError("it is not UTF-8 text; save it as CSV UTF-8")
            rows = (cells for row in reader if any(cells := [cell.strip() for cell in row]))
            header = [cell.lower() for cell in next(rows, [])]
            if missing := [name for name in columns if header.count(name) != 1]:
                raise ValueError(f"it needs one column named {missing[0]}; the columns are {', '.join(columns)}")
            return [row for cells in rows if (row := _parsed(cells, header, texts, numbers))]
        except (ValueError, csv.Error) as error:
            raise InputError(f"{path}, line {reader.line_num}: {error}") from None


def _parsed(cells: list[str], header: list[str], texts: Sequence[str], numbers: Sequence[str]) -> dict[str, Any]:
    if any(cells[len(header) :]):
        raise ValueError(f"it has more cells than the header's {len(header)}")
    by_column = dict(zip(header, cells, strict=False))
    if not any(by_column.get(name) for name in BOX):
        return {}
    row: dict[str, Any] = {}
    for name in (*texts, *numbers, *BOX):
        if not (cell := by_column.get(name)):
            raise ValueError(f"{name} is empty")
        row[name] = cell if name in texts else _number(name, cell)
    if min(row["width"], row["height"]) <= 0:
        raise ValueError("width and height must be above 0")
    return row


def _number(name: str, cell: str) -> float:
    try:
        if math.isfinite(number := float(cell.replace(",", "."))):
            return number
    except ValueError:
        pass
    raise ValueError(f"{name} is {cell[:40]!r}, which is not a number")
