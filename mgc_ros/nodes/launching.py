"""Building blocks for the files in launch/. This is the only module that uses launch and launch_ros."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_prefix, get_package_share_directory
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    LogInfo,
    OpaqueFunction,
    SetEnvironmentVariable,
    Shutdown,
    UnsetEnvironmentVariable,
)
from launch.launch_description import LaunchDescription
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from mgc_ros.errors import BAD_INPUT, InputError
from mgc_ros.nodes.parameter_check import misspelling_of
from mgc_ros.nodes.process.parent import child_environment
from mgc_ros.nodes.ros.availability import has_ros_package
from mgc_ros.nodes.ros.dds import localhost_environment
from mgc_ros.nodes.settings import GROUPS, NAMESPACE, PARAMETERS
from mgc_ros.support.settings import Declaration, Settings

PACKAGE = "mgc_ros"
DECLARATIONS = {name: item for group in GROUPS for name, item in group.declarations().items()}
COMMON_ARGUMENTS = {
    "namespace": (NAMESPACE, "Where the nodes and their topics go"),
    "params_file": ("", "A parameter file, such as a copy of config/mgc.yaml; launch arguments override it"),
    "rviz": ("false", "Also start RViz"),
}
LAUNCH_OWN = ("launch-prefix", "launch-prefix-filter", "emulate_tty", "sigterm_timeout", "sigkill_timeout")


class Arguments:
    """The parsed launch arguments. Every setting of a node is an argument, and is passed on only if it was given."""

    def __init__(self, given: Mapping[str, str]) -> None:
        self.text = given
        self.settings = {
            name: parsed(name, item, given[name]) for name, item in DECLARATIONS.items() if given.get(name)
        }
        for group in GROUPS:
            group.pick(self.settings)
        self.namespace = "/" + given["namespace"].strip("/")

    def flag(self, name: str) -> bool:
        return parsed(name, Declaration(False, ""), self.text[name] or "false")

    def options(self, group: type[Settings]) -> list[str]:
        """The given settings of one group, as options of the `mgc` command."""
        words = []
        for name in group.declarations().keys() & self.settings.keys():
            option, value = name.replace("_", "-"), self.settings[name]
            if isinstance(value, bool):
                words.append(f"--{option}" if value else f"--no-{option}")
            else:
                words.append(f"--{option}={','.join(map(str, value)) if isinstance(value, list) else value}")
        return words


def parsed(name: str, declared: Declaration, text: str) -> Any:
    """A launch argument's text, converted to the type of the setting's default."""
    value_type = type(declared.default)
    try:
        if value_type is bool:
            return {"true": True, "1": True, "false": False, "0": False}[text.lower()]
        if value_type is tuple:
            return [float(word) for word in text.strip("[]").split(",")]
        return text.strip("[]") if name == "sources" else value_type(text)
    except (KeyError, ValueError) as error:
        raise InputError(f"{name}:={text} is not a value like {declared.default!r}") from error


def description(
    actions: Callable[[Arguments], list[Any]],
    own: Mapping[str, tuple[str | None, str]],
    names: Iterable[str] = PARAMETERS,
) -> LaunchDescription:
    """A launch description that declares the arguments, and then runs what `actions` returns for their values.

    `own` is {name: (default, help)} for the launch file's own arguments. The settings of the nodes in `names` become
    arguments too.
    """
    settings = {
        name: ("", f"{item.help}. Unless given: {item.default!r}")
        for node in names
        for group in PARAMETERS[node]
        for name, item in group.declarations().items()
    }
    declared = {**own, **{name: item for name, item in (COMMON_ARGUMENTS | settings).items() if name not in own}}

    def start(context: Any) -> list[Any]:
        if PACKAGE in sys.argv:  # when another package's launch file includes ours, the command line is for that one
            _refuse_unknown(context.argv, [*declared, *LAUNCH_OWN])
        return actions(Arguments({name: context.launch_configurations[name] for name in declared}))

    declarations = [
        DeclareLaunchArgument(name, default_value=value, description=text) for name, (value, text) in declared.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=start)])


def nodes(arguments: Arguments, names: Iterable[str] = PARAMETERS, simulated_time: bool = False) -> list[Any]:
    """The named nodes, each in its own process, and RViz if it was asked for."""
    own_frame = f"{arguments.namespace}/table".replace("/", "_").lstrip("_")
    table_frame = arguments.settings.get("table_frame") or own_frame
    # Unless it is asked for here, the choice of clock is left to the parameter file.
    clock = {"use_sim_time": simulated_time} if simulated_time or arguments.text.get("use_sim_time") else {}
    settings = {"table_frame": table_frame} | arguments.settings
    files = [Path(arguments.text["params_file"]).expanduser()] if arguments.text["params_file"] else []
    if files and not files[0].is_file():
        raise InputError(f"params_file {files[0]} does not exist")
    actions = []
    for name in names:
        own = {key: value for key, value in settings.items() if any(key in g.declarations() for g in PARAMETERS[name])}
        # Without a type, launch would parse text such as `no` or `7` as YAML.
        typed = {
            key: ParameterValue(value, value_type=str) if isinstance(value, str) else value
            for key, value in own.items()
        }
        parameters = [*files, *filter(None, [typed | clock])]
        actions.append(
            Node(
                package=PACKAGE,
                executable=name,
                name=name,
                namespace=arguments.namespace,
                parameters=parameters,
                output="screen",
                additional_env=child_environment(),
                on_exit=_on_exit,
            )
        )
    if arguments.flag("rviz"):
        actions.append(_rviz(arguments, table_frame, simulated_time))
    return actions


def command(arguments: Arguments, *words: str) -> Any:
    """An action that runs `mgc WORDS` in the nodes' namespace. If it refuses its input, the launch ends."""
    program = Path(get_package_prefix(PACKAGE), "lib", PACKAGE, "mgc")
    words = (*words, "--ros-args", "-r", f"__ns:={arguments.namespace}")
    return ExecuteProcess(
        cmd=[str(program), *words], name="player", output="screen", additional_env=child_environment(), on_exit=_on_exit
    )


