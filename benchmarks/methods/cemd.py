"""Whether CEMD, the thesis's distance, finds better neighbours than cheaper distances do."""

from collections.abc import Iterator

import numpy as np

from benchmarks.common import QUICK
from benchmarks.inputs.crops import signatures_of, turntable_crops
from benchmarks.tables import LEFT_OUT, REAL, WITH_HINDSIGHT, Part, Table
from mgc_ros import CEMD
from mgc_ros.clustering.neighbour_graph import Space

NEIGHBOURS = 10
METRICS = {"euclidean": "Euclidean", "l1": "L1", "cemd": "CEMD"}
CHECKED_STRIDE = 200  # a search without the shortlist is too slow for every row


def measure() -> Iterator[Part]:
    yield f"""The share of each published signature's {NEIGHBOURS} nearest that show the same object, on `turntable` and
    `washington` together. CEMD searches only a shortlist made by L1, and the last figure is the share of its true
    nearest that are on that list. [Single steps](#single-steps) has its speed."""
    sets = {name: turntable_crops(name, 20 if QUICK else 1) for name in ("turntable", "washington")}
    signatures = np.vstack([signatures_of(it.crops, "published") for it in sets.values()])
    objects = np.concatenate([np.char.add(name, it.objects) for name, it in sets.items()])
    found = (Space(signatures, metric).neighbours(NEIGHBOURS).rows for metric in METRICS)
    row = [np.mean(objects[rows] == objects[:, None]) for rows in found]
    distance = CEMD().fit(signatures)
    limits = np.sort(distance.pairwise(signatures[::CHECKED_STRIDE], signatures), axis=1)[:, [NEIGHBOURS]]
    row.append(np.mean(distance.neighbours(signatures, NEIGHBOURS)[1][::CHECKED_STRIDE] <= limits * 1.0001))
    yield Table(REAL | WITH_HINDSIGHT | LEFT_OUT, [*METRICS.values(), "On the shortlist"], [row])
