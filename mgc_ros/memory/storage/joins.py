"""Join two classes in a way that can be taken back, and take a join back. Call these inside a transaction."""

import json

from mgc_ros.memory.storage import edits
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.storage.registry import Registry
from mgc_ros.records import UNKNOWN


def join(file: MemoryFile, one: int, other: int) -> int:
    """Join two living classes for learning. Gives the survivor: the one that a person has decided on, or the older.

    If a person has decided on both, nothing changes and it gives -1.
    """
    decided = [item for item in (one, other) if edits.is_decided(file, item)]
    if len(decided) == 2:
        return UNKNOWN
    survivor = decided[0] if decided else min(one, other)
    edits.retire(file, other if survivor == one else one, survivor, edits.LEARNING)
    return survivor


def take_back(file: MemoryFile, class_id: int, cause: str = edits.LEARNING) -> bool:
    """Bring a merged class back to life, with its id, its name, its views and what their tracklets have added since.

    Gives False, and changes nothing, if that would leave either class with no views; and for learning, also if a
    person has since pinned those views.
    """
    classes = Registry.read(file).classes
    if (holder := classes.resolve(class_id)) in (UNKNOWN, class_id):
        return False
    origins = set(classes.merged_into(class_id))
    rows = file.rows("SELECT id, strand, pinned, former FROM views WHERE class = ?", holder)
    tracklets = {tracklet for _, tracklet, _, former in rows if former in origins}
    leaving = {
        view: pinned
        for view, tracklet, pinned, former in rows
        if former in origins or (former is None and not pinned and tracklet in tracklets)
    }
    if not 0 < len(leaving) < len(rows) or (cause == edits.LEARNING and any(leaving.values())):
        return False
    file.run(
        "UPDATE views SET class = ?1, former = nullif(former, ?1) WHERE id IN (SELECT value FROM json_each(?2))",
        class_id,
        json.dumps(list(leaving)),
    )
    file.run("UPDATE classes SET successor = NULL WHERE id = ?", class_id)
    edits.branch(file, holder, class_id, cause)
    return True


def merged_by_person(file: MemoryFile) -> list[int]:
    """The ids whose merge into another class a person has ordered."""
    return [class_id for (class_id,) in file.rows("SELECT class FROM merges")]
