"""Estimate the camera's motion between frames as the rotation and translation on which most objects agree.

Positions are in a gravity-aligned frame, with z along the table's normal, so a motion is (yaw, x, y, z).
"""

import numpy as np

from mgc_ros.records.scene import Scene
from mgc_ros.support.jit import helper, kernel

UNRELATED_DISTANCE_METRES = 0.5  # how far from a given position an unrelated object typically lies
TAIL_POWER = 3  # odds fall with distance as a power law, since a Gaussian would punish one bad segment too hard
SEED_MATCHES = 10  # the likeliest matches by appearance, from which motions are proposed
EXPLAINED_ODDS = UNRELATED_DISTANCE_METRES**2 / 4  # times the variance: half the odds of a match that fits exactly
MIN_BASELINE_METRES = 0.08  # two objects must be this far apart to determine a yaw
COST_PER_RADIAN, COST_PER_METRE = 4.0, 3.0  # log odds against a motion, per radian and per metre
# A row of like things fits itself when shifted by one, so a jump must explain far more than standing still does.
JUMP_METRES, JUMP_DISCOUNT = (
    0.1,
    0.4,
)  # a much longer motion loses this share of its evidence


class GravityAlignedFrame:
    """The frame of track positions: the fixed frame if there is one, else the camera's, rotated so that z is up."""

    def __init__(self) -> None:
        self.pose = np.eye(4)  # optical frame → this frame
        self.pose[:3, :3] = (1, 0, 0), (0, 0, 1), (0, -1, 0)
        self._camera = self.pose.copy()

    def update(self, scene: Scene) -> None:
        if scene.frame.anchored:
            self.pose = scene.frame.pose
            return
        if scene.plane is not None:
            up = scene.plane[:3]
            # The last x axis, tipped into the new plane; the last y axis if x has become upright.
            x = self._camera[int(abs(self._camera[0, :3] @ up) > 0.9), :3]
            x = x - (x @ up) * up
            x /= np.sqrt(x @ x)
            (a, b, c), (d, e, f) = up.tolist(), x.tolist()  # np.cross takes longer than all the rest
            self._camera[:3, :3] = (d, e, f), (b * f - c * e, c * d - a * f, a * e - b * d), (a, b, c)
        self.pose = self._camera

    def from_optical(self, points: np.ndarray) -> np.ndarray:
        return points @ self.pose[:3, :3].T + self.pose[:3, 3]

    def to_optical(self, positions: np.ndarray) -> np.ndarray:
        return (positions - self.pose[:3, 3]) @ self.pose[:3, :3]


def camera_motion(
    known: np.ndarray,
    measured: np.ndarray,
    variances: np.ndarray,
    appearance_log_odds: np.ndarray,
    trust: np.ndarray,
    motion_cost: float,
) -> np.ndarray:
    """The motion that best carries the `known` positions onto the `measured` ones.

    `variances`, `appearance_log_odds` and `trust` are (found, known); `trust` is the share of a match's evidence that
    counts. `motion_cost` is the log odds against any motion.
    """
    rows, columns = np.divmod(np.argsort(-appearance_log_odds, axis=None)[:SEED_MATCHES], len(known))
    return _consensus(known, measured, variances, np.exp(appearance_log_odds), trust, rows, columns, motion_cost)


@kernel()
def moved(positions: np.ndarray, motion: np.ndarray) -> np.ndarray:
    """The positions (n, 3) after a motion (yaw, x, y, z)."""
    cos, sin = np.cos(motion[0]), np.sin(motion[0])
    result = np.empty_like(positions)
    for i in range(len(positions)):
        result[i, 0] = cos * positions[i, 0] - sin * positions[i, 1] + motion[1]
        result[i, 1] = sin * positions[i, 0] + cos * positions[i, 1] + motion[2]
        result[i, 2] = positions[i, 2] + motion[3]
    return result


