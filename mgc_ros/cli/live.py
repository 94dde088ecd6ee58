"""`mgc live`: the four nodes in one process."""

import argparse

from mgc_ros.cli.options import add_settings
from mgc_ros.nodes.availability import require_ros
from mgc_ros.nodes.settings import GROUPS, NAMESPACE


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
    require_ros()
    from mgc_ros.nodes import process
    from mgc_ros.nodes.clustering import ClusteringNode
    from mgc_ros.nodes.features import FeaturesNode
    from mgc_ros.nodes.segmentation import SegmentationNode
    from mgc_ros.nodes.tracker import TrackerNode

    kinds = [SegmentationNode, FeaturesNode, TrackerNode, ClusteringNode]
    process.run(kinds, ["--ros-args", *args.ros_args], vars(args), NAMESPACE)
