"""`python -m mgc_ros.nodes.features` runs the node."""

from mgc_ros.nodes.features import main

main()
