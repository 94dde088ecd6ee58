"""Find where a group that was taken for one thing is two."""

from collections.abc import Callable, Sequence

import numpy as np
import scipy  # it loads its parts on first use, which a node leaves to its worker process

from mgc_ros.identity.model import REFUTED, SameObjectModel, probability_of
from mgc_ros.identity.views import Views, gaps_between

MAX_CUTS_TRIED = 6  # of one group, those with the widest gaps
Cut = tuple[list[int], list[int]]  # the parts that stay, and those that leave


def refuted_cut(
    model: SameObjectModel,
    parts: Sequence[Views],
    rivals: np.ndarray,
    prior: Callable[[Cut], float | None] = lambda cut: 0.0,
) -> Cut | None:
    """The least likely join among the parts of one group, if the evidence is now against it.

    Args:
        rivals: (parts, other groups) gaps.
        prior: Gives the log-odds that are known for a cut's two sides being one thing, or None if it may not be made.
    """
    gaps = gaps_between(parts, parts)
    cuts = sorted(_branches(parts), key=lambda cut: -gaps[np.ix_(*cut)].min())
    allowed = [(cut, known) for cut in cuts if (known := prior(cut)) is not None][:MAX_CUTS_TRIED]
    least, weakest = REFUTED, None
    for cut, known in allowed:
        cues = model.cues(*(Views.union([parts[index] for index in side]) for side in cut))
        log_odds = sum(model.log_odds(cues, rivals[side].min(axis=0)) for side in cut) / 2
        if (probability := probability_of(log_odds + known)) < least:
            least, weakest = probability, cut
    return weakest


def _branches(parts: Sequence[Views]) -> list[Cut]:
    """Each branch of the parts' dendrogram, against all the rest."""
    if len(parts) < 2:
        return []
    branches = [[index] for index in range(len(parts))]
    for one, other, *_ in scipy.cluster.hierarchy.linkage([part.centre for part in parts], "average")[:-1]:
        branches.append(branches[int(one)] + branches[int(other)])
    everything = set(range(len(parts)))
    leaving = {tuple(sorted(everything - set(branch) if 0 in branch else branch)) for branch in branches}
    return [(sorted(everything - set(side)), list(side)) for side in sorted(leaving)]
