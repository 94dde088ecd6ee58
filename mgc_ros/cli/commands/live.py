"""`mgc live`: run the four nodes in one process."""

import argparse

from mgc_ros.cli.options import add_settings
from mgc_ros.nodes.process.executable import run_nodes
from mgc_ros.nodes.settings import GROUPS, NAMESPACE, PARAMETERS


def add_ros_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ros-args", nargs=argparse.REMAINDER, default=[], help="all that follows goes to ROS: -r, -p, --params-file"
    )


def configure(parser: argparse.ArgumentParser) -> None:
    add_ros_arguments(parser)
    add_settings(parser, *GROUPS)


def run(args: argparse.Namespace) -> None:
    for group in GROUPS:
        group.pick(vars(args))
    run_nodes(list(PARAMETERS), ["--ros-args", *args.ros_args], vars(args), NAMESPACE)
