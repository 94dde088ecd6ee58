"""Build the k-NN graph that manifolds grow on, under any of the supported distances."""

from dataclasses import dataclass

import numpy as np

from mgc_ros.clustering.cemd.distance import CEMD, SHORTLIST_FACTOR
from mgc_ros.clustering.isomap import classical_scaling
from mgc_ros.clustering.neighbours.ivf_index import NeighbourIndex, without_self

MDS_LANDMARKS, MDS_AXES = 1024, 256  # for turning a distance matrix into coordinates


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Each point's nearest others, nearest first."""

    rows: np.ndarray  # (points, k) int32
    distances: np.ndarray  # (points, k) float32

    def smoothed(self, values: np.ndarray, k: int) -> np.ndarray:
        """Each point's value averaged with those of its `k` nearest."""
        return (values + values[self.rows[:, :k]].sum(axis=1)) / (1 + min(k, self.rows.shape[1]))

    def local_dimension(self, k: int) -> np.ndarray:
        """How many dimensions the data has around each point, from how fast its `k` nearest distances grow.

        This is Levina and Bickel's estimate, with its inverse averaged over the neighbourhood.
        """
        if min(k, self.rows.shape[1]) < 2:
            return np.ones(len(self.rows))
        logs = np.log(self.distances[:, :k].clip(np.finfo(np.float32).tiny))
        inverse = (logs[:, -1:] - logs[:, :-1]).mean(axis=1)
        return 1 / self.smoothed(inverse, k).clip(1 / k, 1)


class Space:
    """Points under a distance. With `precomputed`, each point is its row of distances to all. No copy is made."""

    def __init__(self, points: np.ndarray, metric: str) -> None:
        self.precomputed = metric == "precomputed"
        self._cemd = CEMD(exact=metric == "cemd-exact").fit(points) if metric.startswith("cemd") else None
        if self.precomputed:
            self._matrix = points
        else:
            self._index = NeighbourIndex(points.shape[1], "euclidean" if metric == "euclidean" else "l1")
            self._index.add(points, copy=False)

    @property
    def points(self) -> np.ndarray:
        return self._matrix if self.precomputed else self._index.vectors

    def coordinates(self) -> np.ndarray:
        """The points, or for a distance matrix, points that lie about that far apart."""
        if not self.precomputed:
            return self.points
        landmarks = np.arange(min(MDS_LANDMARKS, len(self.points)))
        squared = np.square(self.points[landmarks], dtype=float)
        return classical_scaling(squared, landmarks, MDS_AXES).astype(np.float32)

    def add(self, points: np.ndarray) -> None:
        self._index.add(points)

    def neighbours(self, k: int) -> Neighbours:
        k = min(k, len(self.points) - 1)
        if self.precomputed:
            return Neighbours(*without_self(*self.search(self.points, k + 1), np.arange(len(self.points))))
        if not self._cemd:
            return Neighbours(*self._index.neighbours(k))
        points = self.points
        return Neighbours(*self._cemd.rerank(points, points, self._index.neighbours(SHORTLIST_FACTOR * k)[0], k))

    def search(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows and distances of each query's `k` nearest points, or of all if there are fewer."""
        k = min(k, len(self.points))
        if self.precomputed:
            rows = np.array([np.argpartition(query, k - 1)[:k].astype(np.int32) for query in queries])
            rows = np.take_along_axis(rows, np.lexsort((rows, np.take_along_axis(queries, rows, 1))), 1)
            return rows, np.take_along_axis(queries, rows, 1)
        if not self._cemd:
            return self._index.search(queries, k)
        return self._cemd.rerank(queries, self.points, self._index.search(queries, SHORTLIST_FACTOR * max(k, 10))[0], k)
