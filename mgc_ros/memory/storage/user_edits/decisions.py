"""A person's decisions on classes. Each is one transaction, and all but `forget` can be undone.

A decision pins the views of its classes. That is what makes it last: learning never moves or deletes a pinned view,
never ends a class that has one, and so never joins two such classes.
"""

import json
import unicodedata
from collections import Counter
from collections.abc import Iterable

from mgc_ros.errors import InputError
from mgc_ros.memory.storage import edits, joins
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.storage.edits import OTHER_EDIT, PERSON, announce
from mgc_ros.memory.storage.registry import IGNORED, IdTable, Registry
from mgc_ros.memory.storage.user_edits import history
from mgc_ros.records import UNKNOWN

MAX_NAME_LENGTH = 200


def name(file: MemoryFile, class_id: int, text: str) -> None:
    """An empty text takes the name away."""
    text = clean_name(text)
    with history.recorded(file, f"name class {class_id}"):
        before = Registry.read(file).classes
        class_id = before.require(class_id)
        file.run("UPDATE classes SET name = ? WHERE id = ?", text, class_id)
        pin(file, class_id)
        announce(file, "name", class_id)
        if text != before.name(class_id):
            if left := [other for other in before.namesakes(class_id) if other != class_id]:
                announce(file, "split", min(class_id, left[0]), max(class_id, left[0]))
            if joined := [other for other in before.living if text and before.name(other) == text]:
                announce(file, "merge", max(class_id, joined[0]), min(class_id, joined[0]))


def name_kind(file: MemoryFile, kind: int, text: str) -> None:
    text = clean_name(text)
    with history.recorded(file, f"name kind {kind}"):
        registry = Registry.read(file)
        kind = registry.kinds.require(kind)
        members = [item for item in registry.classes.living if registry.classes.entries[item].kind == kind]
        file.run("UPDATE kinds SET name = ? WHERE id = ?", text, kind)
        file.run("UPDATE classes SET kind_pinned = ? WHERE kind = ?", bool(text), kind)
        for member in members:
            announce(file, "name", member)


def merge(file: MemoryFile, class_ids: Iterable[int]) -> int:
    """Merge the others into the first. If that has no name, it takes the first name among the others."""
    class_ids = list(class_ids)
    with history.recorded(file, f"merge classes {_listed(class_ids)}"):
        classes = Registry.read(file).classes
        given = [classes.require(item) for item in class_ids]
        merged = list(dict.fromkeys(given + [member for item in given for member in classes.namesakes(item)]))
        if len(set(class_ids)) < 2 and len(merged) < 2:
            raise InputError(f"a merge needs two classes: class {_listed(given[:1])} is one already")
        survivor, text = merged[0], classes.name(merged[0])
        for other in merged[1:]:  # none, if learning has just joined them: the pin then confirms that
            gives_name = not text and bool(classes.name(other))
            text = text or classes.name(other)
            edits.retire(file, other, survivor, PERSON)
            file.run("INSERT INTO merges VALUES (NULL, ?, ?, ?)", other, gives_name, file.metadata("next_view"))
        file.run("UPDATE classes SET name = ? WHERE id = ?", text, survivor)
        pin(file, survivor)
        if not merged[1:]:
            announce(file, OTHER_EDIT, survivor)
    return survivor


def apart(file: MemoryFile, one: int, other: int) -> None:
    """Record that two classes are different things. If one has been merged into the other, that is taken back."""
    with history.recorded(file, f"set classes {one} and {other} apart"):
        classes = Registry.read(file).classes
        pair = classes.require(one), classes.require(other)
        if one == other:
            raise InputError(f"give two different classes, not {one} twice")
        if pair[0] != pair[1]:
            if pair[1] in classes.namesakes(pair[0]):
                raise InputError(f"classes {one} and {other} are joined by their name: rename one to part them")
            set_apart(file, *pair)
        elif not unmerge(file, one if one in classes.merged_into(other) else other):
            raise InputError(f"{one} and {other} both stand for class {pair[0]}: split that to part them")


def last_merged(file: MemoryFile, class_id: int) -> list[int]:
    """The classes that a person has merged straight into this one, the latest first."""
    query = "SELECT class FROM merges JOIN classes ON classes.id = class WHERE successor = ? ORDER BY merges.id DESC"
    return [item for (item,) in file.rows(query, class_id)]


def unmerge(file: MemoryFile, class_id: int) -> bool:
    """Inside a recorded edit: give a merged class back its id, name and views, apart from the class that held them."""
    classes = Registry.read(file).classes
    holder = classes.resolve(class_id)
    if not joins.take_back(file, class_id, PERSON):
        return False
    merge = file.rows("SELECT gave_name, next_view FROM merges WHERE class = ?", class_id)
    gave_name, next_view = merge[0] if merge else (False, file.metadata("next_view"))
    file.run("DELETE FROM merges WHERE class = ?", class_id)
    if (text := classes.entries[class_id].name) and (gave_name or not merge):
        lent_to = [item for item in classes.merged_into(holder) if class_id in classes.merged_into(item)[1:]]
        file.run_each("UPDATE classes SET name = '' WHERE id = ? AND name = ?", [(item, text) for item in lent_to])
    later = file.rows("SELECT id FROM views WHERE class = ? AND (id >= ? OR NOT pinned)", holder, next_view)
    if merge and later:
        from mgc_ros.memory.storage.user_edits.later_views import (
            share_out,  # it loads NumPy, which other edits do without
        )

        share_out(file, [view for (view,) in later], holder, [class_id])
    set_apart(file, holder, class_id)
    return True


