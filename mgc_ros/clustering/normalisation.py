"""Samples in single precision, shifted and scaled where they would not survive that."""

from dataclasses import dataclass

import numpy as np

from mgc_ros.clustering.settings import SIGNED_DISTANCES
from mgc_ros.errors import InputError

FAR_OFFSET = 1e3  # ranges: a column that starts this far from 0 would lose its detail
SAFE_EXPONENT = 20  # of 2: squares and their products stay well inside single precision
CHECKED_ROWS = 256  # of a table of distances


@dataclass(frozen=True, eq=False)
class Units:
    metric: str
    origin: np.ndarray
    unit: float

    @classmethod
    def of(cls, points: np.ndarray, metric: str) -> "Units":
        """The units that suit the first samples, which may be a single one."""
        if metric == "precomputed" and not _is_distance_table(points):
            raise InputError(
                f"precomputed distances must be a symmetric table with 0 on its diagonal, not {points.shape}"
            )
        low, high = points.min(axis=0).astype(float), points.max(axis=0).astype(float)
        far = np.abs(low) > FAR_OFFSET * ((high - low).max() or 1)
        origin = low * (far & (metric in SIGNED_DISTANCES))
        exponent = np.frexp(np.abs([low - origin, high - origin]).max() or np.abs(low).max())[1]
        return cls(metric, origin, 2.0 ** (int(exponent) - 1) if abs(exponent) > SAFE_EXPONENT else 1.0)

    def convert(self, points: np.ndarray) -> np.ndarray:
        if self.metric not in SIGNED_DISTANCES and points.min() < 0:
            row = points.min(axis=1).argmin()
            raise InputError(f"Negative values in data, as in sample {row}, do not suit the distance {self.metric}")
        if self.unit != 1 or self.origin.any():
            points = (points - self.origin) / self.unit
        return np.ascontiguousarray(points, np.float32)


def _is_distance_table(table: np.ndarray) -> bool:
    if len(table) != table.shape[1]:
        return False
    tolerance = 1e-3 * table.max()  # tables made by the dot-product shortcut are only this exact
    skew = np.abs(table[:CHECKED_ROWS].astype(float) - table[:, :CHECKED_ROWS].T).max()
    return bool(max(table.diagonal().max(), skew) <= tolerance)
