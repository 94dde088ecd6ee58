"""Weigh what a frame shows of the places of the instances that were not sighted in it."""

from collections.abc import Sequence

import numpy as np

from mgc_ros.memory.instances.entry import Entry
from mgc_ros.memory.instances.geometry.poses import beyond_box, carried, inverted
from mgc_ros.memory.instances.geometry.visibility import COVERED, PRESENT, RECOLOURED, THROUGH, DepthView
from mgc_ros.memory.instances.sightings import Sighting
from mgc_ros.memory.storage.map.map_entries import IN_DOUBT
from mgc_ros.records import UNKNOWN

GONE_SECONDS = 0.4  # of looking at the empty place
LOOK_SECONDS = 0.03, 0.2  # one look counts for the first more than its time, and that time for the second at most
WALL_METRES = 0.005  # what covers a thing is at least so much larger
CORE_SHARE, MAX_IN_CORE = 0.7, 0.03  # and no more than the second share of it lies in that much of the thing's box
FRAGMENT_LOOKS = 3
PROBES = 96
MIN_EMPTY, MAX_LEFT = 0.4, 0.25  # shares: of all its probes, and of the empty ones
SOME_EMPTY = 0.1  # this much of its place seen to differ, with little of it seen, leaves it in doubt


def weigh_absence(entry: Entry, view: DepthView, neighbours: Sequence[Entry], seconds: float) -> bool:
    """Update the evidence for it, given the things in view that are near it. True if anything has changed."""
    step = -(-len(entry.shape.points) // PROBES)
    points, colours = entry.shape.points[::step], entry.shape.colours[::step]
    upper = points[:, 2] >= min(
        np.sort(points[:, 2])[len(points) // 2], 0
    )  # its foot would agree with the bare support
    found = view.verdicts(entry.pose, points.compress(upper, axis=0), colours.compress(upper, axis=0))
    shares = (np.bincount(found, minlength=RECOLOURED + 1) / len(found)).tolist()
    if not any(shares[COVERED:]):
        return False
    empty, left = shares[THROUGH], shares[PRESENT] + shares[RECOLOURED] / 2
    holders = [other for other in neighbours if holds(other, entry)]
    arrived = [other for other in holders if other.arrived_at > entry.seen_at]
    if entry.is_flat and not holders:  # only its colour tells
        empty, left = empty + shares[RECOLOURED], shares[PRESENT] / 2
    elif arrived and not entry.is_flat and not any(_can_cover(other, entry) for other in arrived):
        empty, left = sum(shares[COVERED:]), 0.0  # another thing has taken its place
    before = entry.presence, entry.emptiness, entry.displaced
    if shares[PRESENT] < SOME_EMPTY:  # the box of what has come may lack its far half
        reach = min(entry.size[:2]) / 2
        entry.displaced |= any(it.arrived_at > entry.seen_at and holds(it, entry, reach) for it in neighbours)
    if empty >= MIN_EMPTY and left <= MAX_LEFT * empty:
        entry.emptiness += LOOK_SECONDS[0] + min(seconds, LOOK_SECONDS[1])
        entry.presence = min(entry.presence, IN_DOUBT / 2)
    else:
        entry.emptiness = 0.0
        if arrived or shares[THROUGH] + shares[RECOLOURED] > max(SOME_EMPTY, 2 * shares[PRESENT]):
            entry.presence = min(entry.presence, IN_DOUBT)
    return before != (entry.presence, entry.emptiness, entry.displaced)


def holds(box: Sighting | Entry, entry: Entry, margin: float = WALL_METRES) -> bool:
    return beyond_box(entry.centre, box.pose, box.size) < margin


def is_fragment(entry: Entry, neighbours: Sequence[Entry]) -> bool:
    """Whether it was only ever a piece of a thing that is now seen whole."""
    if entry.class_id != UNKNOWN or (entry.whole and entry.looks > FRAGMENT_LOOKS):
        return False
    return any(it.whole and holds(it, entry) and not (entry.whole and _can_cover(it, entry)) for it in neighbours)


def _can_cover(cover: Entry, entry: Entry) -> bool:
    """Whether one thing can hide the other inside it. Of a thing that is not seen whole, that cannot be ruled out."""
    outer, inner = (np.array([*np.sort(it.size[:2]), it.size[2]]) for it in (cover, entry))
    walls = carried(cover.shape.cloud[0], inverted(entry.pose) @ cover.pose)
    through_it = np.mean((np.abs(walls) < CORE_SHARE * entry.size / 2).all(axis=1)) > MAX_IN_CORE
    return not cover.whole or bool((outer > inner + WALL_METRES).all() and not through_it)
