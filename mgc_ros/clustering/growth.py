"""The default manifold growing. It has no random start: every frontier grows at once, the most confident first."""

import numpy as np

from mgc_ros.clustering.flats import MAX_AXES
from mgc_ros.clustering.graphs import components, renumbered
from mgc_ros.clustering.joining import evident_reach, join_pieces
from mgc_ros.clustering.neighbours import Neighbours
from mgc_ros.clustering.pieces import grow_pieces
from mgc_ros.clustering.sheets import Sheets, find_sheets

SAMPLE = 256
RESOLUTION = 1e-6  # of the usual distance, in single precision


def grow(points: np.ndarray, near: Neighbours, tracks: np.ndarray, reach: float | None) -> np.ndarray:
    """Label two or more distinct points."""
    near = _in_euclidean_units(points, near)
    pieces = grow_pieces(points, near, reach or np.inf)
    if reach:
        return join_pieces(points, pieces, reach, tracks)
    sheets = find_sheets(points)
    if sheets is not None:
        return _follow_sheets(pieces, sheets, near)
    if points.shape[1] <= MAX_AXES:  # with so few dimensions, a gap that shows is meant
        return pieces
    return join_pieces(points, pieces, evident_reach(points, pieces), tracks)


def _in_euclidean_units(points: np.ndarray, near: Neighbours) -> Neighbours:
    """Any distance may rank the neighbours, but the reach is Euclidean. No distance is left at 0."""
    sample = np.s_[:: -(-len(points) // SAMPLE)]
    euclidean = np.linalg.norm(points[sample] - points[near.rows[sample, 0]], axis=1).mean()
    measured = near.distances[sample, 0].mean()
    distances = near.distances * (euclidean / measured if euclidean and measured else 1)
    return Neighbours(near.rows, distances.clip(RESOLUTION * (distances.mean() or 1)))


def _follow_sheets(pieces: np.ndarray, sheets: Sheets, near: Neighbours) -> np.ndarray:
    """Regrow the pieces, shortest link first, so that each sheet stays whole and sheets that cross stay apart."""
    count = sheets.labels.max() + 1
    node = np.where(sheets.labels >= 0, sheets.labels, count + np.arange(len(pieces)))
    inside = (pieces[near.rows] == pieces[:, None]) & (node[near.rows] != node[:, None])
    links = np.column_stack([node[np.nonzero(inside)[0]], node[near.rows[inside]]])[np.argsort(near.distances[inside])]
    root = list(range(count + len(pieces)))
    rivals: dict[int, set[int]] = {}
    for one, other in sheets.crossings.tolist():
        rivals.setdefault(one, set()).add(other)
        rivals.setdefault(other, set()).add(one)

    def find(item: int) -> int:
        while root[item] != item:
            root[item] = item = root[root[item]]
        return item

    for link in np.vstack([sheets.corners, links]).tolist():
        one, other = sorted(map(find, link))
        if one != other and not any(find(rival) == one for rival in rivals.get(other, ())):
            root[other] = one
            if other in rivals:
                rivals.setdefault(one, set()).update(rivals.pop(other))
    return renumbered(components(len(root), np.arange(len(root)), np.array(root))[node])
