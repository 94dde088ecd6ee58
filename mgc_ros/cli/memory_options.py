"""`--memory` and `--freeze`, which `mgc run` and `mgc discover` share."""

import argparse
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from mgc_ros.errors import InputError
from mgc_ros.memory.storage import edits
from mgc_ros.memory.storage.database import MemoryFile


def add_memory_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--memory", type=Path, metavar="FILE", help="a memory to recognise with and to learn into")
    parser.add_argument("--freeze", action="store_true", help="only recognise: the memory does not change")


def given_memory(args: argparse.Namespace) -> Path | None:
    if args.freeze and not args.memory:
        raise InputError("--freeze needs --memory: there would be nothing to recognise")
    return args.memory


@contextmanager
def memory_path(args: argparse.Namespace) -> Iterator[Path]:
    """`--memory`, or a fresh file that becomes OUT/memory.db if the block ends well. Close the memory inside it."""
    if given := given_memory(args):
        yield given
        return
    final, draft = args.out / "memory.db", args.out / "memory.db.part"
    _check_replaceable(final)
    if draft.exists():  # left by a killed run, unless another run still holds it
        with closing(MemoryFile(draft, create=True)):
            draft.unlink()
    try:
        yield draft
        _check_replaceable(final)
        draft.replace(final)
    finally:
        draft.unlink(missing_ok=True)


def _check_replaceable(path: Path) -> None:
    if not path.exists():
        return
    with closing(MemoryFile(path, create=True)) as file:
        if edits.has_edits_by_person(file):
            raise InputError(f"{path} holds names or edits: go on with --memory {path}, or choose another --out")
