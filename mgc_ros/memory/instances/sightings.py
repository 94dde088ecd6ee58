"""One frame's objects in the coordinates of a submap, ready to be compared with instances."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mgc_ros.records.instances import CoarseScene
from mgc_ros.records.tracks import Label, Track
from mgc_ros.support.geometry import rigid

MIN_POINTS = 12  # with fewer, an object has no place
LARGER_RATIO, LARGER_METRES = 1.3, 0.02  # a side that is longer by this factor and this length is of something else


@dataclass(frozen=True, eq=False)
class Sighting:
    track: Track
    label: Label
    support: int  # an index into the scene's supports
    pose: np.ndarray  # its box's frame → the submap's coordinates
    points: np.ndarray  # (n, 3)
    colours: np.ndarray

    @property
    def centre(self) -> np.ndarray:
        return self.pose[:3, 3]

    @property
    def size(self) -> np.ndarray:
        return self.track.segment.size

    @property
    def partial(self) -> bool:
        return self.track.segment.partial


def sightings_of(
    scene: CoarseScene, tracks: Sequence[Track], labels: Sequence[Label], camera_pose: np.ndarray
) -> list[Sighting]:
    points = scene.points @ camera_pose[:3, :3].T + camera_pose[:3, 3]
    objects, start = {}, 0
    for label, support, count in scene.objects.tolist():
        if count >= MIN_POINTS:
            objects[label] = support, slice(start, start + count)
        start += count
    found = []
    for track, label in zip(tracks, labels, strict=True):
        if (segment := track.segment).label in objects:
            support, rows = objects[segment.label]
            pose = camera_pose @ rigid(segment.rotation, segment.centre)
            found.append(Sighting(track, label, support, pose, points[rows], scene.point_colours[rows]))
    return found


def local(points: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """Points in the frame whose pose is given."""
    return (points - pose[:3, 3]) @ pose[:3, :3]


def is_larger(one: np.ndarray, other: np.ndarray) -> bool:
    """Whether the first upright box is clearly too large to be a view of the thing in the second."""
    (x, y, z), (other_x, other_y, other_z) = one.tolist(), other.tolist()
    pairs = (max(x, y), max(other_x, other_y)), (min(x, y), min(other_x, other_y)), (z, other_z)
    return any(side > LARGER_RATIO * known + LARGER_METRES for side, known in pairs)


def is_like(one: np.ndarray, other: np.ndarray) -> bool:
    return not (is_larger(one, other) or is_larger(other, one))
