"""The samples seen so far and their labels. New samples are placed one by one, and all are regrown now and then."""

import hashlib
from collections.abc import Callable

import numpy as np

from mgc_ros.clustering.incremental.placement import place
from mgc_ros.clustering.labels import pairs_by_overlap, renumbered
from mgc_ros.clustering.neighbour_graph import Space
from mgc_ros.clustering.neighbours.ivf_index import with_room

# Each placed sample adds 1 to the staleness, or less if it lies clearly inside a grown manifold. All are regrown when
# the staleness passes a fixed share of their number, so that the mean cost of adding a sample stays constant.
MAX_STALE_SHARE = 0.01
CLEAR_SAMPLE_STALENESS = 0.2
HASH_BATCH_ROWS = 256
Grower = Callable[[Space, np.ndarray, np.ndarray], np.ndarray]  # distinct points, their tracks and copies → labels


class SampleSet:
    """Samples and their labels. Duplicates are dropped and rows sorted by hash, so arrival order has no effect."""

    _count: int
    _labelled: int
    _staleness: float
    _grown_classes: int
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

    def add(self, points: np.ndarray, tracks: np.ndarray) -> None:
        """Store the points. They have no labels until `label_pending`."""
        start, end, first_row = self._count, self._count + len(points), len(self.space.points)
        self._labels, self._rows, self._tracks = (with_room(a, end) for a in (self._labels, self._rows, self._tracks))
        self._labels[start:end], self._tracks[start:end], self._count = -1, tracks, end
        self._rows[start:end] = first_row + np.arange(len(points))
        self._row_labels = with_room(self._row_labels, first_row + len(points))
        self.space.add(points)

    def label_pending(self, grower: Grower, reach: float | None) -> None:
        """Label the new samples: by placing them, or by regrowing all once the labels are too stale."""
        new, allowed = slice(self._labelled, self._count), MAX_STALE_SHARE * self._count
        if not (count := self._count - self._labelled):
            return
        if self._staleness + CLEAR_SAMPLE_STALENESS * count <= allowed:
            ambiguous = place(self.space, self.row_labels, self._rows[self._labelled], reach)
            labels = self._row_labels[self._rows[new]]
            self._staleness += np.where(ambiguous | (labels >= self._grown_classes), 1, CLEAR_SAMPLE_STALENESS).sum()
            if self._staleness <= allowed:
                self._labels[new], self._labelled = labels, self._count
                return
        self._regrow(grower)

    def _regrow(self, grower: Grower) -> None:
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
        labels = (
            renumbered(grower(space, tracks[first], np.bincount(rows))[rows])
            if len(first) > 1
            else np.zeros(len(rows), int)
        )
        self.space, self._rows, self._tracks = space, rows, tracks
        self._labels, self._row_labels = labels, labels[first]
        self._count = self._labelled = len(points)
        self._staleness, self._grown_classes = 0.0, labels.max() + 1


def _digests(points: np.ndarray) -> np.ndarray:
    """A hash of each row. Adding 0 clears the sign of -0."""
    batches = (
        points[start : start + HASH_BATCH_ROWS] + np.float32(0) for start in range(0, len(points), HASH_BATCH_ROWS)
    )
    return np.array([hashlib.sha256(point).digest() for batch in batches for point in batch])


def _kept_numbers(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """New numbers for the labels `after`, without gaps. A class keeps its samples' commonest number if it can."""
    count = after.max() + 1
    known = (before >= 0) & (before < count)
    numbers, free = np.full(count, -1), np.ones(count, bool)
    for new, old in zip(*pairs_by_overlap(after[known], before[known]), strict=True):
        if numbers[new] < 0 and free[old]:
            numbers[new], free[old] = old, False
    numbers[numbers < 0] = np.flatnonzero(free)
    return numbers
