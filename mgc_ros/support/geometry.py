"""Rigid transforms, as 4×4 matrices and as a position with a quaternion."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from mgc_ros.errors import InputError

Pose = tuple[float, ...]  # x, y, z, then the quaternion x, y, z, w


def pose_of(transform: Any) -> Pose:
    shift, turn = transform.translation, transform.rotation
    return shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w


def matrix_of(transform: Any) -> np.ndarray:
    """From a `geometry_msgs/Transform`."""
    return pose_matrix(pose_of(transform))


def pose_matrix(pose: Sequence[float] | np.ndarray) -> np.ndarray:
    length = np.linalg.norm(pose[3:])
    if not (np.isfinite(pose).all() and length > 0):
        raise InputError(f"the transform {', '.join(f'{number:g}' for number in pose)} is not a pose")
    x, y, z, w = np.divide(pose[3:], length)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return rigid(np.eye(3) + 2 * w * cross + 2 * cross @ cross, pose[:3])


def inverse(pose: Pose) -> Pose:
    x, y, z, w = pose[3:]
    return *np.linalg.inv(pose_matrix(pose))[:3, 3], -x, -y, -z, w


def euler_matrix(x: float, y: float, z: float, roll: float, pitch: float, yaw: float) -> np.ndarray:
    """Turns about the fixed x, y and z axes, in that order, as in URDF."""
    about_x, about_y, about_z = (cv2.Rodrigues(turn)[0] for turn in np.diag([float(roll), pitch, yaw]))
    return rigid(about_z @ about_y @ about_x, (x, y, z))


def rigid(rotation: np.ndarray, translation: Sequence[float] | np.ndarray) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = rotation, translation
    return matrix
