"""Connected components by union-find. Importing scipy.sparse.csgraph for this would slow the start of every node."""

import numpy as np

from mgc_ros.support.jit import helper, kernel


def components(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Labels of `count` nodes, equal for nodes that the edges connect, from 0 in order of first appearance."""
    return _components(count, np.array(first, np.int64), np.array(second, np.int64))


@helper()
def root_of(parents: np.ndarray, node: int) -> int:
    """The node's set in a union-find forest, which it flattens on the way."""
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel()
def _components(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    labels, found = np.arange(count), 0
    for edge in range(len(first)):
        one, other = root_of(labels, first[edge]), root_of(labels, second[edge])
        labels[max(one, other)] = min(one, other)
    for node in range(count):  # a parent comes before its children, so it has its label by then
        if labels[node] == node:
            labels[node], found = found, found + 1
        else:
            labels[node] = labels[labels[node]]
    return labels
