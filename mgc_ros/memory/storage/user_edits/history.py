"""Record what each of a person's edits changes, and put those rows back to undo it.

An edit pins the views of its classes. Learning never moves or deletes a pinned view, nor ends its class, so the
recorded rows can be put back however much has been learned since.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from mgc_ros.memory.storage.database import MemoryFile

KEPT_EDITS = 1000
# Columns that are put back together, by a name of their own: their table, and the columns, the row's id first.
UPDATED = {
    "names": ("classes", ("id", "name")),
    "successors": ("classes", ("id", "successor")),
    "class kinds": ("classes", ("id", "kind", "kind_pinned")),
    "kinds": ("kinds", ("id", "name", "successor")),
    "places": ("views", ("id", "class", "former")),
    "pins": ("views", ("id", "pinned")),
}
INSERTED = {
    "flags": ("class", "flag"),
    "apart": ("class", "other"),
    "clashes": ("class", "other", "probability"),
    "imports": ("digest", "label", "class"),
    "merges": ("id", "class", "gave_name", "next_view"),
}
RECORDED = UPDATED | {table: (table, columns) for table, columns in INSERTED.items()}
# These are compared whole. Comparing all views would take most of an edit's time, so triggers note those that change.
SMALL_TABLES = {table: table for table, _ in RECORDED.values() if table != "views"}
KEEP_OLD_VIEW = "INSERT INTO old_views VALUES (old.id, old.class, old.former, old.pinned) ON CONFLICT DO NOTHING"
WATCH_VIEWS = (
    "CREATE TEMP TABLE old_views (id INTEGER PRIMARY KEY, class, former, pinned)",  # with no class if it is new
    "CREATE TEMP TRIGGER view_added AFTER INSERT ON views BEGIN INSERT INTO old_views (id) VALUES (new.id); END",
    f"CREATE TEMP TRIGGER view_changed AFTER UPDATE ON views BEGIN {KEEP_OLD_VIEW}; END",
    f"CREATE TEMP TRIGGER view_deleted AFTER DELETE ON views BEGIN {KEEP_OLD_VIEW}; END",
)


@dataclass
class Edit:
    description: str
    classes: list[int]
    changes: dict[str, Any] | None = None  # for each name above, the rows that it took away and those that it added
    id: int | None = None  # set when it has been recorded


@contextmanager
def recorded(file: MemoryFile, description: str) -> Iterator[Edit]:
    """One transaction that can be undone. The block may reword the description. Nested ones are one edit."""
    if file.in_transaction:
        yield Edit(description, [])
        return
    with file.writing():
        for statement in WATCH_VIEWS:
            file.run(statement)
        before = _rows(file, SMALL_TABLES)
        yield (edit := Edit(description, []))
        before |= _rows(file, {"views": "old_views WHERE class IS NOT NULL"})
        after = _rows(file, SMALL_TABLES | {"views": "views WHERE id IN (SELECT id FROM old_views)"})
        for watcher in "TRIGGER view_added", "TRIGGER view_changed", "TRIGGER view_deleted", "TABLE old_views":
            file.run(f"DROP {watcher}")
        edit.changes = {
            name: [list(before[name] - after[name]), list(after[name] - before[name])]
            for name in before
            if before[name] != after[name]
        }
        touched = file.rows("SELECT id FROM classes WHERE revision = ? AND id > 0", file.metadata("revision"))
        edit.classes = [item for (item,) in touched]
        _append(file, edit)


def forget(file: MemoryFile, class_ids: Iterable[int]) -> None:
    """Erase the edits of forgotten classes, which hold their names, and note that `forget` came last."""
    file.run(
        "DELETE FROM history WHERE changes IS NULL OR EXISTS "
        "(SELECT 1 FROM json_each(classes) WHERE value IN (SELECT value FROM json_each(?)))",
        json.dumps(list(class_ids)),
    )
    _append(file, Edit("forget", []))


def last(file: MemoryFile) -> Edit | None:
    rows = file.rows("SELECT description, classes, coalesce(changes, 'null') FROM history ORDER BY id DESC LIMIT 1")
    return Edit(rows[0][0], *map(json.loads, rows[0][1:])) if rows else None


def pop(file: MemoryFile) -> Edit | None:
    edit = last(file)
    file.run("DELETE FROM history WHERE id = (SELECT max(id) FROM history)")
    return edit


def restore(file: MemoryFile, changes: dict[str, Any]) -> None:
    """Put the rows back as they were. Classes that the edit made stay, since an id is never used again."""
    for name, (removed, added) in changes.items():
        if name in UPDATED:
            table, (_, *columns) = UPDATED[name]
            query = f"UPDATE {table} SET {', '.join(f'{column} = ?' for column in columns)} WHERE id = ?"
            file.run_each(query, [(*values, key) for key, *values in removed])
        else:
            marks = ", ".join("?" * len(INSERTED[name]))
            file.run_each(f"DELETE FROM {name} WHERE ({', '.join(INSERTED[name])}) = ({marks})", added)
            file.run_each(f"REPLACE INTO {name} VALUES ({marks})", removed)


def _rows(file: MemoryFile, sources: dict[str, str]) -> dict[str, set[tuple[Any, ...]]]:
    """The recorded columns of the tables in `sources`, which says where to read each table's rows."""
    return {
        name: set(file.rows(f"SELECT {', '.join(columns)} FROM {sources[table]}"))
        for name, (table, columns) in RECORDED.items()
        if table in sources
    }


def _append(file: MemoryFile, edit: Edit) -> None:
    changes = None if edit.changes is None else json.dumps(edit.changes)
    added = file.run("INSERT INTO history VALUES (NULL, ?, ?, ?)", edit.description, json.dumps(edit.classes), changes)
    edit.id = added.lastrowid
    file.run("DELETE FROM history WHERE id <= ? - ?", edit.id, KEPT_EDITS)
