"""The segmentation stage's entry point: `Segmenter` finds the supports and the objects in each frame."""

from dataclasses import replace
from functools import partial

import numpy as np

from mgc_ros.records.frame import Frame
from mgc_ros.records.scene import Scene, Segment, Support
from mgc_ros.segmentation.boxes.box_fitting import RawSegmentation, standing_boxes
from mgc_ros.segmentation.boxes.box_history import no_history, update_history
from mgc_ros.segmentation.boxes.object_points import outer_points
from mgc_ros.segmentation.boxes.stacking import lift_boxes, link_supports
from mgc_ros.segmentation.grid import Grid, grid_of
from mgc_ros.segmentation.notches import without_notches
from mgc_ros.segmentation.objects import find_objects
from mgc_ros.segmentation.regions.table_colour import bare_colours, log_colours
from mgc_ros.segmentation.robot.arms import ArmFilter
from mgc_ros.segmentation.robot.known_links import blank_robot, cut_out_robot
from mgc_ros.segmentation.settings import EVERYWHERE, SegmentationSettings
from mgc_ros.segmentation.surfaces.height_map import HeightMap
from mgc_ros.segmentation.surfaces.hidden_table import HiddenTable, find_hidden_table, floor_of_workspace
from mgc_ros.segmentation.surfaces.planes import Planes, find_planes
from mgc_ros.segmentation.surfaces.supports import find_supports
from mgc_ros.segmentation.surfaces.table import Table, measure_table
from mgc_ros.segmentation.surfaces.table_choice import choose_table
from mgc_ros.segmentation.upsampling import upsample_labels

WORKSPACE_MARGIN = 0.1  # metres: a workspace may start just above the table
MIN_DEPTH_PIXELS = 100
NO_DEPTH = "the frame has no depth: the lens may be covered, or everything too near or too far"
NO_TABLE = "no table or floor in view"


