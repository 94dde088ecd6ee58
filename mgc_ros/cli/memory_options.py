"""`--memory` and `--freeze`, which `mgc run` and `mgc discover` share, and the memory that they keep in `--out`."""

import argparse
import csv
import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from mgc_ros.errors import InputError
from mgc_ros.memory.storage import edits
from mgc_ros.memory.storage.database import DRAFT_NAME, MemoryFile, claimed
from mgc_ros.memory.storage.registry import listing
from mgc_ros.support.private_files import holds_data

log = logging.getLogger(__name__)


def add_memory_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--memory", type=Path, metavar="FILE", help="a memory to recognise with and to learn into")
    parser.add_argument("--freeze", action="store_true", help="only recognise: the memory does not change")


@contextmanager
def memory_path(args: argparse.Namespace, command: str, *results: str) -> Iterator[Path]:
    """`--memory`, or a fresh file that becomes OUT/memory.db if the block ends well. Close the memory inside it.

    `results` names the other files that the command writes in OUT.
    """
    if args.memory:
        if args.memory.resolve() in {(args.out / name).resolve() for name in results}:
            raise InputError(f"--memory {args.memory} would be overwritten by the results")
        if not args.freeze and not args.memory.exists():
            log.warning(f"there is no memory at {args.memory}, so a new, empty one is started")
        yield args.memory
        return
    if args.freeze:
        raise InputError("--freeze needs --memory: there would be nothing to recognise")
    final, draft = args.out / "memory.db", args.out / DRAFT_NAME
    with claimed(final):  # so that no node or second run learns into it meanwhile
        _check_replaceable(final, command, args.overwrite)
        checked = _last_change(final)
        draft.unlink(missing_ok=True)  # left by a killed run
        try:
            yield draft
            with closing(MemoryFile(draft)) as file:
                file.mark_as_result(command)
            if _last_change(final) != checked:  # a person may edit it at any time
                _check_replaceable(final, command, args.overwrite)
            Path(f"{final}-journal").unlink(missing_ok=True)  # SQLite would play it into the new file
            draft.replace(final)
        finally:
            draft.unlink(missing_ok=True)


def _last_change(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.exists() else None


def _check_replaceable(path: Path, command: str, overwrite: bool) -> None:
    if overwrite or not holds_data(path):
        return
    cure = "choose another --out, or give --overwrite"
    try:
        file = MemoryFile(path)
    except InputError as error:
        raise InputError(f"{error}: {cure}") from error
    with closing(file):
        if edits.has_edits_by_person(file):
            raise InputError(f"{path} holds names or edits: go on with --memory {path}, {cure}")
        if not (file.is_result_of(command) or (file.format == 1 and command == "run" and _shows_one_run(file, path))):
            raise InputError(f"{path} has learned from something else too: go on with --memory {path}, {cure}")


def _shows_one_run(file: MemoryFile, path: Path) -> bool:
    """Format 1 does not say who wrote it. The files beside it do, if their run began empty and ended with all this."""
    classes = listing(file)
    try:
        report = path.with_name("report.html").read_text("utf-8", "replace")
        with path.with_name("detections.csv").open(encoding="utf-8", newline="") as table:
            rows = [(row["frame"], int(row["live_class"]), int(row["class"])) for row in csv.DictReader(table)]
    except (OSError, KeyError, TypeError, ValueError, csv.Error):
        return False
    seen = {class_id for _, *ids in rows for class_id in ids}
    began_empty = all(live < 0 for frame, live, _ in rows if frame == rows[0][0])
    views = sum(row["views"] for row in classes)
    return began_empty and f" · {views:,} view" in report and all(row["id"] in seen for row in classes)
