"""Drop notches in a table's edge. Where the floor is out of range, they look like dark things that give no depth."""

import cv2
import numpy as np

from mgc_ros.records.scene import Scene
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
    flat = np.array([False, *(one.size[2] < MAX_HEIGHT for one in scene.segments)])
    if not flat.any():
        return scene
    empty = np.ascontiguousarray(scene.frame.depth[::STEP, ::STEP] == 0)
    if np.count_nonzero(empty) < MIN_VOID_SHARE * empty.size:
        return scene
    _, stretches, stats, _ = cv2.connectedComponentsWithStats(
        cv2.morphologyEx(empty.view(np.uint8), cv2.MORPH_OPEN, THIN)
    )
    is_void = stats[:, cv2.CC_STAT_AREA] > MIN_VOID_SHARE * empty.size
    is_void[0] = False
    labels, count = scene.labels[::STEP, ::STEP], len(scene.segments) + 1
    labelled = labels > 0
    own = labels[labelled]
    sizes, in_void = (
        np.bincount(own, minlength=count),
        np.bincount(own, is_void[stretches[labelled].astype(int)], count),
    )
    # A large black thing may make up most of such a stretch by itself.
    notch = flat & (in_void > (1 - MAX_MEASURED_SHARE) * sizes) & (sizes < MIN_VOID_SHARE * empty.size / 10)
    return keep_segments(scene, [one for one in scene.segments if not notch[one.label]]) if notch.any() else scene