class Segmenter:
    """Finds the supports and the objects on them, in the frames of one camera.

    `settings` defaults to `SegmentationSettings()`. Give the frames in order: earlier ones steady the choice of table
    and the boxes' yaw, show which boxes have suddenly swollen, and tell where a hidden shelf or an arm was.
    """

    def __init__(self, settings: SegmentationSettings | None = None) -> None:
        self.settings = settings or SegmentationSettings()
        self.reset()

    def reset(self) -> None:
        """Forget the earlier frames, as before the first frame of another recording."""
        self._arms = ArmFilter()
        self._plane = np.zeros(4)
        self._ledge: np.ndarray | None = None  # the last hidden table's, in the fixed frame
        self._history = no_history()

    def segment(self, frame: Frame) -> Scene:
        """Segment one RGB-D frame.

        The scene's `labels` are (height, width) uint16, with 0 where there is no object and n on `segments[n - 1]`. Its
        supports and 3-D boxes are in metres, in the camera's optical frame. If the frame has no depth or shows no
        support, the scene has no segments and its `problem` says why.

        No object has a pixel of the frame's `robot`. If the frame has `masks`, they are the objects, table or not.
        """

        def wanted(centre: np.ndarray, size: np.ndarray) -> bool:
            fits = self.settings.min_size <= size.max() <= self.settings.max_size
            return bool(fits and self._in_workspace(centre[None], frame)[0])

        scene = self._find(blank_robot(frame))
        if frame.masks is not None:
            from mgc_ros.segmentation.masks.given_masks import scene_of_masks  # SciPy's ndimage is slow to import

            scene = scene_of_masks(scene, wanted, self._history)
        elif self.settings.method != "published":
            scene = without_notches(replace(scene, frame=frame))
        scene = cut_out_robot(replace(scene, frame=frame))
        return scene if self.settings.method == "published" else self._arms.apply(scene, wanted)

    def _find(self, frame: Frame) -> Scene:
        found = self._published(frame) if self.settings.method == "published" else self._default(frame)
        if found is None:
            no_depth = np.count_nonzero(frame.depth) < min(MIN_DEPTH_PIXELS, frame.depth.size / 2)
            return Scene(frame, np.zeros(frame.depth.shape, np.uint16), problem=NO_DEPTH if no_depth else NO_TABLE)
        planes = np.array([support.plane for support in found.supports])[found.support_of]
        boxes = standing_boxes(found.owners, found.points, planes, self._history)
        bases = lift_boxes(boxes, found.labels, found.grid)
        longest = boxes.sizes.max(axis=1)
        fitting = (longest > 0) & (longest >= self.settings.min_size) & (longest <= self.settings.max_size)
        (wanted,) = (fitting & self._in_workspace(boxes.centres, frame)).nonzero()
        numbers = np.zeros(len(longest) + 1, np.uint16)
        numbers[wanted + 1] = np.arange(1, len(wanted) + 1)
        labels, pixel_boxes = upsample_labels(found.labels, numbers, found.grid, frame)
        self._history, swollen = update_history(self._history, boxes, wanted)
        cut = (found.partial[wanted] | swollen).tolist()
        segments = [
            Segment(label, pixel_boxes[label], boxes.centres[i], boxes.sizes[i], boxes.rotations[i], cut[label - 1], on)
            for label, (i, on) in enumerate(zip(wanted.tolist(), found.support_of[wanted].tolist(), strict=True), 1)
        ]
        reached = [self._reaches_workspace(support, frame) for support in found.supports]
        supports, segments = link_supports(found.supports, reached, segments, numbers[bases[wanted] + 1].tolist())
        self._plane = supports[0].plane
        return Scene(frame, labels, tuple(segments), self._plane, supports[0].outline, supports=tuple(supports))

    def measure_supports(self, frame: Frame) -> tuple[Grid, Table, HeightMap, np.ndarray, np.ndarray] | None:
        """What `find_objects` works on, or None if no support is in view."""
        measured = self._measure(frame)
        return measured[0] if measured else None

    def _measure(
        self, frame: Frame
    ) -> tuple[tuple[Grid, Table, HeightMap, np.ndarray, np.ndarray], list[Support]] | None:
        grid, max_size = grid_of(frame), float(self.settings.max_size)
        planes = find_planes(grid)
        wanted = self._in_workspace(planes.points, frame, WORKSPACE_MARGIN)
        up = np.zeros(3) if frame.up is None else np.array(frame.up, float)
        chosen, large, doubtful = choose_table(planes, grid.focal, wanted, up, self._plane, max_size)
        hidden = self._hidden_table(frame, grid, planes, chosen < 0) if doubtful else None
        if hidden is None and chosen < 0:
            return None
        table = hidden.table if hidden else measure_table(planes, chosen, large, wanted)
        log_colour = log_colours(grid.colour)
        height_map, supports = find_supports(grid, table, log_colour, max_size, hidden)
        return (grid, table, height_map, log_colour, bare_colours(log_colour, height_map, len(supports))), supports

    def _hidden_table(self, frame: Frame, grid: Grid, planes: Planes, no_other: bool) -> HiddenTable | None:
        rotation, origin = frame.pose[:3, :3], frame.pose[:3, 3]
        known = (self._ledge - origin) @ rotation if frame.anchored and self._ledge is not None else None
        near_workspace = partial(self._in_workspace, frame=frame, margin=WORKSPACE_MARGIN)
        hidden = find_hidden_table(grid, planes, frame.up, near_workspace, known)
        if hidden and hidden.ledge is not None and frame.anchored:
            self._ledge = hidden.ledge @ rotation.T + origin
        if hidden is None and no_other and frame.up is not None and self.settings.workspace != EVERYWHERE:
            return floor_of_workspace(planes, frame.up, self._in_workspace(planes.points, frame))
        return hidden

    def _default(self, frame: Frame) -> RawSegmentation | None:
        if (measured := self._measure(frame)) is None:
            return None
        (grid, table, height_map, log_colour, expected), supports = measured
        labels, cut = find_objects(grid, table, height_map, log_colour, expected, self.settings.flat_objects)
        planes = np.array([support.plane for support in supports])
        support_of, owners, points = outer_points(labels, len(cut), grid, height_map, planes)
        return RawSegmentation(labels, grid, supports, support_of, cut, owners, points)

    def _published(self, frame: Frame) -> RawSegmentation | None:
        from mgc_ros.segmentation.published import grow_regions

        return grow_regions(frame, self.settings)

    def _in_workspace(self, points: np.ndarray, frame: Frame, margin: float = 0.0) -> np.ndarray:
        if self.settings.workspace == EVERYWHERE:
            return np.ones(len(points), bool)
        placed, box = points @ frame.pose[:3, :3].T + frame.pose[:3, 3], np.array(self.settings.workspace)
        return ((placed >= box[::2] - margin) & (placed <= box[1::2] + margin)).all(axis=1)

    def _reaches_workspace(self, support: Support, frame: Frame) -> bool:
        if self.settings.workspace == EVERYWHERE:
            return True
        corners, box = support.outline @ frame.pose[:3, :3].T + frame.pose[:3, 3], np.array(self.settings.workspace)
        return bool(
            (np.maximum(box[::2] - corners.max(axis=0), corners.min(axis=0) - box[1::2]) < WORKSPACE_MARGIN).all()
        )
