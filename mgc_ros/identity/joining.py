"""Join the sets of views that are surely the same thing, and list the pairs that stay in doubt."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np

from mgc_ros.identity.cues import RIVALS, Comparison
from mgc_ros.identity.model import (
    COMPARED_CANDIDATES,
    LIKELY,
    SEEN_TOGETHER,
    SURE,
    WORTH_ASKING,
    SameObjectModel,
    probability_of,
)
from mgc_ros.identity.views import Views, near_gaps

EVEN = 0.5
MANY_VIEWS = 4  # with fewer, a group may be no more than a chance likeness
ALL_IN_PIECES = 0.5  # the share of groups that is joined if each thing is in two


@dataclass(eq=False)
class Group:
    """Views that are taken to show one thing, and what else is known of it."""

    views: Views
    decided: bool = False  # two decided groups are never joined
    changed: bool = True  # two groups that are as they were at the last joining are not compared again
    name: str = ""  # groups of one name are one thing, so neither is the other's rival
    companions: set[int] = field(default_factory=set)  # indices of the groups that were in a frame with it
    repeats: int | None = None  # the index of a group that already holds a duplicate of each of its views


class Pair(NamedTuple):
    one: int
    other: int
    probability: float


@dataclass(frozen=True, eq=False)
class Joining:
    """Groups are given by their indices. After a join, `one` stands for both."""

    labels: np.ndarray  # for each group, the one that stands for it in the end
    joins: list[Pair]  # in the order in which they were made
    doubts: list[Pair]  # among the groups that are left
    sizes: list[int]  # their views

    def usefulness(self, doubt: Pair) -> float:
        """Of asking a person about it. A yes is worth more the more views it brings together."""
        return doubt.probability * min(self.sizes[doubt.one], self.sizes[doubt.other]) ** 0.25


def join(model: SameObjectModel, groups: Sequence[Group], only_with_decided: bool = False) -> Joining:
    """Join in rounds, each group with its likeliest partner. A joined group is then judged anew, on all its views."""
    groups, labels, joins = list(groups), np.arange(len(groups)), list[Pair]()
    gaps = near_gaps([group.views for group in groups])
    for index, group in enumerate(groups):
        gaps[index, index] = np.inf
        if group.name:
            gaps[index, [other.name == group.name for other in groups]] = np.inf
    measured: dict[tuple[Group, Group], Comparison] = {}

    def rivals(one: int, other: int) -> list[float]:
        return [gap for index, gap in nearest[one].items() if index != other]

    def judged(one: int, other: int) -> Pair:
        if (key := (groups[one], groups[other])) not in measured:
            measured[key] = model.cues(key[0].views, key[1].views)
        both_ways = [model.log_odds(measured[key], rivals(a, b)) for a, b in ((one, other), (other, one))]
        together = any(labels[it] == b for a, b in ((one, other), (other, one)) for it in groups[a].companions)
        return Pair(one, other, probability_of(sum(both_ways) / 2 + together * SEEN_TOGETHER))

    def needed(one: int, other: int) -> float:
        for a, b in ((one, other), (other, one)):
            if (repeated := groups[a].repeats) is not None and labels[repeated] == b:
                return EVEN  # a second class of the same views would tell nothing apart
        return _needed(groups[one], groups[other], len(joins) / len(groups))

    while True:
        nearest = _nearest(gaps)
        pairs = [judged(*pair) for pair in _candidates(nearest, model.farthest, [group.changed for group in groups])]
        pairs.sort(key=lambda pair: -pair.probability)
        allowed = (1,) if only_with_decided else (0, 1)  # how many of a pair may be decided
        joinable = [it for it in pairs if groups[it.one].decided + groups[it.other].decided in allowed]
        chosen = _best_partners([pair for pair in joinable if pair.probability >= needed(pair.one, pair.other)])
        if not chosen:
            doubts = [pair for pair in pairs if pair.probability >= WORTH_ASKING]
            return Joining(labels, joins, doubts, [len(group.views) for group in groups])
        for one, other, _ in chosen:
            groups[one] = _united(groups[one], groups[other])
            labels[labels == other] = one
            gaps[one] = gaps[:, one] = np.minimum(gaps[one], gaps[other])
            gaps[other] = gaps[:, other] = gaps[one, one] = np.inf
        joins += chosen


def _needed(one: Group, other: Group, joined_share: float) -> float:
    """The probability at which two groups are joined, once that share of all groups has been joined to others.

    Where many things have proved to be in pieces, as in a batch from several heights, a likeness is more often one
    more piece. The limit then falls to even odds, for groups that have many views.
    """
    if one.name or other.name:
        return SURE
    shown = min(len(one.views), len(other.views), MANY_VIEWS) / MANY_VIEWS
    return LIKELY - (LIKELY - EVEN) * shown * min(joined_share / ALL_IN_PIECES, 1)


def _nearest(gaps: np.ndarray) -> list[dict[int, float]]:
    """For each group, its gaps to the few nearest by their indices, the nearest first."""
    order = np.argsort(gaps, axis=1, kind="stable")[:, : RIVALS + 1]
    rows = zip(order.tolist(), np.take_along_axis(gaps, order, axis=1).tolist(), strict=True)
    return [dict(zip(*row, strict=True)) for row in rows]


def _candidates(nearest: list[dict[int, float]], farthest: float, changed: list[bool]) -> list[tuple[int, int]]:
    return sorted(
        {
            (min(one, other), max(one, other))
            for one, others in enumerate(nearest)
            for other, gap in islice(others.items(), COMPARED_CANDIDATES)
            if gap < farthest and (changed[one] or changed[other])
        }
    )


def _best_partners(pairs: list[Pair]) -> list[Pair]:
    """Those of the pairs, which come likeliest first, in which neither group has a likelier partner."""
    chosen, taken = [], set[int]()
    for pair in pairs:
        if taken.isdisjoint(pair[:2]):
            chosen.append(pair)
        taken.update(pair[:2])
    return chosen


def _united(one: Group, other: Group) -> Group:
    views = Views.union([one.views, other.views])
    decided, name = one.decided or other.decided, one.name or other.name
    return Group(views, decided, True, name, one.companions | other.companions)
