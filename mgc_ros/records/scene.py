"""What segmentation gives: the supports in view and the objects on them."""

from dataclasses import dataclass, field

import numpy as np

from mgc_ros.records.frame import Camera, Frame

Box = tuple[int, int, int, int]  # x, y, width, height in pixels


@dataclass(frozen=True, eq=False)
class Support:
    """A surface that holds things, in the optical frame: a table, a shelf board, the floor, or the floor of a bin."""

    plane: np.ndarray  # (a, b, c, d) with a unit normal: ax + by + cz + d is the height above it, in metres
    outline: np.ndarray  # (corners, 3) metres: the convex hull of the part that is in view, on the plane
    parent: int = -1  # the index in `Scene.supports` of the support that it stands on, or -1
    rim: float = 0.0  # metres: the height of a container's walls above the plane; 0 for an open surface
    label: int = 0  # the label of the object whose top it is, as in a stack of boxes; else 0


@dataclass(frozen=True, eq=False)
class Segment:
    """One object in one frame. Its 3-D box is upright on its support, and is given in the optical frame."""

    label: int  # its value in the label image, from 1
    box: Box
    centre: np.ndarray  # (3,) metres
    size: np.ndarray  # (3,) metres: length, width, height
    rotation: np.ndarray  # (3, 3); the columns are the box's axes, the last being its support's normal
    partial: bool = False  # cut by the border, largely covered, suddenly swollen or in doubt: do not learn from it
    support: int = 0  # the index in `Scene.supports` of the surface that it stands on, or is held above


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
    supports: tuple[Support, ...] = ()  # the main one first, which `plane` and `outline` describe

    def __post_init__(self) -> None:
        """A scene that is made or changed by its `plane` alone has that one support."""
        if self.plane is None:
            object.__setattr__(self, "supports", ())
        elif not self.supports or self.supports[0].plane.tolist() != self.plane.tolist():
            object.__setattr__(self, "supports", (Support(self.plane, self.outline),))

    def crop(self, segment: Segment, margin: float = 0.0) -> Crop:
        """The segment's box, widened on each side by `margin` times its size. Colour and depth are not copied."""
        x, y, width, height = segment.box
        pad_x, pad_y = round(margin * width), round(margin * height)
        left, top = max(x - pad_x, 0), max(y - pad_y, 0)
        window = np.s_[top : y + height + pad_y, left : x + width + pad_x]
        frame = self.frame
        mask = self.labels[window] == segment.label
        plane = self.supports[segment.support].plane if segment.support < len(self.supports) else self.plane
        return Crop(frame.colour[window], mask, frame.depth[window], frame.camera.cropped(left, top), plane)
