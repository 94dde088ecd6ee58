"""The default manifold growing. It has no random start: every frontier grows at once, the most confident first."""

import numpy as np

from mgc_ros.clustering.graphs import components, renumbered
from mgc_ros.clustering.joining import join_pieces
from mgc_ros.clustering.neighbours import Neighbours
from mgc_ros.clustering.pieces import grow_pieces
from mgc_ros.clustering.sheets import Sheets, find_sheets


def grow(points: np.ndarray, near: Neighbours, tracks: np.ndarray | None, reach: float | None) -> np.ndarray:
    """Label the points."""
    near = Neighbours(near.rows, near.distances.clip(1e-12))
    labels = grow_pieces(points, near, reach or np.inf)
    if not reach:
        sheets = find_sheets(points)
        return labels if sheets is None else _follow_sheets(labels, sheets, near)
    tracks = (
        np.full(len(points), -1)
        if tracks is None
        else np.where(tracks < 0, -1, np.unique(tracks, return_inverse=True)[1])
    )
    return join_pieces(points, labels, reach, tracks)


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
