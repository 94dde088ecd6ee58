"""Tell things that stand on the table from hands that pass over it."""

import numpy as np

from mgc_ros.records.scene import Crop

MAX_STILL_METRES = 0.025  # between two checks; the centres of resting objects wander less
MIN_FLOATING_METRES = 0.06  # from the table to an object's lowest points
LOWEST_SHARE = 0.02  # of its points, so that a few stray ones do not count as touching the table
SAMPLES_PER_SIDE = 32  # along the crop's longer side


def moves(track_id: int, before: dict[int, np.ndarray], now: dict[int, np.ndarray]) -> bool:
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


def floats(crop: Crop) -> bool:
    if crop.depth is None or crop.camera is None or crop.plane is None:
        return False
    step = 1 + max(crop.mask.shape) // SAMPLES_PER_SIDE
    sample = np.s_[::step, ::step]
    v, u = np.nonzero(crop.mask[sample] & (crop.depth[sample] > 0))
    if not len(u):
        return False
    heights = crop.camera.lift(u * step, v * step, crop.depth[sample][v, u]) @ crop.plane[:3]
    return bool(np.count_nonzero(heights < MIN_FLOATING_METRES - crop.plane[3]) < LOWEST_SHARE * len(u))
