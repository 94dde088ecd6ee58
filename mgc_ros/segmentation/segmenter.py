"""Frame → the table and the objects on it."""

from collections import deque

import numpy as np

from mgc_ros.records.frame import Frame
from mgc_ros.records.scene import Scene, Segment
from mgc_ros.segmentation.boxes import standing_boxes
from mgc_ros.segmentation.findings import Findings
from mgc_ros.segmentation.grid import enlarge, grid_of
from mgc_ros.segmentation.objects import find_objects
from mgc_ros.segmentation.planes import find_planes
from mgc_ros.segmentation.relief import measure_relief
from mgc_ros.segmentation.settings import SegmentationSettings
from mgc_ros.segmentation.table import find_table, within

HEAP_HINT = 30 * 2**20  # bytes
REMEMBERED = 6  # frames for which a missing object keeps its yaw
MIN_DEPTH_PIXELS = 100
NO_DEPTH = "the frame has no depth: the lens may be covered, or everything too near or too far"
NO_TABLE = "no table or floor in view"


class Segmenter:
    """Frames of one camera, in order. Earlier frames only steady the choice of table and the boxes' yaw."""

    def __init__(self, settings: SegmentationSettings | None = None) -> None:
        self.settings = settings or SegmentationSettings()
        self.reset()
        # Once it has freed a block this large, glibc keeps freed memory instead of handing it back after each frame
        # and faulting it in again, which would take a third of the time. The block itself is never touched.
        np.empty(HEAP_HINT, np.uint8)

    def reset(self) -> None:
        self._plane: np.ndarray | None = None
        self._boxes: deque[np.ndarray] = deque(maxlen=REMEMBERED)

    def segment(self, frame: Frame) -> Scene:
        found = self._published(frame) if self.settings.method == "published" else self._default(frame)
        if found is None:
            blind = np.count_nonzero(np.isfinite(frame.depth) & (frame.depth > 0)) < MIN_DEPTH_PIXELS
            return Scene(frame, np.zeros(frame.depth.shape, np.uint16), problem=NO_DEPTH if blind else NO_TABLE)
        count = len(found.partial)
        centres, sizes, rotations = standing_boxes(found.owners, found.points, count, found.plane, self._boxes)
        longest = sizes.max(axis=1)
        wanted = (longest >= self.settings.min_size) & (longest <= self.settings.max_size)
        wanted &= np.bincount(found.owners, minlength=count) > 0
        wanted &= within(centres, frame, self.settings.workspace)
        numbers = np.append(0, np.cumsum(wanted) * wanted).astype(np.uint16)
        labels, boxes = enlarge(found.labels, numbers, found.grid, frame)
        self._plane = found.plane
        self._boxes.appendleft(np.hstack([centres, rotations[:, :, 0]])[wanted].reshape(-1, 3))
        segments = tuple(
            Segment(label, boxes[label], centres[index], sizes[index], rotations[index], bool(found.partial[index]))
            for label, index in enumerate(np.flatnonzero(wanted).tolist(), 1)
        )
        return Scene(frame, labels, segments, found.plane, found.outline)

    def _default(self, frame: Frame) -> Findings | None:
        grid = grid_of(frame)
        table = find_table(find_planes(grid), grid, frame, self.settings, self._plane)
        if table is None:
            return None
        relief = measure_relief(grid, table, self.settings.max_size)
        labels, partial, owners, points = find_objects(grid, table, relief, self.settings.flat_objects)
        return Findings(labels, grid, table.plane, relief.outline, partial, owners, points)

    def _published(self, frame: Frame) -> Findings | None:
        from mgc_ros.segmentation.published import grow_regions

        return grow_regions(frame, self.settings)
