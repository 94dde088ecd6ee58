"""Checks that ROS and the libraries are installed, so that a program which needs them can say so in one line."""

import sys
from importlib import import_module
from importlib.util import find_spec

from mgc_ros.errors import InputError

PACKAGES = ("rclpy", "sensor_msgs.msg", "visualization_msgs.msg", "diagnostic_msgs.msg", "std_srvs.srv")
LIBRARIES = ("numpy", "scipy", "numba", "cv2", "sklearn", "rosbags", "PIL", "yaml", "threadpoolctl", "tqdm")
INSTALL_ADVICE = "activate the virtual environment that mgc_ros was installed into, or make one as its README says"


def require_libraries() -> None:
    """A quick check, which imports nothing."""
    if missing := [name for name in LIBRARIES if not find_spec(name)]:
        raise InputError(f"{sys.executable} has no {missing[0]}; {INSTALL_ADVICE}")


def require_ros(user: str = "this command") -> None:
    try:
        for package in PACKAGES:
            import_module(package)
    except ImportError as error:
        raise InputError(
            f"{user} needs ROS 2 ({error}): source its setup file or, on a machine with no ROS, install "
            "mgc_ros with the extra `kilted` (Python 3.11) or `jazzy` (Python 3.10 and 3.12)"
        ) from error


def has_ros_package(name: str) -> bool:
    """Whether a sourced ROS or workspace has this package."""
    from ament_index_python.resources import has_resource

    try:
        return bool(has_resource("packages", name))
    except OSError:  # nothing is sourced
        return False
