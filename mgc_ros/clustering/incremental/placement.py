"""Label new points without reclustering: each extends a nearby manifold, or starts a new one."""

import numpy as np

from mgc_ros.clustering.neighbour_graph import Space

SEARCH_NEIGHBOURS = 24  # enough for a patch of each manifold where two cross
DECIDING_NEIGHBOURS = 4  # a point is ambiguous unless this many of its nearest are in one manifold
MAX_STEP_SPACINGS = 3.0  # how far a point may lie from the manifold that it extends, if no reach is given
RIDGE_SHARE = 0.02  # of a patch's variance: directions with less variance count as normal to it


def place(space: Space, labels: np.ndarray, start: int, reach: float | None) -> np.ndarray:
    """Fill in `labels` from row `start` on, each from the rows before it. Returns a mask of the ambiguous ones."""
    points = space.points
    around, distances = space.search(points[start:], SEARCH_NEIGHBOURS)
    ambiguous, unused = np.zeros(len(around), bool), labels[:start].max() + 1
    for new, row in enumerate(range(start, len(points))):
        earlier = (around[new] >= 0) & (around[new] < row)
        rows = around[new, earlier]
        if not len(rows) or not _within_reach(space, row, rows[0], distances[new, earlier][0], reach):
            labels[row], unused = unused, unused + 1
            continue
        candidates = set(labels[rows[:DECIDING_NEIGHBOURS]].tolist())
        labels[row], ambiguous[new] = labels[rows[0]], len(candidates) > 1
        if ambiguous[new] and not reach:  # as in `fit`, crossings are looked for only without a reach
            errors = {label: _embedding_error(points[row], points[rows[labels[rows] == label]]) for label in candidates}
            labels[row] = min(errors, key=errors.__getitem__)
    return ambiguous


def _within_reach(space: Space, row: int, nearest: int, distance: float, reach: float | None) -> bool:
    if reach:
        return bool(np.linalg.norm(space.points[row] - space.points[nearest]) <= reach)
    rows, distances = space.search(space.points[nearest, None], SEARCH_NEIGHBOURS)
    return bool(
        distance <= MAX_STEP_SPACINGS * distances[(rows >= 0) & (rows < row)][:DECIDING_NEIGHBOURS].max(initial=0)
    )


def _embedding_error(point: np.ndarray, patch: np.ndarray) -> float:
    """The squared distance from the patch's centre, in which a step along the patch counts for little."""
    centre = patch.mean(axis=0, dtype=float)
    offsets, step = patch - centre, point - centre
    gram, along = offsets @ offsets.T, offsets @ step
    ridge = RIDGE_SHARE * gram.trace() or 1.0
    return float(step @ step - along @ np.linalg.solve(gram + ridge * np.eye(len(gram)), along))
