"""The steps of the default manifold growing, in order: grow pieces, then follow crossings or join the pieces."""

import numpy as np

from mgc_ros.clustering.crossings.flat_regions import MAX_AXES
from mgc_ros.clustering.crossings.growth import Sheets, find_sheets
from mgc_ros.clustering.default.agglomerate import grow_pieces
from mgc_ros.clustering.default.average_linkage import estimate_reach, join_pieces
from mgc_ros.clustering.default.repeats import part_repeats
from mgc_ros.clustering.default.valleys import follow_valleys
from mgc_ros.clustering.labels import renumbered, root_of
from mgc_ros.clustering.neighbour_graph import Neighbours
from mgc_ros.support.jit import kernel

SCALE_SAMPLE_POINTS = 256
MIN_DISTANCE_SHARE = 1e-6  # of the mean neighbour distance: about what single precision resolves


def grow(
    points: np.ndarray, near: Neighbours, tracks: np.ndarray, copies: np.ndarray, reach: float | None
) -> np.ndarray:
    """Label two or more distinct points, of which each stands for `copies` samples."""
    near = in_euclidean_units(points, near)
    pieces = grow_pieces(points, near, reach or np.inf)
    if reach:
        return join_pieces(points, pieces, reach, tracks)
    sheets = find_sheets(points)
    if sheets is not None:
        return _follow_sheets(pieces, sheets, near)
    pieces = follow_valleys(points, pieces, near)
    if points.shape[1] > MAX_AXES:  # in fewer dimensions, a gap between pieces is real
        pieces = join_pieces(points, pieces, estimate_reach(points, pieces), tracks)
    return part_repeats(points, pieces, near, copies)


def in_euclidean_units(points: np.ndarray, near: Neighbours) -> Neighbours:
    """Rescale the distances, of whichever metric, to the Euclidean units of the reach. None is left at 0."""
    sample = np.s_[:: -(-len(points) // SCALE_SAMPLE_POINTS)]
    euclidean = np.linalg.norm(points[sample] - points[near.rows[sample, 0]], axis=1).mean()
    measured = near.distances[sample, 0].mean()
    distances = near.distances * (euclidean / measured if euclidean and measured else 1)
    return Neighbours(near.rows, distances.clip(MIN_DISTANCE_SHARE * (distances.mean() or 1)))


def _follow_sheets(pieces: np.ndarray, sheets: Sheets, near: Neighbours) -> np.ndarray:
    """Regrow the pieces, shortest link first, so that each sheet stays whole and sheets that cross stay apart."""
    count = sheets.labels.max() + 1
    node = np.where(sheets.labels >= 0, sheets.labels, count + np.arange(len(pieces)))
    inside = (pieces[near.rows] == pieces[:, None]) & (node[near.rows] != node[:, None])
    links = np.column_stack([node[np.nonzero(inside)[0]], node[near.rows[inside]]])[np.argsort(near.distances[inside])]
    roots = _unite(
        count + len(pieces), np.vstack([sheets.corners, links]), np.ascontiguousarray(sheets.crossings), count
    )
    return renumbered(roots[node])


@kernel()
def _unite(nodes: int, links: np.ndarray, crossings: np.ndarray, sheets: int) -> np.ndarray:
    """Each node's root after union-find over the links in turn, skipping any that would join two sheets that cross.

    The first `sheets` nodes are sheets, and the rest are points.
    """
    parents = np.arange(nodes)
    for link in range(len(links)):
        one, other = root_of(parents, links[link, 0]), root_of(parents, links[link, 1])
        one, other, free = min(one, other), max(one, other), one != other
        for pair in range(len(crossings) if free and other < sheets else 0):
            first, second = root_of(parents, crossings[pair, 0]), root_of(parents, crossings[pair, 1])
            if min(first, second) == one and max(first, second) == other:
                free = False
                break
        if free:
            parents[other] = one
    for node in range(nodes):
        parents[node] = root_of(parents, node)
    return parents
