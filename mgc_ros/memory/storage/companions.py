"""Which look-alike tracklets have been in one frame together. They show the same thing only if they are twins."""

from collections.abc import Iterable

from mgc_ros.memory.storage.database import MemoryFile


def add(file: MemoryFile, pairs: Iterable[tuple[int, int]]) -> None:
    file.run_each("INSERT OR IGNORE INTO companions VALUES (?, ?)", list(pairs))


def pairs(file: MemoryFile) -> set[tuple[int, int]]:
    return {(one, other) for one, other in file.rows("SELECT strand, other FROM companions")}


def prune(file: MemoryFile) -> None:
    """Delete the pairs in which a tracklet has no views left."""
    file.run("DELETE FROM companions WHERE strand NOT IN (SELECT strand FROM views)")
    file.run("DELETE FROM companions WHERE other NOT IN (SELECT strand FROM views)")
