"""The features node's executable. The node itself is in `node`."""

from mgc_ros.nodes.executable import main_of


def main() -> None:
    main_of("features")
