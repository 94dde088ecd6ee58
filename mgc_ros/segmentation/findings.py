"""What either method finds, before objects are boxed and the user's limits applied."""

from dataclasses import dataclass

import numpy as np

from mgc_ros.segmentation.grid import Grid


@dataclass(frozen=True, eq=False)
class Findings:
    labels: np.ndarray  # uint16, from 1
    grid: Grid  # that the labels are on
    plane: np.ndarray
    outline: np.ndarray
    partial: np.ndarray  # (objects,) bool
    owners: np.ndarray  # (n,) int64: the object, from 0, that each point is of
    points: np.ndarray  # (n, 3) float32: along `plane_axes`, and height
