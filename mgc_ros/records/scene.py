"""What segmentation gives: the support plane and the objects on it."""

from dataclasses import dataclass, field

import numpy as np

from mgc_ros.records.frame import Camera, Frame

Box = tuple[int, int, int, int]  # x, y, width, height in pixels


@dataclass(frozen=True, eq=False)
class Segment:
    """One object in one frame. Its 3-D box stands on the plane, and is given in the optical frame."""

    label: int  # its value in the label image, from 1
    box: Box
    centre: np.ndarray  # (3,) metres
    size: np.ndarray  # (3,) metres: length, width, height
    rotation: np.ndarray  # (3, 3); the columns are the box's axes, the last being the plane's normal
    partial: bool = False  # cut by the image border or largely covered: recognise it, but do not learn from it


@dataclass(frozen=True, eq=False)
class Crop:
    """The picture of one object, cut from a frame or read from a file."""

    colour: np.ndarray  # (height, width, 3) uint8, BGR
    mask: np.ndarray  # (height, width) bool, true on the object
    depth: np.ndarray | None = None  # (height, width) float32 metres, 0 where unknown
    camera: Camera | None = None  # in the crop's own pixels; given whenever `depth` is
    plane: np.ndarray | None = None  # the support plane, where it is known


@dataclass(frozen=True, eq=False)
class Scene:
    """A frame, segmented."""

    frame: Frame
    labels: np.ndarray  # (height, width) uint16, 0 where there is no object
    segments: tuple[Segment, ...] = ()
    plane: np.ndarray | None = None  # (a, b, c, d) with a unit normal: ax + by + cz + d is the height above the table
    outline: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))  # the table's edge, as a polygon on the plane
    problem: str = ""  # why the scene could not be segmented; empty if it could, even with no objects

    def crop(self, segment: Segment, margin: float = 0.0) -> Crop:
        """The segment's box, widened on each side by `margin` times its size. Colour and depth are not copied."""
        x, y, width, height = segment.box
        pad_x, pad_y = round(margin * width), round(margin * height)
        left, top = max(x - pad_x, 0), max(y - pad_y, 0)
        window = np.s_[top : y + height + pad_y, left : x + width + pad_x]
        frame = self.frame
        mask = self.labels[window] == segment.label
        return Crop(frame.colour[window], mask, frame.depth[window], frame.camera.cropped(left, top), self.plane)
