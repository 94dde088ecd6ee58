"""Arrays of cluster labels: make them from a graph, renumber them, list each label's rows, and compare two."""

from itertools import pairwise

import numpy as np

from mgc_ros.support.jit import helper, kernel, read_only


def components(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Labels of `count` nodes, equal for nodes that the edges connect, from 0 in order of first appearance."""
    labels = np.empty(count, np.int64)
    _connect(labels, np.arange(count), read_only(first, np.int64), read_only(second, np.int64))
    return labels


@kernel()
def _connect(labels: np.ndarray, parents: np.ndarray, first: np.ndarray, second: np.ndarray) -> None:
    for edge in range(len(first)):
        one, other = root_of(parents, first[edge]), root_of(parents, second[edge])
        parents[max(one, other)] = min(one, other)  # so each root is the first node of its set
    count = 0
    for node in range(len(labels)):
        if parents[node] == node:
            labels[node], count = count, count + 1
        else:
            labels[node] = labels[parents[node]]


def renumbered(labels: np.ndarray) -> np.ndarray:
    """The same grouping, numbered from 0 in order of first appearance."""
    _, first, dense = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[dense]


def rows_by_label(labels: np.ndarray) -> list[np.ndarray]:
    """The rows of each label from 0 up. Negative labels are left out."""
    order = np.argsort(labels, kind="stable")
    starts = np.searchsorted(labels[order], np.arange(labels.max(initial=-1) + 2))
    return [order[start:end] for start, end in pairwise(starts)]


def pairs_by_overlap(
    first: np.ndarray, second: np.ndarray, weights: np.ndarray | None = None, *, ties_by_row: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct pairs (first[i], second[i]) as two arrays, starting with the pair whose rows weigh most.

    Ties go to the lower labels, or with `ties_by_row` to the pair that appears first.
    """
    low = second.min(initial=0)
    codes = first.astype(np.int64) * (second.max(initial=0) - low + 1) + (second - low)
    _, rows, pair_of_row = np.unique(codes, return_index=True, return_inverse=True)
    overlap = np.bincount(pair_of_row, weights)
    rows = rows[np.lexsort((rows if ties_by_row else codes[rows], -overlap))]
    return first[rows], second[rows]


def commonest(owners: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each owner from 0 up, the value that it has most often; of equally common ones, the lowest."""
    owners, values = pairs_by_overlap(owners, values)
    return values[np.unique(owners, return_index=True)[1]]


@helper()
def root_of(parents: np.ndarray, node: int) -> int:
    """The node's set in a union-find forest, which it flattens on the way."""
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node