def confined(domain: int) -> list[Any]:
    """Actions that keep all later ones on this machine, and on ROS domain `domain` unless the user has set one."""
    variables = localhost_environment(os.environ.get("ROS_DOMAIN_ID") or domain)
    shared = " ".join(f"{name}={variables[name]}" for name in ("ROS_DOMAIN_ID", "RMW_IMPLEMENTATION"))
    changes = [
        UnsetEnvironmentVariable(name) if value is None else SetEnvironmentVariable(name, value)
        for name, value in variables.items()
    ]
    return [*changes, LogInfo(msg=f"ROS traffic stays on this machine, with {shared}")]


def _refuse_unknown(words: Iterable[str], known: list[str]) -> None:
    """`ros2 launch` itself accepts any `name:=value`, so `lerning:=false` would leave learning on."""
    for name in (word.partition(":=")[0] for word in words):
        if name not in known:
            meant = misspelling_of(name, known)
            advice = f"did you mean {meant}?" if meant else "`ros2 launch --show-args` lists them"
            raise InputError(f"this launch file has no argument {name}; {advice}")


def _on_exit(event: Any, _context: Any) -> Any:
    """A node that refuses its settings ends the launch. One that is killed does not, so that it can be restarted."""
    return Shutdown(reason="bad input") if event.returncode == BAD_INPUT else None


def _rviz(arguments: Arguments, table_frame: str, simulated_time: bool) -> Any:
    if not has_ros_package("rviz2"):  # launch would find out only after it has started the nodes
        raise InputError("rviz:=true needs the package rviz2, which is not installed")
    config = Path(get_package_share_directory(PACKAGE), "config", "mgc.rviz")
    shown = (
        "markers",
        "manifolds",
        "segments",
        "annotated",
        "supports/markers",
        "target/markers",
        "instances/markers",
        "instances/points",
    )
    return Node(
        package="rviz2",
        executable="rviz2",
        arguments=["-d", str(config), "-f", arguments.settings.get("fixed_frame") or table_frame],
        remappings=[(f"{NAMESPACE}/{topic}", f"{arguments.namespace.rstrip('/')}/{topic}") for topic in shown],
        parameters=[{"use_sim_time": simulated_time}],
    )
