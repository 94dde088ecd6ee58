"""Keep the memory within its caps by thinning the views that say least."""

import heapq
from collections.abc import Mapping

import numpy as np

from mgc_ros.memory.settings import MemorySettings
from mgc_ros.memory.storage import edits
from mgc_ros.memory.storage.class_views import Manifold
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.storage.registry import LOOSE, NONE, Roster
from mgc_ros.memory.thresholds import Scale

MOST_LOOSE = 500  # views that wait for a second sighting; the oldest go first
LOOSE_SHARE = 0.25  # of `max_views`, at most


def _cap(class_id: int, settings: MemorySettings) -> int:
    return min(MOST_LOOSE, int(LOOSE_SHARE * settings.max_views)) if class_id == LOOSE else settings.max_class_views


def exceeded(manifolds: Mapping[int, Manifold], settings: MemorySettings) -> bool:
    sizes = {item: len(manifold.ids) for item, manifold in manifolds.items()}
    return sum(sizes.values()) > settings.max_views or any(size > _cap(item, settings) for item, size in sizes.items())


def enforce(
    file: MemoryFile, roster: Roster, manifolds: Mapping[int, Manifold], settings: MemorySettings, scale: Scale
) -> None:
    for class_id, quota in _quotas(roster, manifolds, settings).items():
        manifold = manifolds[class_id]
        if quota == len(manifold):
            continue
        if class_id == LOOSE:
            dropped = manifold.ids[: len(manifold) - quota]
        elif not quota:
            edits.retire(file, class_id, NONE, edits.LEARNING)
            continue
        else:
            kept, spacing = spread(manifold.points(scale), quota, first=int(manifold.pinned.argmax()))
            dropped = np.delete(manifold.ids, kept)
            file.run("UPDATE classes SET spacing = max(spacing, ?) WHERE id = ?", spacing, class_id)
        file.run_each("DELETE FROM views WHERE id = ?", [(view,) for view in dropped.tolist()])
        file.touch(class_id)


def _quotas(roster: Roster, manifolds: Mapping[int, Manifold], settings: MemorySettings) -> dict[int, int]:
    """The largest classes give way first. Once each has one view left, the oldest that no person has decided on go."""
    quotas = {item: min(len(manifold), _cap(item, settings)) for item, manifold in manifolds.items()}
    excess = sum(quotas.values()) - settings.max_views
    largest = [(-quota, item) for item, quota in quotas.items() if quota]
    heapq.heapify(largest)
    while excess > 0 and largest:
        _, item = heapq.heappop(largest)
        if quotas[item] > (item != LOOSE):
            quotas[item] -= 1
            excess -= 1
            heapq.heappush(largest, (-quotas[item], item))
    spare = [
        item for item in roster.classes.living if not roster.classes.name(item) and not manifolds[item].pinned.any()
    ]
    return quotas | dict.fromkeys(spare[: max(excess, 0)], 0)


def spread(
    points: np.ndarray, most: int, first: int = 0, gaps: np.ndarray | None = None, least: float = 0
) -> tuple[list[int], float]:
    """Rows that cover the others best, each the farthest from those before; and how far the worst covered one is.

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
