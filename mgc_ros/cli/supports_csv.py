"""Writes the file of `--supports`: a row for each surface that holds things, in each frame."""

import argparse
import csv
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from mgc_ros.cli.output import as_text
from mgc_ros.cli.overwriting import check_replaceable, csv_result, note_checksum

if TYPE_CHECKING:
    from mgc_ros.records.scene import Scene

HEADER = ("frame", "support", "parent", "label", "a", "b", "c", "d", "rim", "holds", "outline")


def add_supports_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--supports", type=Path, metavar="FILE", help="also write the surfaces that hold things, as CSV"
    )


@contextmanager
def supports_csv(args: argparse.Namespace) -> Iterator[Callable[["Scene"], None]]:
    """Gives a function that writes one scene's rows. Without the option, it does nothing."""
    if args.supports is None:
        yield lambda _: None
        return
    check_replaceable(args, {args.supports: csv_result(HEADER)})
    args.supports.parent.mkdir(parents=True, exist_ok=True)
    try:
        with args.supports.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(HEADER)
            yield lambda scene: writer.writerows(rows_of(scene))
    finally:
        note_checksum(args.supports)


def rows_of(scene: "Scene") -> Iterator[tuple[object, ...]]:
    from mgc_ros.messages.supports import PLANE, outline_of, support_rows  # NumPy is slow to import

    for row in support_rows(scene.supports, scene.frame.pose):
        yield (
            as_text(scene.frame.name),
            *row[["support", "parent", "label"]].tolist(),
            *(f"{number:.4f}" for number in row[[*PLANE, "rim"]].tolist()),
            " ".join(str(segment.label) for segment in scene.segments if segment.support == row["support"]),
            " ".join(f"{number:.4f}" for number in outline_of(row).flat),
        )
