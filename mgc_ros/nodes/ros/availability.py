"""Checks that ROS is installed, so that a command which needs it can say in one line what to install."""

from importlib import import_module

from mgc_ros.errors import InputError

PACKAGES = ("rclpy", "sensor_msgs.msg", "visualization_msgs.msg", "diagnostic_msgs.msg", "std_srvs.srv")


def require_ros() -> None:
    try:
        for package in PACKAGES:
            import_module(package)
    except ImportError as error:
        raise InputError(
            f"this command needs ROS 2 ({error}): source its setup file or, on a machine with no ROS, install "
            "mgc_ros with the extra `kilted` (Python 3.11) or `jazzy` (Python 3.10 and 3.12)"
        ) from error
