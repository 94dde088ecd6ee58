"""The correlation-based earth mover's distance (thesis, chapter 3)."""

import numpy as np
from numpy.typing import ArrayLike

from mgc_ros.clustering.cemd.exact import exact_cost
from mgc_ros.clustering.cemd.greedy import SortedEdges
from mgc_ros.clustering.neighbours.ivf_index import NeighbourIndex
from mgc_ros.errors import InputError

MAX_BINS = 4096  # the ground distance is a bins × bins matrix
WORMHOLE_DISTANCE = 1e-9  # a ground distance below this is a perfect correlation, but for rounding
SHORTLIST_FACTOR = 2  # candidates by L1 for each neighbour wanted
BATCH_ROWS = 4096
ONE_PAIR = np.zeros((1, 2), np.int64)


class CEMD:
    """Earth mover's distance between histograms, where moving mass between two bins costs 1 - their correlation.

        cemd = CEMD().fit(histograms)
        cemd.distance(histograms[0], histograms[1])

    The flow is greedy (Algorithm 3), or optimal with `exact=True`. Neither obeys the triangle inequality.

    Parameters:
        exact: solve for the optimal flow, which is hundreds of times slower.

    Attributes:
        bins_: the bins in use. Of bins that are perfectly correlated, "wormholes", only the first is kept.
        ground_: the ground distance between those bins. A constant bin is uncorrelated with every other.
    """

    def __init__(self, exact: bool = False) -> None:
        self.exact = exact
        self._count = 0

    def fit(self, histograms: ArrayLike) -> "CEMD":
        """Learn the ground distance from non-negative (samples, bins) histograms, at most 4,096 bins. Returns self."""
        self._count = 0
        return self.partial_fit(histograms)

    def partial_fit(self, histograms: ArrayLike) -> "CEMD":
        """Add (samples, bins) histograms to the running covariance, and update the ground distance. Returns self."""
        new = self._checked(histograms)
        if not self._count:
            self._origin = new[0].astype(float)  # sums about a sample keep a constant bin's variance at exactly 0
            self._sum, self._products = np.zeros(new.shape[1]), np.zeros((new.shape[1], new.shape[1]))
        for start in range(0, len(new), BATCH_ROWS):
            shifted = new[start : start + BATCH_ROWS] - self._origin
            self._sum += shifted.sum(axis=0)
            self._products += shifted.T @ shifted
        self._count += len(new)
        scatter = self._products - np.outer(self._sum, self._sum) / self._count
        spread = np.sqrt(np.where(scatter.diagonal() > 0, scatter.diagonal(), np.inf))
        ground = (1 - scatter / np.outer(spread, spread)).clip(0, 2)
        np.fill_diagonal(ground, 0)
        self.bins_ = np.flatnonzero(~np.tril(ground < WORMHOLE_DISTANCE, -1).any(axis=1))
        self.ground_ = np.ascontiguousarray(ground[np.ix_(self.bins_, self.bins_)])
        self._edges = SortedEdges.of(self.ground_)
        return self

    def distance(self, one: ArrayLike, other: ArrayLike) -> float:
        """The mean cost, from 0 to 2, of moving the lighter of two (bins,) histograms into the other."""
        first, second = self._checked(one), self._checked(other)
        if len(first) != 1 or len(second) != 1:
            raise InputError("distance takes two histograms; use pairwise for more")
        return float(self._costs(first, second, ONE_PAIR)[0])

    __call__ = distance

    def pairwise(self, first: ArrayLike, second: ArrayLike | None = None) -> np.ndarray:
        """The (n, m) distances from (n, bins) `first` to (m, bins) `second`, which is `first` by default."""
        ones = self._checked(first)
        others = ones if second is None else self._checked(second)
        candidates = np.broadcast_to(np.arange(len(others)), (len(ones), len(others)))
        return self._measure(ones, others, candidates)

    def neighbours(
        self, histograms: ArrayLike, k: int, shortlist: int = SHORTLIST_FACTOR
    ) -> tuple[np.ndarray, np.ndarray]:
        """The `k` nearest others of each of (n, bins) histograms, sought among its `shortlist * k` nearest by L1.

        Returns their row numbers and their distances, both (n, k), nearest first.
        """
        stored = self._checked(histograms)
        index = NeighbourIndex(stored.shape[1], "l1")
        index.add(stored, copy=False)
        return self.rerank(stored, stored, index.neighbours(min(shortlist * k, len(stored) - 1))[0], k)

    def rerank(
        self, queries: np.ndarray, stored: np.ndarray, candidates: np.ndarray, k: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The `k` nearest of each query's candidates, which are rows of `stored` or -1, and their distances."""
        distances = self._measure(self._checked(queries), stored, candidates)
        best = np.argsort(distances, axis=1, kind="stable")[:, :k]
        return np.take_along_axis(candidates, best, 1), np.take_along_axis(distances, best, 1).astype(np.float32)

    def _measure(self, first: np.ndarray, second: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        listed = candidates >= 0
        i, j = np.nonzero(listed)[0], candidates[listed]
        if first is second:  # the distance is symmetric, so each pair is measured once
            i, j = np.minimum(i, j), np.maximum(i, j)
        codes, copies = np.unique(i * len(second) + j, return_inverse=True)
        costs = np.empty(len(codes))
        for start in range(0, len(codes), BATCH_ROWS):
            i, j = np.divmod(codes[start : start + BATCH_ROWS], len(second))
            (rows, i), (columns, j) = np.unique(i, return_inverse=True), np.unique(j, return_inverse=True)
            costs[start : start + BATCH_ROWS] = self._costs(first[rows], second[columns], np.column_stack([i, j]))
        distances = np.full(candidates.shape, np.inf)
        distances[listed] = costs[copies]
        return distances

    def _costs(self, first: np.ndarray, second: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        if not self._count:
            raise InputError("CEMD has no ground distance yet: call fit first")
        ones, others = self._in_use(first), self._in_use(second)
        if self.exact:
            return np.array([exact_cost(ones[i], others[j], self.ground_) for i, j in pairs])
        return self._edges.greedy_costs(ones, others, pairs)

    def _in_use(self, histograms: np.ndarray) -> np.ndarray:
        if len(self.bins_) < histograms.shape[1]:
            histograms = histograms.take(self.bins_, axis=1)
        return histograms.astype(float, order="C")

    def _checked(self, histograms: ArrayLike) -> np.ndarray:
        array = np.asarray(histograms)
        array = array[None] if array.ndim == 1 else array
        if array.ndim != 2 or not array.size or array.dtype.kind not in "biuf":
            raise InputError(f"CEMD takes rows of numbers, not an array of shape {array.shape} and type {array.dtype}")
        if array.shape[1] > MAX_BINS:
            raise InputError(f"CEMD takes at most {MAX_BINS} bins, not {array.shape[1]}")
        if self._count and array.shape[1] != len(self._origin):
            raise InputError(f"CEMD was fitted to {len(self._origin)} bins, not {array.shape[1]}")
        if not (array.flat[array.argmin()] >= 0 and array.flat[array.argmax()] < np.inf):  # quicker than min and max
            row = np.flatnonzero(~(np.isfinite(array) & (array >= 0)).all(axis=1))[0]
            raise InputError(f"CEMD compares histograms, but sample {row} has a negative, infinite or missing value")
        return array
