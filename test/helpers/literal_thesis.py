"""The thesis's algorithms written out line by line, with no thought of speed. The fast code is checked against them."""

from collections import deque

import numpy as np


def sorted_edges(ground):
    order = np.argsort(ground.ravel(), kind="stable")
    sources, sinks = np.divmod(order, len(ground))
    return sources.astype(np.uint16), sinks.astype(np.uint16), ground.ravel()[order]


def algorithm_3(one, other, sources, sinks, costs):
    """It stops once nothing is left to move."""
    one, other = one.copy(), other.copy()
    supplying, demanding = (one > 0).sum(), (other > 0).sum()
    work = moved = 0.0
    for edge in range(len(costs)):
        i, j = sources[edge], sinks[edge]
        if one[i] > 0 and other[j] > 0:
            flow = min(one[i], other[j])
            work, moved = work + flow * costs[edge], moved + flow
            one[i] -= flow
            other[j] -= flow
            supplying, demanding = supplying - (one[i] == 0), demanding - (other[j] == 0)
            if not (supplying and demanding):
                break
    return work / moved if moved else 0.0


def algorithm_1(patch, candidate, alpha):
    values, vectors = np.linalg.eigh(np.cov(patch, rowvar=False))
    kept = values > 1e-5 * values.max()
    spread, vectors = np.sqrt(values[kept]), vectors[:, kept]
    offset = candidate - patch.mean(axis=0)
    projected = (spread.sum() / spread * np.abs(offset @ vectors)).sum()
    return alpha * projected + (1 - alpha) * np.linalg.norm(offset - vectors @ (offset @ vectors))


def algorithm_2(points, seeds, k_min, k_max, k_patch, alpha):
    labels = np.full(len(points), -1)
    for seed in seeds:
        if labels[seed] >= 0:
            continue
        manifold = labels[seed] = labels.max() + 1
        waiting = deque([seed])
        while waiting:
            nearest = np.argsort(np.linalg.norm(points - points[waiting.popleft()], axis=1))
            patch = points[nearest[labels[nearest] == manifold][:k_patch]]
            candidates = [row for row in nearest[1 : k_max + 1] if labels[row] < 0]
            if len(patch) > 1:
                candidates = sorted(candidates, key=lambda row: algorithm_1(patch, points[row], alpha))
            labels[candidates[:k_min]] = manifold
            waiting.extend(candidates[:k_min])
    return labels
