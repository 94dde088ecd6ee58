"""Read a matrix with one sample in each row, from a `.npy` file or a CSV table as people and spreadsheets save it."""

import csv
import logging
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, takewhile
from pathlib import Path

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.sources.decoding.arrays import map_array
from mgc_ros.sources.files.id_columns import INDEX_NAMES, id_columns, names_samples

DELIMITERS = (";", "\t", ",", "|", " ")  # on a tie the earlier wins, since a comma may be a decimal mark
SNIFFED_LINES = 50
MISSING_VALUE_MARKS = {"na", "n/a", "#n/a", "null", "none", "?", "-"}
MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")  # 1,234 may be a fraction or a thousand
MIN_NUMBERED_HEADER_COLUMNS = 5  # a first row of 0, 1, 2, … with this many columns is a header, not a sample
Row = tuple[int, list[str]]  # the line's number, and its cells
log = logging.getLogger(__name__)


def read_matrix(path: Path) -> np.ndarray:
    """The (samples, columns) numbers of a file. A row that is not all finite numbers is refused by name."""
    try:
        return _read_array(path) if path.suffix.lower() == ".npy" else _read_text(path)
    except (ValueError, EOFError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None


def _read_array(path: Path) -> np.ndarray:
    array = np.array(map_array(path))
    if not array.size or not array.ndim:
        raise InputError("it holds no samples")
    array = array.reshape(len(array), -1)
    if len(bad := np.flatnonzero(~np.isfinite(array).all(axis=1))):
        raise InputError(f"sample {bad[0]} has a NaN or infinite value")
    return array


def _read_text(path: Path) -> np.ndarray:
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        head = list(islice((line for line in file if line.strip()), SNIFFED_LINES))
        if any("\0" in line for line in head):
            raise InputError("it is not UTF-8 text; save it as CSV UTF-8 or as .npy")
        delimiter = max(DELIMITERS, key=lambda delimiter: _delimiter_score(head, delimiter))
        file.seek(0)
        rows = _rows(file, delimiter)
        header, first = _split_header(list(islice(rows, SNIFFED_LINES)))
        width = _commonest_width(first)
        comments = [line.lstrip("# ") for line in takewhile(lambda line: line.startswith("#"), head)]
        header = header or next((cells for _, cells in _rows(comments[-1:], delimiter)), [])  # as np.savetxt writes it
        names = header[:width] if len(header) >= width else ["", *header] if len(header) == width - 1 > 1 else []
        worded = [column for column, name in enumerate(names) if _holds_words(first, column, names_samples(name))]
        matrix = _parse_numbers(_blanked(chain(first, rows), worded), width)
    margin = width - matrix.shape[1]
    counted = all(cells[margin].isdigit() for _, cells in first)
    ids = {*id_columns(names[margin:], matrix, counted), *(column - margin for column in worded)}
    if len(ids) == matrix.shape[1] and worded:
        raise InputError("it holds nothing but ids and text")
    if texts := [names[column] for column in worded if not names_samples(names[column])]:
        log.warning("left out the text in column %s", ", ".join(map(repr, texts)))
    return np.delete(matrix, sorted(ids), axis=1) if len(ids) < matrix.shape[1] else matrix


def _holds_words(rows: list[Row], column: int, ids: bool) -> bool:
    """Whether a column is text throughout. Only ids may have digits, so that `12 kg` is refused and not left out."""
    cells = [row[column] if column < len(row) else "" for _, row in rows]
    return all(cell and not _is_number(cell) and (ids or not re.search(r"\d", cell)) for cell in cells)


def _blanked(rows: Iterable[Row], columns: list[int]) -> Iterator[Row]:
    """The rows with 0 in these columns, so that the other cells keep their numbers in messages."""
    for line, cells in rows:
        yield line, ["0" if column in columns else cell for column, cell in enumerate(cells)] if columns else cells


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    """The rows that are neither empty nor comments, without their trailing empty cells."""
    reader = csv.reader((line.strip(" ") for line in lines), delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        cells = [cell.strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells and not re.match(r"#(?![A-Z/]+[!?0]*$)", cells[0]):  # #N/A and #REF! are a spreadsheet's errors
            yield reader.line_num, cells


def _is_number(cell: str) -> bool:
    try:
        float(_normalised(cell))
    except ValueError:
        return False
    return True


def _normalised(cell: str) -> str:
    return cell.replace(",", ".").replace("−", "-")


def _delimiter_score(lines: list[str], delimiter: str) -> tuple[int, int]:
    """Score a delimiter: 1 for each line that it splits into cells with a number among them, 2 if all are numbers.

    The count of lines that stay one number breaks a tie, as for a single column with empty cells beside it.
    `csv.Sniffer` cannot do this job: it counts characters, so decimal commas and title lines mislead it.
    """
    numeric = [[_is_number(cell) for cell in cells] for _, cells in _rows(lines, delimiter)]
    return sum(any(row) + all(row) for row in numeric if len(row) > 1), numeric.count([True])


def _commonest_width(rows: list[Row]) -> int:
    return int(np.bincount([len(cells) for _, cells in rows]).argmax())


def _split_header(rows: list[Row]) -> tuple[list[str], list[Row]]:
    """The header, if there is one, and the rows from the first sample on. Titles are passed over."""
    numeric = [row for row in rows if any(map(_is_number, row[1]))]
    if not numeric:
        raise InputError("it holds no rows of numbers")
    width = _commonest_width(numeric)
    header: list[str] = []
    for position, (line, cells) in enumerate(rows):
        is_word = [not _is_number(cell) and cell.lower() not in MISSING_VALUE_MARKS for cell in cells]
        is_title = is_word[0] and any(cells[:1]) and len(cells) < width
        if not (all(is_word) or is_title or _is_numbered_header(line, cells, rows[position + 1 :])):
            return header, rows[position:]
        header = cells
    raise InputError("it holds no rows of numbers")


def _is_numbered_header(line: int, cells: list[str], later: list[Row]) -> bool:
    """Whether this is the header that pandas writes for unnamed columns: 0, 1, 2 and so on."""
    named = cells[0].lower() in INDEX_NAMES
    if len(cells) < 2 or not later or cells[named:] != [str(column) for column in range(len(cells) - named)]:
        return False
    if (
        named
        or len(cells) >= MIN_NUMBERED_HEADER_COLUMNS
        or not any(cell.isdigit() for _, row in later for cell in row)
    ):
        return True
    raise InputError(
        f"line {line} could be a sample or the columns' numbers; give the columns names, or write 0 as 0.0"
    )


def _parse_numbers(rows: Iterable[Row], width: int) -> np.ndarray:
    """The rows as a float matrix. Decimal commas are accepted unless they are ambiguous."""
    samples, ambiguous, decimal_comma, point, margin = [], None, False, None, None
    for line, cells in rows:
        if len(cells) != width:
            raise InputError(f"line {line} has {len(cells)} values where the other rows have {width}")
        if margin is None:  # empty columns to the left of the numbers
            margin, first_line = next(column for column, cell in enumerate(cells) if cell), line
        if any(cells[:margin]):
            raise InputError(f"line {first_line}, column 1: the cell is empty")
        try:
            sample = np.array(cells[margin:], float)
        except ValueError:
            sample = np.array([_normalised(cell) if _is_number(cell) else "nan" for cell in cells[margin:]], float)
            for cell in (cell for cell in cells if "," in cell):
                ambiguous = ambiguous or (line, cell)
                decimal_comma = decimal_comma or not MAYBE_THOUSANDS.fullmatch(cell)
        point = point or next(((line, cell) for cell in cells if "." in cell), None)
        if not np.isfinite(sample).all():
            column = margin + int(np.isfinite(sample).argmin())
            cause = f"{cells[column][:40]!r} is not a finite number" if cells[column] else "the cell is empty"
            raise InputError(f"line {line}, column {column + 1}: {cause}")
        samples.append(sample)
    if ambiguous and not decimal_comma:
        raise InputError(f"line {ambiguous[0]}: {ambiguous[1]} could be a fraction or thousands; use a decimal point")
    if point and decimal_comma:
        raise InputError(f"line {point[0]}: {point[1]} has a point, but other values have a decimal comma")
    return np.array(samples)