@kernel(fastmath=True)
def position_odds(known: np.ndarray, measured: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Odds (found, known), from positions alone, of the same object against another."""
    odds = np.empty_like(variances)
    for i in range(len(measured)):
        for j in range(len(known)):
            square = 0.0
            for axis in range(3):
                square += (measured[i, axis] - known[j, axis]) ** 2
            odds[i, j] = (
                UNRELATED_DISTANCE_METRES**2
                / (2 * variances[i, j])
                / (1 + square / (4 * variances[i, j])) ** TAIL_POWER
            )
    return odds


@helper()
def _fit(known: np.ndarray, measured: np.ndarray, matches: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The motion that fits the matches, by weighted least squares.

    If the objects are too close together to determine a yaw, the camera is assumed to have panned.
    """
    start, end, total = np.zeros(3), np.zeros(3), weights.sum()
    for i in range(len(measured)):
        for axis in range(3):
            start[axis] += weights[i] / total * known[matches[i], axis]
            end[axis] += weights[i] / total * measured[i, axis]
    pan = MIN_BASELINE_METRES**2 / 16 * total / (np.hypot(start[0], start[1]) * np.hypot(end[0], end[1]) + 1e-9)
    along, across = pan * (start[0] * end[0] + start[1] * end[1]), pan * (start[0] * end[1] - start[1] * end[0])
    for i in range(len(measured)):
        x, y = known[matches[i], 0] - start[0], known[matches[i], 1] - start[1]
        u, v = measured[i, 0] - end[0], measured[i, 1] - end[1]
        along, across = along + weights[i] * (x * u + y * v), across + weights[i] * (x * v - y * u)
    motion = np.empty(4)
    motion[0] = yaw = np.arctan2(across, along)
    motion[1] = end[0] - np.cos(yaw) * start[0] + np.sin(yaw) * start[1]
    motion[2] = end[1] - np.sin(yaw) * start[0] - np.cos(yaw) * start[1]
    motion[3] = end[2] - start[2]
    return motion


@kernel()
def _consensus(
    known: np.ndarray,
    measured: np.ndarray,
    variances: np.ndarray,
    appearance_odds: np.ndarray,
    trust: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    motion_cost: float,
) -> np.ndarray:
    """The best motion among: none, the fit to each pair of seed matches, and two refits to the best one's inliers."""
    matches, weights = np.zeros(len(measured), np.int64), np.zeros(len(measured))
    best_matches, best_weights = matches.copy(), weights.copy()
    best, most, pairs = np.zeros(4), -np.inf, len(rows) ** 2
    for trial in range(-1, pairs + 2):
        motion, cost = best, 0.0
        if trial >= pairs:
            if best_weights.sum() == 0:
                break
            motion = _fit(known, measured, best_matches, best_weights)
        elif trial >= 0:
            first, second = divmod(trial, len(rows))
            clash = first != second and (rows[first] == rows[second] or columns[first] == columns[second])
            explained = True  # by the best motion so far, which the refits will then improve
            for seed in (first, second):
                i, j = rows[seed], columns[seed]
                explained &= best_matches[i] == j and best_weights[i] * variances[i, j] > EXPLAINED_ODDS
            if first > second or clash or explained:
                continue
            weights[:] = 0
            for seed in (first, second):
                matches[rows[seed]], weights[rows[seed]] = columns[seed], 1
            motion = _fit(known, measured, matches, weights)
        if trial >= 0:
            cost = motion_cost + COST_PER_RADIAN * abs(motion[0]) + COST_PER_METRE * np.hypot(motion[1], motion[2])
        carried = moved(known, motion)
        odds, total = position_odds(carried, measured, variances), -cost
        for i in range(len(measured)):
            gain, weights[i], square = 0.0, 0.0, 0.0
            for j in range(len(known)):
                both = odds[i, j] * appearance_odds[i, j]
                if both > 1 and trust[i, j] * np.log(both) > gain:
                    gain, matches[i], weights[i] = trust[i, j] * np.log(both), j, odds[i, j]
            for axis in range(3):
                square += (carried[matches[i], axis] - known[matches[i], axis]) ** 2
            total += gain * (1 - JUMP_DISCOUNT * square / (square + JUMP_METRES**2))
        if total > most:
            best, most, best_matches, best_weights = motion, total, matches.copy(), weights.copy()
    return best
