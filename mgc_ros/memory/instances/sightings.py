"""One frame's objects in the coordinates of a submap, ready to be compared with instances."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mgc_ros.memory.instances.geometry.fusion import box_round
from mgc_ros.memory.instances.geometry.poses import carried, inverted
from mgc_ros.records.instances import CoarseScene
from mgc_ros.records.tracks import Label, Track
from mgc_ros.support.geometry import rigid

MIN_POINTS = 12  # with fewer, an object has no place
FLAT_METRES = 0.025  # depth cannot tell a lower thing from its support
FOOT_METRES = 0.012  # the lowest points of any other are left out, as some of them are the support's
LARGER_RATIO, LARGER_METRES = 1.3, 0.02  # a side that is longer by this factor and this length is of something else

Examined = Sequence[tuple[Track, Label, int]]  # as in `Sighting`


@dataclass(eq=False, slots=True)
class Sighting:
    track: Track
    label: Label
    frames: int  # since its track's last turn
    support: int  # an index into the scene's supports
    pose: np.ndarray  # its box's frame → the submap's coordinates
    size: np.ndarray
    points: np.ndarray  # (n, 3) float32, in its box's frame
    colours: np.ndarray

    @property
    def centre(self) -> np.ndarray:
        return self.pose[:3, 3]

    @property
    def partial(self) -> bool:
        return self.track.segment.partial


def sightings_of(scene: CoarseScene, examined: Examined, camera_pose: np.ndarray) -> list[Sighting]:
    objects, start = {}, 0
    for label, support, count in scene.objects.tolist():
        if count >= MIN_POINTS:
            objects[label] = support, slice(start, start + count)
        start += count
    found = []
    for track, label, frames in examined:
        if (segment := track.segment).label in objects:
            support, rows = objects[segment.label]
            box, height = rigid(segment.rotation, segment.centre), float(segment.size[2])
            points, colours = carried(scene.points[rows], inverted(box)), scene.point_colours[rows]
            raised = points[:, 2] > min(FOOT_METRES, height / 5) - height / 2
            if height > FLAT_METRES and np.count_nonzero(raised) >= MIN_POINTS:
                points, colours = points.compress(raised, axis=0), colours.compress(raised, axis=0)
            middle, size = box_round(points, -height / 2)  # the segment's own box takes in every stray point
            points, pose = carried(points, inverted(middle)), camera_pose @ box @ middle
            found.append(Sighting(track, label, frames, support, pose, size, points, colours))
    return found


def is_larger(one: np.ndarray, other: np.ndarray) -> bool:
    """Whether the first upright box is clearly too large to be a view of the thing in the second."""
    (x, y, z), (other_x, other_y, other_z) = one.tolist(), other.tolist()
    return (
        max(x, y) > LARGER_RATIO * max(other_x, other_y) + LARGER_METRES
        or min(x, y) > LARGER_RATIO * min(other_x, other_y) + LARGER_METRES
        or z > LARGER_RATIO * other_z + LARGER_METRES
    )


def is_like(one: np.ndarray, other: np.ndarray) -> bool:
    return not (is_larger(one, other) or is_larger(other, one))
