"""What to try when the camera's topics have no publisher."""

from rclpy.node import Node

from mgc_ros.nodes.settings import PARAMETERS
from mgc_ros.sources.camera_presets import PRESETS, without_transport

CAMERA_TYPES = {"sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage", "sensor_msgs/msg/PointCloud2"}
MOST_LISTED = 12


def suggestion(node: Node) -> str:
    topics = sorted(
        topic
        for topic, types in node.get_topic_names_and_types()
        if CAMERA_TYPES.intersection(types)
        and any(one.node_name not in PARAMETERS for one in node.get_publishers_info_by_topic(topic))
    )
    if not topics:
        return "No camera topics exist: start the driver or the bag, on the same ROS_DOMAIN_ID"
    bare = set(map(without_transport, topics))
    presets = [
        f"camera:={name}"
        for name, preset in PRESETS.items()
        if any(one and {one.colour, one.depth} <= bare for one in (preset, preset.unaligned))
    ]
    cure = " or ".join(presets) or "colour_topic:= and depth_topic:=, or points_topic:="
    return f"Try {cure}. These topics exist: {', '.join(topics[:MOST_LISTED])}"
