"""Small operations on labelled graphs."""

from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components


def components(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Labels from 0 of `count` nodes, equal for nodes that the edges connect."""
    ends = first.astype(np.int32), second.astype(np.int32)
    graph = csr_array((np.ones(len(first), bool), ends), shape=(count, count))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def renumbered(labels: np.ndarray) -> np.ndarray:
    """The same grouping, numbered from 0 in order of first appearance."""
    _, first, dense = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[dense]


def groups(labels: np.ndarray) -> list[np.ndarray]:
    """The rows of each label from 0 up. Negative labels are left out."""
    order = np.argsort(labels, kind="stable")
    starts = np.searchsorted(labels[order], np.arange(labels.max(initial=-1) + 2))
    return [order[start:end] for start, end in pairwise(starts)]
