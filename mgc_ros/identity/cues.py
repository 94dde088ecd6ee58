"""Measure the cues on which the model decides whether two sets of views show the same thing.

Distances enter as logarithms, so that a weighted sum of cues can form ratios, such as a gap over a step.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from mgc_ros.clustering.distances import pairwise_distances
from mgc_ros.identity.detail import mismatch
from mgc_ros.identity.nearness import compare
from mgc_ros.identity.views import Views
from mgc_ros.support.jit import read_only

Cues = dict[str, float]
NOISE_DISTANCE = 0.05  # between two signatures of an unchanged scene
USUAL_STEP, USUAL_MISMATCH = 0.3, -0.5  # assumed between neighbouring views, until a set has some
PERFECT_MATCH, AMPLE_CONTRAST = -2.5, -0.8  # a lower mismatch, or a higher contrast, says no more
SAME_SHAPE, SAME_LAYOUT = 0.1, 0.2  # distances at which the viewpoint is the same; smaller ones say no more
MATCHED_PAIRS, PAIRS_PER_VIEW = 6, 3  # of views whose print is compared: in all, and for each view of the smaller set
RIVALS, FARTHEST_RIVAL = 8, 2.0
NO_LAYOUTS = read_only(np.empty((1, 0)), np.float32)


class Comparison:
    """Two sets of views, in either order. `unit` is the signature distance that counts as 1.

    `signature_cues` are measured at once. Those of the patches take ten times as long, and wait until they are needed.
    """

    def __init__(self, one: Views, other: Views, unit: float, blocks: Mapping[str, slice]) -> None:
        few, many = (one, other) if len(one) <= len(other) else (other, one)
        self._few, self._many, self._unit = few, many, unit
        self._all_cues: Cues = {}
        self.with_patches = few.patches is not None and many.patches is not None
        self.partial = few.partial or many.partial
        offset = few.centre - many.centre
        squares = np.add.reduceat(offset * offset, [block.start for block in blocks.values()]).tolist()
        cues = {
            "fewer_views": math.log(len(few)),
            "more_views": math.log(len(many)),
            "depth": float("size" in blocks and any(few.centre[blocks["size"]].tolist())),
            **self._nearest(with_layouts=False)[0],
            "centres": _log(sum(squares) ** 0.5 / unit),
        }
        for name, square in zip(blocks, squares, strict=True):
            cues[name] = _log(max(square**0.5 / unit, SAME_SHAPE * (name == "shape")))
        if not self.partial and few.embeddings is not None and many.embeddings is not None:
            cues |= embedding_cues(few.embeddings, many.embeddings)
        self.signature_cues = cues

    def all_cues(self) -> Cues:
        """With those of the patches, which both sets must have."""
        if not self._all_cues:
            few, many = self._few, self._many
            cues, pairs, neighbours = self._nearest(with_layouts=True)
            mismatches, contrasts = zip(*[mismatch(few.patch(i), many.patch(j)) for i, j in pairs], strict=True)
            own = [
                mismatch(views.patch(row), views.patch(neighbour))[0]
                for views, row, neighbour in zip((few, many), pairs[0], neighbours, strict=True)
                if len(views) > 1
            ]
            cues["best_mismatch"] = max(min(mismatches), PERFECT_MATCH)
            cues["mismatch"] = max(sum(mismatches) / len(pairs), PERFECT_MATCH)
            cues["contrast"] = min(sum(contrasts) / len(pairs), AMPLE_CONTRAST)
            cues["own_mismatch"] = max((sum(own) + USUAL_MISMATCH / 2) / (len(own) + 0.5), PERFECT_MATCH)
            self._all_cues = self.signature_cues | cues
        return self._all_cues

    def _nearest(self, with_layouts: bool) -> tuple[Cues, list[list[int]], list[int]]:
        """The cues of the nearest views; the rows of their pairs; and the first pair's neighbours in their own sets."""
        ours, theirs = self._few.rows, self._many.rows
        if with_layouts:
            layouts = self._few.layouts, self._many.layouts, self._few.layouts @ self._many.layouts.T
        else:
            layouts = NO_LAYOUTS, NO_LAYOUTS, np.zeros((len(ours), len(theirs)), np.float32)
        pairs = np.zeros((min(MATCHED_PAIRS, PAIRS_PER_VIEW * len(ours), len(theirs)), 2), int)
        gap, cover, layout_gap, steps, count, *neighbours = compare(
            ours, theirs, ours @ theirs.T, *layouts, float(self._unit), pairs
        )
        cues = {"gap": _log(gap), "cover": _log(cover), "step": _log((USUAL_STEP + steps) / (1 + count))}
        if with_layouts:
            cues["layout_gap"] = _log(max(layout_gap, SAME_LAYOUT))
        return cues, pairs.tolist(), neighbours


def embedding_cues(one: np.ndarray, other: np.ndarray) -> Cues:
    return {
        "embedding_gap": _log(pairwise_distances(one, other).min()),
        "embedding_centres": _log(np.linalg.norm(one.mean(axis=0) - other.mean(axis=0))),
    }


def rival_cues(gaps: Sequence[float] | np.ndarray, unit: float = 1) -> Cues:
    """From the gaps to all third things. Where many things look alike, a likeness means less."""
    nearest = sorted(gaps.tolist() if isinstance(gaps, np.ndarray) else gaps)[:RIVALS]
    logs = [math.log(min(gap / unit, FARTHEST_RIVAL) + NOISE_DISTANCE) for gap in nearest]
    known = math.log(1 + len(logs))  # among few things, the lack of a rival says little
    logs += [_log(FARTHEST_RIVAL)] * (RIVALS - len(logs))
    return {
        "known_things": known,
        "first_rival": logs[0],
        "near_rivals": sum(logs[1:4]) / 3,
        "far_rivals": sum(logs[4:]) / (RIVALS - 4),
    }


def _log(distance: float | np.floating) -> float:
    return math.log(distance + NOISE_DISTANCE)
