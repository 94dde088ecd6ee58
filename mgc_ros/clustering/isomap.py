"""Lay one manifold out flat by landmark Isomap, and find the order in which its views turn (thesis, §5.1)."""

from dataclasses import dataclass

import numpy as np
import scipy  # it loads its parts on first use, which a node leaves to its worker process

from mgc_ros.clustering.distances import gram_of, squared_distances
from mgc_ros.clustering.neighbours.ivf_index import NeighbourIndex
from mgc_ros.support.jit import kernel

MAX_TOUR_POINTS = 1000  # the tour needs a distance matrix, so a larger manifold is toured through a sample
LANDMARK_POINTS = 64  # points whose geodesic distances fix the embedding
GRAPH_NEIGHBOURS = 8
MAX_EDGE_STEPS = 2.5  # an edge this many times longer than the tour's steps at its ends cuts across the manifold
MAX_TWO_OPT_PASSES = 30


@dataclass(frozen=True, eq=False)
class IsomapLayout:
    edges: np.ndarray  # (edges, 2) int: a connected graph on the rows
    layout: np.ndarray  # (rows, dimensions): distances here approximate those along the graph
    order: np.ndarray  # (rows,) int: the rows in turning order


def embed(points: np.ndarray, dimensions: int = 2) -> IsomapLayout:
    """Embed the rows of one manifold."""
    points = np.asarray(points, np.float32)
    if len(points) < 2:
        return IsomapLayout(np.empty((0, 2), int), np.zeros((len(points), dimensions)), np.arange(len(points)))
    order = turning_order(points)
    edges, lengths = _graph(points, order)
    weights = lengths + np.finfo(np.float32).tiny  # 0 would be no edge
    graph = scipy.sparse.csr_array((weights, tuple(edges.T.astype(np.int32))), shape=(len(points),) * 2)
    landmarks = order[_evenly_spaced(len(points), LANDMARK_POINTS)]
    geodesics = scipy.sparse.csgraph.dijkstra(graph, False, landmarks)
    return IsomapLayout(edges, classical_scaling(geodesics**2, landmarks, dimensions), order)


def turning_order(points: np.ndarray) -> np.ndarray:
    """The rows in the order of a short path through all points. A closed turn is cut at its longest step."""
    stops = points[_evenly_spaced(len(points), MAX_TOUR_POINTS)].astype(float)
    distances = np.sqrt(squared_distances(gram_of(stops)))
    upper = np.triu_indices(len(stops), 1)
    pairs = np.column_stack(upper)[np.argsort(distances[upper])]
    tour = np.r_[len(stops), _greedy_tour(pairs, len(stops))]
    _two_opt(tour, np.pad(distances, (0, 1)))  # an extra stop at no distance from any other leaves both ends free
    tour = tour[1:]
    if len(stops) == len(points):
        return tour
    stops = stops[tour]
    index = NeighbourIndex(points.shape[1])
    index.add(stops)
    nearest = index.search(points, 1)[0][:, 0]
    ahead = np.einsum("ij,ij->i", points - stops[nearest], np.gradient(stops, axis=0)[nearest])
    return np.lexsort((ahead, nearest))


def _evenly_spaced(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


@kernel()
def _greedy_tour(pairs: np.ndarray, count: int) -> np.ndarray:
    """Join free ends of paths, nearest first, until one path is left."""
    links, degree, far_end = np.full((count, 2), -1), np.zeros(count, np.int64), np.arange(count)
    for pair in range(len(pairs)):
        i, j = pairs[pair, 0], pairs[pair, 1]
        if degree[i] < 2 and degree[j] < 2 and far_end[i] != j:
            links[i, degree[i]], links[j, degree[j]] = j, i
            degree[i] += 1
            degree[j] += 1
            one, other = far_end[i], far_end[j]
            far_end[one], far_end[other] = other, one
    tour = np.empty(count, np.int64)
    before, here = -1, int(degree.argmin())
    for place in range(count):
        tour[place] = here
        before, here = here, links[here, 1] if links[here, 0] == before else links[here, 0]
    return tour


@kernel()
def _two_opt(tour: np.ndarray, distances: np.ndarray) -> None:
    """2-opt: reverse stretches of the tour while that shortens it."""
    for _ in range(MAX_TWO_OPT_PASSES):
        changed = False
        for i in range(len(tour) - 2):
            for j in range(i + 2, len(tour)):
                a, b, c, d = tour[i], tour[i + 1], tour[j], tour[(j + 1) % len(tour)]
                if distances[a, c] + distances[b, d] < (distances[a, b] + distances[c, d]) * (1 - 1e-9):
                    for step in range((j - i) // 2):
                        tour[i + 1 + step], tour[j - step] = tour[j - step], tour[i + 1 + step]
                    changed = True
        if not changed:
            return


def _graph(points: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The tour's steps, which make the graph connected, and edges between near neighbours; with their lengths."""
    index = NeighbourIndex(points.shape[1])
    index.add(points, copy=False)
    rows, distances = index.neighbours(min(GRAPH_NEIGHBOURS, len(points) - 1))
    steps = np.linalg.norm(np.diff(points[order], axis=0), axis=1)
    local_step = np.empty(len(points))
    local_step[order] = (np.r_[steps[0], steps] + np.r_[steps, steps[-1]]) / 2
    local_step = local_step.clip(np.median(steps))
    near = distances <= MAX_EDGE_STEPS * np.minimum(local_step[:, None], local_step[rows])
    edges = np.sort(np.column_stack([np.r_[order[:-1], np.nonzero(near)[0]], np.r_[order[1:], rows[near]]]), axis=1)
    first = np.unique(edges[:, 0] * len(points) + edges[:, 1], return_index=True)[1]
    return edges[first], np.r_[steps, distances[near]][first].astype(float)


def classical_scaling(squared: np.ndarray, landmarks: np.ndarray, dimensions: int) -> np.ndarray:
    """Classical scaling of the landmarks, and every point placed by its squared distances to them."""
    among = squared[:, landmarks]
    means = among.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh((means + means.T - among - among.mean()) / 2)
    kept = np.flatnonzero(values > 1e-9 * abs(values[-1]))[::-1][:dimensions]
    layout = np.zeros((squared.shape[1], dimensions))
    layout[:, : len(kept)] = (means - squared).T @ vectors[:, kept] / (2 * np.sqrt(values[kept]))
    return layout
