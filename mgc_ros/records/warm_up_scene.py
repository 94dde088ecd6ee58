"""A small synthetic scene to run through a stage, so that its kernels are compiled before the first real frame."""

import numpy as np

from mgc_ros.records.frame import Camera, Frame
from mgc_ros.records.scene import Scene, Segment


def warm_up_scene() -> Scene:
    """A speckled block on a table one metre below the camera."""
    colour, depth = np.full((240, 320, 3), 120, np.uint8), np.ones((240, 320), np.float32)
    labels, block = np.zeros((240, 320), np.uint16), np.s_[100:140, 140:180]
    colour[block] = np.random.default_rng(0).integers(256, size=(40, 40, 3))
    depth[block], labels[block] = 0.9, 1
    segment = Segment(
        1, (140, 100, 40, 40), np.array([0, 0, 0.95]), np.array([0.14, 0.14, 0.1]), np.diag([1.0, -1, -1])
    )
    return Scene(
        Frame(colour, depth, Camera(260.0, 260.0, 159.5, 119.5)), labels, (segment,), np.array([0, 0, -1.0, 1])
    )


def warm_up_frame() -> Frame:
    """The same block in a bin, with the floor in view around the table, so that every kind of support is searched."""
    frame = warm_up_scene().frame
    depth = np.full_like(frame.depth, 1.8)
    depth[30:, 40:280], depth[70:170, 90:230], depth[74:166, 94:226] = 1, 0.9, frame.depth[74:166, 94:226]
    colour, depth = (image.repeat(2, 0).repeat(2, 1) for image in (frame.colour, depth))  # as large as a camera's
    return Frame(colour, depth, frame.camera.scaled(2, 2))
