"""Frame → the table and the objects on it."""

import cv2
import numpy as np

from mgc_ros.records.frame import Frame
from mgc_ros.records.scene import Scene, Segment
from mgc_ros.segmentation.boxes import plane_axes, standing_boxes
from mgc_ros.segmentation.grid import enlarge, shrink
from mgc_ros.segmentation.planes import find_planes
from mgc_ros.segmentation.settings import SegmentationSettings
from mgc_ros.segmentation.table import find_table, within


class Segmenter:
    def __init__(self, settings: SegmentationSettings | None = None) -> None:
        self.settings = settings or SegmentationSettings()
        self.reset()

    def reset(self) -> None:
        self._last: Scene | None = None

    def segment(self, frame: Frame) -> Scene:
        nothing = Scene(frame, np.zeros(frame.depth.shape, np.uint16), problem="no table in view")
        if self.settings.method == "published":
            from mgc_ros.segmentation.published import grow_regions

            found = grow_regions(frame, self.settings)
            if found is None:
                return nothing
            labels, plane, flat = found
        else:
            grid = shrink(frame)
            planes = find_planes(grid)
            table = find_table(planes, grid, frame, self.settings, self._last.plane if self._last else None)
            if table is None:
                return nothing
            plane, flat = table.plane, planes.points[table.tiles.ravel()]
            cloud = grid.depth[..., None] * np.dstack(np.broadcast_arrays(grid.across, grid.down[:, None], 1))
            raised = (cloud @ plane[:3] + plane[3] > 0.01) & (grid.depth > 0)
            for wall in table.walls:
                raised &= cloud @ wall[:3] + wall[3] > 0.03
            raised &= cv2.morphologyEx(grid.depth, cv2.MORPH_GRADIENT, np.ones((2, 2))) < 0.03
            labels = enlarge(cv2.connectedComponents(raised.view(np.uint8), None, 4, cv2.CV_16U)[1], grid, frame)
        axes = plane_axes(plane)
        hull = cv2.convexHull((flat @ axes[:2].T).astype(np.float32))[:, 0]
        v, u = np.nonzero(labels * (frame.depth > 0))
        points = frame.camera.lift(u, v, frame.depth[v, u]) @ axes.T + (0, 0, plane[3])
        owners, count = labels[v, u].astype(int) - 1, int(labels.max())
        before = self._last.segments if self._last else ()
        centres, sizes, rotations = standing_boxes(owners, points.astype(np.float32), count, plane, before)
        keep = within(centres, frame, self.settings.workspace) & (np.bincount(owners, minlength=count) > 200)
        keep &= (sizes.max(1) > self.settings.min_size) & (sizes.max(1) < self.settings.max_size)
        labels = np.append(0, np.cumsum(keep) * keep).astype(np.uint16)[labels]
        segments = []
        for label, index in enumerate(np.flatnonzero(keep), 1):
            x, y, w, h = cv2.boundingRect((labels == label).view(np.uint8))
            cut = min(x, y, labels.shape[1] - x - w, labels.shape[0] - y - h) < 10
            segments.append(Segment(label, (x, y, w, h), centres[index], sizes[index], rotations[index], cut))
        self._last = Scene(frame, labels, tuple(segments), plane, hull @ axes[:2] - plane[3] * axes[2])
        return self._last
