"""The segmentation node's executable. The node itself is in `node`."""

from mgc_ros.nodes.process.executable import main_of


def main() -> None:
    main_of("segmentation")
