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


def quaternions_of(rotations: np.ndarray) -> np.ndarray:
    """Rotation matrices (..., 3, 3) as unit quaternions (..., 4), in the order x, y, z, w (Shepperd's method).

    SciPy has the same, but importing it would add 0.3 s to the start of every node.
    """
    # Each row is the quaternion scaled by one of its components. The largest component gives the least rounding.
    multiples = (rotations.reshape(-1, 9) @ _QUATERNION_TERMS).reshape(-1, 4, 4) + np.eye(4)
    found = multiples[np.arange(len(multiples)), multiples.diagonal(0, 1, 2).argmax(1)]
    return (found / np.sqrt((found * found).sum(1, keepdims=True))).reshape(*rotations.shape[:-2], 4)


def _quaternion_terms() -> np.ndarray:
    """(9, 16): what each entry of a rotation matrix adds to 4qqᵀ - I, where q is its quaternion."""
    xx, xy, xz, yx, yy, yz, zx, zy, zz = np.eye(9)
    terms = (
        (xx - yy - zz, xy + yx, xz + zx, zy - yz),
        (xy + yx, yy - xx - zz, yz + zy, xz - zx),
        (xz + zx, yz + zy, zz - xx - yy, yx - xy),
        (zy - yz, xz - zx, yx - xy, xx + yy + zz),
    )
    return np.reshape(terms, (16, 9)).T


_QUATERNION_TERMS = _quaternion_terms()


def z_axis_of(x: float, y: float, z: float, w: float) -> tuple[float, float, float]:
    """The z axis as a unit quaternion rotates it, in plain floats, which for one vector are faster than NumPy."""
    return 2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)
