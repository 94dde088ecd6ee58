"""rclpy's message classes by their bare names, for the builders in `mgc_ros.messages`."""

from types import ModuleType, SimpleNamespace
from typing import Any

import builtin_interfaces.msg
import geometry_msgs.msg
import sensor_msgs.msg
import std_msgs.msg
import visualization_msgs.msg

from mgc_ros.errors import InputError


def classes_in(*packages: ModuleType) -> dict[str, type]:
    return {name: item for package in packages for name, item in vars(package).items() if isinstance(item, type)}


TYPES = SimpleNamespace(
    **classes_in(builtin_interfaces.msg, geometry_msgs.msg, sensor_msgs.msg, std_msgs.msg, visualization_msgs.msg)
)


def vision_types() -> Any:
    """`TYPES` with the classes of vision_msgs, or None where that is not installed, as with the PyPI wheels."""
    try:
        import vision_msgs.msg
    except ImportError:
        return None
    return SimpleNamespace(**vars(TYPES) | classes_in(vision_msgs.msg))


def moveit_types() -> Any:
    """`TYPES` with the classes of moveit_msgs and shape_msgs."""
    try:
        import moveit_msgs.msg
        import moveit_msgs.srv
        import shape_msgs.msg
    except ImportError as error:
        raise InputError("moveit needs moveit_msgs: install MoveIt, and source the ROS installation") from error
    return SimpleNamespace(**vars(TYPES) | classes_in(moveit_msgs.msg, moveit_msgs.srv, shape_msgs.msg))
