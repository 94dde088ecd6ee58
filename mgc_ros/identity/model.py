"""The same-object model: the probability that two sets of views show the same thing."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from mgc_ros.features.describer import Describer
from mgc_ros.identity.cues import FARTHEST_RIVAL, Comparison, Cues, rival_cues
from mgc_ros.identity.detail import SIDE
from mgc_ros.identity.views import Views, gaps_between

# What to do at which probability. These are choices about risk, not fitted: a false merge is worse than a split.
SURE = 0.8  # a track is told a class, and a named set is joined
LIKELY = 0.65  # is enough to join two sets where no name is at stake
REFUTED = 0.3  # a join is taken back. Between the two nothing changes, so that no decision flips to and fro
WORTH_ASKING = 0.01  # two classes are kept as a question for a person

# Log-odds that are added for what is known besides the views.
SEEN_TOGETHER = -2.0  # two things in one frame are the same only if they are twins
OTHER_LIGHT = -0.5  # they match only after one is corrected for a change of lamp
ONE_TRACK = 1.5  # the tracker has followed one into the other, though it can be wrong

# By signatures alone. No print lifts such a pair to even odds, so the time to compare it is saved.
HOPELESS = 0.12
ALIKE = 1.3  # units between signatures; things that differ more are not joined
COMPARED_CANDIDATES = 3  # the nearest; others only count as rivals
WEIGHTS = Path(__file__).with_name("weights.json")
WEIGHTS_VARIABLE = "MGC_IDENTITY_WEIGHTS"  # names another file, such as a fit that leaves one data set out


@dataclass(frozen=True, eq=False)
class Formula:
    """Log-odds: a weighted sum of the cues, less vetoes. A veto is a softplus of another such sum.

    It is near 0 until its cues speak against the pair, and never speaks for it.
    """

    cues: tuple[str, ...]
    weights: np.ndarray  # (1 + vetoes, cues + 1); the last column is the constant

    def of(self, cues: Cues) -> float:
        total, *vetoes = self.weights.dot([*map(cues.__getitem__, self.cues), 1.0]).tolist()
        for veto in vetoes:
            total -= max(veto, 0) + math.log1p(math.exp(-abs(veto)))
        return total


@cache
def _formulas(path: Path | str, method: str) -> dict[str, Formula]:
    fitted = json.loads(Path(path).read_text("utf-8"))[method]
    return {inputs: Formula(tuple(by_cue)[:-1], np.array(list(by_cue.values())).T) for inputs, by_cue in fitted.items()}


def whole_log_odds(formulas: Mapping[str, Formula], cues: Cues) -> float:
    """For whole views with patches. The print can rule a pair out by itself, but speaks for one with half a voice.

    On plain fruit, a highlight in the same place passes for matching print, and would outweigh a different colour.
    """
    with_print = formulas["patches"].of(cues)
    return min(with_print, (with_print + formulas["signatures"].of(cues)) / 2)


def probability_of(log_odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(log_odds / 2)


class SameObjectModel:
    """Says how likely it is that two sets of views show the same thing. It keeps no state, so any thread may call it.

    Args:
        describer: What made the signatures; by default `Describer()`.
        tolerance: Distances between signatures are divided by it, so a lower one tells more things apart.
    """

    def __init__(self, describer: Describer | None = None, tolerance: float = 1.0) -> None:
        describer = describer or Describer()
        self.unit = describer.unit * tolerance  # the distance that counts as 1
        self.farthest = FARTHEST_RIVAL * self.unit  # sets with a wider gap are not compared
        self._blocks = describer.blocks
        self._formulas = _formulas(os.environ.get(WEIGHTS_VARIABLE, WEIGHTS), describer.settings.method)

    def probability(
        self, one: Views, other: Views, rivals: Sequence[float] | np.ndarray = (), prior: float = 0
    ) -> float:
        """The probability that `one` and `other` show the same thing.

        Args:
            rivals: The gaps from `one` to all else that it might be, as `gaps_between` gives them.
            prior: Log-odds for what else is known, such as `SEEN_TOGETHER` or `ONE_TRACK`.
        """
        return probability_of(self.log_odds(self.cues(one, other), rivals) + prior)

    def cues(self, one: Views, other: Views) -> Comparison:
        """The costly part of a comparison, which does not depend on any third thing."""
        return Comparison(one, other, self.unit, self._blocks)

    def log_odds(self, comparison: Comparison, rivals: Sequence[float] | np.ndarray, with_print: bool = True) -> float:
        with_print = with_print and comparison.with_patches
        formulas, of_rivals = self._formulas, rival_cues(rivals, self.unit)
        if with_print and comparison.partial:
            return formulas["partial"].of(comparison.all_cues() | of_rivals)
        cues = comparison.signature_cues | of_rivals
        embedded = formulas["embeddings"].of(cues) if "embedding_gap" in cues else 0
        log_odds = formulas["signatures"].of(cues)
        if with_print and probability_of(log_odds + embedded) > HOPELESS:
            log_odds = whole_log_odds(formulas, comparison.all_cues() | of_rivals)
        return log_odds + embedded


def warm_up() -> None:
    """Compile the kernels of a comparison, or load them from the cache."""
    blank = Views(np.zeros((1, 1), np.float32), np.zeros((1, SIDE, SIDE, 3), np.uint8))
    Comparison(blank, blank, 1.0, {"all": slice(0, 1)}).all_cues()
    gaps_between([blank], [blank])
