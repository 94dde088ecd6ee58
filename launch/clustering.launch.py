"""One clustering node for several cameras: ros2 launch mgc_ros clustering.launch.py sources:=/left,/right

Each camera, on any machine, runs: ros2 launch mgc_ros mgc.launch.py namespace:=/left clustering:=false camera:=…
"""

from typing import Any

from mgc_ros.nodes import launching

ARGUMENTS = {"use_sim_time": ("", "Follow /clock")}


def actions(arguments: launching.Arguments) -> list[Any]:
    return launching.nodes(arguments, ["clustering"], arguments.flag("use_sim_time"))


def generate_launch_description() -> Any:
    return launching.description(actions, ARGUMENTS, ["clustering"])
