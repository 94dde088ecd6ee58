"""Decide when an unknown tracklet has lasted long enough to be an object, and not a hand or a bad segment.

Evidence is counted in seconds, so the camera's rate does not matter. The durations are set by hand.
"""

import math
from collections.abc import Sequence
from statistics import median

import numpy as np

from mgc_ros.memory.recognition.tracklets import Centres, Presence, Tracklet
from mgc_ros.records.scene import Crop, Segment
from mgc_ros.records.tracks import UNKNOWN, Track
from mgc_ros.support.stamps import SECOND

# The seconds that earn a class: for a thing that was there when the scene came into view; for one that has appeared
# since, as bad segments do; and for one that has moved or is off its support, longer than a hand takes to pause.
FIRST_SEEN, NEWCOMER, HANDLED = 0.19, 1.0, 3.0
DOUBT_APPEARANCES = 6  # a bad segment depends on the viewpoint, so a newcomer's extra wait falls by e over so many
MISSED_WEIGHT = 0.5  # time in which it was not found counts against it
# Seconds between frames. Stamps nearer than the least are no times, and a long pause shows nothing.
MIN_INTERVAL, USUAL_INTERVAL, MAX_INTERVAL = 0.001, 1 / 30, 0.2
MAX_STILL_METRES = 0.04  # the centres of resting objects wander less, but for single frames
MOVED_METRES = 0.1  # what has come so far is handled, even if it then rests
MIN_FLOATING_METRES = 0.06  # from what it stands on to an object's lowest points
LOWEST_SHARE = 0.02  # of its points, so that a few stray ones do not count as touching the table
SAMPLES_PER_SIDE = 32  # along the crop's longer side


class Watch:
    """Weighs the unknown tracklets of one source."""

    def __init__(self) -> None:
        self._stamp: int | None = None
        self._before: list[Tracklet] = []

    def earned(self, stamp: int, tracks: Sequence[Track], tracklets: list[Tracklet]) -> set[Tracklet]:
        """Add a frame, before its tracklets' `last_stamp` is renewed. Gives those that have now earned a class."""
        previous, self._stamp = stamp if self._stamp is None else self._stamp, stamp
        interval = (stamp - previous) / SECOND
        interval = USUAL_INTERVAL if interval < MIN_INTERVAL else min(interval, MAX_INTERVAL)
        goes_on, self._before = not set(self._before).isdisjoint(tracklets), tracklets
        whole = [(track, it) for track, it in zip(tracks, tracklets, strict=True) if not track.segment.partial]
        if all(tracklet.class_id != UNKNOWN for _, tracklet in whole):
            return set()
        centres, earned = {track.id: track.segment.centre.tolist() for track, _ in whole}, set()
        known = [track.segment for track, it in zip(tracks, tracklets, strict=True) if it.class_id != UNKNOWN]
        for track, tracklet in (pair for pair in whole if pair[1].class_id == UNKNOWN):
            presence = tracklet.presence
            if track.id in presence.centres:
                missed = max(previous - tracklet.last_stamp, 0) / SECOND
                presence.seconds = max(presence.seconds - MISSED_WEIGHT * missed, 0) + interval
                _follow(presence, track.id, centres)
            else:
                presence.centres, presence.newcomer = centres, goes_on
            if not (tracklet.held and presence.seconds >= _needed(tracklet)):
                continue
            if presence.seconds >= HANDLED or rests(tracklet, known):
                presence.seconds = 0  # if it gets no class, as when learning is off, it has to earn one again
                earned.add(tracklet)
        return earned


def _needed(tracklet: Tracklet) -> float:
    """The seconds that it must last, if it rests."""
    if tracklet.after_jump:
        return NEWCOMER
    doubt = tracklet.presence.newcomer * math.exp((1 - tracklet.changes) / DOUBT_APPEARANCES)
    return FIRST_SEEN + (NEWCOMER - FIRST_SEEN) * doubt


def rests(tracklet: Tracklet, known: Sequence[Segment] = ()) -> bool:
    """Whether it has stayed in place, and its latest view shows it on its support or on one of the `known` things."""
    presence, view = tracklet.presence, tracklet.held[-1]
    if presence.moved or presence.shift > MAX_STILL_METRES:
        return False
    if (plane := view.crop.plane) is None:
        return True
    if presence.measured is not view:
        presence.measured, presence.clearance = view, _clearance(view.crop)
    if presence.clearance < MIN_FLOATING_METRES:
        return True
    for other in known:
        offset = view.track.segment.centre - other.centre
        over = offset @ offset - (offset @ plane[:3]) ** 2 < other.size[:2] @ other.size[:2] / 4
        if (
            over
            and abs(presence.clearance - other.centre @ plane[:3] - plane[3] - other.size[2] / 2) < MAX_STILL_METRES
        ):
            return True
    return False


def _follow(presence: Presence, track_id: int, now: Centres) -> None:
    """A shift in the picture is the camera's, unless the thing has also moved against most others."""
    before = presence.centres
    then, here = before[track_id], now[track_id]
    if (shift := math.dist(then, here)) > MAX_STILL_METRES:
        others = before.keys() & now.keys() - {track_id}
        changes = [abs(math.dist(now[it], here) - math.dist(before[it], then)) for it in others]
        shift = median(changes or [0])
        if not changes and len(now) > 1:  # all that it was measured against has gone
            presence.centres = now
    presence.moved |= min(presence.shift, shift) > MOVED_METRES
    presence.shift = shift


def _clearance(crop: Crop) -> float:
    """The height of its lowest points above its support; 0 if that is not known."""
    if crop.depth is None or crop.camera is None or crop.plane is None:
        return 0
    step = 1 + max(crop.mask.shape) // SAMPLES_PER_SIDE
    sample = np.s_[::step, ::step]
    v, u = np.nonzero(crop.mask[sample] & (crop.depth[sample] > 0))
    if not len(u):
        return 0
    heights = crop.camera.lift(u * step, v * step, crop.depth[sample][v, u]) @ crop.plane[:3]
    return float(np.sort(heights)[int(LOWEST_SHARE * len(u))] + crop.plane[3])
