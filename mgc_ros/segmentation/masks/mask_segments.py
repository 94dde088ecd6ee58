"""Make a segment of any mask: find its support, fit its 3-D box, and tell whether it is partial."""

from dataclasses import replace

import cv2
import numpy as np

from mgc_ros.records.frame import Frame
from mgc_ros.records.scene import Box, Scene, Segment, Support
from mgc_ros.segmentation.boxes.box_fitting import Boxes, standing_boxes
from mgc_ros.segmentation.boxes.box_history import no_history
from mgc_ros.segmentation.editing import window_of
from mgc_ros.segmentation.grid import DEPTH_STEP_RATIO, MAX_DEPTH, MIN_DEPTH
from mgc_ros.segmentation.limits import Limits
from mgc_ros.segmentation.plane_frames import plane_axes

MAX_POINTS, MIN_POINTS = 2000, 5  # for a box
MAX_DEPTH_GAP = 0.04  # metres: points beyond such a gap in depth are background that the mask spills onto
MAX_SPILLED_SHARE = 0.15  # of a mask's points
LEVEL = 0.012  # metres from a support, within which a point is part of it
MAX_LEVEL_SPILL = 0.3  # a smaller share of level points is the table round a thing, not a flat part of it
MIN_LEVEL_SHARE, MIN_SURFACE_SIDE = 0.8, 0.35  # a label that is this level and this long, in metres, is the support
MAX_STANDING_GAP = 0.03  # metres: a box that ends this near its support reaches down to it
MAX_CUT_SHARE, MAX_COVERED_SHARE = 0.04, 0.2  # of an outline, at the image's border and behind other objects
NEIGHBOURS = np.ones((3, 3), np.uint8)


def add_partial_segment(scene: Scene, mask: np.ndarray, limits: Limits) -> Scene:
    """The scene with one more segment, which is not to be learned from. No other may have a pixel of `mask`."""
    label, labels = len(scene.segments) + 1, scene.labels.copy()
    np.copyto(labels, label, where=mask)
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    box = x, y, width, height
    segment = segment_of_mask(scene.frame, labels, label, box, scene.supports, no_history()) if width else None
    if segment is None or not limits.allow(segment.centre[None], segment.size[None])[0]:
        return scene
    return replace(scene, labels=labels, segments=(*scene.segments, replace(segment, partial=True)))


def segment_of_mask(
    frame: Frame, labels: np.ndarray, label: int, box: Box, supports: tuple[Support, ...], history: np.ndarray
) -> Segment | None:
    """The segment of `label`, whose pixels `box` bounds. None if it has no depth, or is a support itself.

    `history` holds recent boxes, as in `box_history`, and steadies its yaw.
    """
    window = window_of(box, 2)
    mask = labels[window] == label
    inner = cv2.erode(mask.view(np.uint8), NEIGHBOURS, borderValue=(0,)).view(bool)
    points = _points(frame, window, inner if inner.sum() > mask.sum() / 2 else mask, supports)
    if len(points) < MIN_POINTS:
        return None
    index = _support_under(points, supports)
    # With no support, a box is upright by gravity if that is known, and otherwise as the image is.
    plane = supports[index].plane if supports else np.r_[(0.0, -1.0, 0.0) if frame.up is None else frame.up, 0.0]
    level = (abs(points @ plane[:3] + plane[3]) < LEVEL) & bool(supports)
    spilled = level & (level.mean() < MAX_LEVEL_SPILL)
    boxes = _upright_box(points[~spilled], plane, bool(supports), history)
    centre, size, rotation = boxes.centres[0], boxes.sizes[0], boxes.rotations[0]
    outline, at_border = mask & ~inner, _border_pixels(labels, label, window)
    if level.mean() > MIN_LEVEL_SHARE and size.max() > MIN_SURFACE_SIDE:
        return None
    depth = frame.depth[window]
    others = np.where((labels[window] != 0) & ~mask & (depth > 0), depth, np.float32(MAX_DEPTH))
    covered = cv2.erode(others, NEIGHBOURS, iterations=2) < depth * (1 - DEPTH_STEP_RATIO)
    partial = at_border > MAX_CUT_SHARE * outline.sum() or covered[outline].mean() > MAX_COVERED_SHARE
    return Segment(label, box, centre, size, rotation, bool(partial), index)


def _border_pixels(labels: np.ndarray, label: int, window: tuple[slice, slice]) -> int:
    rows, columns = window
    sides = labels[0, columns], labels[-1, columns], labels[rows, 0], labels[rows, -1]
    return sum(int(np.count_nonzero(side == label)) for side in sides)


def _points(frame: Frame, window: tuple[slice, slice], mask: np.ndarray, supports: tuple[Support, ...]) -> np.ndarray:
    """A sample of the mask's points. A thing that gives no depth, such as glass, is taken to lie on the table."""
    v, u = np.nonzero(mask)
    stride = len(v) // MAX_POINTS + 1
    v, u = v[::stride] + window[0].start, u[::stride] + window[1].start
    depth = frame.depth[v, u]
    if np.count_nonzero(depth) < MIN_POINTS and supports:
        plane = supports[0].plane
        depth = plane[3] / np.maximum(-frame.camera.lift(u, v, np.ones(len(u))) @ plane[:3], 1e-6)
    order = np.flatnonzero((depth > MIN_DEPTH) & (depth < MAX_DEPTH))
    order = order[depth[order].argsort()]
    cuts = np.flatnonzero(np.diff(depth[order]) > MAX_DEPTH_GAP) + 1
    spilled = MAX_SPILLED_SHARE * len(order)
    order = order[cuts[cuts < spilled].max(initial=0) : cuts[cuts > len(order) - spilled].min(initial=len(order))]
    return frame.camera.lift(u[order], v[order], depth[order])


def _support_under(points: np.ndarray, supports: tuple[Support, ...]) -> int:
    """The highest support that the points are over, or failing that, the one whose outline is nearest."""
    if len(supports) < 2:
        return 0
    middle, costs = np.median(points, axis=0), []
    for support in supports:
        axes = plane_axes(support.plane)[:2]
        height = middle @ support.plane[:3] + support.plane[3]
        polygon = (support.outline @ axes.T).astype(np.float32)
        inset = cv2.pointPolygonTest(polygon, (axes @ middle).tolist(), True) if len(polygon) > 2 else 0.0
        own_top = support.label != 0 and height < LEVEL
        costs.append((height < -LEVEL or own_top, max(-inset - MAX_STANDING_GAP, 0), height))
    return costs.index(min(costs))


def _upright_box(points: np.ndarray, plane: np.ndarray, standing: bool, history: np.ndarray) -> Boxes:
    """A box along the plane's normal. It reaches down to the plane only if that is a support, and is near."""
    bottom = (points @ plane[:3]).min() + plane[3]
    base = plane - (0, 0, 0, 0 if standing and abs(bottom) < MAX_STANDING_GAP else bottom)
    return standing_boxes(np.zeros(len(points), np.int64), points.astype(np.float32), base[None], history)
