"""The distances at which the memory acts. They are in units of `Scale.unit`, the border between one object and two."""

from dataclasses import dataclass

import numpy as np

UNITS = {"default": 1.0, "published": 0.3}  # in each method's signatures

NEW_VIEW = 0.3  # a view nearer than this to a stored one adds nothing; sensor noise stays below it
SAME_CLASS = 0.85  # a look is recognised within this of a class
SAME_MANIFOLD = 1.1  # the same for the median of a whole manifold's views, which no single odd view can sway
JUMP = 1.2  # one thing's look does not change by more from one frame to the next


@dataclass(frozen=True)
class Scale:
    unit: float

    @classmethod
    def of(cls, method: str, tolerance: float) -> "Scale":
        return cls(UNITS[method] * tolerance)

    def between(self, one: np.ndarray, other: np.ndarray) -> float:
        gap = one - other
        return float(gap @ gap) ** 0.5 / self.unit

    def table(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Distances from each of `rows` to each of `columns`."""
        squares = np.einsum("ij,ij->i", rows, rows)[:, None] + np.einsum("ij,ij->i", columns, columns)
        return np.sqrt(np.maximum(squares - 2 * rows @ columns.T, 0)) / self.unit
