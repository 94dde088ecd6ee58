"""A camera's calibration, and how it changes when images are cropped, resized or rectified."""

import math
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Any

import numpy as np

from mgc_ros.errors import InputError, option
from mgc_ros.records.frame import Camera

ASPECT_RATIO_TOLERANCE = 0.01  # the relative difference allowed between an image and its calibration
MATCH_TOLERANCE_PIXELS = 0.6  # drivers scale a calibration with or without the half-pixel shift
COEFFICIENT_COUNTS = (4, 5, 8, 12, 14)  # the distortion models that OpenCV has
FISHEYE_MODELS = ("equidistant", "fisheye", "Kannala Brandt4")
USUAL_TOLERANCE = 0.1  # nearly every camera has square pixels and a central principal point, to within this share
SHRUNK_BY = 1.3  # resizing leaves the principal point at least this many times as far out as the image's middle
MAX_INTRINSIC_PIXELS = 1_000_000  # no real focal length or principal point comes near this


def calibration_advice() -> str:
    return f"give {option('calibration', 'camera.yaml')} or {option('intrinsics', 'FX,FY,CX,CY')}"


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
            raise InputError(f"the camera is uncalibrated (its focal length is {focal:g}); {calibration_advice()}")
        if self.distortion and len(self.distortion) not in (
            COEFFICIENT_COUNTS[:1] if self.fisheye else COEFFICIENT_COUNTS
        ):
            raise InputError(f"no known lens model has these {len(self.distortion)} distortion coefficients")

    @classmethod
    def from_message(cls, info: Any) -> "Calibration":
        k, d, p = (info.k, info.d, info.p) if hasattr(info, "k") else (info.K, info.D, info.P)
        whole, roi = cls.from_matrices(k, d, p, info.distortion_model, info.width, info.height), info.roi
        return whole.cropped(int(roi.x_offset), int(roi.y_offset), roi.width, roi.height)

    @classmethod
    def from_matrices(cls, k: Any, d: Any, p: Any, model: str, width: Any, height: Any) -> "Calibration":
        k, d, p = (tuple(map(float, numbers)) for numbers in (k, d, p))
        if len(k) != 9 or len(p) not in (0, 12):
            raise InputError(f"its camera and projection matrices have {len(k)} and {len(p)} numbers, not 9 and 12")
        projection = Camera(p[0], p[5], p[2], p[6]) if p and p[0] > 0 else None
        size = int(float(width)), int(float(height))
        fisheye = model in FISHEYE_MODELS
        if fisheye and any(d[4:6]):  # Orbbec keeps the order of its other lens models: k1, k2, p1, p2, k3, k4
            d = d[:2] + d[4:6]
        distortion = (*d, 0.0, 0.0, 0.0, 0.0)[:4] if fisheye else d if any(d) else ()
        return cls(Camera(k[0], k[4], k[2], k[5]), size if min(size) > 0 else None, distortion, fisheye, projection)

    @property
    def matrix(self) -> np.ndarray:
        fx, fy, cx, cy = vars(self.camera).values()
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])

    def rectified(self) -> "Calibration":
        """The lens of this camera's rectified images."""
        return Calibration(self.projection or self.camera, self.size)

    def cropped(self, x: int, y: int, width: int, height: int) -> "Calibration":
        """The lens of a region of interest. An empty region means the whole image."""
        if not (width and height):
            return self
        projection = self.projection and self.projection.cropped(x, y)
        return replace(self, camera=self.camera.cropped(x, y), size=(width, height), projection=projection)

    def check_order(self, width: int, height: int) -> None:
        """Refuse typed intrinsics that do not fit an image of this size, or that plainly do in another order."""

        def misfit(order: tuple[float, ...]) -> float:
            fx, fy, cx, cy = order
            return max(abs(fx - fy) / max(fx, fy, 1), abs(cx / width - 0.5), abs(cy / height - 0.5))

        given = self.camera.intrinsics
        best = min(permutations(given), key=misfit)
        if misfit(best) < USUAL_TOLERANCE / 2 and misfit(given) > USUAL_TOLERANCE:
            typed, meant = (",".join(f"{number:g}" for number in order) for order in (given, best))
            raise InputError(
                f"the intrinsics {typed} are not in the order FX,FY,CX,CY; {meant} fits a {width}×{height} image"
            )
        if not (0 <= given[2] <= width and 0 <= given[3] <= height):
            raise InputError(f"the principal point {given[2]:g},{given[3]:g} is outside the {width}×{height} image")

    def _check_not_shrunk(self, width: int, height: int) -> None:
        """Refuse intrinsics whose principal point is the middle of a larger image of the same shape."""
        across, down = 2 * self.camera.cx / width, 2 * self.camera.cy / height
        if across > SHRUNK_BY and math.isclose(across, down, rel_tol=USUAL_TOLERANCE / 2):
            raise InputError(
                f"the intrinsics seem to be for images {across:.1f} times as large as these, of {width}×{height}; "
                f"give {option('calibration', 'camera.yaml')} with the image size that they are for"
            )

    def sized(self, width: int, height: int) -> "Calibration":
        """The same lens for an image that was resized or binned to this."""
        own_width, own_height = self.size or (width, height)
        if abs(width * own_height / (height * own_width) - 1) > ASPECT_RATIO_TOLERANCE:
            raise InputError(
                f"an image is {width}×{height} but its calibration is for {own_width}×{own_height}; "
                f"{calibration_advice()}"
            )
        camera = self.camera.scaled(width / own_width, height / own_height)
        if self.size is None:
            self.check_order(width, height)
            self._check_not_shrunk(width, height)
        return Calibration(camera, (width, height), self.distortion, self.fisheye)

    def halved_to(self, max_pixels: float) -> "Calibration":
        """The same lens for an image that is halved until it has at most this many pixels."""
        if self.size is None or math.prod(self.size) <= max_pixels:
            return self
        return self.sized(self.size[0] // 2, self.size[1] // 2).halved_to(max_pixels)

    def matches(self, other: "Calibration") -> bool:
        """Whether both have the same intrinsics, once they are scaled to the same resolution."""
        (width, height), (other_width, other_height) = self.size or (1, 1), other.size or (1, 1)
        scaled = other.camera.scaled(width / other_width, height / other_height)
        gaps = np.subtract([*vars(self.camera).values()], [*vars(scaled).values()])
        return bool(np.abs(gaps).max() <= MATCH_TOLERANCE_PIXELS * max(width / other_width, 1))
