"""Read the camera poses that ScanNet, Open3D and BOP keep beside their images, as camera-to-world matrices."""

from pathlib import Path

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.sources.camera.calibration_files import Fields, naming, numbers
from mgc_ros.sources.decoding.depth import MILLIMETRE
from mgc_ros.support.geometry import rigid

TRAJECTORY_FILES = ("trajectory.log", "scene/trajectory.log", "odometry.log")
ROTATION_TOLERANCE = 0.01  # files round their numbers


def scannet_pose(path: Path) -> np.ndarray:
    with naming(path):
        return checked(np.reshape(numbers(path.read_text("utf-8-sig")), (4, 4)))


def open3d_trajectory(folder: Path) -> list[np.ndarray]:
    """A pose for each frame in order, or none if the folder has no trajectory. Each comes after three indices."""
    for path in (folder / name for name in TRAJECTORY_FILES):
        if path.is_file():
            with naming(path):
                return list(np.reshape(numbers(path.read_text("utf-8-sig")), (-1, 19))[:, 3:].reshape(-1, 4, 4))
    return []


def bop_pose(camera: Fields) -> np.ndarray:
    """BOP stores world-to-camera, in millimetres."""
    rotation, shift = np.reshape(numbers(camera["cam_R_w2c"]), (3, 3)), numbers(camera["cam_t_w2c"])
    return checked(rigid(rotation.T, -rotation.T @ shift * MILLIMETRE))


def checked(pose: np.ndarray) -> np.ndarray:
    if not np.isfinite(pose).all():
        raise InputError("the pose is not finite, as where the camera's tracking was lost")
    if not np.allclose(pose[:3, :3] @ pose[:3, :3].T, np.eye(3), atol=ROTATION_TOLERANCE):
        raise InputError("the pose is not a rotation and a translation")
    return pose
