"""What a source gives: one clean RGB-D frame."""

from copy import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mgc_ros.errors import InputError


@dataclass(frozen=True)
class Camera:
    """Pinhole intrinsics in pixels, with no distortion."""

    fx: float
    fy: float
    cx: float
    cy: float

    @property
    def intrinsics(self) -> tuple[float, float, float, float]:
        return float(self.fx), float(self.fy), float(self.cx), float(self.cy)

    def cropped(self, x: int, y: int) -> "Camera":
        """The camera of a crop whose corner is at pixel (x, y)."""
        return Camera(self.fx, self.fy, self.cx - x, self.cy - y)

    def scaled(self, x_factor: float, y_factor: float) -> "Camera":
        """The camera of the image resized by these factors."""
        cx, cy = (self.cx + 0.5) * x_factor - 0.5, (self.cy + 0.5) * y_factor - 0.5
        return Camera(self.fx * x_factor, self.fy * y_factor, cx, cy)

    def lift(self, u: np.ndarray, v: np.ndarray, z: np.ndarray) -> np.ndarray:
        """Pixels and their depths → points (..., 3) in the optical frame."""
        return np.stack([(u - self.cx) / self.fx * z, (v - self.cy) / self.fy * z, z], axis=-1)

    def project(self, points: np.ndarray) -> np.ndarray:
        """Points (..., 3) in the optical frame → pixels (..., 2)."""
        return points[..., :2] / points[..., 2:] * (self.fx, self.fy) + (self.cx, self.cy)


@dataclass(frozen=True, eq=False)
class Frame:
    """Registered, rectified colour and depth under one stamp.

    The stages work in the optical frame: x right, y down, z forward, in metres. `pose` carries their results into
    `frame_id`, in which users get them.
    """

    colour: np.ndarray  # (height, width, 3) uint8, BGR; one flat grey where the input has no colour
    depth: np.ndarray  # (height, width) float32, metres along z; 0 where unknown, which NaN and ±inf become
    camera: Camera
    stamp: int = 0  # nanoseconds
    name: str = ""  # the file's stem, or the index in a bag
    frame_id: str = "camera"
    pose: np.ndarray = field(default_factory=lambda: np.eye(4))  # optical frame → `frame_id`
    anchored: bool = False  # `frame_id` is fixed in the world, with z up
    robot: np.ndarray | None = None  # (height, width) bool, true where the robot itself is seen
    masks: np.ndarray | None = None  # (height, width) integers from another segmenter, 0 where there is no object
    unit_assumed: bool = field(default=False, kw_only=True)  # depth came as integers, and was taken for millimetres
    # x and y of each pixel in the colour image before its lens distortion was removed, on which others draw their masks
    raw_pixels: tuple[np.ndarray, np.ndarray] | None = field(default=None, kw_only=True, repr=False)

    def __post_init__(self) -> None:
        """Users make frames too, and the compiled stages check no bounds."""
        colour, depth, camera = self.colour, self.depth, self.camera
        if depth.ndim != 2 or not depth.size or depth.dtype.kind != "f":
            raise InputError(f"depth must be an image of floating-point metres, not {depth.dtype} {depth.shape}")
        if colour.shape != (*depth.shape, 3) or colour.dtype != np.uint8:
            raise InputError(
                f"colour must be uint8 {(*depth.shape, 3)}, as depth is, not {colour.dtype} {colour.shape}"
            )
        if not (camera.fx > 0 and camera.fy > 0 and np.isfinite(camera.fx + camera.fy + camera.cx + camera.cy)):
            raise InputError(f"the intrinsics must be finite, with positive focal lengths, not {camera}")
        for name, image, kinds, wanted in ("robot", self.robot, "b", "bool"), ("masks", self.masks, "iu", "integers"):
            if image is not None and (image.shape != depth.shape or image.dtype.kind not in kinds):
                raise InputError(f"{name} must be {wanted} {depth.shape}, as depth is, not {image.dtype} {image.shape}")
        if depth.dtype != np.float32 or not 0 <= depth.min() <= depth.max() < np.inf:
            object.__setattr__(self, "depth", np.where((depth > 0) & (depth < np.inf), depth, 0).astype(np.float32))

    def with_metadata(self, **metadata: Any) -> "Frame":
        """A copy with other fields, unchecked. `dataclasses.replace` would check every pixel again."""
        frame = copy(self)
        vars(frame).update(metadata)
        return frame

    @property
    def up(self) -> np.ndarray | None:
        """The direction against gravity in the optical frame, where it is known."""
        return self.pose[2, :3] if self.anchored else None
