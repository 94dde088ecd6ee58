"""Label new points between regrowths: each extends a manifold beside it, or starts one."""

import numpy as np

from mgc_ros.clustering.neighbour_graph import Space

AROUND = 24  # neighbours: a patch of each manifold, where two cross
WITNESSES = 4  # a point is in no doubt if this many of its nearest are of one manifold
STEP = 3.0  # local spacings that a point may lie from the manifold that it extends, if no reach is given
SLACK = 0.02  # of a patch's variance: directions in which it spreads less than this count as leaving it


def place(space: Space, labels: np.ndarray, start: int, reach: float | None) -> np.ndarray:
    """Fill in `labels` from row `start` on, each from the rows before it. Gives which of them are contested."""
    points = space.points
    around, distances = space.search(points[start:], AROUND)
    contested, unused = np.zeros(len(around), bool), labels[:start].max() + 1
    for new, row in enumerate(range(start, len(points))):
        earlier = (around[new] >= 0) & (around[new] < row)
        rows = around[new, earlier]
        if not len(rows) or not _within_reach(space, row, rows[0], distances[new, earlier][0], reach):
            labels[row], unused = unused, unused + 1
            continue
        rivals = set(labels[rows[:WITNESSES]].tolist())
        labels[row], contested[new] = labels[rows[0]], len(rivals) > 1
        if contested[new] and not reach:  # as in growth, a reach rules out crossings
            errors = {label: _embedding_error(points[row], points[rows[labels[rows] == label]]) for label in rivals}
            labels[row] = min(errors, key=errors.__getitem__)
    return contested


def _within_reach(space: Space, row: int, nearest: int, distance: float, reach: float | None) -> bool:
    if reach:
        return bool(np.linalg.norm(space.points[row] - space.points[nearest]) <= reach)
    rows, distances = space.search(space.points[nearest, None], AROUND)
    return bool(distance <= STEP * distances[(rows >= 0) & (rows < row)][:WITNESSES].max(initial=0))


def _embedding_error(point: np.ndarray, patch: np.ndarray) -> float:
    """The squared distance from the patch's centre, in which a step along the patch counts for little."""
    centre = patch.mean(axis=0, dtype=float)
    offsets, step = patch - centre, point - centre
    gram, along = offsets @ offsets.T, offsets @ step
    ridge = SLACK * gram.trace() or 1.0
    return float(step @ step - along @ np.linalg.solve(gram + ridge * np.eye(len(gram)), along))
