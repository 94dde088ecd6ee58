"""Builds the messages that describe the table top: its pose, its TF frame and its outline."""

from typing import Any

import numpy as np

from mgc_ros.messages import basic
from mgc_ros.records.scene import Scene
from mgc_ros.support.geometry import quaternions_of


def placement(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """Position and quaternion of the table: on the plane below the camera, with z up and y to the camera's left.

    The outline's centre would be the obvious origin, but it jumps whenever the view of the table changes.
    """
    assert scene.plane is not None
    up, pose = scene.plane[:3], scene.frame.pose
    sideways = (1, 0, 0) if abs(up[0]) < 0.9 else (0, 1, 0)  # the second for a camera that lies on its side
    forward = np.cross(up, sideways)
    forward /= np.linalg.norm(forward)
    axes = np.column_stack([forward, np.cross(up, forward), up])
    return pose[:3, :3] @ (-scene.plane[3] * up) + pose[:3, 3], quaternions_of(pose[:3, :3] @ axes)


def plane(types: Any, scene: Scene) -> Any:
    """A PoseStamped whose xy plane is the table. The scene must have a plane."""
    head = basic.header(types, scene.frame.stamp, scene.frame.frame_id)
    return types.PoseStamped(header=head, pose=basic.pose(types, *placement(scene)))


def transform(types: Any, scene: Scene, name: str) -> Any:
    """The same pose as a TF frame called `name`."""
    head = basic.header(types, scene.frame.stamp, scene.frame.frame_id)
    return basic.transform(types, head, name, *placement(scene))


def outline(types: Any, scene: Scene) -> Any:
    """A PolygonStamped, with no points where there is no table."""
    frame = scene.frame
    corners = scene.outline @ frame.pose[:3, :3].T + frame.pose[:3, 3]
    polygon = types.Polygon(points=[types.Point32(x=x, y=y, z=z) for x, y, z in corners.tolist()])
    return types.PolygonStamped(header=basic.header(types, frame.stamp, frame.frame_id), polygon=polygon)
