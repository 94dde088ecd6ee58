from mgc_ros.nodes.segmentation import main

main()
