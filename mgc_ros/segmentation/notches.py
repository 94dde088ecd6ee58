"""Drop notches in a table's edge. Where the floor is out of range, they look like dark things that give no depth."""

import cv2
import numpy as np

from mgc_ros.records.scene import Scene, Segment
from mgc_ros.segmentation.editing import keep_segments

MAX_HEIGHT = 0.02  # metres
STEP = 4  # pixels between samples
MAX_MEASURED_SHARE = 0.5  # of a segment's pixels
MIN_VOID_SHARE = 0.2  # of the image: one stretch with no depth this large is the space beyond the table
THIN = np.ones((3, 3), np.uint8)  # samples: a sensor's shadows are narrower, and join nothing to the void


def without_notches(scene: Scene) -> Scene:
    """The scene less the flat segments that mostly have no depth, and open onto the void beyond their support."""
    if scene.frame.masks is not None:  # they are the user's own choice of objects
        return scene
    depth = scene.frame.depth[::STEP, ::STEP]
    flat = [one for one in scene.segments if one.size[2] < MAX_HEIGHT]
    if not (suspects := [one for one in flat if _is_notch(scene, one, depth)]):
        return scene
    empty = cv2.morphologyEx((depth == 0).view(np.uint8), cv2.MORPH_OPEN, THIN)
    _, stretches, stats, _ = cv2.connectedComponentsWithStats(empty)
    is_void = stats[:, cv2.CC_STAT_AREA] > MIN_VOID_SHARE * depth.size
    is_void[0] = False
    outside_void = ~is_void.take(np.asarray(stretches, np.int32))
    notches = {one.label for one in suspects if _is_notch(scene, one, outside_void)}
    return keep_segments(scene, [one for one in scene.segments if one.label not in notches]) if notches else scene


def _is_notch(scene: Scene, segment: Segment, solid: np.ndarray) -> bool:
    """Does a segment lie mostly where the samples in `solid` are 0?"""
    x, y, width, height = segment.box
    window = np.s_[y // STEP : (y + height) // STEP + 1, x // STEP : (x + width) // STEP + 1]
    own = solid[window][scene.labels[::STEP, ::STEP][window] == segment.label]
    # A large black thing may make up most of the void by itself.
    return int(np.count_nonzero(own)) < MAX_MEASURED_SHARE * len(own) and len(own) < MIN_VOID_SHARE * solid.size / 10
