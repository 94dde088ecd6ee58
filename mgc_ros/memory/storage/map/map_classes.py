"""Which class each stored instance belongs to now, and deleting instances. It does without NumPy, as edits do."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.storage.registry import Registry
from mgc_ros.records import UNKNOWN


def home_class(class_id: int, anchor_classes: Iterable[int], registry: Registry) -> int:
    """The living class that holds most of an instance's anchors; failing that, the one that its class has become."""
    homes = Counter(home for home in anchor_classes if home != UNKNOWN)
    return registry.classes.resolve(homes.most_common(1)[0][0] if homes else class_id)


def instance_classes(file: MemoryFile, since: int = -1) -> dict[int, int]:
    """By the id of each instance written after the revision `since`; -1 for one that never had a class.

    One whose class has ceased to exist is left out.
    """
    registry, anchor_classes = Registry.read(file), defaultdict(list)
    query = "SELECT instances.id, views.class FROM instances, json_each(anchors) JOIN views ON views.id = value"
    for item, class_id in file.rows(f"{query} WHERE instances.revision > ?", since):
        anchor_classes[item].append(class_id)
    return {
        item: home
        for item, class_id in file.rows("SELECT id, class FROM instances WHERE revision > ?", since)
        if (home := home_class(class_id, anchor_classes[item], registry)) != UNKNOWN or class_id == UNKNOWN
    }


def delete_instances(file: MemoryFile, ids: Iterable[int]) -> None:
    rows = [(item,) for item in ids]
    file.run_each("DELETE FROM instances WHERE id = ?", rows)
    file.run_each("DELETE FROM shapes WHERE instance = ?", rows)


@contextmanager
def erasing_forgotten(file: MemoryFile) -> Iterator[None]:
    """One transaction, which also erases the instances of the classes that the block forgets."""
    with file.writing():
        homes = instance_classes(file)  # while the views that tell them are still there
        yield
        resolve = Registry.read(file).classes.resolve
        kept = {item for item, home in homes.items() if home == UNKNOWN or resolve(home) != UNKNOWN}
        delete_instances(file, [item for (item,) in file.rows("SELECT id FROM instances") if item not in kept])
