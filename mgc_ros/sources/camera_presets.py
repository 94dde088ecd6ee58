"""The default topic names of each camera driver. Launch files import this, so it imports nothing slow."""

from collections.abc import Iterable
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


def without_transport(topic: str) -> str:
    return next((topic.removesuffix(ending) for ending in TRANSPORTS if topic.endswith(ending)), topic)


def info_beside(topic: str) -> str:
    """Where `image_transport` puts the calibration of an image topic."""
    folder, slash, _ = without_transport(topic).rpartition("/")
    return f"{folder}{slash}camera_info" if topic not in ("", NO_TOPIC) else ""


def is_rectified(topic: str) -> bool:
    """Whether the topic's name says that its images are rectified, as in `image_proc`. No message field says so."""
    return any("rect" in part.split("_") or "rectified" in part for part in topic.split("/"))


def _driver(root: str, colours: str, depths: str) -> tuple[Preset, ...]:
    """Every pair of a driver's colour and depth topics. Their names under `root` are given with spaces between."""
    pairs = ((f"{root}/{colour}", f"{root}/{depth}") for colour in colours.split() for depth in depths.split())
    return tuple(Preset(colour, depth, info_beside(colour), info_beside(depth)) for colour, depth in pairs)


# A driver's topics depend on its version, its camera and its settings. The preferred ones come first.
PRESETS = {
    "kinect": _driver("/kinect", "image_raw", "depth/image_raw"),
    "kinect2": _driver("/kinect2/qhd", "image_color_rect", "image_depth_rect"),
    "azure_kinect": _driver("", "rgb/image_raw", "depth_to_rgb/image_raw"),
    "openni2": _driver("/camera", "rgb/image_raw", "depth/image_raw"),
    "realsense": _driver(
        "/camera/camera",
        "color/image_raw color/image_rect_raw",  # the second: the D405, up to version 4.56
        "aligned_depth_to_color/image_raw depth/image_rect_raw",  # the second: with alignment off
    ),
    "orbbec": _driver("/camera", "color/image_raw", "depth/image_raw"),
    "oak": _driver("/oak", "rgb/image_raw", "stereo/image_raw"),
    "zed": _driver(
        "/zed/zed_node",
        "rgb/color/rect/image rgb/image_rect_color",  # the second: before version 5.1
        "depth/depth_registered",
    ),
    "gazebo": _driver("/rgbd_camera", "image", "depth_image"),
}


def presets_for(present: Iterable[str]) -> list[str]:
    """The names of the presets whose colour and depth are among these topics."""
    bare = set(map(without_transport, present))
    return [name for name, choices in PRESETS.items() if any({one.colour, one.depth} <= bare for one in choices)]


def topics_of(settings: "InputSettings", present: Iterable[str] = ()) -> Preset:
    """The first of `choices_of(settings)` that has the most of its images among the topics `present`."""
    bare = set(map(without_transport, present))
    return max(choices_of(settings), key=lambda one: len({one.colour, one.depth} & bare))


def choices_of(settings: "InputSettings") -> list[Preset]:
    """The preset's topics, replaced by any that the user has named. A topic that neither names is empty."""
    named: dict[str, str] = {}
    if settings.colour_topic:
        named |= {"colour": settings.colour_topic, "info": info_beside(settings.colour_topic)}
    if settings.depth_topic:
        named |= {"depth": settings.depth_topic, "depth_info": info_beside(settings.depth_topic)}
    if settings.info_topic:
        named["info"] = settings.info_topic
    if settings.depth_info_topic:
        named["depth_info"] = settings.depth_info_topic
    return list(dict.fromkeys(replace(one, **named) for one in PRESETS.get(settings.camera, [Preset()])))
