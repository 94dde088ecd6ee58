"""`python -m mgc_ros.nodes.segmentation` runs the node."""

from mgc_ros.nodes.segmentation import main

main()
