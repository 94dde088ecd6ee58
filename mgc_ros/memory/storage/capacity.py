"""Keep the memory within its caps on views, by evicting the most redundant ones. Pinned views are never evicted."""

import heapq
import logging
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mgc_ros.clustering.distances import pairwise_distances
from mgc_ros.memory.settings import MemorySettings
from mgc_ros.memory.storage import edits
from mgc_ros.memory.storage.class_views import ClassViews
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.view_spacing import DistanceScale
from mgc_ros.records import UNKNOWN

MAX_UNASSIGNED_VIEWS = 500  # views with no class yet; the oldest are evicted first
MAX_UNASSIGNED_SHARE = 0.25  # of `max_views`, at most
MIN_UNPINNED_SHARE = 0.25  # of `max_class_views`: room beside the pinned views, so that a full class still learns

log = logging.getLogger(__name__)


class Caps(NamedTuple):
    """They belong to the file, so that opening it with other settings deletes nothing."""

    max_views: int = MemorySettings.max_views
    max_class_views: int = MemorySettings.max_class_views

    @classmethod
    def read(cls, file: MemoryFile) -> "Caps":
        return cls(*file.rows("SELECT max_views, max_class_views FROM memory")[0])

    def save(self, file: MemoryFile) -> None:
        file.run("UPDATE memory SET max_views = ?, max_class_views = ?", *self)


def caps_for(file: MemoryFile, settings: MemorySettings) -> Caps:
    """The caps to learn with. A new memory takes the settings. Later, a setting can only raise its cap."""
    if not file.metadata("signature"):
        return Caps(settings.max_views, settings.max_class_views)
    caps = Caps.read(file)._asdict()
    for name, cap in caps.items():
        if (asked := getattr(settings, name)) != getattr(Caps(), name):
            caps[name] = max(cap, asked)
            if asked < cap:
                log.warning(f"{file.path} keeps its own {name} of {cap}, not {asked}: `mgc memory shrink` lowers it")
    return Caps(**caps)


def has_room(views_by_class: Mapping[int, ClassViews], caps: Caps) -> bool:
    """False if pinned views fill the memory, so that a new class would be evicted at once."""
    return any(sum(map(count, views_by_class.values())) < caps.max_views for count in (len, _pinned))


def exceeded(views_by_class: Mapping[int, ClassViews], caps: Caps) -> bool:
    sizes = {item: len(views.ids) for item, views in views_by_class.items()}
    large = (item for item, size in sizes.items() if size > caps.max_class_views or item == UNKNOWN)
    return sum(sizes.values()) > caps.max_views or any(sizes[it] > _cap(it, views_by_class[it], caps) for it in large)


def enforce(file: MemoryFile, views_by_class: Mapping[int, ClassViews], caps: Caps, scale: DistanceScale) -> None:
    for class_id, quota in quotas(views_by_class, caps).items():
        class_views = views_by_class[class_id]
        if quota == len(class_views):
            continue
        if class_id == UNKNOWN:
            dropped = class_views.ids[: len(class_views) - quota]
        elif not quota:
            edits.retire(file, class_id, UNKNOWN, edits.LEARNING)
            continue
        else:
            points, pinned = class_views.points(scale), class_views.pinned
            free = np.flatnonzero(~pinned)
            gaps = pairwise_distances(points[free], points[pinned]).min(axis=1) if pinned.any() else None
            kept, spacing = farthest_point_sample(points[free], quota - _pinned(class_views), gaps=gaps)
            dropped = class_views.ids[np.delete(free, kept)]
            edits.widen_spacing(file, class_id, spacing)
        file.run_each("DELETE FROM views WHERE id = ?", [(view,) for view in dropped.tolist()])
        file.touch(class_id)


def quotas(views_by_class: Mapping[int, ClassViews], caps: Caps) -> dict[int, int]:
    """How many views each class may keep.

    The largest classes shrink first. Once each has only one view or its pinned ones, the oldest with none pinned go.
    """
    allowed = {item: min(len(views), _cap(item, views, caps)) for item, views in views_by_class.items()}
    pinned = {item: _pinned(views) for item, views in views_by_class.items()}
    excess = sum(allowed.values()) - caps.max_views
    largest = [(-quota, item) for item, quota in allowed.items() if quota]
    heapq.heapify(largest)
    while excess > 0 and largest:
        _, item = heapq.heappop(largest)
        if allowed[item] > max(pinned[item], item != UNKNOWN):
            allowed[item] -= 1
            excess -= 1
            heapq.heappush(largest, (-allowed[item], item))
    spare = sorted(item for item in allowed if item != UNKNOWN and not pinned[item])
    return allowed | dict.fromkeys(spare[: max(excess, 0)], 0)


def _pinned(class_views: ClassViews) -> int:
    return int(np.count_nonzero(class_views.pinned))


def _cap(class_id: int, class_views: ClassViews, caps: Caps) -> int:
    if class_id == UNKNOWN:
        return min(MAX_UNASSIGNED_VIEWS, int(MAX_UNASSIGNED_SHARE * caps.max_views))
    return max(caps.max_class_views, _pinned(class_views) + int(MIN_UNPINNED_SHARE * caps.max_class_views))


def farthest_point_sample(
    points: np.ndarray, most: int, first: int = 0, gaps: np.ndarray | None = None, least: float = 0
) -> tuple[list[int], float]:
    """Choose up to `most` rows, each the farthest from those before. Also gives the largest gap left to any other row.

    `gaps` gives each row's distance from views that are kept anyway. Rows within `least` of a kept one are left out.
    """
    kept: list[int] = []
    if gaps is None:
        kept, gaps = [first], np.linalg.norm(points - points[first], axis=1)
        gaps[first] = -1
    while len(kept) < most and gaps.max() >= least:
        kept.append(row := int(gaps.argmax()))
        gaps = np.minimum(gaps, np.linalg.norm(points - points[row], axis=1))
        gaps[row] = -1
    return kept, max(float(gaps.max()), 0)