def move(file: MemoryFile, view_ids: Iterable[int], class_id: int | None = None) -> int:
    """Move these views to a class, or to a new one with no name. It is then apart from the classes that they left.

    Gives that class. A class that loses all its views is merged into it.
    """
    view_ids = list(dict.fromkeys(map(int, view_ids)))
    with history.recorded(file, "move views") as edit:
        query = "SELECT id, class FROM views WHERE id IN (SELECT value FROM json_each(?))"
        homes = dict(file.rows(query, json.dumps(view_ids)))
        if missing := [view for view in view_ids if view not in homes]:
            raise InputError(f"there is no view {missing[0]}")
        classes = Registry.read(file).classes
        target = edits.new_class(file) if class_id is None else classes.require(class_id)
        if not (sources := Counter(home for home in homes.values() if home != target)):
            raise InputError(f"these views are in class {target} already" if homes else "no views were chosen")
        edit.description = f"move {sources.total()} views from class {_listed(sources)} to class {target}"
        query = "UPDATE views SET class = ?1, former = NULL WHERE id = ?2 AND class != ?1"
        file.run_each(query, [(target, view) for view in view_ids])
        pin(file, target)
        file.touch(*sources)
        for source in (item for item, _ in sources.most_common() if item != UNKNOWN):
            if not edits.has_views(file, source):
                if class_id is None and len(sources) == 1:
                    raise InputError(f"that would leave one part of class {source} with no views")
                file.run("UPDATE classes SET name = ? WHERE id = ? AND name = ''", classes.name(source), target)
                edits.retire(file, source, target, PERSON)
                continue
            if class_id is None:
                edits.branch(file, source, target, PERSON)
            set_apart(file, source, target)
            edits.set_suspect(file, source, False)
        announce(file, OTHER_EDIT, target)
    return target


def ignore(file: MemoryFile, class_ids: Iterable[int], ignored: bool = True) -> None:
    """Mark classes as of no interest, or with `ignored=False` as of interest again."""
    class_ids = list(class_ids)
    with history.recorded(file, f"{'ignore' if ignored else 'unignore'} class {_listed(class_ids)}"):
        for member in _named_by(Registry.read(file).classes, class_ids):
            edits.set_flag(file, member, IGNORED, ignored)
            pin(file, member)
            announce(file, OTHER_EDIT, member)


def forget(file: MemoryFile, class_ids: Iterable[int]) -> list[bytes]:
    """Erase the classes, and any that shares a name with one: their views, pictures, names and past edits.

    Gives their thumbnails, by which copies of them can be found.
    """
    with file.writing():
        classes = Registry.read(file).classes
        members = _named_by(classes, class_ids)
        query = "SELECT thumbnail FROM pictures JOIN views ON view = id WHERE class = ?"
        thumbnails = [thumbnail for member in members for (thumbnail,) in file.rows(query, member)]
        # Views of the same tracklets that were still unassigned show the same things.
        query = "DELETE FROM views WHERE class = -1 AND strand IN (SELECT strand FROM views WHERE class = ?)"
        for member in members:
            file.run(query, member)
            edits.retire(file, member, UNKNOWN, PERSON)
        erased = [(item,) for member in members for item in classes.merged_into(member)]
        file.run_each("UPDATE classes SET name = '' WHERE id = ?", erased)
        file.run_each("DELETE FROM charts WHERE class = ?", erased)
        file.run_each("DELETE FROM imports WHERE class = ?", erased)
        history.forget(file, [item for (item,) in erased])
    return thumbnails


def _named_by(classes: IdTable, class_ids: Iterable[int]) -> list[int]:
    """These living classes and their namesakes. A merged id is refused: it stands for more than the person saw."""
    members = set()
    for item in class_ids:
        if (holder := classes.require(item)) != item:
            called = f" ({classes.name(holder)})" if classes.name(holder) else ""
            raise InputError(
                f"class {item} has been merged into class {holder}{called}: give {holder} to mean all of it"
            )
        members.update(classes.namesakes(item))
    return sorted(members)


def set_apart(file: MemoryFile, one: int, other: int) -> None:
    file.run("REPLACE INTO apart VALUES (?, ?)", min(one, other), max(one, other))
    for item in (one, other):
        pin(file, item)
        announce(file, OTHER_EDIT, item)


def pin(file: MemoryFile, class_id: int) -> None:
    file.run("UPDATE views SET pinned = 1 WHERE class = ?", class_id)
    file.touch(class_id)


def _listed(ids: Iterable[int]) -> str:
    return ", ".join(map(str, ids))


def clean_name(text: str) -> str:
    """Names that look the same must be the same, since equal names join classes."""
    text = unicodedata.normalize("NFC", text.strip())
    if len(text) > MAX_NAME_LENGTH:
        raise InputError(f"a name may have {MAX_NAME_LENGTH} characters, not {len(text)}")
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in text):
        raise InputError("a name must be one line of valid text, with no control characters")
    return text
