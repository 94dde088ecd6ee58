"""Relate a user's target to the scene: turn a clicked point into a box, and a box into a 3-D position and a track."""

from dataclasses import dataclass

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.ferns.tracking.boxes import Sighting, centred, overlap
from mgc_ros.records.frame import Frame
from mgc_ros.records.scene import Box, Scene
from mgc_ros.records.tracks import UNKNOWN, Track

CLICK_BOX_METRES = 0.12  # the side of the box round a point that is on no segment
MIN_TRACK_IOU = 0.3  # the least overlap of the target's box with a track's


@dataclass(frozen=True, eq=False)
class Target:
    """The thing that a user asked to follow, in one frame."""

    box: Box | None  # None while lost
    confidence: float
    centre: np.ndarray | None = None  # (3,) metres in the optical frame; None while lost or with no depth
    track_id: int = UNKNOWN  # the track that it coincides with


def box_at(scene: Scene, point: np.ndarray) -> tuple[float, float, float, float]:
    """The box of the segment at a point given in the frame's `frame_id`, or else a small box round the point."""
    frame = scene.frame
    optical = (point - frame.pose[:3, 3]) @ frame.pose[:3, :3]
    u, v = frame.camera.project(optical) + 0.5 if optical[2] > 0 else (-1, -1)
    if not (0 <= u < scene.labels.shape[1] and 0 <= v < scene.labels.shape[0]):
        raise InputError(f"the point {', '.join(f'{x:.2f}' for x in point)} in {frame.frame_id} is out of view")
    for segment in scene.segments:
        if segment.label == scene.labels[int(v), int(u)]:
            return segment.box
    side = CLICK_BOX_METRES * frame.camera.fx / optical[2]
    return u - side / 2, v - side / 2, side, side


def target_in(frame: Frame, sighting: Sighting, tracks: tuple[Track, ...]) -> Target:
    """The sighting, with its 3-D centre and the id of the track that overlaps it most."""
    if sighting.box is None:
        return Target(None, sighting.confidence)
    left, top, width, height = sighting.box
    x, y = round(left), round(top)
    box = x, y, round(left + width) - x, round(top + height) - y
    middle = centred(sighting.box)
    # The middle half of the box, since its corners mostly show what is behind the target.
    depths = frame.depth[y + box[3] // 4 : y + box[3] - box[3] // 4, x + box[2] // 4 : x + box[2] - box[2] // 4]
    depths = depths[depths > 0]
    centre = frame.camera.lift(middle[0] - 0.5, middle[1] - 0.5, np.median(depths)) if len(depths) else None
    best, track_id = max(((float(overlap(middle, centred(t.segment.box))), t.id) for t in tracks), default=(0, UNKNOWN))
    return Target(box, sighting.confidence, centre, track_id if best >= MIN_TRACK_IOU else UNKNOWN)
