"""The user's limits on what is reported, in one frame: the objects' sizes, and the workspace."""

from dataclasses import dataclass

import numpy as np

from mgc_ros.records.scene import Support
from mgc_ros.segmentation.settings import EVERYWHERE, SegmentationSettings

WORKSPACE_MARGIN = 0.1  # metres: a workspace may start just above the table


@dataclass(frozen=True)
class Limits:
    """Points are (n, 3), in the optical frame."""

    settings: SegmentationSettings
    pose: np.ndarray  # from the optical frame to that of the workspace

    @property
    def has_workspace(self) -> bool:
        return self.settings.workspace != EVERYWHERE

    def allow(self, centres: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Which boxes may be reported."""
        longest, settings = sizes.max(axis=1), self.settings
        return (longest > 0) & (longest >= settings.min_size) & (longest <= settings.max_size) & self.inside(centres)

    def inside(self, points: np.ndarray, margin: float = 0.0) -> np.ndarray:
        if not self.has_workspace:
            return np.ones(len(points), bool)
        placed, box = self._placed(points), np.array(self.settings.workspace)
        return ((placed >= box[::2] - margin) & (placed <= box[1::2] + margin)).all(axis=1)

    def near(self, points: np.ndarray) -> np.ndarray:
        return self.inside(points, WORKSPACE_MARGIN)

    def reach(self, support: Support) -> bool:
        """Does the workspace come near the box round a support's outline?"""
        if not self.has_workspace:
            return True
        corners, box = self._placed(support.outline), np.array(self.settings.workspace)
        gaps = np.maximum(box[::2] - corners.max(axis=0), corners.min(axis=0) - box[1::2])
        return bool((gaps < WORKSPACE_MARGIN).all())

    def _placed(self, points: np.ndarray) -> np.ndarray:
        return points @ self.pose[:3, :3].T + self.pose[:3, 3]
