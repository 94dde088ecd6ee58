"""The segmentation stage's entry point: `Segmenter` finds the supports and the objects in each frame."""

import logging
from dataclasses import replace
from functools import partial

import numpy as np

from mgc_ros.records.frame import Frame
from mgc_ros.records.scene import Scene, Segment
from mgc_ros.segmentation.boxes.box_fitting import RawSegmentation, standing_boxes
from mgc_ros.segmentation.boxes.box_history import no_history, update_history
from mgc_ros.segmentation.boxes.object_points import outer_points
from mgc_ros.segmentation.boxes.stacking import lift_boxes, link_supports
from mgc_ros.segmentation.grid import Grid, grid_of
from mgc_ros.segmentation.limits import Limits
from mgc_ros.segmentation.notches import without_notches
from mgc_ros.segmentation.objects import Measurements, find_objects
from mgc_ros.segmentation.regions.table_colour import bare_colours, log_colours
from mgc_ros.segmentation.robot.arms import ArmFilter
from mgc_ros.segmentation.robot.known_links import blank_robot, cut_out_robot
from mgc_ros.segmentation.settings import SegmentationSettings
from mgc_ros.segmentation.surfaces.level_search.hidden_table import HiddenTable, find_hidden_table, floor_of_workspace
from mgc_ros.segmentation.surfaces.supports import find_supports
from mgc_ros.segmentation.surfaces.table_search.known_walls import KnownWalls
from mgc_ros.segmentation.surfaces.table_search.planes import Planes, find_planes
from mgc_ros.segmentation.surfaces.table_search.table import measure_table
from mgc_ros.segmentation.surfaces.table_search.table_choice import choose_table
from mgc_ros.segmentation.unit_check import LiveCheck, check_depth_unit
from mgc_ros.segmentation.upsampling import upsample_labels

MIN_DEPTH_PIXELS = 100
NO_DEPTH = "the frame has no depth: the lens may be covered, or everything too near or too far"
NO_TABLE = "no table or floor in view"


