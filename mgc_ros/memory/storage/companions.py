"""Which look-alike classes have been in one frame together. They are the same thing only if they are twins."""

from collections.abc import Iterable

from mgc_ros.memory.storage.database import MemoryFile


def add(file: MemoryFile, class_id: int, others: Iterable[int]) -> None:
    file.run_each("INSERT OR IGNORE INTO companions VALUES (?, ?)", [(class_id, other) for other in others])


def pairs(file: MemoryFile) -> list[tuple[int, int]]:
    """By the ids that the classes had then."""
    return [(one, other) for one, other in file.rows("SELECT class, other FROM companions")]
