"""The settings that describe an input: its topics, calibration, depth unit and fixed frame."""

from dataclasses import dataclass

from mgc_ros.sources.camera_presets import PRESETS
from mgc_ros.support.settings import Settings, setting

AUTO_YES_NO = ("auto", "yes", "no")


@dataclass(frozen=True)
class InputSettings(Settings):
    """How to read an input. Each field below has its meaning, unit and range.

    An empty text, or numbers that are all 0, mean that the value is taken from the input itself.
    """

    camera: str = setting("auto", "The driver whose topics are taken", choices=("auto", *PRESETS))
    colour_topic: str = setting("", "The colour images; `none` works from depth alone")
    depth_topic: str = setting("", "The depth images")
    info_topic: str = setting("", "The colour camera's CameraInfo, if it is not beside the images")
    depth_info_topic: str = setting("", "The depth camera's CameraInfo, if it is not beside the images")
    points_topic: str = setting("", "A PointCloud2 to take instead of images")
    calibration: str = setting("", "A calibration file to use instead of the input's own")
    intrinsics: tuple[float, ...] = setting(
        (0.0,) * 4, "fx, fy, cx, cy to use instead of the input's own calibration", "pixels", (0, 1e5)
    )
    depth_unit: float = setting(
        0.0,
        "The length of one unit of depth; 0 means what a folder states, or else floats in m and integers in mm",
        "m",
        (0, 1),
    )
    rectified: str = setting(
        "auto", "Lens distortion is already removed; `auto` looks for `rect` in the topic", choices=AUTO_YES_NO
    )
    registered: bool = setting(False, "Depth is already registered to colour, whatever the frame ids say")
    depth_to_colour: tuple[float, ...] = setting(
        (0.0,) * 6,
        "x, y, z, roll, pitch, yaw of the depth camera in the colour optical frame, instead of TF",
        "m, rad",
        (-7, 7),
    )
    max_skew: float = setting(
        0.0, "The most that paired colour and depth stamps may differ; 0 means under one frame", "s", (0, 10)
    )
    fixed_frame: str = setting("", "A TF frame that is fixed in the world, with z up; results are given in it")
    robot_description: str = setting(
        "", "The robot's URDF file, so that it is no object; if empty, the topic of this name; `none` uses neither"
    )
    masks: str = setting("", "A folder of label images from another segmenter, to use for a recording instead of ours")
    masks_topic: str = setting("", "Such label images as a topic; if empty, `masks` where it exists; `none` ignores it")
