"""Kinds against the true categories, with and without the learned embedding."""

import json
from collections.abc import Iterator

from benchmarks.common import QUICK
from benchmarks.tables import FITTED, LEFT_OUT, REAL, WITH_HINDSIGHT, Part, Table
from fitting.kinds import DISCOVERED, STRIDES, best, scores_of, views_of
from mgc_ros.clustering.kind_graph import FITTED_PATH, Parameters, input_name


def measure() -> Iterator[Part]:
    yield """The ARI of kinds against categories, over the classes that `mgc discover` finds. `eth40` has no depth.
    `turntable`'s ornaments have no shape in common, and are not scored. With `turntable` or `washington` left out, only
    the other has depth to fit on."""
    sets = {name: views_of(name) for name in (["washington"] if QUICK else STRIDES)}
    rows = {name: [f"`{name}`"] for name in sets}
    shipped = json.loads(FITTED_PATH.read_text())
    for embedded in False, True:
        for depth in False, True:
            scores = {
                name: scores_of(views, depth, embedded) for name, views in sets.items() if depth in views.signatures
            }
            for name in (name for name in scores if depth == max(sets[name].signatures)):
                others = scores if QUICK else {other: scores[other] for other in scores if other != name}
                fitted = Parameters(**shipped[input_name(depth, embedded)])
                rows[name] += [scores[name][parameters][DISCOVERED] for parameters in (best(others), fitted)]
    header = ["Set", "Left out", "Fitted", "With DINOv2-small: left out", "Fitted"]
    yield Table(REAL | WITH_HINDSIGHT | FITTED | LEFT_OUT, header, list(rows.values()))
