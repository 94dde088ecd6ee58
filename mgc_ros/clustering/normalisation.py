"""Convert samples to single precision, shifting and scaling them first where they would lose detail or overflow."""

from dataclasses import dataclass

import numpy as np

from mgc_ros.clustering.settings import SIGNED_DISTANCES
from mgc_ros.errors import InputError

MAX_OFFSET_RANGES = 1e3  # a column farther from 0 than this many times the data's range is shifted
SAFE_EXPONENT = 20  # of 2: squares and their products stay well inside single precision
CHECKED_ROWS = 256  # of a distance matrix


@dataclass(frozen=True, eq=False)
class Normalisation:
    metric: str
    origin: np.ndarray
    unit: float

    @classmethod
    def of(cls, points: np.ndarray, metric: str) -> "Normalisation":
        """The shift and scale that suit the first samples, which may be a single one."""
        if metric == "precomputed" and not _is_distance_matrix(points):
            raise InputError(
                f"precomputed distances must be a symmetric matrix with 0 on its diagonal, not {points.shape}"
            )
        low, high = points.min(axis=0).astype(float), points.max(axis=0).astype(float)
        far = np.abs(low) > MAX_OFFSET_RANGES * ((high - low).max() or 1)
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


def _is_distance_matrix(matrix: np.ndarray) -> bool:
    if len(matrix) != matrix.shape[1]:
        return False
    tolerance = 1e-3 * matrix.max()  # matrices made by the dot-product shortcut are only this exact
    skew = np.abs(matrix[:CHECKED_ROWS].astype(float) - matrix[:, :CHECKED_ROWS].T).max()
    return bool(max(matrix.diagonal().max(), skew) <= tolerance)
