"""The steps before and after segmentation that leave out the pixels in `Frame.robot`."""

from dataclasses import replace

import cv2
import numpy as np

from mgc_ros.records.frame import Frame
from mgc_ros.records.scene import Scene
from mgc_ros.segmentation.editing import keep_segments, window_of

CONTACT_PIXELS = 3
MIN_THICKNESS = 0.008  # metres: what is thinner all over, and lies along the robot, is a cable or a rim of it
MIN_RIM_SHARE = 0.3  # of such a segment's outline that touches the robot; a pen in the gripper has far less


def blank_robot(frame: Frame) -> Frame:
    """The frame with no depth on the robot, which is then neither a support nor a bridge between two objects."""
    if frame.robot is None:
        return frame
    depth = frame.depth.copy()
    np.copyto(depth, 0, where=frame.robot)
    return frame.with_metadata(depth=depth)


def cut_out_robot(scene: Scene) -> Scene:
    """The scene with no label on the robot. What the robot holds or partly covers is `partial`, so is not learned."""
    frame, kept = scene.frame, []
    if frame.robot is None:
        return scene
    for segment in scene.segments:
        window = window_of(segment.box, CONTACT_PIXELS)
        robot = frame.robot[window]
        if not robot.any():
            kept.append(segment)
            continue
        whole = scene.labels[window] == segment.label
        mask = whole & ~robot
        beside = cv2.dilate(robot.view(np.uint8), None, iterations=CONTACT_PIXELS).view(bool)  # type: ignore[call-overload]
        if not (mask & beside).any():
            kept += [segment] * bool(mask.any())
            continue
        inset = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L1, 3)
        thin = 2 * inset.max() * segment.centre[2] / frame.camera.fx < MIN_THICKNESS
        rim = thin and beside[inset == 1].mean() > MIN_RIM_SHARE
        # The blanked robot, with the sensor's shadow of it, can pass for a thing that gives no depth.
        shadow = np.count_nonzero(frame.depth[window][mask]) < mask.sum() / 2 < whole.sum() / 4
        if not (rim or shadow):
            kept.append(replace(segment, partial=True))
    return keep_segments(scene, kept, frame.robot)
