"""Small recordings for the tests of the readers."""

from functools import cache

import cv2
import drivers
import numpy as np

from mgc_ros.records.frame import Camera, Frame
from mgc_ros.sources.bag_writer import BagWriter
from mgc_ros.sources.bags.message_types import TYPES
from mgc_ros.sources.recording import open_recording
from mgc_ros.sources.settings import InputSettings
from mgc_ros.sources.simulator.scenarios import random_table

SECOND, PERIOD = 10**9, 10**9 // 30
HEAD = drivers.header(TYPES, SECOND, "camera")


@cache
def table():
    """A simulated table with five things."""
    return next(random_table(3, 5))


def small(index=0):
    """A slope of 40×30 pixels with a step and a hole. Its colour is smooth, and its noise is in the depth."""
    v, u = np.indices((30, 40))
    colour = np.dstack([40 + 4 * u, 200 - 3 * v, 90 + u + v + index]).astype(np.uint8)
    millimetres = 900 + 6 * v + 2 * u - 150 * (u > 25) + np.random.default_rng(index).integers(5, size=u.shape)
    millimetres[4:7, 9:14] = 0
    depth = millimetres.astype(np.float32) * np.float32(0.001)
    return Frame(colour, depth, Camera(42.0, 43.0, 19.0, 14.25), SECOND + index * PERIOD)


def read(path, **settings):
    return list(open_recording(path, InputSettings(**settings)))


def same(frames, others):
    return len(frames) == len(others) and all(
        np.array_equal(one.colour, other.colour) and np.allclose(one.depth, other.depth, atol=1e-5)
        for one, other in zip(frames, others, strict=True)
    )


def record(path, frames, publish, storage="mcap"):
    """`publish` turns a frame into its topics and messages."""
    with BagWriter(path, storage) as bag:
        for frame in frames:
            bag.write(publish(frame), frame.stamp)
    return path


def camera(frame, root="/camera", frame_id="camera"):
    head = drivers.header(TYPES, frame.stamp, frame_id)
    return [
        *drivers.stream(TYPES, f"{root}/color/image_raw", head, frame.colour, "rgb8", frame.camera),
        *drivers.stream(TYPES, f"{root}/depth/image_raw", head, frame.depth, "16UC1", frame.camera),
    ]


def calibration_text(frame, distortion=(0, 0, 0, 0, 0)):
    return (
        f"image_width: {frame.depth.shape[1]}\nimage_height: {frame.depth.shape[0]}\n"
        f"camera_matrix:\n  rows: 3\n  cols: 3\n  data: {drivers.matrix(frame.camera).ravel().tolist()}\n"
        f"distortion_model: plumb_bob\ndistortion_coefficients:\n  rows: 1\n  cols: 5\n  data: {list(distortion)}\n"
    )


def write_folder(path, frames, names=None, units=1000):
    for part in "rgb", "depth":
        (path / part).mkdir(parents=True)
    for name, frame in zip(names or range(len(frames)), frames, strict=True):
        cv2.imwrite(str(path / "rgb" / f"{name}.png"), frame.colour)
        cv2.imwrite(str(path / "depth" / f"{name}.png"), np.rint(frame.depth * units).astype(np.uint16))
    (path / "camera.yaml").write_text(calibration_text(frames[0]))
    return path


def points_in_frame_id(frame):
    """The frame's valid pixels as points (n, 3) in its `frame_id`."""
    points = drivers.points_of(frame.depth, frame.camera)[frame.depth > 0]
    return points @ frame.pose[:3, :3].T + frame.pose[:3, 3]
