"""Fit the same-object model: `python -m fitting.identity [--without SET] [--out FILE]`.

The examples are pairs of sets of views, drawn as a memory meets them: each set against its nearest few in a small
collection. Simulated look-alikes carry half of the weight, and the real sets in MGC_DATA the rest.
"""

import argparse
import json
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import expit

from benchmarks.cache import cached
from fitting.identity_data import METHODS, REAL, SIMULATED, Collection, collection, cut_off, embeddings
from mgc_ros.features.describer import Describer
from mgc_ros.features.settings import FeatureSettings
from mgc_ros.ferns.patch import sketch_of
from mgc_ros.identity.cues import FARTHEST_RIVAL, Comparison, embedding_cues, rival_cues
from mgc_ros.identity.model import COMPARED_CANDIDATES, WEIGHTS, Formula, whole_log_odds
from mgc_ros.identity.views import Views, gaps_between
from mgc_ros.memory.storage.capacity import farthest_point_sample
from mgc_ros.memory.view_spacing import MIN_VIEW_GAP, DistanceScale

SIMULATED_SHARE = 0.5  # of the examples' weight
# Two members of these families weigh more: fruit and tableware are common, and no print parts them.
FAMILY_WEIGHTS = {"near_colour": 8.0, "other_shape": 16.0}
SAME_LOOK, SAME_PRINT = 0.35, -0.55  # with a lower gap and mismatch, drawn things differ only where it does not show
INDISTINGUISHABLE = "washington", {"apple_3", "apple_4"}  # two yellow apples, which would only teach doubt
REAL_PAIRS, SIMULATED_PAIRS, EPISODE_PAIRS = 2000, 700, 20  # from each collection, and from one draw of it
TURN_PAIRS_SHARE = 0.3  # pairs of whole turns that are added, for each of those
TURN_SHARE = 0.85  # of an object's turns, in such a draw
LOOK_ALIKE_SHARE = 0.6  # how often a simulated thing's look-alike is in the draw too
UNKNOWN_SHARE = 0.2  # how often a partial view is drawn although its object is not
STARTS = 3  # the loss has local minima
VETOES, PENALTY = 4, 2e-3  # the penalty is on the squared weights of the standardised cues
UNUSED_CUES = ("view",)
# A greater difference may never speak for a pair, nor a farther rival against it. The cues that tell the viewpoint,
# such as the shape, are left free: from the same viewpoint the print has to match, and from another it need not.
AGAINST = ("gap", "cover", "centres", "colour", "texture", "size", "rgb", "mismatch", "best_mismatch")
AGAINST += ("embedding_gap", "embedding_centres", "known_things")
FOR = ("first_rival", "near_rivals", "far_rivals")
CUT_OFF = (*SIMULATED[:4], *REAL)  # the collections that partial views are made from


Example = dict[str, Any]  # its `source`, the two `objects`, and `cues` by the inputs that a formula has
Draw = Callable[[Collection, bool, np.random.Generator], list[np.ndarray]]  # sets of rows, each of one object


