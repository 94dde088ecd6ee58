"""Find an object by its name, and read its points and its picture.

ros2 param set /mgc/clustering name.3 mug
python3 examples/find_object.py mug
"""

import sys

import numpy as np
import rclpy
from cv_bridge import CvBridge
from message_filters import Subscriber, TimeSynchronizer
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Image, PointCloud2
from sensor_msgs_py.point_cloud2 import read_points
from vision_msgs.msg import LabelInfo


class Finder(Node):
    def __init__(self, name: str) -> None:
        super().__init__("finder")
        self.name, self.classes, self.bridge = name, [], CvBridge()
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(LabelInfo, "/mgc/label_info", self.on_labels, latched)
        # Every output has the stamp of its frame, so an exact synchroniser joins them.
        topics = (PointCloud2, "/mgc/objects"), (PointCloud2, "/mgc/segments"), (Image, "/mgc/frame/image")
        self.synchroniser = TimeSynchronizer(
            [Subscriber(self, message_type, topic, qos_profile=5) for message_type, topic in topics], 15
        )
        self.synchroniser.registerCallback(self.on_frame)

    def on_labels(self, info: LabelInfo) -> None:
        self.classes = [entry.class_id for entry in info.class_map if entry.class_name == self.name]

    def on_frame(self, objects: PointCloud2, segments: PointCloud2, image: Image) -> None:
        rows, points = read_points(objects), read_points(segments)
        for row in rows[np.isin(rows["class"], self.classes)]:
            own = points[points["label"] == row["label"]]
            x, y, width, height = row["box_x"], row["box_y"], row["box_width"], row["box_height"]
            picture = self.bridge.imgmsg_to_cv2(image, "rgb8")[y : y + height, x : x + width]
            self.get_logger().info(
                f"{self.name} at ({row['x']:.3f}, {row['y']:.3f}, {row['z']:.3f}) m in {objects.header.frame_id}: "
                f"{len(own)} points, mean colour {picture.mean((0, 1)).round()}",
                throttle_duration_sec=1.0,
            )


if __name__ == "__main__":
    rclpy.init()
    try:
        rclpy.spin(Finder(sys.argv[1]))
    except (KeyboardInterrupt, ExternalShutdownException):
        rclpy.try_shutdown()
