"""Write frames as a bag in each storage format and compression."""

import drivers
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores

from mgc_ros.sources.bags.message_types import TYPES, MessageTypes

BAG_FORMATS = [
    "mcap",
    "mcap storage",
    "mcap message",
    "mcap file",
    "sqlite3",
    "sqlite3 message",
    "sqlite3 file",
    "ros1",
    "ros1 bz2",
    "ros1 lz4",
]
ROS1 = MessageTypes(Stores.ROS1_NOETIC)


def write_bag(path, frames, bag_format):
    """Gives the file that holds the messages. `bag_format` is the storage, then how it is compressed."""
    storage, *compression = bag_format.upper().split()
    types = ROS1 if storage == "ROS1" else TYPES
    if storage == "ROS1":
        writer, serialise = rosbag1.Writer(path.with_suffix(".bag")), types.store.serialize_ros1
        if compression:
            writer.set_compression(writer.CompressionFormat[compression[0]])
        writer.chunk_threshold = 20_000
    else:
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
        serialise = types.store.serialize_cdr
        if compression:
            writer.set_compression(rosbag2.CompressionMode[compression[0]], rosbag2.CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for frame in frames:
            head, matrix = drivers.header(types, frame.stamp, "camera"), drivers.matrix(frame.camera).ravel()
            messages = {
                "/camera_info": types.CameraInfo(
                    header=head, width=40, height=30, **{"K" if types is ROS1 else "k": matrix}
                ),
                "/rgb": drivers.image(types, head, frame.colour, "bgr8"),
                "/depth": drivers.image(types, head, frame.depth, "16UC1"),
            }
            for order, (topic, message) in enumerate(messages.items()):
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=types.store)
                writer.write(connections[topic], frame.stamp + order, serialise(message, message.__msgtype__))
    return writer.path if storage == "ROS1" else max(path.iterdir(), key=lambda file: file.name != "metadata.yaml")
