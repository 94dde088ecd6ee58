"""The samples seen so far and their labels. New samples are placed at once, and the manifolds regrown now and then."""

import hashlib
from collections.abc import Callable

import numpy as np

from mgc_ros.clustering.graphs import renumbered
from mgc_ros.clustering.index import with_room
from mgc_ros.clustering.neighbours import Space

STALE_SHARE = 0.01  # of the samples may be new before a regrowth, whose cost for each new sample is then constant
STEP = 3.0  # local spacings that a new sample may lie from the manifold that it extends, if no reach is given
HASHED = 256  # rows at a time
Grower = Callable[[Space, np.ndarray], np.ndarray]  # from distinct points and their tracks to their labels


class Samples:
    """Growth sees each distinct sample once, in an order set by its content. So arrival order cannot change it."""

    _count: int
    _labels: np.ndarray  # this and the next two are for each sample, with room to spare
    _rows: np.ndarray
    _tracks: np.ndarray
    _row_labels: np.ndarray  # for each row of `space`

    def __init__(self, points: np.ndarray, tracks: np.ndarray, metric: str, grower: Grower) -> None:
        self._metric = metric
        self._grow(points, tracks, grower)

    @property
    def labels(self) -> np.ndarray:
        return self._labels[: self._count]

    @property
    def rows(self) -> np.ndarray:
        """Each sample's row in `space`."""
        return self._rows[: self._count]

    @property
    def stale(self) -> bool:
        return self._count - self._grown > STALE_SHARE * self._count

    def add(self, points: np.ndarray, tracks: np.ndarray, reach: float | None) -> None:
        """Each point extends the manifold of its nearest neighbour, or starts a new one."""
        start, end = self._count, self._count + len(points)
        self._labels, self._rows, self._tracks = (with_room(a, end) for a in (self._labels, self._rows, self._tracks))
        self._rows[start:end] = len(self.space.points) + np.arange(len(points))
        self._tracks[start:end], self._count = tracks, end
        self._row_labels = with_room(self._row_labels, len(self.space.points) + len(points))
        if self.stale:  # these labels would be replaced before anyone could read them
            self._labels[start:end] = -1
            self.space.add(points)
            return
        for sample, point in enumerate(points[:, None], start):
            self._labels[sample] = self._row_labels[self._rows[sample]] = self._place(point, reach)
            self.space.add(point)

    def regrow(self, grower: Grower) -> None:
        before = self.labels
        self._grow(self.space.points[self.rows], self._tracks[: self._count], grower)
        numbers = _kept_numbers(before, self._labels)
        self._labels, self._row_labels = numbers[self._labels], numbers[self._row_labels]

    def nearest_labels(self, queries: np.ndarray) -> np.ndarray:
        if self.space.precomputed:
            return self.labels[queries.argmin(axis=1)]
        return self._row_labels[self.space.search(queries, 1)[0][:, 0]]

    @property
    def row_labels(self) -> np.ndarray:
        return self._row_labels[: len(self.space.points)]

    def _grow(self, points: np.ndarray, tracks: np.ndarray, grower: Grower) -> None:
        _, first, rows = np.unique(_digests(points), return_index=True, return_inverse=True)
        space = Space(points[np.ix_(first, first)] if self._metric == "precomputed" else points[first], self._metric)
        labels = renumbered(grower(space, tracks[first])[rows]) if len(first) > 1 else np.zeros(len(rows), int)
        self.space, self._rows, self._tracks = space, rows, tracks
        self._labels, self._row_labels = labels, labels[first]
        self._count = self._grown = len(points)
        self._next_label = labels.max() + 1

    def _place(self, point: np.ndarray, reach: float | None) -> int:
        rows, distances = self.space.search(point, 1)
        nearest = self.space.points[rows[0]]
        if reach:
            fits = np.linalg.norm(point - nearest) <= reach
        else:
            fits = distances[0, 0] <= STEP * self.space.search(nearest, 4)[1][0, -1]
        if fits:
            return int(self._row_labels[rows[0, 0]])
        self._next_label += 1
        return int(self._next_label - 1)


def _digests(points: np.ndarray) -> np.ndarray:
    """A hash of each row. Adding 0 clears the sign of -0."""
    batches = (points[start : start + HASHED] + np.float32(0) for start in range(0, len(points), HASHED))
    return np.array([hashlib.sha256(point).digest() for batch in batches for point in batch])


def _kept_numbers(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """New numbers for the labels `after`, without gaps. A class keeps its samples' commonest number if it can."""
    count = after.max() + 1
    known = (before >= 0) & (before < count)
    pairs, overlap = np.unique(after[known] * count + before[known], return_counts=True)
    numbers, free = np.full(count, -1), np.ones(count, bool)
    for new, old in zip(*np.divmod(pairs[np.argsort(-overlap, kind="stable")], count), strict=True):
        if numbers[new] < 0 and free[old]:
            numbers[new], free[old] = old, False
    numbers[numbers < 0] = np.flatnonzero(free)
    return numbers
