"""What the object map takes for each frame, and what it gives: instances and supports in the fixed frame."""

from dataclasses import dataclass, field

import numpy as np

from mgc_ros.records import UNKNOWN
from mgc_ros.records.frame import Camera
from mgc_ros.records.scene import Support

VISIBLE, HIDDEN, GONE = STATES = "visible", "hidden", "gone"


@dataclass(frozen=True, eq=False)
class CoarseScene:
    """The little that the map needs of a scene: small images, and a sample of each object's points."""

    stamp: int  # nanoseconds
    frame_id: str
    pose: np.ndarray  # optical frame → `frame_id`
    anchored: bool  # `frame_id` is fixed in the world, with z up
    camera: Camera  # of the small images, which are at most 160 pixels wide
    depth: np.ndarray  # (rows, columns) uint16 millimetres: the nearest in each cell; 0 if unknown, 1 on the robot
    colour: np.ndarray  # (rows, columns, 3) uint8, BGR
    points: np.ndarray  # (n, 3) float32 metres in the optical frame, object after object
    point_colours: np.ndarray  # (n, 3) uint8, BGR
    objects: np.ndarray  # (objects, 3) int32: each one's `Segment.label`, `Segment.support` and number of points
    supports: tuple[Support, ...] = ()


@dataclass(frozen=True, eq=False)
class Instance:
    """One physical thing in the map. Lengths are in metres, in the frame `frame_id`."""

    id: int  # from 1, and never used again in the same memory
    state: str  # "visible", "hidden" (out of view or covered) or "gone" (its place was seen empty)
    frame_id: str
    pose: np.ndarray  # (4, 4): the box's frame → `frame_id`. Its origin is the box's centre, and its z is up
    size: np.ndarray  # (3,): the box's sides along its own axes
    first_seen: int  # nanoseconds, as the frames were stamped
    last_seen: int
    age: float  # seconds since it was last seen
    score: float  # from 0 to 1: how sure it is that a thing of this class is at this place now
    class_id: int = UNKNOWN
    name: str = ""
    kind: int = UNKNOWN
    kind_name: str = ""
    support: int = UNKNOWN  # the id of the `MappedSupport` that it stands on
    located: bool = True  # false if `frame_id` has moved or restarted since: the place then means nothing
    local_points: np.ndarray = field(default_factory=lambda: np.empty((0, 3), np.float32), repr=False)  # box's frame
    colours: np.ndarray = field(default_factory=lambda: np.empty((0, 3), np.uint8), repr=False)  # (n, 3), BGR

    @property
    def position(self) -> np.ndarray:
        """(3,): the box's centre."""
        return self.pose[:3, 3]

    @property
    def cloud(self) -> np.ndarray:
        """(n, 3): the points of all the sides that have been seen. `colours` has their colours."""
        return self.local_points @ self.pose[:3, :3].T + self.position


@dataclass(frozen=True, eq=False)
class MappedSupport:
    """A table, a shelf board, the floor or the floor of a container, as far as it has been seen."""

    id: int  # from 1, and never used again in the same memory; supports and instances share one count
    frame_id: str
    pose: np.ndarray  # (4, 4): the surface's frame → `frame_id`. Its origin is the middle of `size`, and z its normal
    size: np.ndarray  # (2,) metres: the sides of the smallest rectangle round the outline, along x and y
    outline: np.ndarray  # (corners, 3) metres in `frame_id`, convex
    rim: float = 0.0  # metres: the height of a container's walls; 0 for an open surface
