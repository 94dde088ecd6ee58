"""Decide which instance each sighting shows, by its place, its track, its class and the fused shape."""

from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mgc_ros.memory.instances.catalogue import Catalogue
from mgc_ros.memory.instances.entry import DRIFT_METRES, GOOD_OVERLAP, MAX_SEEN_THROUGH, Entry, is_recoloured
from mgc_ros.memory.instances.geometry.fusion import Fit
from mgc_ros.memory.instances.geometry.poses import beyond_box, length
from mgc_ros.memory.instances.geometry.visibility import DepthView
from mgc_ros.memory.instances.sightings import Sighting, is_larger, is_like
from mgc_ros.memory.storage.map.map_entries import Submap
from mgc_ros.records import UNKNOWN
from mgc_ros.records.instances import GONE

MAX_STEP_METRES = 0.25  # that a tracked thing may move in one frame
SAME_TRACK, SAME_CLASS, OVERLAP, SAME_SIZE, IN_PLACE = 0.03, 0.03, 0.03, 0.04, 0.02  # worth so many metres of distance


class Match(NamedTuple):
    sighting: Sighting
    entry: Entry
    fit: Fit


def associate(
    catalogue: Catalogue,
    submap: Submap,
    sightings: Sequence[Sighting],
    followed: Mapping[int, Entry],
    waiting: Container[Entry],
    view: DepthView,
) -> tuple[list[Match], list[Sighting]]:
    """The matches, and the sightings that show something new. Others are pieces of known things, or several in one.

    `followed` gives, by track id, the instances that this camera has just seen. Those that are `waiting` for their
    track's turn are given to no other.
    """
    options, explained = [], set()
    for sighting, nearby in zip(sightings, catalogue.near(submap, sightings, DRIFT_METRES), strict=True):
        own = followed.get(sighting.track.id)
        for entry in nearby if own is None or own in nearby else [*nearby, own]:
            distance = length(sighting.centre - entry.centre)
            if not ((entry is own and distance < MAX_STEP_METRES * sighting.frames) or touches(sighting, entry)):
                continue
            fit, in_place = entry.fit(sighting), entry.located and entry.state != GONE
            same_class = catalogue.same_class(entry.class_id, sighting.label.class_id)
            if _may_be(catalogue, sighting, entry, fit, same_class, entry is own, view):
                reasons = SAME_TRACK * (entry is own) + SAME_CLASS * same_class + OVERLAP * fit.overlap
                reasons += SAME_SIZE * is_like(sighting.size, entry.size) + IN_PLACE * in_place
                if entry not in waiting:
                    options.append((distance - reasons, Match(sighting, entry, fit)))
                if in_place and lies_on(fit):
                    explained.add(sighting)
    matches: list[Match] = []
    taken: set[Sighting | Entry] = set()
    for _, match in sorted(options, key=lambda option: option[0]):
        if taken.isdisjoint(match[:2]):
            matches.append(match)
            taken.update(match[:2])
    return matches, [sighting for sighting in sightings if sighting not in explained and sighting not in taken]


def touches(sighting: Sighting | Entry, entry: Entry) -> bool:
    """Whether the centre of either box lies in the other, but for drift."""
    return (
        beyond_box(sighting.centre, entry.pose, entry.size) < DRIFT_METRES / 2
        or beyond_box(entry.centre, sighting.pose, sighting.size) < DRIFT_METRES / 2
    )


def lies_on(fit: Fit) -> bool:
    return fit.overlap >= GOOD_OVERLAP and not is_recoloured(fit) and length(fit.shift) < DRIFT_METRES


def _may_be(
    catalogue: Catalogue, sighting: Sighting, entry: Entry, fit: Fit, same_class: bool, tracked: bool, view: DepthView
) -> bool:
    if same_class:
        return True
    told = sighting.label.class_id
    if catalogue.snapshot.registry.are_apart(entry.class_id, told) and not sighting.partial:
        return False
    if is_recoloured(fit):
        return tracked and UNKNOWN in (told, entry.class_id)
    if tracked:
        return True
    if not sighting.partial and entry.class_id != UNKNOWN and catalogue.namesakes(told):
        # It is told to be another thing in the map, so the two may have changed places. But a younger class with no
        # name has more likely been a split from that one.
        return entry.class_id > told and not catalogue.snapshot.registry.classes.name(entry.class_id) and lies_on(fit)
    like = is_like(sighting.size, entry.size)
    if not entry.located or entry.state == GONE:
        return like and lies_on(fit)
    if np.count_nonzero(entry.seen_through(fit, view)) > MAX_SEEN_THROUGH * len(entry.shape.points):
        return False
    if like or lies_on(fit):
        return True
    # A much larger segment holds the thing only if some of it lies on the shape; else it covers the thing.
    return (
        fit.overlap >= GOOD_OVERLAP / 2
        and length(fit.shift) < DRIFT_METRES / 2
        and not is_larger(entry.size, sighting.size)
    )
