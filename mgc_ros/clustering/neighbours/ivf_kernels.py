"""Kernels of the neighbour index: short sketches of the vectors, kept in cells that split when they are full."""

import numpy as np

from mgc_ros.support.jit import helper, kernel

CELL_SIZE = 96
SPLIT_ROUNDS = 4
REORDERED = {"reassoc", "contract"}  # lets sums be vectorised, and unlike full fastmath keeps infinity meaningful


@helper(fastmath=REORDERED, inline="always")
def squared_distance(a: np.ndarray, b: np.ndarray) -> float:
    total = np.float32(0)
    for i in range(len(a)):
        total += (a[i] - b[i]) * (a[i] - b[i])
    return total  # type: ignore[return-value]


@helper(fastmath=REORDERED, inline="always")
def _absolute(a: np.ndarray, b: np.ndarray) -> float:
    total = np.float32(0)
    for i in range(len(a)):
        total += abs(a[i] - b[i])
    return total  # type: ignore[return-value]


@helper()
def _keep(values: np.ndarray, items: np.ndarray, value: float, item: int) -> None:
    """Put an item into a sorted list, at the cost of its last."""
    place = len(values) - 1
    while place > 0 and values[place - 1] > value:
        values[place], items[place] = values[place - 1], items[place - 1]
        place -= 1
    values[place], items[place] = value, item


@helper(fastmath=REORDERED)
def _nearest(query: np.ndarray, sketches: np.ndarray, names: np.ndarray, best: np.ndarray, found: np.ndarray) -> None:
    for slot in range(len(names)):
        distance = squared_distance(query, sketches[slot])
        if distance < best[-1]:
            _keep(best, found, distance, names[slot])


@kernel(fastmath=REORDERED)
def insert(
    new: np.ndarray, rows: np.ndarray, centres: np.ndarray, sketches: np.ndarray, members: np.ndarray, sizes: np.ndarray
) -> tuple[int, int]:
    """File sketches under their nearest centres until a cell is full. Gives how many went in, and that cell or -1."""
    for i in range(len(new)):
        cell, least = 0, np.inf
        for other in range(len(centres)):
            distance = squared_distance(new[i], centres[other])
            if distance < least:
                cell, least = other, distance
        for axis in range(new.shape[1]):
            sketches[cell, sizes[cell], axis] = new[i, axis]
            centres[cell, axis] += (new[i, axis] - centres[cell, axis]) / (sizes[cell] + 1)
        members[cell, sizes[cell]] = rows[i]
        sizes[cell] += 1
        if sizes[cell] == CELL_SIZE:
            return i + 1, cell
    return len(new), -1


def halves(sketches: np.ndarray) -> np.ndarray:
    """Which side of a two-means split each sketch is on. Neither side is empty, even among duplicates."""
    count = len(sketches)
    centred = sketches - sketches.sum(axis=0) / count
    side = centred @ centred[np.einsum("ij,ij->i", centred, centred).argmax()] > 0
    for _ in range(SPLIT_ROUNDS):
        if not 0 < (taken := np.count_nonzero(side)) < count:
            break
        total = side @ centred  # the other side's is its opposite
        side = centred @ total > total @ total * (1 / taken - 1 / (count - taken)) / 2
    return side if 0 < np.count_nonzero(side) < count else np.arange(count) % 2 == 0


@kernel()
def shortlist(
    queries: np.ndarray,
    centres: np.ndarray,
    sketches: np.ndarray,
    members: np.ndarray,
    sizes: np.ndarray,
    probes: int,
    bounds: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Fill `rows` and `bounds` with the nearest sketches in each query's nearest cells, and their squared distances."""
    names = np.arange(len(centres)).astype(np.int32)
    gaps, cells = np.empty(probes, np.float32), np.zeros(probes, np.int32)
    for i in range(len(queries)):
        gaps[:] = np.inf
        _nearest(queries[i], centres, names, gaps, cells)
        for cell in cells:
            _nearest(queries[i], sketches[cell], members[cell, : sizes[cell]], bounds[i], rows[i])


@kernel(fastmath=REORDERED)
def rerank(
    queries: np.ndarray,
    vectors: np.ndarray,
    listed: np.ndarray,
    bounds: np.ndarray,
    l1: bool,
    distances: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Measure the shortlist in full. A sketch's distance is a lower bound in both metrics, so this can stop early."""
    for i in range(len(queries)):
        for place in range(listed.shape[1]):
            row = listed[i, place]
            if row < 0 or np.sqrt(bounds[i, place]) > distances[i, -1]:
                break
            distance = (
                _absolute(queries[i], vectors[row]) if l1 else np.sqrt(squared_distance(queries[i], vectors[row]))
            )
            if distance < distances[i, -1]:
                _keep(distances[i], rows[i], distance, row)


@kernel()
def reciprocate(rows: np.ndarray, distances: np.ndarray) -> None:
    """Offer each row to its own neighbours, since a pair that one search missed the other has often found."""
    for i in range(len(rows)):
        for place in range(rows.shape[1]):
            other, distance = rows[i, place], distances[i, place]
            if other >= 0 and distance < distances[other, -1]:
                listed = False
                for known in range(rows.shape[1]):
                    listed |= rows[other, known] == i
                if not listed:
                    _keep(distances[other], rows[other], distance, i)
