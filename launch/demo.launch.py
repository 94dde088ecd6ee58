"""The four nodes on a simulated table, until Ctrl-C: ros2 launch mgc_ros demo.launch.py rviz:=true"""

from typing import Any

from mgc_ros.nodes import launching
from mgc_ros.nodes.settings import NO_FILE

ARGUMENTS = {"memory": (NO_FILE, "A memory's file to learn into; by default nothing is kept")}
DOMAIN = 77  # unless ROS_DOMAIN_ID is set


def actions(arguments: launching.Arguments) -> list[Any]:
    camera = launching.command(arguments, "demo", "--camera-only")
    return [*launching.confined(DOMAIN), *launching.nodes(arguments), camera]


def generate_launch_description() -> Any:
    return launching.description(actions, ARGUMENTS)
