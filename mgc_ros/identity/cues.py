"""Measure the cues on which the model decides whether two sets of views show the same thing.

Distances enter as logarithms, so that a weighted sum of cues can form ratios, such as a gap over a step.
"""

import math
from collections.abc import Mapping

import numpy as np

from mgc_ros.clustering.distances import pairwise_distances
from mgc_ros.identity.detail import mismatch
from mgc_ros.identity.views import Views

Cues = dict[str, float]
NOISE_DISTANCE = 0.05  # between two signatures of an unchanged scene
USUAL_STEP, USUAL_MISMATCH = 0.3, -0.5  # assumed between neighbouring views, until a set has some
PERFECT_MATCH, AMPLE_CONTRAST = -2.5, -0.8  # a lower mismatch, or a higher contrast, says no more
SAME_VIEWPOINT = {"shape": 0.1, "layout_gap": 0.2}  # distances at which it is the same; smaller ones say no more
MATCHED_PAIRS, PAIRS_PER_VIEW = 6, 3  # of views whose print is compared: in all, and for each view of the smaller set
RIVALS, FARTHEST_RIVAL = 8, 2.0


def pair_cues(one: Views, other: Views, unit: float, blocks: Mapping[str, slice]) -> Cues:
    """All the cues that the two sets allow, in either order. `unit` is the signature distance that counts as 1."""
    few, many = sorted((one, other), key=len)
    distances = pairwise_distances(few.signatures, many.signatures) / unit
    nearest = distances.min(axis=1).tolist(), distances.min(axis=0).tolist()
    squares = ((few.centre - many.centre) / unit) ** 2
    cues = {
        "fewer_views": math.log(len(few)),
        "more_views": math.log(len(many)),
        "depth": float("size" in blocks and few.centre[blocks["size"]].any()),
        "gap": _log(min(nearest[0])),
        "cover": _log(min(sum(gaps) / len(gaps) for gaps in nearest)),
        "centres": _log(squares.sum() ** 0.5),
    } | {name: _log(squares[block].sum() ** 0.5) for name, block in blocks.items()}
    with_patches = few.patches is not None and many.patches is not None
    if with_patches:
        layout_distances = pairwise_distances(few.layouts, many.layouts)
        distances = np.hypot(distances, layout_distances)
        cues["layout_gap"] = _log(layout_distances.min())
    pairs = _nearest_pairs(distances)
    steps, own_mismatches = [USUAL_STEP], []
    for views, rows in zip((few, many), zip(*pairs, strict=True), strict=True):
        if len(views) > 1:
            neighbours, lengths = _neighbours(views, list(rows), unit, with_patches)
            steps += lengths.tolist()
            if with_patches:
                own_mismatches.append(mismatch(views.patch(rows[0]), views.patch(neighbours[0]))[0])
    cues["step"] = _log(sum(steps) / len(steps))
    if with_patches:
        mismatches, contrasts = zip(*(mismatch(few.patch(i), many.patch(j)) for i, j in pairs), strict=True)
        cues["best_mismatch"] = max(min(mismatches), PERFECT_MATCH)
        cues["mismatch"] = max(sum(mismatches) / len(pairs), PERFECT_MATCH)
        cues["contrast"] = min(sum(contrasts) / len(pairs), AMPLE_CONTRAST)
        cues["own_mismatch"] = max(
            (sum(own_mismatches) + USUAL_MISMATCH / 2) / (len(own_mismatches) + 0.5), PERFECT_MATCH
        )
    if few.partial or many.partial:
        cues["partial"] = 1
    elif few.embeddings is not None and many.embeddings is not None:
        cues |= embedding_cues(few.embeddings, many.embeddings)
    return cues | {name: max(cues[name], _log(least)) for name, least in SAME_VIEWPOINT.items() if name in cues}


def embedding_cues(one: np.ndarray, other: np.ndarray) -> Cues:
    return {
        "embedding_gap": _log(pairwise_distances(one, other).min()),
        "embedding_centres": _log(np.linalg.norm(one.mean(axis=0) - other.mean(axis=0))),
    }


def rival_cues(gaps: np.ndarray) -> Cues:
    """From the gaps, in units, to all third things. Where many things look alike, a likeness means less."""
    logs = [_log(min(gap, FARTHEST_RIVAL)) for gap in np.sort(gaps)[:RIVALS].tolist()]
    known = math.log(1 + len(logs))  # among few things, the lack of a rival says little
    logs += [_log(FARTHEST_RIVAL)] * (RIVALS - len(logs))
    return {
        "known_things": known,
        "first_rival": logs[0],
        "near_rivals": sum(logs[1:4]) / 3,
        "far_rivals": sum(logs[4:]) / (RIVALS - 4),
    }


def _nearest_pairs(distances: np.ndarray) -> list[tuple[int, int]]:
    """Rows and columns, the nearest first. No column is used twice, nor a row while others are left."""
    distances, pairs = distances.copy(), []
    for _ in range(min(MATCHED_PAIRS, PAIRS_PER_VIEW * len(distances), distances.shape[1])):
        pairs.append(divmod(int(distances.argmin()), distances.shape[1]))
        distances[:, pairs[-1][1]] = np.inf
        if len(pairs) < len(distances):
            distances[pairs[-1][0]] = np.inf
    return pairs


def _neighbours(views: Views, rows: list[int], unit: float, with_patches: bool) -> tuple[list[int], np.ndarray]:
    """For each of these views, the most alike other view of its own set, and the distance between their signatures."""
    lengths = pairwise_distances(views.signatures[rows], views.signatures) / unit
    lengths[range(len(rows)), rows] = np.inf
    layouts = pairwise_distances(views.layouts[rows], views.layouts) if with_patches else 0
    neighbours = np.hypot(lengths, layouts).argmin(axis=1)
    return neighbours.tolist(), lengths[range(len(rows)), neighbours]


def _log(distance: float | np.floating) -> float:
    return math.log(distance + NOISE_DISTANCE)
