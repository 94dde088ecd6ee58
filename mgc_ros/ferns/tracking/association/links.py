"""What both ways of linking segments to tracks give."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment


@dataclass(frozen=True)
class Link:
    """The track that a segment belongs to."""

    id: int
    confidence: float = 1.0
    merged: bool = False  # the segment also holds another track's object


def best_pairs(gains: np.ndarray) -> list[tuple[int, int]]:
    """The rows and columns, one to one, with the greatest total gain. A pair that gains nothing is left out."""
    rows, columns = linear_sum_assignment(np.maximum(gains, 0), maximize=True)
    return [
        (row, column) for row, column in zip(rows.tolist(), columns.tolist(), strict=True) if gains[row, column] > 0
    ]
