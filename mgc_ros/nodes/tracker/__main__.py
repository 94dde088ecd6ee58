from mgc_ros.nodes.tracker import main

main()
