"""One frame's objects in the coordinates of a submap, ready to be compared with instances."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mgc_ros.memory.instances.fusion import bounds_of
from mgc_ros.records.instances import CoarseScene
from mgc_ros.records.tracks import Label, Track
from mgc_ros.support.geometry import rigid

MIN_POINTS = 12  # with fewer, an object has no place
FLAT_METRES = 0.025  # depth cannot tell a lower thing from its support
FOOT_METRES = 0.012  # the lowest points of any other are left out, as some of them are the support's
LARGER_RATIO, LARGER_METRES = 1.3, 0.02  # a side that is longer by this factor and this length is of something else


@dataclass(frozen=True, eq=False)
class Sighting:
    track: Track
    label: Label
    support: int  # an index into the scene's supports
    pose: np.ndarray  # its box's frame → the submap's coordinates
    size: np.ndarray
    points: np.ndarray  # (n, 3)
    colours: np.ndarray

    @property
    def centre(self) -> np.ndarray:
        return self.pose[:3, 3]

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
            pose, height = camera_pose @ rigid(segment.rotation, segment.centre), segment.size[2]
            own, colours = points[rows], scene.point_colours[rows]
            in_box = local(own, pose)
            raised = in_box[:, 2] + height / 2 > min(FOOT_METRES, height / 5)
            if height > FLAT_METRES and np.count_nonzero(raised) >= MIN_POINTS:
                own, colours, in_box = (array.compress(raised, axis=0) for array in (own, colours, in_box))
            low, high = bounds_of(in_box, -height / 2)  # the segment's own box takes in every stray point
            pose[:3, 3] += pose[:3, :3] @ (low + high) / 2
            found.append(Sighting(track, label, support, pose, high - low, own, colours))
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
