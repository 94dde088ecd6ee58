"""Changes to the classes in the file, by a person or by learning.

A person's edit is one transaction, and pins the views that it is about: reclustering never moves a pinned view.
"""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from mgc_ros.errors import InputError
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.storage.registry import Registry
from mgc_ros.records import UNKNOWN

PERSON, LEARNING = "person", "learning"
MAX_NAME_LENGTH = 200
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
    """End a class. Its views go to the successor, or are deleted if there is none."""
    if successor == UNKNOWN:
        file.run("DELETE FROM views WHERE class = ?", class_id)
    else:
        file.run("UPDATE views SET class = ? WHERE class = ?", successor, class_id)
        if kind := file.value("SELECT kind FROM classes WHERE id = ? AND kind_pinned", class_id):
            file.run("UPDATE classes SET kind = ?, kind_pinned = 1 WHERE id = ? AND NOT kind_pinned", kind, successor)
    file.run("DELETE FROM charts WHERE class = ?", class_id)
    file.run("UPDATE classes SET successor = ?, name = '' WHERE id = ?", successor, class_id)
    announce(file, "forget" if successor == UNKNOWN else "merge", class_id, successor, cause)


def branch(file: MemoryFile, parent: int, child: int, cause: str) -> None:
    """A class that has been split off starts with its parent's kind and view clusters."""
    file.run("UPDATE classes SET kind = (SELECT kind FROM classes WHERE id = ?) WHERE id = ?", parent, child)
    file.run("INSERT INTO charts SELECT ?, graph, ferns FROM charts WHERE class = ?", child, parent)
    announce(file, "split", parent, child, cause)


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


def _pin(file: MemoryFile, class_id: int) -> None:
    file.run("UPDATE views SET pinned = 1 WHERE class = ?", class_id)


def _clean(text: str) -> str:
    """Names that look the same must be the same, since equal names join classes."""
    text = unicodedata.normalize("NFC", text.strip())
    if len(text) > MAX_NAME_LENGTH:
        raise InputError(f"a name may have {MAX_NAME_LENGTH} characters, not {len(text)}")
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in text):
        raise InputError("a name must be one line of valid text, with no control characters")
    return text


def name(file: MemoryFile, class_id: int, text: str) -> None:
    """An empty text takes the name away."""
    text = _clean(text)
    with file.writing():
        before = Registry.read(file).classes
        class_id = before.require(class_id)
        file.run("UPDATE classes SET name = ? WHERE id = ?", text, class_id)
        _pin(file, class_id)
        announce(file, "name", class_id)
        if text != before.name(class_id):
            if left := [other for other in before.members[before.display_id(class_id)] if other != class_id]:
                announce(file, "split", min(class_id, left[0]), max(class_id, left[0]))
            if joined := [other for other in before.living if text and before.name(other) == text]:
                announce(file, "merge", max(class_id, joined[0]), min(class_id, joined[0]))


def name_kind(file: MemoryFile, kind: int, text: str) -> None:
    text = _clean(text)
    with file.writing():
        registry = Registry.read(file)
        kind = registry.kinds.require(kind)
        members = [item for item in registry.classes.living if registry.classes.entries[item].kind == kind]
        file.run("UPDATE kinds SET name = ? WHERE id = ?", text, kind)
        file.run("UPDATE classes SET kind_pinned = ? WHERE kind = ?", bool(text), kind)
        for member in members:
            announce(file, "name", member)


def merge(file: MemoryFile, class_ids: Iterable[int]) -> int:
    """Merge the others into the first. If that has no name, it takes the first name among the others."""
    with file.writing():
        classes = Registry.read(file).classes
        given = [classes.require(item) for item in class_ids]
        survivor, *others = dict.fromkeys(
            given + [m for item in given for m in classes.members[classes.display_id(item)]]
        )
        if not others:
            raise InputError(f"these ids all stand for class {survivor} already")
        text = next(filter(None, map(classes.name, given)), "")
        for other in others:
            file.run("UPDATE views SET former = class WHERE class = ?", other)
            retire(file, other, survivor, PERSON)
        file.run("UPDATE classes SET name = ? WHERE id = ?", text, survivor)
        _pin(file, survivor)
    return survivor


def split(file: MemoryFile, class_id: int, view_ids: Sequence[int]) -> int:
    """Move these views of a class into a new one, which has no name."""
    with file.writing():
        class_id = Registry.read(file).classes.require(class_id)
        fresh = new_class(file)
        _pin(file, class_id)
        file.run_each(
            "UPDATE views SET class = ?, former = NULL WHERE id = ? AND class = ?",
            [(fresh, v, class_id) for v in view_ids],
        )
        if not (has_views(file, class_id) and has_views(file, fresh)):
            raise InputError(f"that would leave one part of class {class_id} with no views")
        branch(file, class_id, fresh, PERSON)
    return fresh


def forget(file: MemoryFile, class_ids: Iterable[int]) -> None:
    """Delete the classes' views and pictures, and those of any class that shares a name with one."""
    with file.writing():
        classes = Registry.read(file).classes
        for member in sorted(
            {m for item in class_ids for m in classes.members[classes.display_id(classes.require(item))]}
        ):
            retire(file, member, UNKNOWN, PERSON)
