"""Sheets: densely sampled curves and surfaces, followed along their tangent spaces through crossings and gaps."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from mgc_ros.clustering.crossings.continuation import continue_arms
from mgc_ros.clustering.crossings.flat_regions import (
    ALIGNED,
    MIN_SAMPLE,
    TOLERANCE,
    Arms,
    find_arms,
    flattest_scale,
    main_axes,
)
from mgc_ros.clustering.crossings.tangents import Frames, Patches
from mgc_ros.clustering.labels import components, rows_by_label

WIDE = 4  # patches of neighbours hold one of each sheet, even where several cross
OWN_PATCH = 1.5  # patches
MAX_ROUNDS, FAIR_ROUNDS = 12, 3  # the fair ones share out each crossing, whichever sheet came first
MAX_GAP = 1.6  # patch radii
LOYALTY = 1.5  # thicknesses in favour of the sheet that holds a point, or two ends would grow through each other
TOUCHING = 0.25  # patch radii
RIM = (0.0, 0.45, 0.2, 0.12)  # by dimension: about 0.6 of the one-sidedness at the very rim
NEAR_RIM = 0.8  # of that, over the wide neighbourhood: a gap or a sharp corner moves the contact a little inward
OVERLAP = 0.25  # of that, where two ends of one manifold have grown past each other
BATCH = 8192


@dataclass(frozen=True, eq=False)
class Sheets:
    labels: np.ndarray  # for each point, -1 off the sheets
    corners: np.ndarray  # (pairs, 2): sheets that end where they meet, and so are one outline
    crossings: np.ndarray  # (pairs, 2): sheets that meet otherwise, and so are different manifolds


def find_sheets(points: np.ndarray) -> Sheets | None:
    """None where the data is not flat at any scale."""
    projected = main_axes(points) if len(points) >= MIN_SAMPLE else None
    scale = None if projected is None else flattest_scale(projected)
    if projected is None or scale is None:
        return None
    sample, patch = projected[scale[0]], scale[1]
    tree = KDTree(sample)
    distances, rows = tree.query(sample, WIDE * patch)
    arms = find_arms(sample, rows, distances[:, :patch])
    if arms.labels.max() < 0:
        return None
    growth = _Growth(sample, rows, arms, continue_arms(sample, tree, arms))
    growth.fill(distances, LOYALTY, MAX_ROUNDS)
    growth.splice(distances)
    meetings = growth.meetings(distances)
    growth.fill(distances, 0, FAIR_ROUNDS)
    labels = np.empty(len(points), int)
    for start in range(0, len(points), BATCH):
        part = projected[start : start + BATCH]
        labels[start : start + BATCH] = growth.best_sheet(part, *tree.query(part, patch))
    return Sheets(labels, *meetings)


class _Growth:
    """The sample's points as they are taken up by the sheets."""

    def __init__(self, points: np.ndarray, rows: np.ndarray, arms: Arms, labels: np.ndarray) -> None:
        self.points, self.rows, self.labels, self.patch = points, rows, labels, arms.patch
        members, self.loose = rows_by_label(np.where(arms.labels < 0, -1, labels)), np.flatnonzero(labels < 0)
        self.dimension = np.array([arms.dimension[own[0]] for own in members])
        self.noise = np.array([np.median(arms.noise[own]) for own in members])
        self.radius = np.array([np.median(arms.radius[own]) for own in members])

    def fill(self, distances: np.ndarray, loyalty: float, rounds: int) -> None:
        """Grow into the crossings and corners. Points there stay open to a better sheet that arrives later."""
        loose = self.loose
        for _ in range(rounds):
            found = self.best_sheet(self.points[loose], distances[loose], self.rows[loose], self.labels[loose], loyalty)
            settled = np.mean(np.append(found != self.labels[loose], 0)) < 0.002
            self.labels[loose] = found
            if settled:
                return

    def best_sheet(
        self,
        points: np.ndarray,
        distances: np.ndarray,
        rows: np.ndarray,
        held: np.ndarray | None = None,
        loyalty: float = 0,
    ) -> np.ndarray:
        """For each point, the nearby sheet with the least embedding error, or -1 if it lies on none."""
        point, place = self._nearest_of_each_sheet(rows)
        close = distances[point, place] < MAX_GAP * self.radius[self.labels[rows[point, place]]]
        point, anchor = point[close], rows[point, place][close]
        sheet = self.labels[anchor]
        error = self._error(anchor, points[point])
        fitting = np.flatnonzero(error < TOLERANCE * self.noise[sheet])
        if held is not None:
            error -= loyalty * self.noise[sheet] * (held[point] == sheet)
        fitting = fitting[np.argsort(error[fitting])]
        placed, best = np.unique(point[fitting], return_index=True)
        labels = np.full(len(points), -1)
        labels[placed] = sheet[fitting[best]]
        return labels

    def splice(self, distances: np.ndarray) -> None:
        """Make one sheet of two whose ends have grown into each other along the same tangent."""
        i, j = self._contacts(distances)
        # Two curves that only graze each other go on to both sides. Surfaces would graze at too few contacts to win.
        overlapping = (np.minimum(self._rim(i, WIDE), self._rim(j, WIDE)) > OVERLAP) | (
            self.dimension[self.labels[i]] > 1
        )
        overlapping &= self._error(i, self.points[j]) < TOLERANCE * self.noise[self.labels[i]]
        merged = components(len(self.noise), *self._vote(i, j, overlapping & self._aligned(i, j))[0].T)
        kept = np.unique(merged, return_index=True)[1]
        self.dimension, self.noise, self.radius = self.dimension[kept], self.noise[kept], self.radius[kept]
        self.labels = np.append(merged, -1)[self.labels]

    def meetings(self, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The corners and the crossings."""
        i, j = self._contacts(distances)
        one_ends = np.maximum(self._rim(i, OWN_PATCH), self._rim(j, OWN_PATCH)) > 1
        corner = one_ends & (np.minimum(self._rim(i, WIDE), self._rim(j, WIDE)) > NEAR_RIM)
        apart = np.linalg.norm(self.points[i] - self.points[j], axis=1) > TOUCHING * self.radius[self.labels[i]]
        telling = corner | ~(one_ends & apart)  # an end that stops short of another sheet's side proves nothing
        return self._vote(i[telling], j[telling], corner[telling])

    def _contacts(self, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The points of two sheets that are each other's nearest."""
        i, place = self._nearest_of_each_sheet(self.rows)
        j, count = self.rows[i, place], len(self.points)
        close = distances[i, place] < MAX_GAP * np.maximum(self.radius[self.labels[i]], self.radius[self.labels[j]])
        kept = close & (self.labels[i] >= 0) & (self.labels[i] < self.labels[j]) & np.isin(i * count + j, j * count + i)
        return i[kept], j[kept]

    def _vote(self, i: np.ndarray, j: np.ndarray, votes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pairs of sheets for which most contacts vote yes, and the others."""
        pairs, which = np.unique(self.labels[i] * len(self.noise) + self.labels[j], return_inverse=True)
        carried = np.bincount(which, votes) > np.bincount(which) / 2
        pairs = np.column_stack(np.divmod(pairs, len(self.noise)))
        return pairs[carried], pairs[~carried]

    def _nearest_of_each_sheet(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each sheet first appears in each row."""
        sheets = self.labels[rows]
        point, place = np.nonzero((sheets >= 0) & (np.diff(sheets, axis=1, prepend=-1) != 0))
        first = np.unique(point * len(self.noise) + sheets[point, place], return_index=True)[1]
        return point[first], place[first]

    def _own_patch(self, anchors: np.ndarray, patches: float = OWN_PATCH) -> tuple[np.ndarray, np.ndarray]:
        """The nearest rows to each anchor, those of its own sheet first, and which those are."""
        foreign = self.labels[self.rows[anchors]] != self.labels[anchors, None]
        order = np.argsort(foreign, axis=1, kind="stable")[:, : round(patches * self.patch)]
        return np.take_along_axis(self.rows[anchors], order, 1), ~np.take_along_axis(foreign, order, 1)

    def _rim(self, anchors: np.ndarray, patches: float) -> np.ndarray:
        """How far to one side each anchor's own sheet lies. Above 1, the anchor is at the sheet's rim."""
        own, used = self._own_patch(anchors, patches)
        offsets = (self.points[own] - self.points[anchors, None]) @ self._tangents(anchors) * used[..., None]
        limit = np.take(RIM, self.dimension[self.labels[anchors]]) * used.sum(axis=1)
        return np.square(offsets.sum(axis=1)).sum(axis=1) / (limit * np.square(offsets).sum(axis=(1, 2))).clip(1e-300)

    def _aligned(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        shared = np.square(self._tangents(first).swapaxes(1, 2) @ self._tangents(second)).sum(axis=(1, 2))
        return shared - self.dimension[self.labels[[first, second]]].max(axis=0) + 1 > ALIGNED**2

    def _tangents(self, anchors: np.ndarray) -> np.ndarray:
        """Each anchor's principal axes, with zeros for those that leave its sheet."""
        along = np.arange(self.points.shape[1]) < self.dimension[self.labels[anchors], None]
        return self._frames(anchors).axes * along[:, None]

    def _error(self, anchors: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The embedding error of each point, in the patch of its anchor's sheet."""
        error, dimensions = np.empty(len(points)), self.dimension[self.labels[anchors]]
        for dimension in np.unique(dimensions):
            alike = dimensions == dimension
            distinct, which = np.unique(anchors[alike], return_inverse=True)
            error[alike] = Patches.fit(self._frames(distinct), dimension).error(which, points[alike, None])[:, 0]
        return error

    def _frames(self, anchors: np.ndarray) -> Frames:
        own, used = self._own_patch(anchors)
        return Frames.of(self.points[own], used)
