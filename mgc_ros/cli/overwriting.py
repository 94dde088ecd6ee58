"""Let a command replace only its own earlier results, unless `--overwrite` is given.

A result is known by its contents, so that this also holds for a copied folder and for the files of earlier versions.
"""

import argparse
import hashlib
import json
import re
import zipfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from mgc_ros.errors import InputError
from mgc_ros.memory.storage.database import claimed
from mgc_ros.support.private_files import holds_data

IsResult = Callable[[Path], bool]
MAX_LINE_BYTES = 10_000


def add_overwrite(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="also replace files that this command did not write")


def check_replaceable(args: argparse.Namespace, outputs: Mapping[Path, IsResult]) -> None:
    """Call it before the work. `outputs` gives each file that will be written, and how to know an earlier result."""
    for path, is_result in outputs.items():
        if args.overwrite and Path(f"{path.resolve()}.lock").exists():
            with claimed(path):  # it raises if this is a memory that is learning
                pass
        if not args.overwrite and holds_data(path) and not is_result(path):
            raise InputError(
                f"{path} was not written by this command, or has been changed since: "
                "choose another --out, or give --overwrite"
            )


def csv_result(header: Sequence[str], fixed: int | None = None, row: bytes = b"") -> IsResult:
    """A CSV file that starts with the first `fixed` of these columns, has no others, and has not been edited.

    Where that header is a common one, `row` is a regular expression for the start of the first row.
    """

    def is_result(path: Path) -> bool:
        with path.open("rb") as file:
            columns = file.readline(MAX_LINE_BYTES).decode("latin-1").removesuffix("\n").split(",")
            first_row = file.readline(MAX_LINE_BYTES)
        start = list(header[:fixed])
        known = columns[: len(start)] == start and set(columns) <= set(header)
        return known and bool(re.match(row, first_row)) and not _edited(path)

    return is_result


def json_result(key: str) -> IsResult:
    """A JSON object with this key."""

    def is_result(path: Path) -> bool:
        with suppress(ValueError):
            return isinstance(found := json.loads(path.read_bytes()), dict) and key in found
        return False

    return is_result


def archive_result(entry: str) -> IsResult:
    """A NumPy archive with this entry."""

    def is_result(path: Path) -> bool:
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
            return f"{entry}.npy" in archive.namelist()
        return False

    return is_result


def beside(companion: Path, is_result: IsResult) -> IsResult:
    """A picture or video, which cannot be known by its contents, is a result if the file written with it is one."""
    return lambda _: holds_data(companion) and is_result(companion)


def note_checksum(path: Path) -> None:
    """People correct CSV files by hand. This lets a later run see that."""
    if path.is_file():
        with suppress(OSError):  # the folder may be read-only though the file is not
            _checksum_file(path).write_bytes(_checksum(path))


def _edited(path: Path) -> bool:
    noted = _checksum_file(path)
    return noted.is_file() and noted.read_bytes() != _checksum(path)


def _checksum_file(path: Path) -> Path:
    """A hidden file beside it. An extended attribute would be lost when an editor saves by replacing the file."""
    path = path.resolve()
    return path.with_name(f".{path.name}.sha256")


def _checksum(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).hexdigest().encode()