class Segmenter:
    """Finds the supports and the objects on them, in the frames of one camera.

    `settings` defaults to `SegmentationSettings()`. Give the frames in order: earlier ones steady the choice of table
    and the boxes' yaw, show which boxes have suddenly swollen, and tell where a wall, a hidden shelf or an arm was.
    """

    def __init__(self, settings: SegmentationSettings | None = None) -> None:
        self.settings = settings or SegmentationSettings()
        self.reset()

    def reset(self) -> None:
        """Forget the earlier frames, as before the first frame of another recording."""
        self._arms, self._walls = ArmFilter(), KnownWalls()
        self.unit_check = LiveCheck(partial(check_depth_unit, segment_alone))
        self._warned = False
        self._plane = np.zeros(4)
        self._ledge: np.ndarray | None = None  # the last hidden table's, in the fixed frame
        self._history = no_history()

    def segment(self, frame: Frame) -> Scene:
        """Segment one RGB-D frame.

        The scene's `labels` are (height, width) uint16, with 0 where there is no object and n on `segments[n - 1]`. Its
        supports and 3-D boxes are in metres, in the camera's optical frame. If the frame has no depth, shows no
        support or was read in a plainly wrong depth unit, the scene has no segments and its `problem` says why.

        No object has a pixel of the frame's `robot`. If the frame has `masks`, they are the objects, table or not.
        """
        if cause := self.unit_check.cause(frame):  # objects of the wrong size must not be learned
            if not self._warned:
                self._warned = True
                logging.getLogger(__name__).warning(cause)
            return Scene(frame, np.zeros(frame.depth.shape, np.uint16), problem=cause)
        published = self.settings.method == "published"
        limits, blanked = Limits(self.settings, frame.pose), blank_robot(frame)
        found = self._published(blanked) if published else self._default(blanked)
        scene = self._scene(blanked, found, limits)
        if frame.masks is not None:
            from mgc_ros.segmentation.masks.given_masks import scene_of_masks  # SciPy's ndimage is slow to import

            scene = scene_of_masks(scene, limits, self._history)
        if blanked is not frame:
            scene = replace(scene, frame=frame)
        if published:
            return cut_out_robot(scene)
        return self._arms.apply(cut_out_robot(without_notches(scene)), limits)

    def _scene(self, frame: Frame, found: RawSegmentation | None, limits: Limits) -> Scene:
        if found is None:
            no_depth = np.count_nonzero(frame.depth) < min(MIN_DEPTH_PIXELS, frame.depth.size / 2)
            return Scene(frame, np.zeros(frame.depth.shape, np.uint16), problem=NO_DEPTH if no_depth else NO_TABLE)
        planes = np.array([support.plane for support in found.supports])[found.support_of]
        boxes = standing_boxes(found.owners, found.points, planes, self._history)
        bases = lift_boxes(boxes, found.labels, found.grid)
        (wanted,) = limits.allow(boxes.centres, boxes.sizes).nonzero()
        numbers = np.zeros(len(boxes.sizes) + 1, np.uint16)
        numbers[wanted + 1] = np.arange(1, len(wanted) + 1)
        labels, pixel_boxes = upsample_labels(found.labels, numbers, found.grid, frame)
        self._history, swollen = update_history(self._history, boxes, wanted)
        cut = (found.partial[wanted] | swollen).tolist()
        segments = [
            Segment(label, pixel_boxes[label], boxes.centres[i], boxes.sizes[i], boxes.rotations[i], cut[label - 1], on)
            for label, (i, on) in enumerate(zip(wanted.tolist(), found.support_of[wanted].tolist(), strict=True), 1)
        ]
        reached = [limits.reach(support) for support in found.supports]
        supports, segments = link_supports(found.supports, reached, segments, numbers[bases[wanted] + 1].tolist())
        self._plane = supports[0].plane
        return Scene(frame, labels, tuple(segments), self._plane, supports[0].outline, supports=tuple(supports))

    def measure(self, frame: Frame) -> Measurements | None:
        """What `find_objects` works on, or None if no support is in view."""
        grid, max_size, limits = grid_of(frame), float(self.settings.max_size), Limits(self.settings, frame.pose)
        planes = find_planes(grid)
        wanted = limits.near(planes.points)
        up = np.zeros(3) if frame.up is None else np.array(frame.up, float)
        walls = self._walls.among(planes)
        chosen, large, doubtful = choose_table(planes, grid.focal, wanted, walls, up, self._plane, max_size)
        hidden = self._hidden_table(frame, grid, planes, limits, chosen < 0) if doubtful else None
        table = hidden.table if hidden else (measure_table(planes, chosen, large, wanted) if chosen >= 0 else None)
        self._walls.update(planes, walls, None if table is None or frame.anchored else table.plane)
        if table is None:
            return None
        log_colour = log_colours(grid.colour)
        height_map, supports = find_supports(grid, table, log_colour, max_size, hidden)
        expected = bare_colours(log_colour, height_map, len(supports))
        return Measurements(grid, table, height_map, log_colour, expected, supports)

    def _hidden_table(
        self, frame: Frame, grid: Grid, planes: Planes, limits: Limits, no_other: bool
    ) -> HiddenTable | None:
        rotation, origin = frame.pose[:3, :3], frame.pose[:3, 3]
        known = (self._ledge - origin) @ rotation if frame.anchored and self._ledge is not None else None
        hidden = find_hidden_table(grid, planes, frame.up, limits.near, known)
        if hidden and hidden.ledge is not None and frame.anchored:
            self._ledge = hidden.ledge @ rotation.T + origin
        if hidden is None and no_other and frame.up is not None and limits.has_workspace:
            return floor_of_workspace(planes, frame.up, limits.inside(planes.points))
        return hidden

    def _default(self, frame: Frame) -> RawSegmentation | None:
        if (measured := self.measure(frame)) is None:
            return None
        grid, height_map, supports = measured.grid, measured.height_map, measured.supports
        labels, cut = find_objects(measured, self.settings.flat_objects)
        planes = np.array([support.plane for support in supports])
        support_of, owners, points = outer_points(labels, len(cut), grid, height_map, planes)
        return RawSegmentation(labels, grid, supports, support_of, cut, owners, points)

    def _published(self, frame: Frame) -> RawSegmentation | None:
        from mgc_ros.segmentation.published import grow_regions

        return grow_regions(frame, self.settings)


def segment_alone(frame: Frame) -> Scene:
    """With default settings, so that a user's workspace or size limits cannot pass for a fault of the input."""
    return Segmenter().segment(frame.with_metadata(unit_assumed=False))
