"""What a source gives: one clean RGB-D frame."""

from dataclasses import dataclass, field, replace

import numpy as np


@dataclass(frozen=True)
class Camera:
    """Pinhole intrinsics in pixels, with no distortion."""

    fx: float
    fy: float
    cx: float
    cy: float

    def cropped(self, x: int, y: int) -> "Camera":
        """The camera of a crop whose corner is at pixel (x, y)."""
        return replace(self, cx=self.cx - x, cy=self.cy - y)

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
    depth: np.ndarray  # (height, width) float32, metres along z; 0 where unknown, never NaN or infinite
    camera: Camera
    stamp: int = 0  # nanoseconds
    name: str = ""  # the file's stem, or the index in a bag
    frame_id: str = "camera"
    pose: np.ndarray = field(default_factory=lambda: np.eye(4))  # optical frame → `frame_id`
    anchored: bool = False  # `frame_id` is fixed in the world, with z up

    @property
    def up(self) -> np.ndarray | None:
        """The direction against gravity in the optical frame, where it is known."""
        return self.pose[2, :3] if self.anchored else None
