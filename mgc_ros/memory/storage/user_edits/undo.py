"""Take back a person's last edit."""

from collections import Counter, defaultdict

from mgc_ros.errors import InputError
from mgc_ros.memory.storage import edits
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.storage.edits import OTHER_EDIT, PERSON, announce
from mgc_ros.memory.storage.registry import UNDONE, IdTable, Registry
from mgc_ros.memory.storage.user_edits import history
from mgc_ros.memory.storage.user_edits.later_views import share_out
from mgc_ros.records import UNKNOWN


def undo(file: MemoryFile) -> str:
    """Gives the description of the edit. After `forget` it refuses once, so that no other edit is undone by mistake."""
    with file.writing():
        if (edit := history.pop(file)) is None:
            raise InputError("there is no edit to undo")
        if edit.changes is not None:
            _restore(file, edit)
            return edit.description
        earlier = history.last(file)
    next_step = f". Undo again to take back the edit before it: {earlier.description}" if earlier else ""
    raise InputError(f"the last edit was `forget`, which cannot be undone{next_step}")


def _restore(file: MemoryFile, edit: history.Edit) -> None:
    assert edit.changes is not None
    before = Registry.read(file).classes
    old_places, new_places = ({row[0]: row[1] for row in rows} for rows in edit.changes.get("places", ([], [])))
    sources: dict[int, Counter[int]] = defaultdict(Counter)  # where the views that the edit gave a class came from
    for view, target in new_places.items():
        if old_places.get(view, target) != target:
            sources[target][old_places[view]] += 1
    query = "SELECT id FROM views WHERE class = ? AND NOT pinned"
    later = {target: [view for (view,) in file.rows(query, target)] for target in sources}
    history.restore(file, edit.changes)
    old_names, new_names = ({row[0] for row in rows} for rows in edit.changes.get("names", ([], [])))
    made = new_names - old_names
    for target, counts in sources.items():
        homes = [item for item, _ in counts.most_common() if item != UNKNOWN]
        if later[target] and homes:
            share_out(file, later[target], target, homes)
        if target in made:
            file.run("UPDATE classes SET name = '' WHERE id = ?", target)
            edits.set_flag(file, target, UNDONE, True)
            edits.retire(file, target, homes[0] if homes else UNKNOWN, PERSON)
    old_kinds, new_kinds = ({row[0] for row in rows} for rows in edit.changes.get("kinds", ([], [])))
    file.run_each("UPDATE kinds SET name = '' WHERE id = ?", [(kind,) for kind in new_kinds - old_kinds])
    if imported := new_places.keys() - old_places.keys():
        from mgc_ros.memory.storage.user_edits.imports import take_out  # slow to import

        edit.classes = sorted({*edit.classes, *take_out(file, imported, made)} - {UNKNOWN})
    file.touch(UNKNOWN, *edit.classes)
    for item in Registry.read(file).classes.living:
        if item in edit.classes and not edits.has_views(file, item):  # they were moved on, and forgotten
            edits.retire(file, item, UNKNOWN, PERSON)
    _announce_changes(file, [item for item in edit.classes if item not in made], before)


def _announce_changes(file: MemoryFile, class_ids: list[int], before: IdTable) -> None:
    after = Registry.read(file).classes
    for item in class_ids:
        was, now = before.display_id(item), after.display_id(item)
        if was != item == now:
            announce(file, "split", was, item)
        elif was == item != now != UNKNOWN:
            announce(file, "merge", item, now)
        if after.resolve(item) == item:
            announce(file, "name" if before.name(item) != after.name(item) else OTHER_EDIT, item)
