"""A camera's calibration, from a `CameraInfo` message, a camera.yaml or the settings."""

import math
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from mgc_ros.errors import InputError
from mgc_ros.records.frame import Camera
from mgc_ros.sources.settings import FROM_INPUT, InputSettings

CURE = "give it with --calibration camera.yaml or --intrinsics FX,FY,CX,CY"
SHAPE_TOLERANCE = 0.01  # how far width / height may differ between an image and its calibration


@dataclass(frozen=True)
class Calibration:
    """The lens of the images as they arrive, before rectification."""

    camera: Camera
    size: tuple[int, int] | None = None  # width and height; None if it holds for whatever size the images have
    distortion: tuple[float, ...] = ()  # in OpenCV's order
    fisheye: bool = False

    def __post_init__(self) -> None:
        if not all(map(math.isfinite, astuple(self.camera) + self.distortion)):
            raise InputError("the calibration holds a value that is not a finite number")
        if self.camera.fx <= 0 or self.camera.fy <= 0:
            raise InputError(f"the camera is uncalibrated (its focal length is {self.camera.fx:g}); {CURE}")

    @classmethod
    def from_message(cls, info: Any) -> "Calibration":
        k, d = (info.k, info.d) if hasattr(info, "k") else (info.K, info.D)
        return cls._from_matrix(k, (info.width, info.height), d, info.distortion_model)

    @classmethod
    def from_file(cls, path: Path) -> "Calibration":
        try:
            content = yaml.safe_load(path.read_bytes())
            return cls._from_matrix(
                content["camera_matrix"]["data"],
                (content["image_width"], content["image_height"]),
                content.get("distortion_coefficients", {}).get("data", ()),
                content.get("distortion_model", ""),
            )
        except (yaml.YAMLError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} is not a ROS camera calibration: {error}") from error

    @classmethod
    def from_settings(cls, settings: InputSettings) -> "Calibration | None":
        if settings.intrinsics != FROM_INPUT:
            return cls(Camera(*settings.intrinsics))
        return cls.from_file(Path(settings.calibration)) if settings.calibration else None

    @classmethod
    def _from_matrix(cls, k: Any, size: tuple[int, int], distortion: Any, model: str) -> "Calibration":
        fx, _, cx, _, fy, cy, _, _, _ = map(float, k)
        coefficients = tuple(map(float, distortion)) if any(distortion) else ()
        return cls(Camera(fx, fy, cx, cy), (int(size[0]), int(size[1])), coefficients, model == "equidistant")

    def sized(self, width: int, height: int) -> "Calibration":
        """The same lens for an image that was resized to this."""
        own_width, own_height = self.size or (width, height)
        if abs(width * own_height / (height * own_width) - 1) > SHAPE_TOLERANCE:
            raise InputError(f"the image is {width}×{height} but its calibration is for {own_width}×{own_height}")
        return replace(self, camera=self.camera.scaled(width / own_width, height / own_height), size=(width, height))
