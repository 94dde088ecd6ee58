"""Weigh what a frame shows of the places of the instances that were not sighted in it."""

from collections.abc import Sequence

import numpy as np

from mgc_ros.memory.instances.entry import Entry
from mgc_ros.memory.instances.sightings import Sighting, local
from mgc_ros.memory.instances.visibility import COVERED, PRESENT, RECOLOURED, THROUGH, DepthView, verdicts
from mgc_ros.memory.storage.map_entries import IN_DOUBT
from mgc_ros.records.instances import GONE

GONE_SECONDS = 0.4  # of looking at the empty place
LOOK_SECONDS = 0.03, 0.2  # one look counts for the first more than its time, and that time for the second at most
FLAT_METRES = 0.025  # depth cannot tell a lower thing from its support, so colour does
PROBES = 96
MIN_EMPTY, MAX_LEFT = 0.4, 0.25  # shares: of all its probes, and of the empty ones
SOME_EMPTY = 0.12  # this much of its place seen empty, with next to nothing of it seen, leaves it in doubt


def weigh_absence(
    entry: Entry, view: DepthView, to_camera: np.ndarray, seen: Sequence[tuple[Sighting, Entry]], seconds: float
) -> bool:
    """Update its presence and state, given what has been sighted instead. True if anything has changed."""
    step = -(-len(entry.shape.points) // PROBES)
    points, colours = entry.shape.points[::step], entry.shape.colours[::step]
    upper = points[:, 2] >= min(np.median(points[:, 2]), 0)  # its foot would agree with the bare support
    found = verdicts(view, to_camera @ entry.pose, points[upper], colours[upper])
    shares = (np.bincount(found, minlength=RECOLOURED + 1) / len(found)).tolist()
    if not any(shares[COVERED:]):
        return False
    empty, left = shares[THROUGH], shares[PRESENT] + shares[RECOLOURED]
    others = [other for it, other in seen if (np.abs(local(entry.centre, it.pose)) < it.size / 2 + 0.005).all()]
    arrived = any(other.born_at > entry.seen_at for other in others)
    if entry.size[2] < FLAT_METRES and not others:
        empty, left = empty + shares[RECOLOURED], shares[PRESENT] / 2
    elif arrived and shares[COVERED] < 0.5 and entry.size[2] >= FLAT_METRES:  # another thing has taken its place
        empty, left = empty + left, 0.0
    before = entry.presence, entry.emptiness
    if empty >= MIN_EMPTY and left <= MAX_LEFT * empty:
        entry.emptiness += LOOK_SECONDS[0] + min(seconds, LOOK_SECONDS[1])
        entry.presence = min(entry.presence, IN_DOUBT / 2)
        if entry.emptiness >= GONE_SECONDS:
            entry.state = GONE
    else:
        entry.emptiness = 0.0
        if arrived or (empty >= SOME_EMPTY and empty > left):
            entry.presence = min(entry.presence, IN_DOUBT)
    return before != (entry.presence, entry.emptiness)
