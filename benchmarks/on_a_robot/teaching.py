"""How often the teaching page shows a foreign object in a class as one group, which one click selects."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from benchmarks.common import few_if_quick
from benchmarks.inputs.crops import signatures_of, turntable_crops
from benchmarks.tables import FITTED, REAL, WITH_HINDSIGHT, Part, Table
from mgc_ros.clustering.distances import pairwise_distances
from mgc_ros.teaching.grouping import Group, by_look

SETS = ("turntable", "lookalikes", "washington", "coil50", "eth40")
STRAYS = 8  # views of another object, in the class's own tracklet


def all_groups(groups: list[Group]) -> list[set[int]]:
    return [views for group in groups for views in (set(group.views), *all_groups(group.parts))]


def one_click(name: str) -> list[str]:
    """Each object takes in those that look most like it. Every second crop is a view, and a height a tracklet."""
    crops, things, heights = turntable_crops(name, stride=2)
    signatures, turns = signatures_of(crops), np.unique(np.c_[things, heights], axis=0, return_inverse=True)[1].ravel()
    found: dict[str, list[bool]] = defaultdict(list)
    for thing in np.unique(things):
        own = np.flatnonzero(things == thing)
        gaps = pairwise_distances(signatures[own], signatures)
        nearest = list(dict.fromkeys(things[gaps.min(axis=0).argsort()][len(own) :]))
        others = [np.flatnonzero(things == other) for other in nearest if other != thing][:3]
        first = min(int(gaps[:, others[0]].min(axis=0).argmin()), len(others[0]) - STRAYS)
        strays = others[0][first : first + STRAYS]
        for case, foreign in {"merged": others, "one": others[:1], "three": others, "strays": [strays]}.items():
            views, tracklets = np.concatenate([own, *foreign]), turns.copy()
            if case == "strays":
                tracklets[foreign[0]] = turns[own[gaps[:, foreign[0]].min(axis=1).argmin()]]
            origins = things[views] if case == "merged" else np.zeros(len(views))
            groups = all_groups(by_look(views, signatures[views], tracklets[views], origins))
            found[case] += [set(one.tolist()) in groups for one in foreign]
    return [f"`{name}`", *(f"{np.mean(hits):.0%}" for hits in found.values())]


def measure() -> Iterator[Part]:
    yield f"""Each object's class is given the one or three objects that look most like it, or {STRAYS} stray views of
    one. The figure is the share of those that are exactly one group on the class's page. The rest take more clicks to
    remove."""
    header = ["Set", "Three, by merges", "One, with no merge", "Three, with no merge", "Stray views"]
    yield Table(REAL | WITH_HINDSIGHT | FITTED, header, [one_click(name) for name in few_if_quick(SETS)])
