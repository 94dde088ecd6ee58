"""Good continuation: which arms are one smooth manifold, on the two sides of a crossing or a gap."""

import numpy as np
from scipy.spatial import KDTree

from mgc_ros.clustering.flats import PATCH, Arms
from mgc_ros.clustering.graphs import components, groups
from mgc_ros.clustering.tangents import Patches, alignment

SCOUTS = 4  # every fourth point of an arm looks for other arms
SCOUTED = 96
END_PATCH = 48  # points for each dimension
SAME_BRANCH = np.cos(np.radians(50))  # an arm may loop back to the same crossing at another angle
MAX_MISFIT = 1.6  # the thickness of one patch through both ends, against that of a patch through each
MAX_HOLE = 1.2  # patch radii that the middle of a bridge may lie from any point


def continue_arms(points: np.ndarray, tree: KDTree, arms: Arms) -> np.ndarray:
    """Label the points by smooth manifold, or -1 off the arms. The best fits go first, and an end is used once."""
    members = groups(arms.labels)
    bridges = []
    for i, j in _facing_points(points, arms):
        ends = [_end(points, arms, members[arms.labels[here]], here, there) for here, there in ((i, j), (j, i))]
        middle = (points[ends[0][0]] + points[ends[1][0]]) / 2
        if tree.query(middle)[0] < MAX_HOLE * np.median(arms.radius[np.concatenate(ends)]):
            bridges.append((_misfit(points, arms, ends), ends))
    used = np.zeros(len(points), bool)
    joined = []
    for misfit, ends in sorted(bridges, key=lambda bridge: bridge[0]):
        tips = [end[0] for end in ends]
        if misfit < MAX_MISFIT and not (used[tips].any() and arms.dimension[tips[0]] == 1):
            joined.append(arms.labels[tips])
            for end in ends:
                used[end[: min(PATCH, len(end)) // 2]] = True
    manifold = components(len(members), *np.array(joined, int).reshape(-1, 2).T)
    return np.append(manifold, -1)[arms.labels]


def _facing_points(points: np.ndarray, arms: Arms) -> np.ndarray:
    """For each two nearby arms of one dimension, the two points that are closest and most in line."""
    scouts = np.flatnonzero(arms.labels >= 0)[::SCOUTS]
    found = scouts[KDTree(points[scouts]).query(points[scouts], range(1, min(SCOUTED, len(scouts)) + 1))[1]]
    foreign = (arms.labels[found] != arms.labels[scouts, None]) & (
        arms.dimension[found] == arms.dimension[scouts, None]
    )
    pairs = np.column_stack([scouts[np.nonzero(foreign)[0]], found[foreign]])
    step = points[pairs[:, 0]] - points[pairs[:, 1]]
    cost = np.linalg.norm(step, axis=1)
    for end in pairs.T:
        normal = np.arange(points.shape[1]) >= arms.dimension[end, None]
        cost += np.linalg.norm((step[:, None] @ arms.frame[end])[:, 0] * normal, axis=1)
    pairs = pairs[np.argsort(cost)]
    one, other = np.sort(arms.labels[pairs], axis=1).T
    return pairs[np.unique(one * len(points) + other, return_index=True)[1]]


def _end(points: np.ndarray, arms: Arms, members: np.ndarray, here: int, there: int) -> np.ndarray:
    """The points of an arm around `here`, the nearest to `there` first."""
    dimension, count = arms.dimension[here], END_PATCH * arms.dimension[here]
    members = members[np.argsort(np.linalg.norm(points[members] - points[here], axis=1))[: 2 * count]]
    tangents = arms.frame[members, :, :dimension]
    members = members[alignment(tangents[:1], tangents) > SAME_BRANCH][:count]
    return members[np.argsort(np.linalg.norm(points[members] - points[there], axis=1))]


def _misfit(points: np.ndarray, arms: Arms, ends: list[np.ndarray]) -> float:
    dimension, both = int(arms.dimension[ends[0][0]]), np.concatenate(ends)
    first = np.arange(len(both)) < len(ends[0])
    used = np.array([first, ~first, first | ~first])
    fits = Patches.fit(np.broadcast_to(points[both], (3, *points[both].shape)), dimension, used, cubic=dimension == 1)
    errors = np.square(fits.error(np.array([2]), points[both][None])[0])
    usual = np.maximum(fits.thickness[:2], arms.noise[both].mean())
    return float(np.max(np.sqrt([errors[first].mean(), errors[~first].mean()]) / usual))
