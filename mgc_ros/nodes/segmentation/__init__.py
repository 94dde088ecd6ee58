"""The segmentation node. This file is its executable's entry point; the node itself is in node.py."""

from mgc_ros.nodes.process.executable import main_of


def main() -> None:
    main_of("segmentation")
