"""Pair the rows and columns of a matrix one to one, for the greatest total gain.

SciPy solves this too, but importing its solver would add 30 MB to the tracker's node.
"""

import numpy as np

from mgc_ros.support.jit import kernel

Pair = tuple[int, int]  # a row and a column


def best_pairs(gains: np.ndarray) -> list[Pair]:
    """The best pairs, by row. A pair that gains nothing is left out."""
    rows, columns = gains.shape
    costs = np.zeros((rows, max(rows, columns)))  # a row in an added column stays unpaired
    costs[:, :columns] = -np.fmin(np.fmax(gains, 0), 1e9)  # the search would never end on a NaN or an infinity
    owners = np.full((3, costs.shape[1] + 1), -1)
    _assign(costs, np.zeros(rows), *np.zeros((2, costs.shape[1] + 1)), *owners)
    pairs = enumerate(owners[0, :columns].tolist())
    return sorted((row, column) for column, row in pairs if row >= 0 and costs[row, column] < 0)


@kernel()
def _assign(
    costs: np.ndarray,
    row_prices: np.ndarray,
    prices: np.ndarray,
    distances: np.ndarray,
    owners: np.ndarray,
    previous: np.ndarray,
    reached_by: np.ndarray,
) -> None:
    """The Hungarian method with shortest augmenting paths. It writes each column's row into `owners`.

    The last five arrays have an entry for each column, and one more at which each row's path starts.
    """
    start = costs.shape[1]
    for row in range(len(costs)):
        for other in range(start):
            distances[other] = np.inf
        column, owners[start] = start, row
        while owners[column] >= 0:
            reached_by[column], owner, least, nearest = row, owners[column], np.inf, 0
            for other in range(start):
                if reached_by[other] != row:
                    reduced = costs[owner, other] - row_prices[owner] - prices[other]
                    if reduced < distances[other]:
                        distances[other], previous[other] = reduced, column
                    if distances[other] < least or (distances[other] == least and owners[other] < 0):
                        least, nearest = distances[other], other
            for other in range(start + 1):
                if reached_by[other] == row:
                    row_prices[owners[other]] += least
                    prices[other] -= least
                else:
                    distances[other] -= least
            column = nearest
        while column != start:
            owners[column], column = owners[previous[column]], previous[column]
