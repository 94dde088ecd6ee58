"""A camera's calibration, from a `CameraInfo` message, a camera.yaml or the settings."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from mgc_ros.errors import InputError
from mgc_ros.records.frame import Camera
from mgc_ros.sources.settings import InputSettings

CALIBRATION_ADVICE = "give --calibration camera.yaml or --intrinsics FX,FY,CX,CY"
ASPECT_RATIO_TOLERANCE = 0.01  # the relative difference allowed between an image and its calibration
MATCH_TOLERANCE_PIXELS = 0.6  # drivers scale a calibration with or without the half-pixel shift
COEFFICIENT_COUNTS = (4, 5, 8, 12, 14)  # the distortion models that OpenCV has
FISHEYE_MODELS = ("equidistant", "fisheye", "Kannala Brandt4")
MAX_FILE_BYTES = 100_000
MAX_INTRINSIC_PIXELS = 1_000_000  # no real focal length or principal point comes near this


@dataclass(frozen=True)
class Calibration:
    """The intrinsics and lens distortion of images as they arrive. A variable that holds one is often called `lens`."""

    camera: Camera
    size: tuple[int, int] | None = None  # width and height; None if it holds for whatever size the images have
    distortion: tuple[float, ...] = ()  # in OpenCV's order; empty if there is none
    fisheye: bool = False
    projection: Camera | None = None  # the camera of images that the driver has rectified, where it differs

    def __post_init__(self) -> None:
        if not all(map(math.isfinite, (*vars(self.camera).values(), *self.distortion))):
            raise InputError("the calibration holds a value that is not a finite number")
        if max(map(abs, vars(self.camera).values())) > MAX_INTRINSIC_PIXELS:
            raise InputError(f"the calibration holds a value of over {MAX_INTRINSIC_PIXELS:,} pixels")
        if (focal := min(self.camera.fx, self.camera.fy)) < 1 / MAX_INTRINSIC_PIXELS:
            raise InputError(f"the camera is uncalibrated (its focal length is {focal:g}); {CALIBRATION_ADVICE}")
        if self.distortion and len(self.distortion) not in (
            COEFFICIENT_COUNTS[:1] if self.fisheye else COEFFICIENT_COUNTS
        ):
            raise InputError(f"no known lens model has these {len(self.distortion)} distortion coefficients")

    @classmethod
    def from_message(cls, info: Any) -> "Calibration":
        k, d, p = (info.k, info.d, info.p) if hasattr(info, "k") else (info.K, info.D, info.P)
        whole = cls._from_matrices(k, d, p, info.distortion_model, info.width, info.height)
        roi = info.roi
        if not (roi.width and roi.height):
            return whole
        corner = int(roi.x_offset), int(roi.y_offset)
        projection = whole.projection and whole.projection.cropped(*corner)
        return replace(whole, camera=whole.camera.cropped(*corner), size=(roi.width, roi.height), projection=projection)

    @classmethod
    def from_file(cls, path: Path) -> "Calibration":
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is not a camera calibration: it is past the limit of {MAX_FILE_BYTES:,} bytes")
        try:
            content = yaml.load(path.read_bytes(), yaml.BaseLoader)  # all values as text: `1e-05` is a number too
            if not isinstance(content, dict):
                raise ValueError("it is empty, or has no keys")
            return cls._from_matrices(
                content["camera_matrix"]["data"],
                content.get("distortion_coefficients", {"data": ()})["data"],
                content.get("projection_matrix", {"data": ()})["data"],
                content.get("distortion_model", ""),
                content["image_width"],
                content["image_height"],
            )
        except KeyError as error:
            raise InputError(f"{path} is not a ROS camera calibration: it has no {error}") from error
        except (yaml.YAMLError, TypeError, ValueError, OverflowError, RecursionError) as error:
            raise InputError(f"{path} is not a ROS camera calibration: {' '.join(str(error).split())}") from error

    @classmethod
    def from_settings(cls, settings: InputSettings) -> "Calibration | None":
        if any(settings.intrinsics):
            return cls(Camera(*settings.intrinsics))
        return cls.from_file(Path(settings.calibration)) if settings.calibration else None

    @classmethod
    def _from_matrices(cls, k: Any, d: Any, p: Any, model: str, width: Any, height: Any) -> "Calibration":
        k, d, p = (tuple(map(float, numbers)) for numbers in (k, d, p))
        if len(k) != 9 or len(p) not in (0, 12):
            raise InputError(f"its camera and projection matrices have {len(k)} and {len(p)} numbers, not 9 and 12")
        projection = Camera(p[0], p[5], p[2], p[6]) if p and p[0] > 0 else None
        size = int(float(width)), int(float(height))
        fisheye = model in FISHEYE_MODELS
        distortion = (*d, 0.0, 0.0, 0.0, 0.0)[:4] if fisheye else d if any(d) else ()
        return cls(Camera(k[0], k[4], k[2], k[5]), size if min(size) > 0 else None, distortion, fisheye, projection)

    @property
    def matrix(self) -> np.ndarray:
        fx, fy, cx, cy = vars(self.camera).values()
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])

    def rectified(self) -> "Calibration":
        """The lens of this camera's rectified images."""
        return Calibration(self.projection or self.camera, self.size)

    def sized(self, width: int, height: int) -> "Calibration":
        """The same lens for an image that was resized or binned to this."""
        own_width, own_height = self.size or (width, height)
        if abs(width * own_height / (height * own_width) - 1) > ASPECT_RATIO_TOLERANCE:
            raise InputError(
                f"an image is {width}×{height} but its calibration is for {own_width}×{own_height}; "
                f"{CALIBRATION_ADVICE}"
            )
        camera = self.camera.scaled(width / own_width, height / own_height)
        if not (0 <= camera.cx <= width and 0 <= camera.cy <= height) and self.size is None:
            raise InputError(f"the principal point {camera.cx:g},{camera.cy:g} is outside the {width}×{height} image")
        return Calibration(camera, (width, height), self.distortion, self.fisheye)

    def matches(self, other: "Calibration") -> bool:
        """Whether both have the same intrinsics, once they are scaled to the same resolution."""
        (width, height), (other_width, other_height) = self.size or (1, 1), other.size or (1, 1)
        scaled = other.camera.scaled(width / other_width, height / other_height)
        gaps = np.subtract([*vars(self.camera).values()], [*vars(scaled).values()])
        return bool(np.abs(gaps).max() <= MATCH_TOLERANCE_PIXELS * max(width / other_width, 1))
