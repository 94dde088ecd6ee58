"""Kernels of the IVF index, which keeps low-dimensional projections of vectors in cells that split when full."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mgc_ros.support.jit import helper, kernel

CELL_SIZE = 96  # vectors
SPLIT_ROUNDS = 4
VECTORISED_SUMS = {"reassoc", "contract"}  # fastmath flags that, unlike the full set, keep infinity meaningful


class Groups(NamedTuple):
    """A row for each group of cells. A small index has none."""

    centres: np.ndarray
    cells: np.ndarray
    sizes: np.ndarray


@helper(fastmath=VECTORISED_SUMS, inline="always")
def squared_distance(a: np.ndarray, b: np.ndarray) -> float:
    total = np.float32(0)
    for i in range(len(a)):
        total += (a[i] - b[i]) * (a[i] - b[i])
    return total  # type: ignore[return-value]


@helper(fastmath=VECTORISED_SUMS, inline="always")
def _l1_distance(a: np.ndarray, b: np.ndarray) -> float:
    total = np.float32(0)
    for i in range(len(a)):
        total += abs(a[i] - b[i])
    return total  # type: ignore[return-value]


@helper()
def _insert_sorted(values: np.ndarray, items: np.ndarray, value: float, item: int) -> None:
    """Insert an item into a sorted list, and drop the last one."""
    place, one = np.uint64(len(values) - 1), np.uint64(1)  # unsigned, so that Numba checks for no negative index
    while place and values[place - one] > value:
        values[place], items[place] = values[place - one], items[place - one]
        place -= one
    values[place], items[place] = value, item


@helper(fastmath=VECTORISED_SUMS)
def _nearest(query: np.ndarray, projections: np.ndarray, ids: np.ndarray, best: np.ndarray, found: np.ndarray) -> None:
    for slot in range(len(ids)):
        distance = squared_distance(query, projections[slot])
        if distance < best[-1]:
            _insert_sorted(best, found, distance, ids[slot])


@helper(fastmath=VECTORISED_SUMS)
def _nearest_rows(
    query: np.ndarray, centres: np.ndarray, rows: Iterable[int], best: np.ndarray, found: np.ndarray
) -> None:
    for row in rows:
        distance = squared_distance(query, centres[np.uint32(row)])
        if distance < best[-1]:
            _insert_sorted(best, found, distance, row)


@helper(fastmath=VECTORISED_SUMS)
def _nearest_cells(
    query: np.ndarray, centres: np.ndarray, groups: Groups, probes: int, gaps: np.ndarray, cells: np.ndarray
) -> None:
    """Fill `cells` with the nearest of those in the `probes` nearest groups, and `gaps` with squared distances."""
    gaps[:] = np.inf
    if not len(groups.sizes):
        _nearest_rows(query, centres, range(len(centres)), gaps, cells)
        return
    near = np.zeros(min(probes, len(groups.sizes)), np.int32)
    _nearest_rows(query, groups.centres, range(len(groups.sizes)), np.full(len(near), np.inf, np.float32), near)
    for group in near:
        _nearest_rows(query, centres, groups.cells[group, : groups.sizes[group]], gaps, cells)


@kernel(fastmath=VECTORISED_SUMS)
def insert(
    new: np.ndarray,
    rows: np.ndarray,
    centres: np.ndarray,
    groups: Groups,
    probes: int,
    projections: np.ndarray,
    members: np.ndarray,
    sizes: np.ndarray,
) -> tuple[int, int]:
    """Add projections to their nearest cells until one is full. Returns how many went in, and that cell or -1."""
    gap, nearest = np.empty(1, np.float32), np.zeros(1, np.int32)
    for i in range(len(new)):
        _nearest_cells(new[i], centres, groups, probes, gap, nearest)
        cell = nearest[0]
        for axis in range(new.shape[1]):
            projections[cell, sizes[cell], axis] = new[i, axis]
            centres[cell, axis] += (new[i, axis] - centres[cell, axis]) / (sizes[cell] + 1)
        members[cell, sizes[cell]] = rows[i]
        sizes[cell] += 1
        if sizes[cell] == CELL_SIZE:
            return i + 1, cell
    return len(new), -1


@kernel()
def nearest_cells(queries: np.ndarray, centres: np.ndarray, groups: Groups, probes: int, count: int) -> np.ndarray:
    """Each query's `count` nearest cells, nearest first, padded with -1."""
    gaps, cells = np.empty(count, np.float32), np.full((len(queries), count), -1, np.int32)
    for i in range(len(queries)):
        _nearest_cells(queries[i], centres, groups, probes, gaps, cells[i])
    return cells


def two_means_split(projections: np.ndarray) -> np.ndarray:
    """Which side of a two-means split each projection is on. Neither side is empty, even among duplicates."""
    count = len(projections)
    centred = projections - projections.sum(axis=0) / count
    side = centred @ centred[np.einsum("ij,ij->i", centred, centred).argmax()] > 0
    for _ in range(SPLIT_ROUNDS):
        if not 0 < (taken := np.count_nonzero(side)) < count:
            break
        total = side @ centred  # the rows are centred, so the other side's sum is -total
        side = centred @ total > total @ total * (1 / taken - 1 / (count - taken)) / 2
    return side if 0 < np.count_nonzero(side) < count else np.arange(count) % 2 == 0


@kernel()
def shortlist(
    queries: np.ndarray,
    cells: np.ndarray,
    order: np.ndarray,
    projections: np.ndarray,
    members: np.ndarray,
    sizes: np.ndarray,
    bounds: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Fill `rows` with the nearest projections in each query's `cells`, and `bounds` with squared distances.

    The cells are visited in `order`, which holds indices of the flattened `cells`.
    """
    for visit in order:
        i = visit // cells.shape[1]
        cell = cells[i, visit - i * cells.shape[1]]
        if cell >= 0:
            _nearest(queries[i], projections[cell], members[cell, : sizes[cell]], bounds[i], rows[i])


@kernel(fastmath=VECTORISED_SUMS)
def rerank(
    queries: np.ndarray,
    vectors: np.ndarray,
    listed: np.ndarray,
    bounds: np.ndarray,
    l1: bool,
    distances: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Measure the shortlist in full. A projected distance is a lower bound in both metrics, so it can stop early."""
    for i in range(len(queries)):
        for place in range(listed.shape[1]):
            row = listed[i, place]
            if row < 0 or np.sqrt(bounds[i, place]) > distances[i, -1]:
                break
            distance = (
                _l1_distance(queries[i], vectors[row]) if l1 else np.sqrt(squared_distance(queries[i], vectors[row]))
            )
            if distance < distances[i, -1]:
                _insert_sorted(distances[i], rows[i], distance, row)


@kernel()
def symmetrise(rows: np.ndarray, distances: np.ndarray) -> None:
    """Add each row to its neighbours' lists where it is near enough, which repairs many pairs that a search missed."""
    for i in range(len(rows)):
        for place in range(rows.shape[1]):
            other, distance = rows[i, place], distances[i, place]
            if other >= 0 and distance < distances[other, -1]:
                listed = False
                for known in range(rows.shape[1]):
                    listed |= rows[other, known] == i
                if not listed:
                    _insert_sorted(distances[other], rows[other], distance, i)
