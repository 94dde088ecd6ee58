"""Remember the walls from frame to frame, where gravity is not known.

By itself, a wall that fills the view looks just like a table from above. But on turning to it, the camera has seen it
stand upright beside the table.
"""

import numpy as np

from mgc_ros.segmentation.surfaces.table_search.planes import PARALLEL_COSINE, Planes
from mgc_ros.segmentation.surfaces.table_search.table_choice import BELOW_CAMERA_SINE

MAX_APPROACH = 0.2  # metres by which the camera's distance from a wall may change between two frames
UPRIGHT_COSINE = 0.25  # a wall is within 15° of square to the table
MIN_SHARE = 0.03  # of the image; the sides of objects are smaller


class KnownWalls:
    def __init__(self) -> None:
        self._planes = np.empty((0, 4))

    def among(self, planes: Planes) -> np.ndarray:
        """Which of a frame's planes were walls in the last. None that lies under an upright camera is one."""
        new, old = planes.equations, self._planes
        same = (new[:, :3] @ old[:, :3].T > PARALLEL_COSINE) & (abs(new[:, 3:] - old[:, 3]) < MAX_APPROACH)
        return same.any(axis=1) & (new[:, 1] > -BELOW_CAMERA_SINE)

    def update(self, planes: Planes, known: np.ndarray, table: np.ndarray | None) -> None:
        """Keep the `known` planes, and those that stand on the `table` if it lies under an upright camera."""
        if table is not None and -table[1] > BELOW_CAMERA_SINE:
            tiles = np.bincount(planes.owner + 1, minlength=len(known) + 1)[1:]
            upright = abs(planes.equations[:, :3] @ table[:3]) < UPRIGHT_COSINE
            known = upright & (known | (tiles > MIN_SHARE * len(planes.owner)))
        self._planes = planes.equations[known]
