"""The steps by which a person or learning changes the classes in the file. Call them inside a transaction."""

from collections.abc import Mapping
from dataclasses import dataclass

from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.storage.registry import SUSPECT
from mgc_ros.records import UNKNOWN

PERSON, LEARNING = "person", "learning"
OTHER_EDIT = "edit"  # an event that only tells the learner to look again at a class that a person has changed
KEPT_EVENTS = 10_000  # in the file, and in RAM until `Memory.events` is called


@dataclass(frozen=True)
class Event:
    """A change to the classes.

    `event` is `merge` (`class_id` now reads as `other`), `split` (`other` has come out of `class_id`), `name` or
    `forget`. For the last two, `other` is -1.
    """

    event: str
    class_id: int
    other: int
    cause: str  # "person" or "learning"


def announce(file: MemoryFile, event: str, class_id: int, other: int = UNKNOWN, cause: str = PERSON) -> None:
    added = file.run("INSERT INTO events VALUES (NULL, ?, ?, ?, ?)", event, class_id, other, cause)
    file.run("DELETE FROM events WHERE id <= ? - ?", added.lastrowid, KEPT_EVENTS)
    file.touch(class_id, other)


def new_class(file: MemoryFile) -> int:
    return _new_row(file, "classes")


def new_kind(file: MemoryFile) -> int:
    return _new_row(file, "kinds")


def _new_row(file: MemoryFile, sql_table: str) -> int:
    identifier: int = file.value(f"SELECT max(coalesce(max(id), 0), 0) + 1 FROM {sql_table}")
    file.run(f"INSERT INTO {sql_table} (id) VALUES (?)", identifier)
    return identifier


def retire(file: MemoryFile, class_id: int, successor: int, cause: str) -> None:
    """End a class. Its views go to the successor, and remember where from; or are deleted if there is none."""
    if successor == UNKNOWN:
        file.run("DELETE FROM views WHERE class = ?", class_id)
    else:
        file.run("UPDATE views SET class = ?, former = coalesce(former, class) WHERE class = ?", successor, class_id)
        if kind := file.value("SELECT kind FROM classes WHERE id = ? AND kind_pinned", class_id):
            file.run("UPDATE classes SET kind = ?, kind_pinned = 1 WHERE id = ? AND NOT kind_pinned", kind, successor)
    if successor == UNKNOWN or cause != PERSON:  # after a person's merge, an undo needs the view clusters
        file.run("DELETE FROM charts WHERE class = ?", class_id)
    file.run("UPDATE classes SET successor = ? WHERE id = ?", successor, class_id)
    announce(file, "forget" if successor == UNKNOWN else "merge", class_id, successor, cause)


def branch(file: MemoryFile, parent: int, child: int, cause: str) -> None:
    """A class that has been split off starts with its parent's kind and view clusters, unless it has its own."""
    query = "UPDATE classes SET kind = (SELECT kind FROM classes WHERE id = ?) WHERE id = ? AND kind = -1"
    file.run(query, parent, child)
    file.run("INSERT OR IGNORE INTO charts SELECT ?, graph, ferns FROM charts WHERE class = ?", child, parent)
    announce(file, "split", parent, child, cause)


def set_flag(file: MemoryFile, class_id: int, flag: str, on: bool) -> None:
    file.run(
        "REPLACE INTO flags VALUES (?, ?)" if on else "DELETE FROM flags WHERE (class, flag) = (?, ?)", class_id, flag
    )
    file.touch(class_id)


def set_suspect(file: MemoryFile, class_id: int, suspect: bool) -> None:
    """Mark a class that seems to hold more than one thing, for a person to look at."""
    set_flag(file, class_id, SUSPECT, suspect)


def is_decided(file: MemoryFile, class_id: int) -> bool:
    """Whether a person has made a decision on this class, so that learning must never end it."""
    return bool(file.value("SELECT 1 FROM views WHERE class = ? AND pinned LIMIT 1", class_id))


def has_views(file: MemoryFile, class_id: int) -> bool:
    return bool(file.value("SELECT 1 FROM views WHERE class = ? LIMIT 1", class_id))


def has_edits_by_person(file: MemoryFile) -> bool:
    query = "SELECT 1 FROM views WHERE pinned UNION ALL SELECT 1 FROM events WHERE cause = ? LIMIT 1"
    return bool(file.value(query, PERSON))


def widen_spacing(file: MemoryFile, class_id: int, spacing: float) -> None:
    """Record that the class's views are at least this far apart, now that the others have been evicted."""
    file.run("UPDATE classes SET spacing = max(spacing, ?) WHERE id = ?", spacing, class_id)


def reset_spacings(file: MemoryFile) -> None:
    file.run("UPDATE classes SET spacing = 0")


def set_kinds(file: MemoryFile, kind_by_class: Mapping[int, int]) -> None:
    file.run_each("UPDATE classes SET kind = ? WHERE id = ?", [(kind, item) for item, kind in kind_by_class.items()])
    file.touch(*kind_by_class)


def merge_unnamed_kinds(file: MemoryFile, successors: Mapping[int, int]) -> None:
    rows = [(successor, kind) for kind, successor in successors.items()]
    file.run_each("UPDATE kinds SET successor = ? WHERE id = ? AND name = ''", rows)
