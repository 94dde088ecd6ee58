"""`python -m mgc_ros.nodes.tracker` runs the node."""

from mgc_ros.nodes.tracker import main

main()
