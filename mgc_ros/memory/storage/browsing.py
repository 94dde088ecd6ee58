"""The queries by which a page shows a large memory a little at a time."""

import json
from typing import NamedTuple

import numpy as np

from mgc_ros.memory.storage.class_views import FLOATS
from mgc_ros.memory.storage.database import MemoryFile


class LastEdit(NamedTuple):
    id: int
    description: str
    can_be_undone: bool


def last_edit(file: MemoryFile) -> LastEdit | None:
    rows = file.rows("SELECT id, description, changes IS NOT NULL FROM history ORDER BY id DESC LIMIT 1")
    return LastEdit(*rows[0]) if rows else None


def version(file: MemoryFile) -> str:
    """It changes when classes or questions come, go or are edited, but not with each view that is learned."""
    (row,) = file.rows(
        "SELECT (SELECT max(id) FROM events), (SELECT max(id) FROM classes), (SELECT count(*) FROM questions)"
    )
    return "-".join(map(str, row))


def view_ids(file: MemoryFile, class_ids: list[int]) -> list[int]:
    query = "SELECT id FROM views WHERE class IN (SELECT value FROM json_each(?)) ORDER BY id"
    return [view for (view,) in file.rows(query, json.dumps(class_ids))]


def count_stored(file: MemoryFile, views: list[int]) -> int:
    """How many of these views have not been deleted."""
    return file.value("SELECT count(*) FROM views WHERE id IN (SELECT value FROM json_each(?))", json.dumps(views))


def sampled_signatures(file: MemoryFile, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The classes and signatures of each class's first view, and of about `most` other views."""
    rows = file.rows(
        "SELECT class, signature FROM views JOIN signatures ON view = id WHERE id IN ("
        "SELECT min(id) FROM views GROUP BY class UNION "
        "SELECT id FROM views WHERE id % (SELECT 1 + count(*) / ? FROM views) = 0)",
        most,
    )
    classes, signatures = zip(*rows, strict=True)
    return np.array(classes), np.frombuffer(b"".join(signatures), FLOATS).reshape(len(rows), -1)
