"""Fit the same-object model: `python -m fitting.identity [--without SET] [--out FILE]`.

The examples are pairs of sets of views, drawn as a memory meets them: each set against its nearest few in a small
collection. Simulated look-alikes carry most of the weight, and the real sets in MGC_DATA the rest.
"""

import argparse
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import expit

from fitting.identity_data import REAL, SIMULATED, Collection, cached, collection
from mgc_ros.features.describer import Describer
from mgc_ros.features.settings import FeatureSettings
from mgc_ros.ferns.patch import sketch_of
from mgc_ros.identity.cues import FARTHEST_RIVAL, Cues, pair_cues, rival_cues
from mgc_ros.identity.model import COMPARED_CANDIDATES, WEIGHTS, Formula
from mgc_ros.identity.views import Views, gaps_between
from mgc_ros.memory.storage.capacity import farthest_point_sample
from mgc_ros.memory.view_spacing import MIN_VIEW_GAP, DistanceScale

METHODS = ("default", "published")
SIMULATED_SHARE = 0.55  # of the examples' weight
REAL_PAIRS, SIMULATED_PAIRS, EPISODE_PAIRS = 2000, 700, 40  # from each collection, and from one draw of it
LOOK_ALIKE_SHARE = 0.6  # how often a simulated thing's look-alike is in the draw too
VETOES, PENALTY = 4, 5e-4  # the penalty is on the squared weights of the standardised cues
UNUSED_CUES = ("view",)  # which side shows says nothing about which thing it is
# A greater difference may never speak for a pair, nor a farther rival against it. The cues that tell the viewpoint,
# such as the shape, are left free: from the same viewpoint the print has to match, and from another it need not.
AGAINST = ("gap", "cover", "centres", "colour", "texture", "size", "rgb", "mismatch", "best_mismatch")
FOR = ("first_rival", "near_rivals", "far_rivals")
INDISTINGUISHABLE = {"apple_3", "apple_4"}  # of `washington`: two yellow apples


@dataclass(frozen=True)
class Example:
    source: str
    same: bool
    cues: dict[str, Cues]  # by the inputs that the formula has


def draw(data: Collection, simulated: bool, rng: np.random.Generator) -> list[np.ndarray]:
    """Sets of rows with none in common, each of one object. Their sizes and their number vary from draw to draw."""
    length, share = max(np.exp(rng.uniform(-0.5, 4.5)), 1), rng.uniform(0.3, 1) ** 2
    most, sets = rng.choice([2, 2, 3, 6]), []
    for name in np.unique(data.objects):
        if rng.random() > share * (LOOK_ALIKE_SHARE if simulated and name.endswith("1") else 1):
            continue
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


def drawn_examples(name: str, method: str) -> Iterator[Example]:
    data, describer = collection(name), Describer(FeatureSettings(method=method))
    signatures, unit, rng = data.signatures[method], describer.unit, np.random.default_rng(0)
    points = DistanceScale(unit).with_sketch(signatures, np.array([sketch_of(patch) for patch in data.patches]))
    while True:
        drawn = draw(data, name in SIMULATED, rng)
        rows = [some[farthest_point_sample(points[some], len(some), least=MIN_VIEW_GAP)[0]] for some in drawn]
        sets = [Views(signatures[some], data.patches[some]) for some in rows]
        gaps = gaps_between(sets, sets) / unit + np.diag(np.full(len(sets), np.inf))
        pairs = [(i, j) for i, row in enumerate(gaps) for j in np.argsort(row)[:COMPARED_CANDIDATES]]
        for i, j in rng.permutation([pair for pair in pairs if gaps[pair] < FARTHEST_RIVAL])[:EPISODE_PAIRS]:
            objects, rivals = set(data.objects[[rows[i][0], rows[j][0]]]), rival_cues(np.delete(gaps[i], j))
            if (name, objects) != ("washington", INDISTINGUISHABLE):
                inputs = {"patches": (sets[i], sets[j]), "signatures": [Views(sets[k].signatures) for k in (i, j)]}
                cues = {key: pair_cues(*pair, unit, describer.blocks) | rivals for key, pair in inputs.items()}
                yield Example(name, len(objects) == 1, cues)


def examples(name: str, method: str) -> list[Example]:
    count = (REAL_PAIRS if name in REAL else SIMULATED_PAIRS) // (1 if method == "default" else 4)
    rows = cached(f"{name}_{method}_pairs", lambda: [vars(it) for it in islice(drawn_examples(name, method), count)])
    return [Example(**row) for row in rows]


def fit(cues: list[Cues], same: np.ndarray, weights: np.ndarray, vetoes: int = VETOES) -> Formula:
    """Penalised maximum likelihood."""
    names = tuple(name for name in cues[0] if name not in UNUSED_CUES)
    values = np.array([[row[name] for name in names] for row in cues])
    mean, deviation = values.mean(axis=0), np.where(values.std(axis=0) > 0, values.std(axis=0), np.inf)
    inputs, shape = np.c_[(values - mean) / deviation, np.ones(len(values))], (1 + vetoes, len(names) + 1)
    penalty, weights = PENALTY * np.r_[np.ones(len(names)), 0], weights / weights.sum()

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        matrix = flat.reshape(shape)
        sums = matrix @ inputs.T
        powers = np.exp(sums[1:].clip(max=50))
        log_odds = sums[0] - np.log1p(powers).sum(axis=0)
        slopes = np.vstack([np.ones(len(inputs)), -powers / (1 + powers)]) * weights * (expit(log_odds) - same)
        value = weights @ (np.logaddexp(0, log_odds) - same * log_odds) + (penalty * matrix**2).sum() / 2
        return value, (slopes @ inputs + penalty * matrix).ravel()

    signs = np.outer([1] + [-1] * vetoes, [(name in FOR) - (name in AGAINST) for name in (*names, "")]).ravel()
    start = np.random.default_rng(0).normal(0, 0.2, signs.shape)
    bounds = Bounds(np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf))
    start = np.where(signs, abs(start) * signs, start)
    matrix = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 200}).x.reshape(
        shape
    )
    scaled = matrix[:, :-1] / deviation
    return Formula(names, np.c_[scaled, matrix[:, -1] - scaled @ mean])


def formulas(method: str, without: str | None) -> dict[str, Formula]:
    chosen = [it for name in (*SIMULATED, *REAL) if name != without for it in examples(name, method)]
    same, simulated = np.array([(it.same, it.source in SIMULATED) for it in chosen]).T
    weights = np.where(simulated, SIMULATED_SHARE / simulated.sum(), (1 - SIMULATED_SHARE) / (~simulated).sum())
    return {inputs: fit([it.cues[inputs] for it in chosen], same, weights) for inputs in ("signatures", "patches")}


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
