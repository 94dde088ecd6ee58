"""Decide which flat regions, on the two sides of a crossing or a gap, continue each other as one sheet."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial import KDTree

from mgc_ros.clustering.crossings.flat_regions import MAX_ERROR_THICKNESSES, FlatRegions
from mgc_ros.clustering.crossings.tangents import LocalBases, Patches, alignment
from mgc_ros.clustering.labels import renumbered, rows_by_label

SEARCH_STRIDE = 4  # every fourth point of a region searches for other regions
SEARCH_NEIGHBOURS = 192
END_PATCHES = 2  # the size of a region's end, in patches for each dimension
SAME_BRANCH_COSINE = np.cos(np.radians(50))  # a region may loop back to the same crossing at another angle
# A bridge is one patch fitted through the ends of two regions. Its misfit is its error over that of a patch through
# each end alone. The limits are indexed by dimension: a curve has few ends, which compete, so its limit can be higher.
MAX_MISFIT = (0.0, 2.2, 1.22, 1.22)
CONFIDENT_MISFIT = (0.0, 1.5, 1.15, 1.15)  # a worse fit may not join sheets that meet at a kink elsewhere
MIN_KINK_MISFIT, MAX_KINK_GAP_RADII = 2.2, 6.0  # two ends that are close and fit badly form a kink
FLEXIBLE_FIT_PENALTY = 1.2  # a cubic, or shorter ends, can follow a tighter bend, but are weaker evidence
COST_PER_GAP_RADIUS = 0.03  # favours short bridges, so that none passes over a nearer region
MIN_MEETING_SEPARATION_RADII = 4.0  # between two places where the same two curves meet
MIN_TIP_ONE_SIDEDNESS = 0.8  # 1 where all of a point's neighbours lie on one side of it
MAX_BRIDGE_RADII = 16.0
MAX_HOLE_RADII, MAX_DOUBTFUL_HOLE_RADII = 2.5, 1.0  # the longest stretch of a bridge with no point on it
JOINT_PATCH = np.array([2])  # the index of the patch through both ends, after the one through each


@dataclass(frozen=True, eq=False)
class _Bridge:
    ends: list[np.ndarray]  # the points at the end of each region, the tip first
    misfit: float
    gap: float  # between the tips, in patch radii
    hole: float  # its longest stretch with no point on it, in patch radii
    inliers: np.ndarray = field(default_factory=lambda: np.empty(0, int))  # the points that lie on it
    errors: np.ndarray = field(default_factory=lambda: np.empty(0))  # their distances from it


def join_regions(points: np.ndarray, tree: KDTree, regions: FlatRegions) -> np.ndarray:
    """Each point's sheet, or -1 if it is on no region or bridge. The best bridges go first; an end is used once."""
    members = rows_by_label(regions.labels)
    bridges = [_bridge(points, tree, regions, members, i, j) for i, j in _facing_points(points, regions)]
    kinks = [
        regions.labels[[end[0] for end in b.ends]]
        for b in bridges
        if b.misfit > MIN_KINK_MISFIT and b.gap < MAX_KINK_GAP_RADII
    ]
    manifold, used = np.arange(len(members)), np.zeros(len(points), bool)
    region, least = regions.labels.copy(), np.where(regions.labels < 0, np.inf, 0)
    for bridge in sorted(bridges, key=lambda bridge: max(bridge.misfit, 1) + COST_PER_GAP_RADIUS * bridge.gap):
        tips = [end[0] for end in bridge.ends]
        pair, dimension = np.sort(manifold[regions.labels[tips]]), regions.dimension[tips[0]]
        if bridge.misfit > MAX_MISFIT[dimension] or bridge.hole > MAX_HOLE_RADII or used[tips].any():
            continue
        doubtful = bridge.misfit > CONFIDENT_MISFIT[dimension] or min(map(len, bridge.ends)) < regions.patch * dimension
        if doubtful and (
            bridge.hole > MAX_DOUBTFUL_HOLE_RADII or (kinks and (np.sort(manifold[kinks]) == pair).all(axis=1).any())
        ):
            continue
        manifold[manifold == pair[1]] = pair[0]
        nearer = bridge.errors < least[bridge.inliers]
        region[bridge.inliers[nearer]], least[bridge.inliers[nearer]] = regions.labels[tips[0]], bridge.errors[nearer]
        for end in bridge.ends:
            used[end[: min(regions.patch, len(end)) // 2]] = True
    return np.append(renumbered(manifold), -1)[region]


def _bridge(
    points: np.ndarray, tree: KDTree, regions: FlatRegions, members: list[np.ndarray], i: int, j: int
) -> _Bridge:
    ends = [_end(points, regions, members[regions.labels[here]], here, there) for here, there in ((i, j), (j, i))]
    tips, radius = points[[end[0] for end in ends]], np.median(regions.radius[np.concatenate(ends)])
    gap, middle = np.linalg.norm(tips[1] - tips[0]), tips.mean(axis=0)
    too_far = gap > MAX_BRIDGE_RADII * radius or tree.query(middle)[0] > MAX_HOLE_RADII * radius / 2
    if too_far or not all(_is_tip(points, regions, members[regions.labels[end[0]]], end[0]) for end in ends):
        return _Bridge(ends, np.inf, np.inf, np.inf)
    short = [end[: regions.patch * regions.dimension[i] * 3 // 4] for end in ends]
    whole, curve = _bases(points, ends), regions.dimension[i] == 1
    trials = [(ends, whole, False), *[(ends, whole, True)] * int(curve), (short, _bases(points, short), curve)]
    fitted = [_fit_across(regions, *trial) for trial in trials]
    misfit, best = min((misfit * FLEXIBLE_FIT_PENALTY**place, place) for place, (misfit, _) in enumerate(fitted))
    between = np.array(tree.query_ball_point(middle, gap / 2), int)
    errors = fitted[best][1].error(JOINT_PATCH, points[between][None])[0]
    on = errors < MAX_ERROR_THICKNESSES * misfit * regions.noise[i]
    hole = np.diff(np.sort(np.r_[0, gap, np.linalg.norm(points[between[on]] - tips[0], axis=1)])).max()
    close = errors < MAX_ERROR_THICKNESSES * regions.noise[i]
    return _Bridge(ends, misfit, gap / radius, hole / radius, between[close], errors[close])


def _facing_points(points: np.ndarray, regions: FlatRegions) -> np.ndarray:
    """For each two nearby regions of one dimension, the two points that are closest and most in line.

    Two curves may meet twice, as the halves of a ring do. Ends left without their own partner would take a wrong one.
    """
    sampled = np.flatnonzero(regions.labels >= 0)[::SEARCH_STRIDE]
    found = sampled[
        KDTree(points[sampled]).query(points[sampled], range(1, min(SEARCH_NEIGHBOURS, len(sampled)) + 1))[1]
    ]
    foreign = (regions.labels[found] != regions.labels[sampled, None]) & (
        regions.dimension[found] == regions.dimension[sampled, None]
    )
    pairs = np.column_stack([sampled[np.nonzero(foreign)[0]], found[foreign]])
    step = points[pairs[:, 0]] - points[pairs[:, 1]]
    cost = np.linalg.norm(step, axis=1)
    for end in pairs.T:
        normal = np.arange(points.shape[1]) >= regions.dimension[end, None]
        cost += np.linalg.norm((step[:, None] @ regions.basis[end])[:, 0] * normal, axis=1)
    pairs = pairs[np.argsort(cost)]
    one, other = np.sort(regions.labels[pairs], axis=1).T
    _, best, meeting = np.unique(one * len(points) + other, return_index=True, return_inverse=True)
    curves = np.flatnonzero(regions.dimension[pairs[:, 0]] == 1)
    here, first = points[pairs[curves]], points[pairs[best[meeting[curves]]]]
    apart = np.linalg.norm(here[:, :, None] - first[:, None], axis=3).min(axis=(1, 2))
    elsewhere = curves[apart > MIN_MEETING_SEPARATION_RADII * regions.radius[pairs[curves, 0]]]
    return pairs[np.r_[best, elsewhere[np.unique(meeting[elsewhere], return_index=True)[1]]]]


def _end(points: np.ndarray, regions: FlatRegions, members: np.ndarray, here: int, there: int) -> np.ndarray:
    """The points of a region around `here`, the nearest to `there` first."""
    dimension, count = regions.dimension[here], END_PATCHES * regions.patch * regions.dimension[here]
    members = members[np.argsort(np.linalg.norm(points[members] - points[here], axis=1))[: 2 * count]]
    tangents = regions.basis[members, :, :dimension]
    members = members[alignment(tangents[:1], tangents) > SAME_BRANCH_COSINE][:count]
    return members[np.argsort(np.linalg.norm(points[members] - points[there], axis=1))]


def _is_tip(points: np.ndarray, regions: FlatRegions, members: np.ndarray, point: int) -> bool:
    """False in the middle of a curve, which a line that merely aims at it must not join."""
    if regions.dimension[point] > 1:
        return True
    offsets = points[members] - points[point]
    along = offsets[np.argsort(np.linalg.norm(offsets, axis=1))[: regions.patch]] @ regions.basis[point, :, 0]
    return bool(abs(along.sum()) > MIN_TIP_ONE_SIDEDNESS * np.abs(along).sum())


def _bases(points: np.ndarray, ends: list[np.ndarray]) -> LocalBases:
    """The bases of the first end, of the second, and of both together."""
    both = np.concatenate(ends)
    first = np.arange(len(both)) < len(ends[0])
    return LocalBases.of(points[np.array([both] * 3)], np.array([first, ~first, first | ~first]))


def _fit_across(regions: FlatRegions, ends: list[np.ndarray], bases: LocalBases, cubic: bool) -> tuple[float, Patches]:
    """The misfit, and the patches: one through each end, and the joint one."""
    fits = Patches.fit(bases, regions.dimension[ends[0][0]], cubic)
    errors = np.sqrt(
        bases.used[:2] @ np.square(fits.error(JOINT_PATCH, bases.points[:1])[0]) / [len(end) for end in ends]
    )
    usual = np.maximum(fits.thickness[:2], regions.noise[np.concatenate(ends)].mean())
    return float((errors / usual).max()), fits
