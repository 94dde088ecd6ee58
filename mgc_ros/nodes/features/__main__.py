from mgc_ros.nodes.features import main

main()
