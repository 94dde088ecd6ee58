"""Keep the memory within its limits on views, by evicting the most redundant ones."""

import heapq
from collections.abc import Mapping

import numpy as np

from mgc_ros.memory.settings import MemorySettings
from mgc_ros.memory.storage import edits
from mgc_ros.memory.storage.class_views import ClassViews
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.storage.registry import Registry
from mgc_ros.memory.thresholds import DistanceScale
from mgc_ros.records import UNKNOWN

MAX_UNASSIGNED_VIEWS = 500  # views with no class yet; the oldest are evicted first
MAX_UNASSIGNED_SHARE = 0.25  # of `max_views`, at most


def _cap(class_id: int, settings: MemorySettings) -> int:
    return (
        min(MAX_UNASSIGNED_VIEWS, int(MAX_UNASSIGNED_SHARE * settings.max_views))
        if class_id == UNKNOWN
        else settings.max_class_views
    )


def exceeded(views_by_class: Mapping[int, ClassViews], settings: MemorySettings) -> bool:
    sizes = {item: len(class_views.ids) for item, class_views in views_by_class.items()}
    return sum(sizes.values()) > settings.max_views or any(size > _cap(item, settings) for item, size in sizes.items())


def enforce(
    file: MemoryFile,
    registry: Registry,
    views_by_class: Mapping[int, ClassViews],
    settings: MemorySettings,
    scale: DistanceScale,
) -> None:
    for class_id, quota in _quotas(registry, views_by_class, settings).items():
        class_views = views_by_class[class_id]
        if quota == len(class_views):
            continue
        if class_id == UNKNOWN:
            dropped = class_views.ids[: len(class_views) - quota]
        elif not quota:
            edits.retire(file, class_id, UNKNOWN, edits.LEARNING)
            continue
        else:
            kept, spacing = farthest_point_sample(
                class_views.points(scale), quota, first=int(class_views.pinned.argmax())
            )
            dropped = np.delete(class_views.ids, kept)
            edits.widen_spacing(file, class_id, spacing)
        file.run_each("DELETE FROM views WHERE id = ?", [(view,) for view in dropped.tolist()])
        file.touch(class_id)


def _quotas(registry: Registry, views_by_class: Mapping[int, ClassViews], settings: MemorySettings) -> dict[int, int]:
    """How many views each class may keep.

    The largest classes shrink first. Once each has one view left, the oldest that no person has edited are dropped.
    """
    quotas = {item: min(len(class_views), _cap(item, settings)) for item, class_views in views_by_class.items()}
    excess = sum(quotas.values()) - settings.max_views
    largest = [(-quota, item) for item, quota in quotas.items() if quota]
    heapq.heapify(largest)
    while excess > 0 and largest:
        _, item = heapq.heappop(largest)
        if quotas[item] > (item != UNKNOWN):
            quotas[item] -= 1
            excess -= 1
            heapq.heappush(largest, (-quotas[item], item))
    spare = [
        item
        for item in registry.classes.living
        if not registry.classes.name(item) and not views_by_class[item].pinned.any()
    ]
    return quotas | dict.fromkeys(spare[: max(excess, 0)], 0)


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
