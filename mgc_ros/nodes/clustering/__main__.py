from mgc_ros.nodes.clustering import main

main()
