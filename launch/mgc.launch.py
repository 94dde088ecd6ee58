"""The four nodes on a camera: ros2 launch mgc_ros mgc.launch.py camera:=kinect rviz:=true"""

from typing import Any

from mgc_ros.nodes import launching
from mgc_ros.nodes.settings import PARAMETERS

ARGUMENTS = {
    "use_sim_time": ("", "Follow /clock, as with Gazebo or `ros2 bag play --clock`"),
    "clustering": ("true", "Start a clustering node; false where clustering.launch.py serves this camera"),
}


def actions(arguments: launching.Arguments) -> list[Any]:
    names = [name for name in PARAMETERS if name != "clustering" or arguments.flag("clustering")]
    return launching.nodes(arguments, names, arguments.flag("use_sim_time"))


def generate_launch_description() -> Any:
    return launching.description(actions, ARGUMENTS)
