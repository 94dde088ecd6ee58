"""The kernels that measure how near sets of views are. The memory asks many times a frame, mostly about small sets.

Rows are float32. Where `products` is asked for, it is `ours @ theirs.T`, which NumPy forms faster than a loop does.
"""

import math

import numpy as np

from mgc_ros.support.jit import helper, kernel

FAR = 1e30  # stands for infinity, which fast arithmetic rules out


@kernel(fastmath=True)
def nearest_row(rows: np.ndarray, points: np.ndarray, index: int) -> tuple[int, float]:
    """The row that is nearest to one of the points, and its distance."""
    best, least = 0, FAR
    for row in range(len(rows)):
        square = _square(rows, row, points, index)
        if square < least:
            best, least = row, square
    return best, math.sqrt(least)


@kernel(fastmath=True)
def lower_gaps(
    gaps: np.ndarray, ours: np.ndarray, theirs: np.ndarray, products: np.ndarray, sets: np.ndarray, sizes: np.ndarray
) -> None:
    """Lower the gaps from the `sets` that our rows are in to their sets, which have these `sizes`."""
    _to_squares(ours, theirs, products)
    for row in range(len(ours)):
        start = 0
        for other in range(len(sizes)):
            least = FAR
            for column in range(start, start + sizes[other]):
                least = min(least, np.float64(products[row, column]))
            gaps[sets[row], other] = min(np.float64(gaps[sets[row], other]), math.sqrt(least))
            start += sizes[other]


@kernel(fastmath=True)
def compare(
    ours: np.ndarray,
    theirs: np.ndarray,
    products: np.ndarray,
    our_layouts: np.ndarray,
    their_layouts: np.ndarray,
    layout_products: np.ndarray,
    unit: float,
    pairs: np.ndarray,
) -> tuple[float, float, float, float, int, int, int]:
    """Compare two sets, of which ours is not the larger. The layouts may have no columns.

    It fills `pairs` with the rows of the most alike views, by signature and layout together, the nearest first. None
    of theirs is used twice, nor one of ours while others are left.

    Returns:
        In units: the gap; the lesser mean distance from one set's views to the other set; the gap between layouts; and
        the sum of the steps from each paired view to its neighbour in its own set. Then the number of those steps,
        and the neighbour of each view of the first pair.
    """
    _to_squares(ours, theirs, products)
    if our_layouts.shape[1]:
        _to_squares(our_layouts, their_layouts, layout_products)
    gap, layout_gap, our_cover, their_cover = FAR, FAR, 0.0, 0.0
    their_least = np.empty(len(theirs), np.float32)
    for column in range(len(theirs)):
        their_least[column] = FAR
    for row in range(len(ours)):
        least = FAR
        for column in range(len(theirs)):
            square = np.float64(products[row, column]) / unit**2
            least, their_least[column] = min(least, square), min(np.float64(their_least[column]), square)
            layout_gap = min(layout_gap, np.float64(layout_products[row, column]))
            products[row, column] = square + layout_products[row, column]
        gap, our_cover = min(gap, least), our_cover + math.sqrt(least) / len(ours)
    for column in range(len(theirs)):
        their_cover += math.sqrt(their_least[column]) / len(theirs)
    _choose_pairs(products, pairs)
    steps, count, our_neighbour, their_neighbour = 0.0, 0, 0, 0
    for pair in range(len(pairs) - 1, -1, -1):
        if len(ours) > 1:
            our_neighbour, step = _neighbour(ours, our_layouts, pairs[pair, 0], unit)
            steps, count = steps + step, count + 1
        if len(theirs) > 1:
            their_neighbour, step = _neighbour(theirs, their_layouts, pairs[pair, 1], unit)
            steps, count = steps + step, count + 1
    cover = min(our_cover, their_cover)
    return math.sqrt(gap), cover, math.sqrt(layout_gap), steps, count, our_neighbour, their_neighbour


@helper(fastmath=True)
def _choose_pairs(squares: np.ndarray, pairs: np.ndarray) -> None:
    rows, columns = squares.shape
    for pair in range(len(pairs)):
        least = 2 * FAR
        for row in range(rows):
            for column in range(columns):
                if squares[row, column] < least:
                    least, pairs[pair, 0], pairs[pair, 1] = squares[row, column], row, column
        for row in range(rows):
            squares[row, pairs[pair, 1]] = FAR
        if pair + 1 < rows:
            for column in range(columns):
                squares[pairs[pair, 0], column] = FAR


@helper(fastmath=True)
def _neighbour(signatures: np.ndarray, layouts: np.ndarray, row: int, unit: float) -> tuple[int, float]:
    """The most alike other view of the set, and the distance between their signatures."""
    best, least, step = 0, FAR, 0.0
    for other in range(len(signatures)):
        square = _square(signatures, row, signatures, other) / unit**2
        both = square + _square(layouts, row, layouts, other)
        if other != row and both < least:
            best, least, step = other, both, square
    return best, math.sqrt(step)


@helper(fastmath=True)
def _square(ours: np.ndarray, row: int, theirs: np.ndarray, other: int) -> float:
    total = np.float32(0)
    for index in range(ours.shape[1]):
        difference = ours[row, index] - theirs[other, index]
        total += difference * difference
    return np.float64(total)


@helper(fastmath=True)
def _to_squares(ours: np.ndarray, theirs: np.ndarray, products: np.ndarray) -> None:
    """Turn the products into squared distances."""
    norms = np.empty(len(theirs), np.float32)
    for column in range(len(theirs)):
        norms[column] = _norm(theirs, column)
    for row in range(len(ours)):
        norm = _norm(ours, row)
        for column in range(len(theirs)):
            square = norm + norms[column] - products[row, column] - products[row, column]
            products[row, column] = square if square > 0 else np.float32(0)  # rounding may push it below 0


@helper(fastmath=True)
def _norm(rows: np.ndarray, row: int) -> np.float32:
    total = np.float32(0)
    for index in range(rows.shape[1]):
        total += rows[row, index] * rows[row, index]
    return total
