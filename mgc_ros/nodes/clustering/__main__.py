"""`python -m mgc_ros.nodes.clustering` runs the node."""

from mgc_ros.nodes.clustering import main

main()
