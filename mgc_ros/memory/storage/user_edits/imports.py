"""Write imported classes into the file, and take them out again. Call those that write inside a transaction."""

import json
from collections.abc import Collection

import numpy as np

from mgc_ros.memory.storage import edits, joins, questions, view_rows
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.storage.registry import IGNORED, UNDONE, Registry
from mgc_ros.memory.storage.store import NewView, insert
from mgc_ros.memory.storage.user_edits.portable import PortableClass
from mgc_ros.records import UNKNOWN

# A running learner gives out ids of views and tracklets from RAM, and moves on past ours when it next writes.
LEARNERS_IDS = 100_000


def earlier(file: MemoryFile) -> dict[str, tuple[str, int]]:
    """By the digest of each class imported so far: the digest of its label, and the living class that it is in."""
    with file.reading():
        classes, rows = Registry.read(file).classes, file.rows("SELECT digest, label, class FROM imports")
    return {digest: (label, home) for digest, label, item in rows if (home := classes.resolve(item)) != UNKNOWN}


def note(file: MemoryFile, incoming: PortableClass, class_id: int) -> None:
    file.run("REPLACE INTO imports VALUES (?, ?, ?)", incoming.digest, incoming.label_digest, class_id)


def skip_learners_ids(file: MemoryFile) -> None:
    file.run("UPDATE facts SET value = value + ? WHERE key IN ('next_view', 'next_strand')", LEARNERS_IDS)


def add_class(file: MemoryFile, incoming: PortableClass, rows: np.ndarray, keep_ids: bool) -> int:
    """Make an unnamed class of these rows of the views, with its merges, so that `split` can take them back."""
    views, record = incoming.views, incoming.record
    class_id = _new_class(file, record.id * keep_ids)
    edits.widen_spacing(file, class_id, record.spacing)
    ids = file.metadata("next_view") + np.arange(len(rows))
    tracklets = file.metadata("next_strand") + np.unique(views.tracklets[rows], return_inverse=True)[1]
    embeddings = views.embeddings if record.embedding == file.metadata("embedding") else None
    for row, view, tracklet in zip(rows.tolist(), ids.tolist(), tracklets.tolist(), strict=True):
        embedding = embeddings[row] if embeddings is not None and views.embedded[row] else None
        content = views.signatures[row], views.sketches[row], incoming.pictures[row], embedding
        insert(file, NewView(view, class_id, tracklet, *content))
    file.run_each("UPDATE views SET pinned = 1 WHERE id = ?", [(view,) for view in ids[views.pinned[rows]].tolist()])
    file.set_metadata("next_view", int(ids.max()) + 1)
    file.set_metadata("next_strand", int(tracklets.max()) + 1)
    if views.model:
        views.model.renumbered(dict(zip(views.ids[rows].tolist(), ids.tolist(), strict=True))).save(file, class_id)
    for merged in record.merged:
        if own := ids[views.origins[rows] == merged.id].tolist():
            part = _new_class(file, merged.id * keep_ids)
            # Once split off, it would read as one with a local class of its name.
            name = "" if file.value("SELECT 1 FROM classes WHERE name = ?", merged.name) else merged.name
            file.run("UPDATE classes SET name = ?, successor = ? WHERE id = ?", name, class_id, part)
            file.run_each("UPDATE views SET former = ? WHERE id = ?", [(part, view) for view in own])
            file.run("INSERT INTO merges VALUES (NULL, ?, ?, ?)", part, merged.gave_name, file.metadata("next_view"))
    return class_id


def _new_class(file: MemoryFile, wanted: int) -> int:
    """With the wanted id, if that is above 0 and free."""
    if wanted <= 0 or not file.run("INSERT OR IGNORE INTO classes (id) VALUES (?)", wanted).rowcount:
        wanted = edits.new_class(file)
    file.touch(wanted)
    return wanted


def add_kind(file: MemoryFile, name: str, wanted: int) -> int:
    """The kind of this name, or a new one, with the wanted id if that is above 0 and free."""
    if name and (kind := file.value("SELECT min(id) FROM kinds WHERE name = ? AND successor IS NULL", name)):
        return kind
    is_free = wanted > 0 and not file.value("SELECT 1 FROM kinds WHERE id = ?", wanted)
    kind = wanted if is_free else file.value("SELECT coalesce(max(id), 0) + 1 FROM kinds")
    file.run("INSERT INTO kinds (id, name) VALUES (?, ?)", kind, name)
    return kind


def set_kind(file: MemoryFile, class_id: int, kind: int, pinned: bool) -> None:
    file.run("UPDATE classes SET kind = ?, kind_pinned = ? WHERE id = ?", kind, pinned, class_id)


def set_label(file: MemoryFile, class_id: int, name: str, ignored: bool) -> None:
    file.run("UPDATE classes SET name = ? WHERE id = ?", name, class_id)
    edits.set_flag(file, class_id, IGNORED, ignored)


def take_out(file: MemoryFile, view_ids: Collection[int], class_ids: Collection[int]) -> set[int]:
    """Delete an import's views, wherever learning has put them, and blank its classes. Gives the classes it changed.

    Local classes that learning has joined to those come back. Views learned into them since stay, with no name.
    """
    classes = Registry.read(file).classes
    oldest = min(class_ids)
    local = [item for item, entry in classes.entries.items() if item < oldest and entry.successor in class_ids]
    changed = {*class_ids, *(item for item in local if joins.take_back(file, item))}
    changed |= view_rows.classes_of(file, view_ids)
    file.run("DELETE FROM views WHERE id IN (SELECT value FROM json_each(?))", json.dumps(list(view_ids)))
    questions.save(file, [], replacing=class_ids)
    for item in class_ids:
        file.run("UPDATE classes SET name = '', kind_pinned = 0 WHERE id = ?", item)
        edits.set_flag(file, item, UNDONE, not edits.has_views(file, item))
    return changed
