"""Kernels that move one histogram's mass onto another's: the thesis's greedy rule, and the exact optimum."""

import numpy as np
from numba import njit
from scipy.optimize import linprog
from scipy.sparse import csr_array


@njit(cache=True, nogil=True)
def greedy(
    first: np.ndarray, second: np.ndarray, pairs: np.ndarray, ground: np.ndarray, nearest: np.ndarray
) -> np.ndarray:
    """Algorithm 3 for `first[i]` and `second[j]`, for each (i, j) of `pairs`. `nearest` sorts each row of `ground`.

    The scan of sorted edges always fills an edge whose ends are each other's nearest open bins before any other edge
    at either end. So following nearest bins until two agree gives the same flows, and never visits most edges.
    """
    bins = len(ground)
    costs = np.zeros(len(pairs))
    left, side = np.empty(bins), np.empty(bins, np.int8)
    cursor, chain = np.empty(bins, np.int64), np.empty(bins, np.int64)
    for pair in range(len(pairs)):
        one, other = first[pairs[pair, 0]], second[pairs[pair, 1]]
        sources = sinks = 0
        moved = cost = 0.0
        for i in range(bins):
            moved += min(one[i], other[i])
            left[i], cursor[i] = abs(one[i] - other[i]), 0
            side[i] = np.sign(one[i] - other[i])
            sources += side[i] > 0
            sinks += side[i] < 0
        depth = start = 0
        while sources and sinks:
            if depth == 0:
                while side[start] == 0:
                    start += 1
                chain[0], depth = start, 1
            i = chain[depth - 1]
            while side[nearest[i, cursor[i]]] != -side[i]:
                cursor[i] += 1
            j = np.int64(nearest[i, cursor[i]])
            if depth < 2 or chain[depth - 2] != j:
                chain[depth] = j
                depth += 1
                continue
            flow = min(left[i], left[j])
            moved += flow
            cost += flow * ground[i, j]
            for end in (i, j):
                left[end] -= flow
                if left[end] == 0:
                    sources -= side[end] > 0
                    sinks -= side[end] < 0
                    side[end] = 0
            depth -= 1 if side[j] else 2
        costs[pair] = cost / moved if moved else 0.0
    return costs


def exact(one: np.ndarray, other: np.ndarray, ground: np.ndarray) -> float:
    """Equations 3.2 to 3.6."""
    if one.sum() > other.sum():
        one, other = other, one
    i, j = np.flatnonzero(one), np.flatnonzero(other)
    if not len(i):
        return 0.0
    edges = np.arange(len(i) * len(j))
    out, into = (csr_array((np.ones(len(edges)), (end, edges))) for end in np.divmod(edges, len(j)))
    return linprog(ground[np.ix_(i, j)].ravel(), into, other[j], out, one[i]).fun / one.sum()
