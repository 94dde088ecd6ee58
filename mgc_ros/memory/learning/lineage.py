"""Carry ids over from one grouping to the next. Classes and kinds both keep their ids this way."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from mgc_ros.records.tracks import UNKNOWN


@dataclass(frozen=True)
class Lineage:
    """Ids below -1 stand for new ones that the file has yet to give out."""

    ids: list[int]  # of each item
    merged: dict[int, int] = field(default_factory=dict)  # an id that ends → its successor
    born: dict[int, int] = field(default_factory=dict)  # a new id → the id that it splits from, or -1


def carry_ids(old: np.ndarray, groups: np.ndarray, weights: np.ndarray, pinned: np.ndarray) -> Lineage:
    """Give each group the id that most of it had. A pinned item, or one in group -1, keeps its own.

    An id goes to the group with most of its weight, unless pinned items hold it. Where several ids go to one group, the
    oldest lives on, and a pinned one before that.
    """
    members = defaultdict(list)
    homes: dict[int, Counter[int]] = defaultdict(Counter)
    for index, (before, group) in enumerate(zip(old.tolist(), groups.tolist(), strict=True)):
        if group != UNKNOWN:
            members[group].append(index)
            homes[before][group] += weights[index]
    held = set(old[pinned | (groups == UNKNOWN)].tolist())
    lineage = Lineage(old.tolist())
    for group, indices in members.items():
        shares: Counter[int] = Counter()
        for index in indices:
            if old[index] != UNKNOWN:
                shares[int(old[index])] += weights[index]
        ranked = [item for item, _ in shares.most_common()]
        anchors = [item for item in ranked if (pinned[indices] & (old[indices] == item)).any()]
        claims = [item for item in ranked if item not in held and homes[item].most_common(1)[0][0] == group]
        if anchors or claims:
            heir = anchors[0] if anchors else min(claims)
        else:
            heir = UNKNOWN - 1 - len(lineage.born)
            lineage.born[heir] = ranked[0] if ranked else UNKNOWN
        lineage.merged.update({item: heir for item in claims if item != heir})
        for index in indices:
            if old[index] not in anchors and not pinned[index]:
                lineage.ids[index] = heir
    return lineage
