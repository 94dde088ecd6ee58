"""The four nodes on a recording, in simulated time: ros2 launch mgc_ros replay.launch.py bag:=my_bag rviz:=true

To pause, or to change the pace: ros2 param set /mgc/player paused true, ros2 param set /mgc/player speed 0.5
"""

from pathlib import Path
from typing import Any

from mgc_ros.nodes import launching
from mgc_ros.nodes.settings import NO_FILE
from mgc_ros.sources.settings import InputSettings

ARGUMENTS = {
    "bag": (None, "A ROS 2 or ROS 1 bag, or anything else that `mgc play` takes"),
    "rate": ("1.0", "Play this many times as fast"),
    "loop": ("false", "Start again at the end"),
    "paused": ("false", "Start paused"),
    "memory": (NO_FILE, "A memory's file to learn into; by default nothing is kept"),
}


def actions(arguments: launching.Arguments) -> list[Any]:
    words = ["play", str(Path(arguments.text["bag"]).expanduser()), "--clock", "--guarded"]
    words += [
        f"--speed={arguments.text['rate']}",
        *(f"--{flag}" for flag in ("loop", "paused") if arguments.flag(flag)),
    ]
    player = launching.command(arguments, *words, *arguments.options(InputSettings))
    # The player finds the bag's topics and cleans its frames, so the nodes have nothing left to be told of them.
    for name in InputSettings.declarations().keys() - {"fixed_frame"}:
        arguments.settings.pop(name, None)
    return [*launching.nodes(arguments, simulated_time=True), player]


def generate_launch_description() -> Any:
    return launching.description(actions, ARGUMENTS)
