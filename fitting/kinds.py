"""Fit the parameters of kinds by grid search: python -m fitting.kinds

Each set is grouped with its true objects as classes, with the classes that `mgc discover` finds, and with one object
of each category. Sets with depth also serve without it.
Each set is then scored by a fit that left it out.
"""

import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks.cache import cached
from benchmarks.common import DATA, mgc, read_rows
from benchmarks.tables import markdown
from mgc_ros.clustering.kind_graph import FITTED_PATH, Parameters, gather, hierarchy_of, input_name, links_of
from mgc_ros.features.describer import Describer
from mgc_ros.features.embedding import Embedder
from mgc_ros.sources.crops import read_crops

STRIDES = {"eth40": 1, "turntable": 5, "washington": 4}  # every nth view is used
MIXED_CATEGORY = "ornament"  # its objects have no shape in common
TEXTURES, EMBEDDINGS = (0, 0.15, 0.3, 0.5), (0.6, 0.8, 0.95)
# Of equally good parameters the first are taken, so the highest cut.
LONGEST_LINKS, MIN_SHARES, CUTS = (
    (0.8, 0.9, 1.0, 1.1),
    (0.15, 0.2, 0.3, 0.4),
    (1.1, 1.0, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3),
)
DESCRIBER = Describer()
Scores = dict[Parameters, np.ndarray]  # the ARI for each way of forming classes
DISCOVERED = 1  # the way that a user meets, among `classings`


@dataclass(frozen=True, eq=False)
class Views:
    objects: np.ndarray
    categories: np.ndarray
    discovered: np.ndarray  # classes
    signatures: dict[bool, np.ndarray]  # with depth, if the set has any, and without
    embeddings: np.ndarray


def by_sample(path: Path) -> dict[str, dict[str, str]]:
    return {row["sample"]: row for row in read_rows(path)}


def views_of(name: str) -> Views:
    with tempfile.TemporaryDirectory() as out:
        mgc("discover", DATA / name, "--out", out)
        truth, found = by_sample(DATA / name / "truth.csv"), by_sample(Path(out, "labels.csv"))
    samples, crops = zip(*list(read_crops(DATA / name))[:: STRIDES[name]], strict=True)
    embeddings = cached(f"kinds_{name}", lambda: Embedder("facebook/dinov2-small").embed(crops))
    signatures = {False: np.array([DESCRIBER.signature(replace(crop, depth=None)) for crop in crops])}
    if crops[0].depth is not None:
        signatures[True] = np.array([DESCRIBER.signature(crop) for crop in crops])
    objects, categories = (np.array([truth[sample][key] for sample in samples]) for key in ("identity", "category"))
    discovered = np.array([found[sample]["class"] for sample in samples])
    return Views(objects, categories, discovered, signatures, embeddings)


def classings(views: Views) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The rows that take part, and their classes."""
    everything = np.arange(len(views.objects))
    few = np.flatnonzero(np.isin(views.objects, views.objects[np.unique(views.categories, return_index=True)[1]]))
    for rows, classes in ((everything, views.objects), (everything, views.discovered), (few, views.discovered)):
        yield rows, np.unique(classes[rows], return_inverse=True)[1]


def scores_of(views: Views, depth: bool, embedded: bool) -> Scores:
    scores: dict[Parameters, list[float]] = {}
    for rows, classes in classings(views):
        inputs = views.signatures[depth][rows], DESCRIBER.blocks, views.embeddings[rows] if embedded else None
        scored = views.categories[rows] != MIXED_CATEGORY
        truth, known = np.unique(views.categories[rows][scored], return_inverse=True)[1], {}
        for weights in product([0], EMBEDDINGS) if embedded else product(TEXTURES, [0]):
            links = links_of(*inputs, classes, Parameters(*weights, 0, 0, 0))
            for limits in product(LONGEST_LINKS, MIN_SHARES):
                groups = gather(links, classes.max() + 1, Parameters(*weights, *limits, 0))[classes]
                hierarchy = hierarchy_of(*inputs, groups)
                for cut in CUTS:
                    kinds = hierarchy.cut(cut)[groups][scored]
                    if (key := kinds.tobytes()) not in known:
                        known[key] = adjusted_rand_score(truth, kinds)
                    scores.setdefault(Parameters(*weights, *limits, cut), []).append(known[key])
    return {parameters: np.array(values) for parameters, values in scores.items()}


def best(scores: dict[str, Scores]) -> Parameters:
    """eth40 counts twice: it is the only set that really has no depth, for which the other two are stand-ins."""
    counted = [own for name, own in scores.items() for _ in range(1 + (name == "eth40"))]
    return max(counted[0], key=lambda parameters: np.mean([own[parameters] for own in counted]))


def main() -> None:
    sets, fitted, rows = {name: views_of(name) for name in STRIDES}, {}, []
    for depth, embedded in product((True, False), (False, True)):
        scores = {name: scores_of(views, depth, embedded) for name, views in sets.items() if depth in views.signatures}
        chosen = best(scores)
        fitted[input_name(depth, embedded)] = chosen._asdict()
        for name, own in scores.items():
            left_out = best({other: scores[other] for other in scores if other != name})
            rows.append([name, input_name(depth, embedded), *own[left_out].tolist(), *own[chosen].tolist()])
    FITTED_PATH.write_text(json.dumps(fitted, indent=1) + "\n")
    classes = ("objects", "discovered", "one of each")
    print(markdown(["ARI", "Input", *(f"{how}: {c}" for how in ("Left out", "Fitted") for c in classes)], rows))


if __name__ == "__main__":
    main()
