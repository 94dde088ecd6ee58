"""Frame → the table and the objects on it."""

import numpy as np

from mgc_ros.records.frame import Frame
from mgc_ros.records.scene import Scene, Segment
from mgc_ros.segmentation.boxes import standing_boxes
from mgc_ros.segmentation.findings import Findings
from mgc_ros.segmentation.grid import grid_of
from mgc_ros.segmentation.objects import find_objects
from mgc_ros.segmentation.regions.table_colour import find_tones
from mgc_ros.segmentation.settings import EVERYWHERE, SegmentationSettings
from mgc_ros.segmentation.surfaces.height_map import measure_relief
from mgc_ros.segmentation.surfaces.planes import find_planes
from mgc_ros.segmentation.surfaces.support import choose_support
from mgc_ros.segmentation.surfaces.table import measure_table
from mgc_ros.segmentation.upsampling import enlarge
from mgc_ros.support.process_tuning import keep_freed_images

REMEMBERED = 6  # frames for which a missing object keeps its yaw
WORKSPACE_MARGIN = 0.1  # metres: a workspace may start just above the table
MIN_DEPTH_PIXELS = 100
NO_DEPTH = "the frame has no depth: the lens may be covered, or everything too near or too far"
NO_TABLE = "no table or floor in view"


class Segmenter:
    """Frames of one camera, in order. Earlier frames only steady the choice of table and the boxes' yaw."""

    def __init__(self, settings: SegmentationSettings | None = None) -> None:
        self.settings = settings or SegmentationSettings()
        self.reset()
        keep_freed_images()

    def reset(self) -> None:
        self._plane = np.zeros(4)
        self._boxes = np.empty((0, 7))  # as `standing_boxes` takes them

    def segment(self, frame: Frame) -> Scene:
        found = self._published(frame) if self.settings.method == "published" else self._default(frame)
        if found is None:
            blind = np.count_nonzero(frame.depth) < min(MIN_DEPTH_PIXELS, frame.depth.size / 2)
            return Scene(frame, np.zeros(frame.depth.shape, np.uint16), problem=NO_DEPTH if blind else NO_TABLE)
        count = len(found.partial)
        centres, sizes, rotations = standing_boxes(found.owners, found.points, count, found.plane, self._boxes)
        longest = sizes.max(axis=1)
        fitting = (longest > 0) & (longest >= self.settings.min_size) & (longest <= self.settings.max_size)
        (wanted,) = (fitting & self._in_workspace(centres, frame)).nonzero()
        numbers = np.zeros(count + 1, np.uint16)
        numbers[wanted + 1] = np.arange(1, len(wanted) + 1)
        labels, boxes = enlarge(found.labels, numbers, found.grid, frame)
        self._remember(found.plane, centres[wanted], rotations[wanted, :, 0])
        segments = tuple(
            Segment(label, boxes[label], centres[index], sizes[index], rotations[index], bool(found.partial[index]))
            for label, index in enumerate(wanted.tolist(), 1)
        )
        return Scene(frame, labels, segments, found.plane, found.outline)

    def _default(self, frame: Frame) -> Findings | None:
        grid, max_size = grid_of(frame), float(self.settings.max_size)
        planes = find_planes(grid)
        wanted = self._in_workspace(planes.points, frame, WORKSPACE_MARGIN)
        up = np.zeros(3) if frame.up is None else np.array(frame.up, float)
        support, large = choose_support(planes, grid.focal, wanted, up, self._plane, max_size)
        if support < 0:
            return None
        table = measure_table(planes, support, large, wanted)
        relief = measure_relief(grid, table, max_size)
        tones, expected = find_tones(grid, table.tiles)
        labels, partial, owners, points = find_objects(grid, table, relief, tones, expected, self.settings.flat_objects)
        return Findings(labels, grid, table.plane, relief.outline, partial, owners, points)

    def _published(self, frame: Frame) -> Findings | None:
        from mgc_ros.segmentation.published import grow_regions

        return grow_regions(frame, self.settings)

    def _in_workspace(self, points: np.ndarray, frame: Frame, margin: float = 0.0) -> np.ndarray:
        if self.settings.workspace == EVERYWHERE:
            return np.ones(len(points), bool)
        placed, box = points @ frame.pose[:3, :3].T + frame.pose[:3, 3], np.array(self.settings.workspace)
        return ((placed >= box[::2] - margin) & (placed <= box[1::2] + margin)).all(axis=1)

    def _remember(self, plane: np.ndarray, centres: np.ndarray, directions: np.ndarray) -> None:
        self._boxes[:, 6] += 1
        newest = np.concatenate([centres, directions, np.zeros((len(centres), 1))], axis=1)
        self._plane, self._boxes = plane, np.concatenate([newest, self._boxes[self._boxes[:, 6] < REMEMBERED]])
