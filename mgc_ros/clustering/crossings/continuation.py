"""Good continuation: which arms are one smooth manifold, on the two sides of a crossing or a gap."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial import KDTree

from mgc_ros.clustering.crossings.flat_regions import TOLERANCE, Arms
from mgc_ros.clustering.crossings.tangents import Frames, Patches, alignment
from mgc_ros.clustering.labels import renumbered, rows_by_label

SCOUTS = 4  # every fourth point of an arm looks for other arms
SCOUTED = 192
END_PATCH = 2  # patches for each dimension
SAME_BRANCH = np.cos(np.radians(50))  # an arm may loop back to the same crossing at another angle
# The thickness of one patch through both ends, against that of a patch through each. A curve has few ends, which
# compete, so it can be given more leeway than a surface.
MAX_MISFIT = (0.0, 2.2, 1.22, 1.22)
SURE_MISFIT = (0.0, 1.5, 1.15, 1.15)  # a worse fit may not join manifolds that already meet at a kink
KINK, KINK_GAP = 2.2, 6.0  # a misfit, within so many patch radii
LOOSER = 1.2  # a cubic, or shorter ends, can follow a tighter bend, but each proves less
GAP_COST = 0.03  # for each patch radius, so that a bridge does not pass over a nearer arm
SECOND_MEETING = 4.0  # patch radii from the first
ONE_SIDED = 0.8
MAX_GAP, MAX_HOLE, MAX_DOUBTFUL_HOLE = 16.0, 2.5, 1.0  # patch radii: a bridge, and an empty stretch of it
JOINT = np.array([2])


@dataclass(frozen=True, eq=False)
class _Bridge:
    ends: list[np.ndarray]  # the points at the end of each arm, the tip first
    misfit: float
    gap: float  # between the tips, in patch radii
    hole: float  # its longest stretch with no point on it, in patch radii
    carried: np.ndarray = field(default_factory=lambda: np.empty(0, int))  # the points that lie on it
    errors: np.ndarray = field(default_factory=lambda: np.empty(0))  # and how far off


def continue_arms(points: np.ndarray, tree: KDTree, arms: Arms) -> np.ndarray:
    """Label the points by smooth manifold, or -1 off its arms and bridges. The best go first; an end is used once."""
    members = rows_by_label(arms.labels)
    bridges = [_bridge(points, tree, arms, members, i, j) for i, j in _facing_points(points, arms)]
    kinks = [arms.labels[[end[0] for end in b.ends]] for b in bridges if b.misfit > KINK and b.gap < KINK_GAP]
    manifold, used = np.arange(len(members)), np.zeros(len(points), bool)
    arm, least = arms.labels.copy(), np.where(arms.labels < 0, np.inf, 0)
    for bridge in sorted(bridges, key=lambda bridge: max(bridge.misfit, 1) + GAP_COST * bridge.gap):
        tips = [end[0] for end in bridge.ends]
        pair, dimension = np.sort(manifold[arms.labels[tips]]), arms.dimension[tips[0]]
        if bridge.misfit > MAX_MISFIT[dimension] or bridge.hole > MAX_HOLE or used[tips].any():
            continue
        doubtful = bridge.misfit > SURE_MISFIT[dimension] or min(map(len, bridge.ends)) < arms.patch * dimension
        if doubtful and (
            bridge.hole > MAX_DOUBTFUL_HOLE or (kinks and (np.sort(manifold[kinks]) == pair).all(axis=1).any())
        ):
            continue
        manifold[manifold == pair[1]] = pair[0]
        nearer = bridge.errors < least[bridge.carried]
        arm[bridge.carried[nearer]], least[bridge.carried[nearer]] = arms.labels[tips[0]], bridge.errors[nearer]
        for end in bridge.ends:
            used[end[: min(arms.patch, len(end)) // 2]] = True
    return np.append(renumbered(manifold), -1)[arm]


def _bridge(points: np.ndarray, tree: KDTree, arms: Arms, members: list[np.ndarray], i: int, j: int) -> _Bridge:
    ends = [_end(points, arms, members[arms.labels[here]], here, there) for here, there in ((i, j), (j, i))]
    tips, radius = points[[end[0] for end in ends]], np.median(arms.radius[np.concatenate(ends)])
    gap, middle = np.linalg.norm(tips[1] - tips[0]), tips.mean(axis=0)
    too_far = gap > MAX_GAP * radius or tree.query(middle)[0] > MAX_HOLE * radius / 2
    if too_far or not all(_is_tip(points, arms, members[arms.labels[end[0]]], end[0]) for end in ends):
        return _Bridge(ends, np.inf, np.inf, np.inf)
    short = [end[: arms.patch * arms.dimension[i] * 3 // 4] for end in ends]
    whole, curve = _frames(points, ends), arms.dimension[i] == 1
    trials = [(ends, whole, False), *[(ends, whole, True)] * int(curve), (short, _frames(points, short), curve)]
    fitted = [_fit_across(arms, *trial) for trial in trials]
    misfit, best = min((misfit * LOOSER**place, place) for place, (misfit, _) in enumerate(fitted))
    between = np.array(tree.query_ball_point(middle, gap / 2), int)
    errors = fitted[best][1].error(JOINT, points[between][None])[0]
    on = errors < TOLERANCE * misfit * arms.noise[i]
    hole = np.diff(np.sort(np.r_[0, gap, np.linalg.norm(points[between[on]] - tips[0], axis=1)])).max()
    close = errors < TOLERANCE * arms.noise[i]
    return _Bridge(ends, misfit, gap / radius, hole / radius, between[close], errors[close])


def _facing_points(points: np.ndarray, arms: Arms) -> np.ndarray:
    """For each two nearby arms of one dimension, the two points that are closest and most in line.

    Two curves may meet twice, as the halves of a ring do. Ends left without their own partner would take a wrong one.
    """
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
    _, best, meeting = np.unique(one * len(points) + other, return_index=True, return_inverse=True)
    curves = np.flatnonzero(arms.dimension[pairs[:, 0]] == 1)
    here, first = points[pairs[curves]], points[pairs[best[meeting[curves]]]]
    apart = np.linalg.norm(here[:, :, None] - first[:, None], axis=3).min(axis=(1, 2))
    elsewhere = curves[apart > SECOND_MEETING * arms.radius[pairs[curves, 0]]]
    return pairs[np.r_[best, elsewhere[np.unique(meeting[elsewhere], return_index=True)[1]]]]


def _end(points: np.ndarray, arms: Arms, members: np.ndarray, here: int, there: int) -> np.ndarray:
    """The points of an arm around `here`, the nearest to `there` first."""
    dimension, count = arms.dimension[here], END_PATCH * arms.patch * arms.dimension[here]
    members = members[np.argsort(np.linalg.norm(points[members] - points[here], axis=1))[: 2 * count]]
    tangents = arms.frame[members, :, :dimension]
    members = members[alignment(tangents[:1], tangents) > SAME_BRANCH][:count]
    return members[np.argsort(np.linalg.norm(points[members] - points[there], axis=1))]


def _is_tip(points: np.ndarray, arms: Arms, members: np.ndarray, point: int) -> bool:
    """False in the middle of a curve, which a line that merely aims at it must not join."""
    if arms.dimension[point] > 1:
        return True
    offsets = points[members] - points[point]
    along = offsets[np.argsort(np.linalg.norm(offsets, axis=1))[: arms.patch]] @ arms.frame[point, :, 0]
    return bool(abs(along.sum()) > ONE_SIDED * np.abs(along).sum())


def _frames(points: np.ndarray, ends: list[np.ndarray]) -> Frames:
    """Of each end, and of both together."""
    both = np.concatenate(ends)
    first = np.arange(len(both)) < len(ends[0])
    return Frames.of(points[np.array([both] * 3)], np.array([first, ~first, first | ~first]))


def _fit_across(arms: Arms, ends: list[np.ndarray], frames: Frames, cubic: bool) -> tuple[float, Patches]:
    """The misfit, and the patches: one through each end, and the joint one."""
    fits = Patches.fit(frames, arms.dimension[ends[0][0]], cubic)
    errors = np.sqrt(frames.used[:2] @ np.square(fits.error(JOINT, frames.points[:1])[0]) / [len(end) for end in ends])
    usual = np.maximum(fits.thickness[:2], arms.noise[np.concatenate(ends)].mean())
    return float((errors / usual).max()), fits
