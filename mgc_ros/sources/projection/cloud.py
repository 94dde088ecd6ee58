"""The records that projection works on: a point cloud, and a camera that looks at it."""

from dataclasses import dataclass, field

import numpy as np

from mgc_ros.records.frame import Camera
from mgc_ros.sources.decoding.depth import FLOAT_OUT_OF_RANGE

# The optical frame's axes, as columns, for each way that a cloud's frame commonly points.
AXIS_CONVENTIONS = [
    np.array(columns, float).T
    for columns in (
        [(1, 0, 0), (0, 1, 0), (0, 0, 1)],  # an optical frame already
        [(0, -1, 0), (0, 0, -1), (1, 0, 0)],  # x forward and z up: ROS links, Gazebo, ZED
        [(1, 0, 0), (0, 0, -1), (0, 1, 0)],  # y forward and z up: the Washington data
        [(1, 0, 0), (0, -1, 0), (0, 0, -1)],  # z backward and y up: OpenGL, RealSense PLY files
        [(0, 1, 0), (0, 0, -1), (-1, 0, 0)],
        [(-1, 0, 0), (0, 0, -1), (0, -1, 0)],
    )
]


@dataclass(frozen=True, eq=False)
class Cloud:
    """Every array is (height, width); an unorganised cloud is one row. Invalid points are not finite, or all zero."""

    x: np.ndarray  # float32; a view into the message, as a rule
    y: np.ndarray
    z: np.ndarray
    colour: np.ndarray | None = None  # uint32: blue in the lowest byte, then green and red
    sensor: np.ndarray = field(default_factory=lambda: np.eye(4))  # the sensor's pose, if a file states it

    def sample(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """At most `count` valid points (n, 3), spread over the cloud, and their flat indices."""
        size = self.x.size
        indices = np.arange(size) if size <= count else np.random.default_rng(0).integers(size, size=count)
        x, y, z = (axis.ravel() if size <= count else axis.flat[indices] for axis in (self.x, self.y, self.z))
        with np.errstate(all="ignore"):
            distance = np.abs(x) + np.abs(y) + np.abs(z)
        valid = (distance > 0) & (distance < FLOAT_OUT_OF_RANGE)
        return np.array([x[valid], y[valid], z[valid]], float).T, indices[valid]


@dataclass(frozen=True, eq=False)
class Viewpoint:
    """A pinhole camera, placed in the cloud's frame."""

    camera: Camera
    size: tuple[int, int]  # width, height
    pose: np.ndarray  # optical frame → the cloud's frame
    exact: bool  # each point lies on the centre of a pixel: this is the camera that took the cloud

    def pixels(self, points: np.ndarray) -> np.ndarray:
        """Where points (n, 3) appear; NaN for those behind the camera."""
        seen = to_optical_frame(points, self.pose)
        return self.camera.project(np.where(seen[:, 2:] > 0, seen, np.nan))


def to_optical_frame(points: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """Points (n, 3) in the optical frame of the camera at `pose`."""
    return (points - pose[:3, 3]) @ pose[:3, :3]
