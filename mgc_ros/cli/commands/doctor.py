"""`mgc doctor`: check the install and the camera, and print the command that starts the nodes."""

import argparse
import shlex
import shutil
from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

from mgc_ros.cli.options import add_settings
from mgc_ros.errors import option
from mgc_ros.nodes.doctor.install import check_libraries, check_workspace, compile_ahead
from mgc_ros.nodes.ros.availability import has_ros_package, require_ros
from mgc_ros.nodes.ros.dds import ignored_localhost_setting
from mgc_ros.sources.settings import InputSettings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--compile",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="compile ahead, by sending a simulated table through the four nodes",
    )
    add_settings(parser, InputSettings)


def run(args: argparse.Namespace) -> None:
    given = InputSettings.pick(vars(args))
    check_libraries()
    say("ok", "the Python libraries load")
    require_ros()
    if can_launch := shutil.which("ros2") is not None:
        check_workspace()
    say("ok", "ROS 2 and the workspace are sourced" if can_launch else "rclpy loads")
    if not find_spec("vision_msgs"):
        say("note", "vision_msgs is not installed, so there will be no `detections` topic")
    if warning := ignored_localhost_setting():
        say("note", warning)
    if args.compile:
        say("…", "running the nodes on a simulated table")
        compile_ahead()
        say("ok", "the nodes are compiled, and talk to each other")
    from mgc_ros.nodes.doctor.camera import find_camera, live_topics, try_camera

    with live_topics() as live:
        found, defaults = vars(find_camera(live, given)), vars(InputSettings())
        settings = {name: value for name, value in found.items() if value != defaults[name]}
        simulated_time = "/clock" in live.types
        say("…", "trying the camera")
        say(*try_camera(live, settings | {"use_sim_time": simulated_time}))
    words = launch_line(settings, simulated_time) if can_launch else live_line(settings, simulated_time)
    print(f"Start the nodes with:\n\n  {shlex.join(words)}")


def say(verdict: str, text: str) -> None:
    print(f"{verdict:<6}{text}", flush=True)


def launch_line(settings: Mapping[str, Any], simulated_time: bool) -> list[str]:
    flags = {"use_sim_time": simulated_time, "rviz": has_ros_package("rviz2")}
    values = {**settings, **{name: True for name, wanted in flags.items() if wanted}}
    return ["ros2", "launch", "mgc_ros", "mgc.launch.py", *(f"{name}:={text(value)}" for name, value in values.items())]


def live_line(settings: Mapping[str, Any], simulated_time: bool) -> list[str]:
    words = [
        option(name, value) if isinstance(value, bool) else f"{option(name)}={text(value)}"
        for name, value in settings.items()
    ]
    return ["mgc", "live", *words, *(["--ros-args", "-p", "use_sim_time:=true"] if simulated_time else [])]


def text(value: Any) -> str:
    if isinstance(value, tuple):
        return ",".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
