"""The thesis's manifold growing: the continuity score (Algorithm 1) and growth from random seeds (Algorithm 2)."""

import numpy as np

from mgc_ros.support.jit import helper, kernel

NEGLIGIBLE_EIGENVALUE_SHARE = 1e-5  # of the largest eigenvalue: what single-precision distances cannot resolve


@helper(fastmath=True)
def _squared_distances(points: np.ndarray, precomputed: bool, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    squares = np.empty((len(rows), len(columns)))
    for i in range(len(rows)):
        for j in range(len(columns)):
            one, other = points[rows[i]], points[columns[j]]
            total = np.float32(0)
            if precomputed:
                total = one[columns[j]] * one[columns[j]]
            else:
                for axis in range(len(one)):
                    total += (one[axis] - other[axis]) * (one[axis] - other[axis])
            squares[i, j] = total
    return squares


@kernel()
def continuity(within: np.ndarray, towards: np.ndarray, alpha: float) -> np.ndarray:
    """Algorithm 1, from the squared distances `within` the patch and from each candidate `towards` it. Low is good.

    Centred inner products follow from distances, so the patch's small Gram matrix stands in for its covariance.
    """
    size = len(within)
    to_mean = within.sum(axis=1) / size - within.sum() / (2 * size * size)
    gram = np.empty((size, size))
    for i in range(size):
        for j in range(size):
            gram[i, j] = (to_mean[i] + to_mean[j] - within[i, j]) / 2
    values, vectors = np.linalg.eigh(gram)
    first, total = size, 0.0
    while first > 0 and values[first - 1] > NEGLIGIBLE_EIGENVALUE_SHARE * values[-1] > 0:
        first -= 1
        total += np.sqrt(values[first])
    scores = np.empty(len(towards))
    for candidate in range(len(towards)):
        offset = (towards[candidate].sum() - to_mean.sum()) / size
        projected, residual = 0.0, offset
        for axis in range(first, size):
            spread, along = np.sqrt(values[axis]), 0.0
            for i in range(size):
                along += vectors[i, axis] * (offset + to_mean[i] - towards[candidate, i]) / (2 * spread)
            projected += total / spread * abs(along)
            residual -= along * along
        scores[candidate] = alpha * projected + (1 - alpha) * np.sqrt(max(residual, 0.0))
    return scores


@helper()
def _least(values: np.ndarray, items: np.ndarray, count: int) -> np.ndarray:
    """The items with the least values. It overwrites `values`."""
    chosen = np.empty(min(count, len(items)), np.int32)
    for place in range(len(chosen)):
        best = values.argmin()
        chosen[place], values[best] = items[best], np.inf
    return chosen


@helper()
def _labelled(row: np.ndarray, labels: np.ndarray, label: int) -> np.ndarray:
    found, count = np.empty(len(row), np.int32), 0
    for point in row:
        if point >= 0 and labels[point] == label:
            found[count] = point
            count += 1
    return found[:count]


@kernel()
def grow(
    points: np.ndarray,
    precomputed: bool,
    neighbours: np.ndarray,
    branches: np.ndarray,
    seeds: np.ndarray,
    k_patch: int,
    alpha: float,
) -> np.ndarray:
    """Algorithm 2. Each row of `neighbours` starts with the point itself, and `branches` is each point's k_min."""
    labels = np.full(len(points), -1, np.int64)
    queue = np.empty(len(points), np.int32)
    head = tail = manifold = 0
    for seed in seeds:
        if labels[seed] >= 0:
            continue
        start = tail
        labels[seed], queue[tail] = manifold, seed
        tail += 1
        while head < tail:
            current = queue[head]
            chosen = _labelled(neighbours[current], labels, -1)
            if len(chosen) > branches[current] and tail - start > 1:
                patch = _labelled(neighbours[current], labels, manifold)[:k_patch]
                if len(patch) < min(k_patch, tail - start):
                    members = queue[start:tail]
                    patch = _least(
                        _squared_distances(points, precomputed, queue[head : head + 1], members)[0], members, k_patch
                    )
                within = _squared_distances(points, precomputed, patch, patch)
                scores = continuity(within, _squared_distances(points, precomputed, chosen, patch), alpha)
                chosen = _least(scores, chosen, branches[current])
            for point in chosen[: branches[current]]:
                labels[point], queue[tail] = manifold, point
                tail += 1
            head += 1
        manifold += 1
    return labels
