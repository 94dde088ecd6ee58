"""Grow sheets, which are densely sampled smooth curves and surfaces, through their crossings and gaps."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from mgc_ros.clustering.crossings.continuation import join_regions
from mgc_ros.clustering.crossings.flat_regions import (
    MAX_ERROR_THICKNESSES,
    MIN_ALIGNMENT_COSINE,
    MIN_SAMPLE,
    FlatRegions,
    find_flat_regions,
    flattest_scale,
    main_axes,
)
from mgc_ros.clustering.crossings.tangents import LocalBases, Patches
from mgc_ros.clustering.labels import components, rows_by_label

WIDE_PATCHES = 4  # a wide neighbourhood, in patches: enough to hold a patch of each sheet where several cross
OWN_PATCHES = 1.5  # the neighbourhood that a sheet's tangent is fitted to, in patches
MAX_ROUNDS = 12
UNBIASED_ROUNDS = 3  # the last rounds have no hysteresis, so that the first sheet at a crossing does not keep all of it
MAX_STEP_RADII = 1.6  # the farthest that a sheet grows in one round, in patch radii
HYSTERESIS_THICKNESSES = 1.5  # in favour of a point's present sheet; without it two ends would grow through each other
TOUCHING_RADII = 0.25
# One-sidedness is 0 where a point's neighbours surround it, and highest at the rim of a sheet. These limits, indexed
# by the sheet's dimension, are about 0.6 of its value there. A point's rim score is its one-sidedness over the limit.
RIM_ONE_SIDEDNESS = (0.0, 0.45, 0.2, 0.12)
MIN_CORNER_RIM_SCORE = 0.8  # below 1, since at a gap or a sharp corner the two sheets touch a little inside their rims
MIN_OVERLAP_RIM_SCORE = 0.25  # lower still, for two ends of one manifold that have grown past each other
BATCH_POINTS = 8192


@dataclass(frozen=True, eq=False)
class Sheets:
    labels: np.ndarray  # for each point, -1 off the sheets
    corners: np.ndarray  # (pairs, 2): sheets that end where they meet, and so are one outline
    crossings: np.ndarray  # (pairs, 2): sheets that meet otherwise, and so are different manifolds


def find_sheets(points: np.ndarray) -> Sheets | None:
    """The sheets of the points, or None if the data is not flat at any scale."""
    projected = main_axes(points) if len(points) >= MIN_SAMPLE else None
    scale = None if projected is None else flattest_scale(projected)
    if projected is None or scale is None:
        return None
    sample, patch = projected[scale[0]], scale[1]
    tree = KDTree(sample)
    distances, rows = tree.query(sample, WIDE_PATCHES * patch)
    regions = find_flat_regions(sample, rows, distances[:, :patch])
    if regions.labels.max() < 0:
        return None
    growth = _SheetGrowth(sample, rows, regions, join_regions(sample, tree, regions))
    growth.fill(distances, HYSTERESIS_THICKNESSES, MAX_ROUNDS)
    growth.merge_overlapping_ends(distances)
    corners_and_crossings = growth.corners_and_crossings(distances)
    growth.fill(distances, 0, UNBIASED_ROUNDS)
    labels = np.empty(len(points), int)
    for start in range(0, len(points), BATCH_POINTS):
        part = projected[start : start + BATCH_POINTS]
        labels[start : start + BATCH_POINTS] = growth.best_sheet(part, *tree.query(part, patch))
    return Sheets(labels, *corners_and_crossings)


class _SheetGrowth:
    """The state of growth: each sampled point's sheet, and each sheet's dimension, noise and patch radius."""

    def __init__(self, points: np.ndarray, rows: np.ndarray, regions: FlatRegions, labels: np.ndarray) -> None:
        self.points, self.rows, self.labels, self.patch = points, rows, labels, regions.patch
        members, self.unassigned = rows_by_label(np.where(regions.labels < 0, -1, labels)), np.flatnonzero(labels < 0)
        self.dimension = np.array([regions.dimension[own[0]] for own in members])
        self.noise = np.array([np.median(regions.noise[own]) for own in members])
        self.radius = np.array([np.median(regions.radius[own]) for own in members])

    def fill(self, distances: np.ndarray, hysteresis: float, rounds: int) -> None:
        """Grow the sheets into crossings and corners. A point there can still change to a sheet that fits better."""
        unassigned = self.unassigned
        for _ in range(rounds):
            found = self.best_sheet(
                self.points[unassigned],
                distances[unassigned],
                self.rows[unassigned],
                self.labels[unassigned],
                hysteresis,
            )
            settled = np.mean(np.append(found != self.labels[unassigned], 0)) < 0.002
            self.labels[unassigned] = found
            if settled:
                return

    def best_sheet(
        self,
        points: np.ndarray,
        distances: np.ndarray,
        rows: np.ndarray,
        current: np.ndarray | None = None,
        hysteresis: float = 0,
    ) -> np.ndarray:
        """For each point, the nearby sheet with the least embedding error, or -1 if it lies on none."""
        point, place = self._nearest_of_each_sheet(rows)
        close = distances[point, place] < MAX_STEP_RADII * self.radius[self.labels[rows[point, place]]]
        point, anchor = point[close], rows[point, place][close]
        sheet = self.labels[anchor]
        error = self._error(anchor, points[point])
        fitting = np.flatnonzero(error < MAX_ERROR_THICKNESSES * self.noise[sheet])
        if current is not None:
            error -= hysteresis * self.noise[sheet] * (current[point] == sheet)
        fitting = fitting[np.argsort(error[fitting])]
        placed, best = np.unique(point[fitting], return_index=True)
        labels = np.full(len(points), -1)
        labels[placed] = sheet[fitting[best]]
        return labels

    def merge_overlapping_ends(self, distances: np.ndarray) -> None:
        """Make one sheet of two whose ends have grown into each other along the same tangent."""
        i, j = self._contacts(distances)
        # Only ends overlap: curves that graze each other continue on both sides. Surfaces need no such test, since
        # they graze at too few contacts to win the vote.
        overlapping = (
            np.minimum(self._rim_score(i, WIDE_PATCHES), self._rim_score(j, WIDE_PATCHES)) > MIN_OVERLAP_RIM_SCORE
        ) | (self.dimension[self.labels[i]] > 1)
        overlapping &= self._error(i, self.points[j]) < MAX_ERROR_THICKNESSES * self.noise[self.labels[i]]
        merged = components(len(self.noise), *self._vote(i, j, overlapping & self._aligned(i, j))[0].T)
        kept = np.unique(merged, return_index=True)[1]
        self.dimension, self.noise, self.radius = self.dimension[kept], self.noise[kept], self.radius[kept]
        self.labels = np.append(merged, -1)[self.labels]

    def corners_and_crossings(self, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pairs of sheets that meet at a corner, and the pairs that cross."""
        i, j = self._contacts(distances)
        one_ends = np.maximum(self._rim_score(i, OWN_PATCHES), self._rim_score(j, OWN_PATCHES)) > 1
        corner = one_ends & (
            np.minimum(self._rim_score(i, WIDE_PATCHES), self._rim_score(j, WIDE_PATCHES)) > MIN_CORNER_RIM_SCORE
        )
        apart = np.linalg.norm(self.points[i] - self.points[j], axis=1) > TOUCHING_RADII * self.radius[self.labels[i]]
        # An end that stops short of the side of another sheet is neither a corner nor a crossing.
        informative = corner | ~(one_ends & apart)
        return self._vote(i[informative], j[informative], corner[informative])

    def _contacts(self, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The points of two sheets that are each other's nearest."""
        i, place = self._nearest_of_each_sheet(self.rows)
        j, count = self.rows[i, place], len(self.points)
        close = distances[i, place] < MAX_STEP_RADII * np.maximum(
            self.radius[self.labels[i]], self.radius[self.labels[j]]
        )
        kept = close & (self.labels[i] >= 0) & (self.labels[i] < self.labels[j]) & np.isin(i * count + j, j * count + i)
        return i[kept], j[kept]

    def _vote(self, i: np.ndarray, j: np.ndarray, votes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pairs of sheets for which most contacts vote yes, and the others."""
        pairs, which = np.unique(self.labels[i] * len(self.noise) + self.labels[j], return_inverse=True)
        majority = np.bincount(which, votes) > np.bincount(which) / 2
        pairs = np.column_stack(np.divmod(pairs, len(self.noise)))
        return pairs[majority], pairs[~majority]

    def _nearest_of_each_sheet(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each sheet first appears in each row."""
        sheets = self.labels[rows]
        point, place = np.nonzero((sheets >= 0) & (np.diff(sheets, axis=1, prepend=-1) != 0))
        first = np.unique(point * len(self.noise) + sheets[point, place], return_index=True)[1]
        return point[first], place[first]

    def _own_patch(self, anchors: np.ndarray, patches: float = OWN_PATCHES) -> tuple[np.ndarray, np.ndarray]:
        """The nearest rows to each anchor, those of its own sheet first, and a mask of the latter."""
        foreign = self.labels[self.rows[anchors]] != self.labels[anchors, None]
        order = np.argsort(foreign, axis=1, kind="stable")[:, : round(patches * self.patch)]
        return np.take_along_axis(self.rows[anchors], order, 1), ~np.take_along_axis(foreign, order, 1)

    def _rim_score(self, anchors: np.ndarray, patches: float) -> np.ndarray:
        """How far to one side each anchor's own sheet lies. Above 1, the anchor is at the sheet's rim."""
        own, used = self._own_patch(anchors, patches)
        offsets = (self.points[own] - self.points[anchors, None]) @ self._tangents(anchors) * used[..., None]
        limit = np.take(RIM_ONE_SIDEDNESS, self.dimension[self.labels[anchors]]) * used.sum(axis=1)
        return np.square(offsets.sum(axis=1)).sum(axis=1) / (limit * np.square(offsets).sum(axis=(1, 2))).clip(1e-300)

    def _aligned(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        shared = np.square(self._tangents(first).swapaxes(1, 2) @ self._tangents(second)).sum(axis=(1, 2))
        return shared - self.dimension[self.labels[[first, second]]].max(axis=0) + 1 > MIN_ALIGNMENT_COSINE**2

    def _tangents(self, anchors: np.ndarray) -> np.ndarray:
        """Each anchor's principal axes, with zeros for those that leave its sheet."""
        along = np.arange(self.points.shape[1]) < self.dimension[self.labels[anchors], None]
        return self._bases(anchors).axes * along[:, None]

    def _error(self, anchors: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The embedding error of each point, in the patch of its anchor's sheet."""
        error, dimensions = np.empty(len(points)), self.dimension[self.labels[anchors]]
        for dimension in np.unique(dimensions):
            alike = dimensions == dimension
            distinct, which = np.unique(anchors[alike], return_inverse=True)
            error[alike] = Patches.fit(self._bases(distinct), dimension).error(which, points[alike, None])[:, 0]
        return error

    def _bases(self, anchors: np.ndarray) -> LocalBases:
        own, used = self._own_patch(anchors)
        return LocalBases.of(self.points[own], used)
