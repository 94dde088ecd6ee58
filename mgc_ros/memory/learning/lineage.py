"""Carry the ids of classes and kinds over from one clustering to the next, and record their splits and merges."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from mgc_ros.clustering.labels import pairs_by_overlap, rows_by_label
from mgc_ros.records.tracks import UNKNOWN


@dataclass(frozen=True)
class Lineage:
    """The ids after a clustering. Ids below -1 are placeholders for new ones, which the database has yet to assign."""

    ids: list[int]  # of each item
    merged: dict[int, int] = field(default_factory=dict)  # an id that ends → its successor
    born: dict[int, int] = field(default_factory=dict)  # a new id → the id that it splits from, or UNKNOWN


def carry_ids(old: np.ndarray, groups: np.ndarray, weights: np.ndarray, pinned: np.ndarray) -> Lineage:
    """Give each new group an id, from the `old` ids of its items. A pinned item, or one in no group, keeps its own.

    An id goes to the group that has most of its weight, unless such an item keeps it. Where several ids go to one
    group, the id of a pinned item survives, or else the oldest.
    """
    known = (groups != UNKNOWN) & (old != UNKNOWN)
    main_group: dict[int, int] = {}
    ids_by_weight = defaultdict(list)
    old_ids, new_groups = pairs_by_overlap(old[known], groups[known], weights[known], ties_by_row=True)
    for old_id, group in zip(old_ids.tolist(), new_groups.tolist(), strict=True):
        main_group.setdefault(old_id, group)
        ids_by_weight[group].append(old_id)
    kept = set(old[pinned | (groups == UNKNOWN)].tolist())
    lineage, members = Lineage(old.tolist()), rows_by_label(groups)
    for group in dict.fromkeys(groups[groups != UNKNOWN].tolist()):  # in order of first appearance
        rows, ranked = members[group], ids_by_weight[group]
        pinned_ids = [item for item in ranked if (pinned[rows] & (old[rows] == item)).any()]
        inherited = [item for item in ranked if item not in kept and main_group[item] == group]
        if pinned_ids or inherited:
            group_id = pinned_ids[0] if pinned_ids else min(inherited)
        else:
            group_id = UNKNOWN - 1 - len(lineage.born)
            lineage.born[group_id] = ranked[0] if ranked else UNKNOWN
        lineage.merged.update({item: group_id for item in inherited if item != group_id})
        for row in rows:
            if old[row] not in pinned_ids and not pinned[row]:
                lineage.ids[row] = group_id
    return lineage
