"""Set a memory's caps, and thin it to fit them. Nothing else lowers a cap."""

from mgc_ros.errors import InputError
from mgc_ros.memory.editing.rebuilding import describer_of
from mgc_ros.memory.settings import MemorySettings
from mgc_ros.memory.storage import capacity, view_rows
from mgc_ros.memory.storage.class_views import ClassViews
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.storage.registry import Registry
from mgc_ros.memory.view_spacing import DistanceScale
from mgc_ros.records import UNKNOWN


def shrink(file: MemoryFile, max_views: int | None, max_class_views: int | None) -> tuple[capacity.Caps, int]:
    """A cap that is None stays as it is. Gives the caps, and the number of views deleted. It never deletes a class."""
    asked = {"max_views": max_views, "max_class_views": max_class_views}
    given = {name: cap for name, cap in asked.items() if cap is not None}
    if not given:
        now = capacity.Caps.read(file)
        raise InputError(f"give a cap to set. Now max_views is {now.max_views}, max_class_views {now.max_class_views}")
    MemorySettings.pick(given)  # checks the ranges
    describer = describer_of(file)
    with file.writing():
        caps, before = capacity.Caps.read(file)._replace(**given), view_rows.count(file)
        living = Registry.read(file).classes.living
        views_by_class = {item: ClassViews.read(file, item, describer.size) for item in (UNKNOWN, *living)}
        least = sum(max(int(views_by_class[item].pinned.sum()), 1) for item in living)
        if max_views is not None and max_views < least:
            raise InputError(f"its classes and taught views need {least} views or more: forget some classes first")
        caps.save(file)
        capacity.enforce(file, views_by_class, caps, DistanceScale.of(describer))
        deleted = before - view_rows.count(file)
    if deleted:
        file.compact()
    return caps, deleted
