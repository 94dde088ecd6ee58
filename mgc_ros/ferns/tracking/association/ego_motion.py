"""The camera's motion, from the objects themselves: the turn and shift on which most of them agree.

Places are in a level frame, with z along the table's normal, so a motion is a yaw and a shift: (yaw, x, y, z).
"""

import numpy as np

from mgc_ros.records.scene import Scene
from mgc_ros.support.jit import helper, kernel

ROOM = 0.5  # metres: how far from a given place an unrelated object typically lies
TAIL = 3  # the power with which the odds of a place fall off; a Gaussian would not forgive one bad segment
SEEDS = 10  # the likeliest matches by look, from which motions are proposed
SHORTEST_BASE = 0.08  # metres between two objects for them to fix a yaw
TURN_COST, SHIFT_COST = 4.0, 3.0  # log odds against a motion, per radian and per metre


class Level:
    """The frame that places are kept in: the world if it is known, else the camera's position, levelled."""

    def __init__(self) -> None:
        self.pose = np.eye(4)  # optical frame → level frame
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
            self._camera[:3, :3] = x, up[[1, 2, 0]] * x[[2, 0, 1]] - up[[2, 0, 1]] * x[[1, 2, 0]], up
        self.pose = self._camera

    def from_optical(self, points: np.ndarray) -> np.ndarray:
        return points @ self.pose[:3, :3].T + self.pose[:3, 3]

    def to_optical(self, places: np.ndarray) -> np.ndarray:
        return (places - self.pose[:3, 3]) @ self.pose[:3, :3]


def camera_motion(
    known: np.ndarray, found: np.ndarray, variances: np.ndarray, evidence: np.ndarray, reluctance: float
) -> np.ndarray:
    """The motion that best carries the `known` places onto the `found` ones.

    `variances` and `evidence` (from looks) are (found, known). `reluctance` is the log odds against any motion.
    """
    rows, columns = np.divmod(np.argsort(-evidence, axis=None)[:SEEDS], len(known))
    return _consensus(known, found, variances, np.exp(evidence), rows, columns, reluctance)


@kernel()
def moved(places: np.ndarray, motion: np.ndarray) -> np.ndarray:
    cos, sin = np.cos(motion[0]), np.sin(motion[0])
    result = np.empty_like(places)
    for i in range(len(places)):
        result[i, 0] = cos * places[i, 0] - sin * places[i, 1] + motion[1]
        result[i, 1] = sin * places[i, 0] + cos * places[i, 1] + motion[2]
        result[i, 2] = places[i, 2] + motion[3]
    return result


@kernel(fastmath=True)
def nearness(known: np.ndarray, found: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Odds (found, known), from places alone, of the same object against another."""
    odds = np.empty_like(variances)
    for i in range(len(found)):
        for j in range(len(known)):
            square = 0.0
            for axis in range(3):
                square += (found[i, axis] - known[j, axis]) ** 2
            odds[i, j] = ROOM**2 / (2 * variances[i, j]) / (1 + square / (4 * variances[i, j])) ** TAIL
    return odds


@helper()
def _fit(known: np.ndarray, found: np.ndarray, matches: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weighted least squares. Objects that lie too close together to fix a yaw are taken to show a pan."""
    start, end, total = np.zeros(3), np.zeros(3), weights.sum()
    for i in range(len(found)):
        for axis in range(3):
            start[axis] += weights[i] / total * known[matches[i], axis]
            end[axis] += weights[i] / total * found[i, axis]
    pan = SHORTEST_BASE**2 / 16 * total / (np.hypot(start[0], start[1]) * np.hypot(end[0], end[1]) + 1e-9)
    along, across = pan * (start[0] * end[0] + start[1] * end[1]), pan * (start[0] * end[1] - start[1] * end[0])
    for i in range(len(found)):
        x, y = known[matches[i], 0] - start[0], known[matches[i], 1] - start[1]
        u, v = found[i, 0] - end[0], found[i, 1] - end[1]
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
    found: np.ndarray,
    variances: np.ndarray,
    look_odds: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    reluctance: float,
) -> np.ndarray:
    """Try no motion, then the motion of each pair of likely matches, then refits to all that agree with the best."""
    matches, weights = np.zeros(len(found), np.int64), np.zeros(len(found))
    best_matches, best_weights = matches.copy(), weights.copy()
    best, most, pairs = np.zeros(4), -np.inf, len(rows) ** 2
    for trial in range(-1, pairs + 2):
        motion, cost = best, 0.0
        if trial >= pairs:
            if best_weights.sum() == 0:
                break
            motion = _fit(known, found, best_matches, best_weights)
        elif trial >= 0:
            first, second = divmod(trial, len(rows))
            clash = first != second and (rows[first] == rows[second] or columns[first] == columns[second])
            if first > second or clash:
                continue
            weights[:] = 0
            for seed in (first, second):
                matches[rows[seed]], weights[rows[seed]] = columns[seed], 1
            motion = _fit(known, found, matches, weights)
        if trial >= 0:
            cost = reluctance + TURN_COST * abs(motion[0]) + SHIFT_COST * np.hypot(motion[1], motion[2])
        odds, total = nearness(moved(known, motion), found, variances), -cost
        for i in range(len(found)):
            gain, weights[i] = 1.0, 0.0
            for j in range(len(known)):
                if odds[i, j] * look_odds[i, j] > gain:
                    gain, matches[i], weights[i] = odds[i, j] * look_odds[i, j], j, odds[i, j]
            total += np.log(gain)
        if total > most:
            best, most, best_matches, best_weights = motion, total, matches.copy(), weights.copy()
    return best