def some_objects(data: Collection, share: float, simulated: bool, rng: np.random.Generator) -> np.ndarray:
    names = np.unique(data.objects)
    present = rng.random(len(names)) < share
    if simulated:  # look-alikes come in families, in a small collection as in a large one
        present[1::2] = present[::2] & (rng.random(len(names) // 2) < LOOK_ALIKE_SHARE)
    return names[present]


def draw_turns(data: Collection, simulated: bool, rng: np.random.Generator) -> list[np.ndarray]:
    """Whole turns, as growth leaves them. Two of one object never overlap, so they lie farther apart than arcs do."""
    return [
        np.flatnonzero((data.objects == name) & (data.turns == turn))
        for name in some_objects(data, rng.uniform(0.2, 1), simulated, rng)
        for turn in np.unique(data.turns[data.objects == name])
        if rng.random() < TURN_SHARE
    ]


def draw_arcs(data: Collection, simulated: bool, rng: np.random.Generator) -> list[np.ndarray]:
    """Sets of rows with none in common, each of one object. Their sizes and their number vary from draw to draw."""
    length, share = max(np.exp(rng.uniform(-0.5, 4.5)), 1), rng.uniform(0.2, 1) ** 2
    most, sets = rng.choice([2, 2, 3, 6]), []
    for name in some_objects(data, share, simulated, rng):
        arcs = []
        for turn in np.unique(data.turns[data.objects == name]):
            rows = np.flatnonzero((data.objects == name) & (data.turns == turn))
            ends = np.cumsum((length * np.exp(rng.normal(0, 0.8, len(rows)))).astype(int).clip(1))
            arcs += np.split(rows, ends[ends < len(rows)])
        shuffled = (arcs[index] for index in rng.permutation(len(arcs)))
        for _ in range(rng.integers(1, most + 1)):
            if taken := list(islice(shuffled, rng.choice([1, 1, 1, 2, 4]))):
                sets.append(np.concatenate(taken))
    return sets


def episodes(
    name: str, method: str, draw: Draw, rng: np.random.Generator
) -> Iterator[tuple[list[np.ndarray], list[Views]]]:
    """Draws, thinned as the memory thins views: the rows of each set, and the sets."""
    data, scale = collection(name), DistanceScale.of(Describer(FeatureSettings(method=method)))
    signatures = data.signatures[method]
    points = scale.with_sketch(signatures, np.array([sketch_of(patch) for patch in data.patches]))
    while True:
        drawn = draw(data, name in SIMULATED, rng)
        if rows := [some[farthest_point_sample(points[some], len(some), least=MIN_VIEW_GAP)[0]] for some in drawn]:
            yield rows, [Views(signatures[some], data.patches[some]) for some in rows]


def nearest(gaps: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Some of the rows and columns that the model would be asked about."""
    pairs = [(i, j) for i, row in enumerate(gaps) for j in np.argsort(row)[:COMPARED_CANDIDATES]]
    return rng.permutation([pair for pair in pairs if gaps[pair] < FARTHEST_RIVAL])[:EPISODE_PAIRS]


def whole_examples(name: str, method: str, draw: Draw) -> Iterator[Example]:
    objects, describer, rng = (
        collection(name).objects,
        Describer(FeatureSettings(method=method)),
        np.random.default_rng(0),
    )
    embedded = embeddings(name) if name in REAL else {}
    for rows, sets in episodes(name, method, draw, rng):
        gaps = gaps_between(sets, sets) / describer.unit + np.diag(np.full(len(sets), np.inf))
        for i, j in nearest(gaps, rng):
            comparison = Comparison(sets[i], sets[j], describer.unit, describer.blocks)
            rivals = rival_cues(np.delete(gaps[i], j))
            cues = {"patches": comparison.all_cues() | rivals, "signatures": comparison.signature_cues | rivals}
            if all(vectors := [[embedded[row] for row in rows[k] if row in embedded] for k in (i, j)]):
                cues["embeddings"] = embedding_cues(*map(np.array, vectors))
            yield {"source": name, "objects": (objects[rows[i][0]], objects[rows[j][0]]), "cues": cues}


def partial_examples(name: str, method: str) -> Iterator[Example]:
    objects, describer, rng = (
        collection(name).objects,
        Describer(FeatureSettings(method=method)),
        np.random.default_rng(1),
    )
    cut_rows, cut = cut_off(name)
    for rows, sets in episodes(name, method, draw_arcs, rng):
        unseen = np.flatnonzero(~np.isin(cut_rows, np.concatenate(rows)))
        present = np.isin(cut.objects[unseen], objects[np.concatenate(rows)])
        chosen = rng.permutation(unseen[present | (rng.random(len(unseen)) < UNKNOWN_SHARE)])[: EPISODE_PAIRS // 4]
        queries = [Views(cut.signatures[method][[k]], cut.patches[[k]], partial=True) for k in chosen]
        for i, j in nearest(gaps := gaps_between(queries, sets) / describer.unit, rng):
            comparison = Comparison(queries[i], sets[j], describer.unit, describer.blocks)
            cues = comparison.all_cues() | rival_cues(np.delete(gaps[i], j))
            yield {"source": name, "objects": (cut.objects[chosen[i]], objects[rows[j][0]]), "cues": {"partial": cues}}


def examples(name: str, method: str) -> list[Example]:
    count = (REAL_PAIRS if name in REAL else SIMULATED_PAIRS) // (1 if method == "default" else 4)
    found = cached(f"{name}_{method}_pairs", lambda: list(islice(whole_examples(name, method, draw_arcs), count)))
    turns = whole_examples(name, method, draw_turns)
    found += cached(f"{name}_{method}_turns", lambda: list(islice(turns, int(TURN_PAIRS_SHARE * count))))
    if name in CUT_OFF:
        found += cached(f"{name}_{method}_partial", lambda: list(islice(partial_examples(name, method), count // 2)))
    return found


def is_same(example: Example) -> bool:
    return len(set(example["objects"])) == 1


def importance(example: Example) -> float:
    """Its weight against the other examples of its source."""
    one, other = example["objects"]
    if example["source"] not in SIMULATED:
        return float((example["source"], {one, other}) != INDISTINGUISHABLE)
    if one == other:
        return 1
    cues = example["cues"].get("patches", {})
    if cues and np.exp(cues["gap"]) < SAME_LOOK and cues["best_mismatch"] < SAME_PRINT:
        return 0
    return FAMILY_WEIGHTS.get("_".join(one.split("_")[:2]), 1) if one[:-1] == other[:-1] else 1


def fit(chosen: list[Example], inputs: str, vetoes: int = VETOES, base: dict[str, Formula] | None = None) -> Formula:
    """By penalised maximum likelihood. With `base` formulas, it gives what is to be added to theirs."""
    chosen = [example for example in chosen if inputs in example["cues"]]
    cues = [example["cues"][inputs] for example in chosen]
    offsets = np.array([whole_log_odds(base, example["cues"]["patches"]) if base else 0 for example in chosen])
    same, simulated = np.array([(is_same(example), example["source"] in SIMULATED) for example in chosen]).T
    weights = np.where(simulated, SIMULATED_SHARE / max(simulated.sum(), 1), (1 - SIMULATED_SHARE) / (~simulated).sum())
    weights = weights * [importance(example) for example in chosen]
    names = tuple(name for name in cues[0] if name not in UNUSED_CUES)
    values = np.array([[row[name] for name in names] for row in cues])
    mean, deviation = values.mean(axis=0), np.where(values.std(axis=0) > 0, values.std(axis=0), np.inf)
    standard, shape = np.c_[(values - mean) / deviation, np.ones(len(values))], (1 + vetoes, len(names) + 1)
    penalty, weights = PENALTY * np.r_[np.ones(len(names)), 0], weights / weights.sum()

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        matrix = flat.reshape(shape)
        sums = matrix @ standard.T
        powers = np.exp(sums[1:].clip(max=50))
        log_odds = offsets + sums[0] - np.log1p(powers).sum(axis=0)
        slopes = np.vstack([np.ones(len(standard)), -powers / (1 + powers)]) * weights * (expit(log_odds) - same)
        value = weights @ (np.logaddexp(0, log_odds) - same * log_odds) + (penalty * matrix**2).sum() / 2
        return value, (slopes @ standard + penalty * matrix).ravel()

    signs = np.outer([1] + [-1] * vetoes, [(name in FOR) - (name in AGAINST) for name in (*names, "")]).ravel()
    bounds = Bounds(np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf))
    starts = np.random.default_rng(0).normal(0, 0.3, (STARTS if inputs == "patches" else 1, len(signs)))
    tries = [
        minimize(loss, np.where(signs, abs(start) * signs, start), jac=True, bounds=bounds, options={"maxiter": 300})
        for start in starts
    ]
    matrix = min(tries, key=lambda result: result.fun).x.reshape(shape)
    scaled = matrix[:, :-1] / deviation
    return Formula(names, np.c_[scaled, matrix[:, -1] - scaled @ mean])


def formulas(method: str, without: str | None) -> dict[str, Formula]:
    chosen = [it for name in (*SIMULATED, *REAL) if name != without for it in examples(name, method)]
    fitted = {inputs: fit(chosen, inputs) for inputs in ("signatures", "patches", "partial")}
    # A network's embeddings of drawn things say little about real ones, so these three numbers come from real sets.
    return fitted | {"embeddings": fit(chosen, "embeddings", vetoes=0, base=fitted)}


def write(path: Path, without: str | None = None, methods: tuple[str, ...] = METHODS) -> None:
    """For each cue: its weight in the sum, then in each veto."""
    fitted = {
        method: {
            inputs: dict(zip((*formula.cues, "constant"), formula.weights.T.round(3).tolist(), strict=True))
            for inputs, formula in formulas(method, without).items()
        }
        for method in methods
    }
    path.write_text(re.sub(r"\n {4,}|\n {3}(?=\])", " ", json.dumps(fitted, indent=1)) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--without", choices=REAL, help="leave this set out")
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    arguments = parser.parse_args()
    write(arguments.out, arguments.without)
