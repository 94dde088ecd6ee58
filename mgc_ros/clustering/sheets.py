"""Sheets: densely sampled curves and surfaces, followed along their tangent spaces through crossings and gaps."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from mgc_ros.clustering.continuation import continue_arms
from mgc_ros.clustering.flats import MIN_SAMPLE, PATCH, TOLERANCE, Arms, find_arms, flattest_sample, main_axes
from mgc_ros.clustering.graphs import groups
from mgc_ros.clustering.tangents import Patches

WIDE = 4 * PATCH  # neighbours that hold a patch of each sheet, even where several cross
OWN_PATCH = 48
MAX_ROUNDS = 12
CORNER_GAP = 1.3  # patch radii
RIM = (0.0, 0.45, 0.2, 0.12)  # by dimension: about 0.6 of the one-sidedness at the very rim
BATCH = 8192


@dataclass(frozen=True, eq=False)
class Sheets:
    labels: np.ndarray  # for each point, -1 off the sheets
    corners: np.ndarray  # (pairs, 2): sheets that end where they meet, and so are one outline
    crossings: np.ndarray  # (pairs, 2): sheets that meet otherwise, and so are different manifolds


def find_sheets(points: np.ndarray) -> Sheets | None:
    """None where the data is not flat at any scale."""
    projected = main_axes(points) if len(points) >= MIN_SAMPLE else None
    chosen = None if projected is None else flattest_sample(projected)
    if projected is None or chosen is None:
        return None
    sample = projected[chosen]
    tree = KDTree(sample)
    distances, rows = tree.query(sample, WIDE)
    arms = find_arms(sample, rows[:, :PATCH], distances[:, :PATCH])
    if arms.labels.max() < 0:
        return None
    growth = _Growth(sample, rows, arms, continue_arms(sample, tree, arms))
    growth.fill(distances)
    labels = np.empty(len(points), int)
    for start in range(0, len(points), BATCH):
        part = projected[start : start + BATCH]
        labels[start : start + BATCH] = growth.best_sheet(part, *tree.query(part, PATCH))
    return Sheets(labels, *growth.meetings(distances))


class _Growth:
    """The sample's points as they are taken up by the sheets."""

    def __init__(self, points: np.ndarray, rows: np.ndarray, arms: Arms, labels: np.ndarray) -> None:
        self.points, self.rows, self.labels = points, rows, labels
        members = groups(labels)
        self.dimension = np.array([arms.dimension[own[0]] for own in members])
        self.noise = np.array([np.median(arms.noise[own]) for own in members])
        self.radius = np.array([np.median(arms.radius[own]) for own in members])

    def fill(self, distances: np.ndarray) -> None:
        """Grow into the crossings and corners. Points there stay open to a better sheet that arrives later."""
        loose = np.flatnonzero(self.labels < 0)
        for _ in range(MAX_ROUNDS):
            found = self.best_sheet(self.points[loose], distances[loose, :PATCH], self.rows[loose, :PATCH])
            settled = np.mean(np.append(found != self.labels[loose], 0)) < 0.002
            self.labels[loose] = found
            if settled:
                return

    def best_sheet(self, points: np.ndarray, distances: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """For each point, the nearby sheet with the least embedding error, or -1 if it lies on none."""
        point, place = self._nearest_of_each_sheet(rows)
        anchor = rows[point, place]
        sheet = self.labels[anchor]
        error = np.full(len(point), np.inf)
        for dimension in np.unique(self.dimension[sheet]):
            tried = np.flatnonzero(self.dimension[sheet] == dimension)
            anchors, which = np.unique(anchor[tried], return_inverse=True)
            own, used = self._own_patch(anchors)
            patches = Patches.fit(self.points[own], dimension, used)
            error[tried] = patches.error(which, points[point[tried], None])[:, 0]
        fitting = np.flatnonzero(
            (error < TOLERANCE * self.noise[sheet]) & (distances[point, place] < self.radius[sheet])
        )
        fitting = fitting[np.argsort(error[fitting])]
        placed, best = np.unique(point[fitting], return_index=True)
        labels = np.full(len(points), -1)
        labels[placed] = sheet[fitting[best]]
        return labels

    def meetings(self, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The corners and the crossings, judged at the points of two sheets that are each other's nearest."""
        i, place = self._nearest_of_each_sheet(self.rows)
        j, count = self.rows[i, place], len(self.points)
        close = distances[i, place] < CORNER_GAP * np.maximum(self.radius[self.labels[i]], self.radius[self.labels[j]])
        kept = close & (self.labels[i] >= 0) & (self.labels[i] < self.labels[j]) & np.isin(i * count + j, j * count + i)
        i, j = i[kept], j[kept]
        pairs, which = np.unique(self.labels[i] * count + self.labels[j], return_inverse=True)
        corner = np.bincount(which, self._at_rim(i) & self._at_rim(j)) > np.bincount(which) / 2
        pairs = np.column_stack(np.divmod(pairs, count))
        return pairs[corner], pairs[~corner]

    def _nearest_of_each_sheet(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each sheet first appears in each row."""
        sheets = self.labels[rows]
        point, place = np.nonzero((sheets >= 0) & (np.diff(sheets, axis=1, prepend=-1) != 0))
        first = np.unique(point * len(self.noise) + sheets[point, place], return_index=True)[1]
        return point[first], place[first]

    def _own_patch(self, anchors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The nearest rows to each anchor, those of its own sheet first, and which those are."""
        foreign = self.labels[self.rows[anchors]] != self.labels[anchors, None]
        order = np.argsort(foreign, axis=1, kind="stable")[:, :OWN_PATCH]
        return np.take_along_axis(self.rows[anchors], order, 1), ~np.take_along_axis(foreign, order, 1)

    def _at_rim(self, anchors: np.ndarray) -> np.ndarray:
        own, used = self._own_patch(anchors)
        offsets = (self.points[own] - self.points[anchors, None]) * used[..., None]
        limit = np.take(RIM, self.dimension[self.labels[anchors]])
        return np.square(offsets.sum(axis=1)).sum(axis=1) > limit * used.sum(axis=1) * np.square(offsets).sum(
            axis=(1, 2)
        )
