"""What a user may have to say about the input, where the input does not say it itself."""

from dataclasses import dataclass

from mgc_ros.settings import Settings, setting

FROM_INPUT = (0.0, 0.0, 0.0, 0.0)


@dataclass(frozen=True)
class InputSettings(Settings):
    calibration: str = setting("", "A camera.yaml for the colour camera, used instead of the input's own")
    intrinsics: tuple[float, ...] = setting(
        FROM_INPUT, "fx, fy, cx, cy of the colour camera, used instead of the input's own", "pixels", (0, 1e5)
    )
    depth_unit: float = setting(0.0, "One step of 16-bit depth; 0 means 1 mm, or 0.2 mm in a TUM folder", "m", (0, 1))
