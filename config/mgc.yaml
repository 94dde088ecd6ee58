# Every parameter of the four nodes, with its default. Copy this file, keep what you change, and give it to
#   ros2 launch mgc_ros mgc.launch.py params_file:=my.yaml
#   mgc live --ros-args --params-file my.yaml
# `method` must be the same for all nodes. Classes cannot be named here, since their ids belong to one memory.
# Made by `python -m mgc_ros.nodes.parameter_file`.

/**/segmentation:
  ros__parameters:
    # The driver whose topics are taken. One of auto, kinect, kinect2, azure_kinect, openni2, realsense, orbbec, oak,
    # zed, gazebo.
    camera: "auto"
    # The colour images; `none` works from depth alone.
    colour_topic: ""
    # The depth images.
    depth_topic: ""
    # The colour camera's CameraInfo, if it is not beside the images.
    info_topic: ""
    # The depth camera's CameraInfo, if it is not beside the images.
    depth_info_topic: ""
    # A PointCloud2 to take instead of images.
    points_topic: ""
    # A calibration file to use instead of the input's own.
    calibration: ""
    # fx, fy, cx, cy to use instead of the input's own calibration. From 0 to 100000 (pixels).
    intrinsics: [0.0, 0.0, 0.0, 0.0]
    # The length of one unit of depth; 0 means what a folder states, or else floats in m and integers in mm. From 0 to 1
    # (m).
    depth_unit: 0.0
    # Lens distortion is already removed; `auto` looks for `rect` in the topic. One of auto, yes, no.
    rectified: "auto"
    # Depth is already registered to colour, whatever the frame ids say.
    registered: false
    # x, y, z, roll, pitch, yaw of the depth camera in the colour optical frame, instead of TF. From -7 to 7 (m, rad).
    depth_to_colour: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
    # The most that paired colour and depth stamps may differ; 0 means under one frame. From 0 to 10 (s).
    max_skew: 0.0
    # A TF frame that is fixed in the world, with z up; results are given in it.
    fixed_frame: ""
    # The robot's URDF file, so that it is no object; if empty, the topic of this name; `none` uses neither.
    robot_description: ""
    # A folder of label images from another segmenter, to use for a recording instead of ours.
    masks: ""
    # Such label images as a topic; if empty, `masks` where it exists; `none` ignores it.
    masks_topic: ""
    # A live camera's images are halved until they have no more than this. From 50000 to 100000000 (pixels).
    max_pixels: 2500000
    # `published` runs the papers' algorithms. One of default, published.
    method: "default"
    # Seed of every random choice. From 0 to 2147483647.
    seed: 0
    # Keep objects whose centre is in this box of the output frame: x from, x to, y from, y to, z from, z to. From
    # -1000000 to 1000000 (m).
    workspace: [-1000.0, 1000.0, -1000.0, 1000.0, -1000.0, 1000.0]
    # Drop objects whose longest side is shorter. From 0 to 10 (m).
    min_size: 0.025
    # Drop objects whose longest side is longer. From 0.01 to 10 (m).
    max_size: 0.7
    # Also find, by colour, things too flat to show in depth, such as pens.
    flat_objects: true
    # The published method drops points with a greater depth. From 0.1 to 100 (m).
    range_cut: 1.6
    # Publish the table as a TF frame of this name, with z up; the launch files set it.
    table_frame: ""

/**/features:
  ros__parameters:
    # `published` runs the papers' algorithms. One of default, published.
    method: "default"
    # Seed of every random choice. From 0 to 2147483647.
    seed: 0
    # Pretrained image model for stored views: a hub name such as facebook/dinov2-small, or a folder.
    embedding: ""

/**/tracker:
  ros__parameters:
    # `published` runs the papers' algorithms. One of default, published.
    method: "default"
    # Seed of every random choice. From 0 to 2147483647.
    seed: 0
    # Random ferns in each online classifier. From 8 to 512.
    tracker_ferns: 48
    # How long a missing object keeps its track id. From 0 to 3600 (s).
    forget_after: 30.0
    # How much an object's picture must change before a new view is sent, as a share of white. From 0 to 1.
    view_change: 0.028

/**/clustering:
  ros__parameters:
    # The memory's file, or `none`; if empty, mgc_ros/memory.db in the ROS home, but none under simulated time.
    memory: ""
    # Namespaces of the trackers to serve, as a list or with commas; if empty, its own.
    sources: ""
    # The file that `~/write_report` writes; if empty, one beside the memory.
    report: ""
    # Publish a TF frame for each object.
    object_frames: false
    # The namespace of MoveIt's move_group; if empty, the root.
    moveit_namespace: ""
    # Learn from new views; when off, recognise only and leave the file as it is.
    learning: true
    # Keep the map's instances and supports in MoveIt's planning scene.
    moveit: false
    # `published` runs the papers' algorithms. One of default, published.
    method: "default"
    # Seed of every random choice. From 0 to 2147483647.
    seed: 0
    # Pretrained image model for stored views: a hub name such as facebook/dinov2-small, or a folder.
    embedding: ""
    # Distance that ranks neighbours. `auto` is `cemd` for published signatures, and otherwise `euclidean`. One of auto,
    # euclidean, l1, cemd, cemd-exact, precomputed.
    distance: "auto"
    # `static` takes the k_min nearest and looks no further; `dimension` sets k_min from the local dimension. One of
    # dynamic, static, dimension.
    branching: "dynamic"
    # Branches from each point, in published or static growth. From 1 to 100.
    k_min: 1
    # Neighbours that a point may grow into. From 2 to 200.
    k_max: 30
    # Points of the tangent patch, in published growth. From 2 to 100.
    k_patch: 10
    # Weight of distance against embedding error, in published growth. From 0 to 1.
    alpha: 0.5
    # How unlike two views of one class may be: lower it to tell look-alikes apart. From 0.25 to 4.
    tolerance: 1.0
    # Most views kept of one class. It can only raise an existing memory's cap. From 1 to 2000.
    max_class_views: 200
    # Most views kept in all. It can only raise an existing memory's cap. From 1 to 1000000.
    max_views: 50000
