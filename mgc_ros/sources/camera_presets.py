"""The default topic names of each camera driver. Launch files import this, so it imports nothing slow."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mgc_ros.sources.settings import InputSettings

TRANSPORTS = ("/compressed", "/compressedDepth")  # what `image_transport` appends to a compressed topic's name
NO_TOPIC = "none"


@dataclass(frozen=True)
class Preset:
    """The topics of one camera: colour, depth, and the `CameraInfo` of each."""

    colour: str = ""
    depth: str = ""
    info: str = ""
    depth_info: str = ""
    unaligned: "Preset | None" = None  # what the driver gives instead while its alignment is off


def without_transport(topic: str) -> str:
    return next((topic.removesuffix(ending) for ending in TRANSPORTS if topic.endswith(ending)), topic)


def info_beside(topic: str) -> str:
    """Where `image_transport` puts the calibration of an image topic."""
    folder, slash, _ = without_transport(topic).rpartition("/")
    return f"{folder}{slash}camera_info" if topic not in ("", NO_TOPIC) else ""


def is_rectified(topic: str) -> bool:
    """Whether the topic's name says that its images are rectified, as in `image_proc`. No message field says so."""
    return any("rect" in part.split("_") or "rectified" in part for part in topic.split("/"))


def _driver(colour: str, depth: str, unaligned: Preset | None = None) -> Preset:
    return Preset(colour, depth, info_beside(colour), info_beside(depth), unaligned)


PRESETS = {
    "kinect": _driver("/kinect/image_raw", "/kinect/depth/image_raw"),
    "kinect2": _driver("/kinect2/qhd/image_color_rect", "/kinect2/qhd/image_depth_rect"),
    "azure_kinect": _driver("/rgb/image_raw", "/depth_to_rgb/image_raw"),
    "openni2": _driver("/camera/rgb/image_raw", "/camera/depth/image_raw"),
    "realsense": _driver(
        "/camera/camera/color/image_raw",
        "/camera/camera/aligned_depth_to_color/image_raw",
        _driver("/camera/camera/color/image_raw", "/camera/camera/depth/image_rect_raw"),
    ),
    "orbbec": _driver("/camera/color/image_raw", "/camera/depth/image_raw"),
    "zed": _driver("/zed/zed_node/rgb/color/rect/image", "/zed/zed_node/depth/depth_registered"),
    "gazebo": _driver("/rgbd_camera/image", "/rgbd_camera/depth_image"),
}


def topics_of(settings: "InputSettings") -> Preset:
    """The preset's topics, replaced by any that the user has named. A topic that neither names is empty."""
    topics = PRESETS.get(settings.camera, Preset())
    if settings.colour_topic:
        topics = replace(topics, colour=settings.colour_topic, info=info_beside(settings.colour_topic))
    if settings.depth_topic:
        topics = Preset(topics.colour, settings.depth_topic, topics.info, info_beside(settings.depth_topic))
    if settings.info_topic:
        topics = replace(topics, info=settings.info_topic)
    if settings.depth_info_topic:
        topics = replace(topics, depth_info=settings.depth_info_topic)
    if topics.unaligned:
        topics = replace(topics, unaligned=replace(topics.unaligned, colour=topics.colour, info=topics.info))
    return topics
