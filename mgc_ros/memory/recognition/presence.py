"""Weigh the evidence that an unknown tracklet is an object that stays, and not a passing hand or a bad segment."""

import numpy as np

from mgc_ros.memory.recognition.tracklets import Tracklet
from mgc_ros.records.scene import Crop
from mgc_ros.records.tracks import UNKNOWN, View
from mgc_ros.support.stamps import SECOND

# What one whole frame adds to the evidence, of which a class takes 1. They are set by hand. At 30 Hz a thing at rest
# waits a sixth of a second, what follows a jump one second, and what moves longer than a hand takes to pass.
AT_REST, AFTER_JUMP, IN_MOTION = 0.201, 0.034, 0.0112
# A bad segment lasts as long as the viewpoint that causes it, however many frames the camera takes in that time.
MIN_NEWCOMER_SECONDS = 0.6
MOTION_FADING, MAX_RESTING_MOTION = 0.6, 0.3  # motion counts for three frames, since a noisy centre looks like it too
MAX_STILL_METRES = 0.025  # the centres of resting objects wander less
MIN_FLOATING_METRES = 0.06  # from the table to an object's lowest points
LOWEST_SHARE = 0.02  # of its points, so that a few stray ones do not count as touching the table
SAMPLES_PER_SIDE = 32  # along the crop's longer side


def weigh(tracklet: Tracklet, track_id: int, centres: dict[int, np.ndarray], frame: list[Tracklet]) -> bool:
    """Add a frame, given its tracklets and its whole tracks' centres. True if this one has now earned a class."""
    tracklet.motion *= MOTION_FADING
    if moved := _moves(track_id, tracklet.centres, centres):
        tracklet.motion = 1
        tracklet.presence = min(tracklet.presence, max(tracklet.presence - AT_REST, IN_MOTION * tracklet.frames))
    if moved or track_id not in tracklet.centres:
        tracklet.centres = centres
    tracklet.presence += IN_MOTION if not rests(tracklet) else AFTER_JUMP if tracklet.after_jump else AT_REST
    if tracklet.presence < 1 or not tracklet.held or _is_newcomer(tracklet, frame):
        return False
    tracklet.presence = 0  # if it gets none, as when learning is off, it has to earn one again
    return True


def note_view(tracklet: Tracklet, view: View) -> None:
    tracklet.floating = _floats(view.crop)


def rests(tracklet: Tracklet) -> bool:
    return tracklet.motion < MAX_RESTING_MOTION and not tracklet.floating


def _is_newcomer(tracklet: Tracklet, frame: list[Tracklet]) -> bool:
    """Whether it has only just appeared among known things that were there before it, as bad segments do."""
    young = tracklet.last_stamp - tracklet.first_stamp < MIN_NEWCOMER_SECONDS * SECOND
    return young and any(other.class_id != UNKNOWN and other.first_stamp < tracklet.first_stamp for other in frame)


def _moves(track_id: int, before: dict[int, np.ndarray], now: dict[int, np.ndarray]) -> bool:
    """Whether it has moved both in the picture and against most other things, which no camera motion explains."""
    if track_id not in before or np.linalg.norm(now[track_id] - before[track_id]) < MAX_STILL_METRES:
        return False
    others = [other for other in now if other != track_id and other in before]
    if not others:
        return False
    spans = [
        np.linalg.norm([centres[other] - centres[track_id] for other in others], axis=1) for centres in (before, now)
    ]
    return bool(np.mean(np.abs(spans[1] - spans[0]) > MAX_STILL_METRES) > 0.5)


def _floats(crop: Crop) -> bool:
    if crop.depth is None or crop.camera is None or crop.plane is None:
        return False
    step = 1 + max(crop.mask.shape) // SAMPLES_PER_SIDE
    sample = np.s_[::step, ::step]
    v, u = np.nonzero(crop.mask[sample] & (crop.depth[sample] > 0))
    if not len(u):
        return False
    heights = crop.camera.lift(u * step, v * step, crop.depth[sample][v, u]) @ crop.plane[:3]
    return bool(np.count_nonzero(heights < MIN_FLOATING_METRES - crop.plane[3]) < LOWEST_SHARE * len(u))
