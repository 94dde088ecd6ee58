"""Merge neighbouring regions greedily: first the pair that the "same object" model is surest of."""

import numpy as np

from mgc_ros.segmentation.jit import fastmath_helper, fastmath_kernel
from mgc_ros.segmentation.merging.graph import Graph, contract
from mgc_ros.segmentation.merging.inputs import pair_inputs
from mgc_ros.segmentation.merging.network import MAX_WIDTH, Network, log_odds

REMOVED = np.float32(-1e9)  # the score of a boundary that no longer exists
MAX_UNSCORED_GROWTH = 1.1  # a region that has grown by less keeps its unchanged boundaries' scores for now


@fastmath_kernel
def merge_regions(graph: Graph, same_object: Network) -> tuple[np.ndarray, np.ndarray]:
    """Merge in place while any pair's log odds are positive.

    Gives the region that each one ends up in, and the log odds of the boundaries that remain. Most merges add a crumb
    to a large region, which barely changes its other boundaries. So those are only marked stale, and are scored again
    when their turn comes, or at the end.
    """
    regions, pairs, boundaries = graph
    roots, boundary_with = np.zeros(len(regions), np.int64), np.zeros(len(regions), np.int64)
    scores, stale = np.zeros(len(pairs), np.float32), np.zeros(len(pairs), np.bool_)
    for region in range(len(regions)):
        roots[region] = region
    for row in range(len(pairs)):
        scores[row], stale[row] = REMOVED, True
    scored_size, touched = np.zeros((len(pairs), 2)), np.empty(len(pairs), np.int64)
    inputs, spare = np.empty(MAX_WIDTH, np.float32), np.empty(MAX_WIDTH, np.float32)
    count = 0
    while True:
        for row in touched[:count]:
            scores[row], stale[row] = score_pair(graph, row, same_object, inputs, spare), False
            scored_size[row, 0], scored_size[row, 1] = smaller_size(graph, row), boundaries[row].length
        best, highest, count = 0, np.float32(0), 0
        for row in range(len(scores)):
            if scores[row] > highest:
                if pairs[row, 0]:
                    best, highest = row, scores[row]
                else:
                    scores[row] = REMOVED
        if best == 0:
            for row in range(1, len(pairs)):
                touched[count] = row
                count += stale[row] and pairs[row, 0] > 0
            if count == 0:
                break
        elif stale[best]:
            touched[0], count = best, 1
        else:
            for row in touched[: contract(graph, best, roots, touched, boundary_with)]:
                grown = max(
                    smaller_size(graph, row) / scored_size[row, 0], boundaries[row].length / max(scored_size[row, 1], 1)
                )
                stale[row], touched[count] = True, row
                count += grown > MAX_UNSCORED_GROWTH
    for region in range(len(roots)):
        roots[region] = roots[roots[region]]
    return roots, scores


@fastmath_helper
def smaller_size(graph: Graph, row: int) -> float:
    return min(graph.regions[graph.pairs[row, 0]].pixels, graph.regions[graph.pairs[row, 1]].pixels)


@fastmath_helper
def score_pair(graph: Graph, row: int, same_object: Network, inputs: np.ndarray, spare: np.ndarray) -> float:
    pair_inputs(graph, row, inputs)
    return log_odds(same_object, inputs, spare)
