"""Decide which instance each sighting shows, by its place, its track, its class and the fused shape."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mgc_ros.memory.instances.catalogue import Catalogue
from mgc_ros.memory.instances.entry import GOOD_OVERLAP, MAX_SEEN_THROUGH, Entry, is_recoloured
from mgc_ros.memory.instances.fusion import Fit
from mgc_ros.memory.instances.sightings import Sighting, is_larger, is_like, local
from mgc_ros.memory.instances.visibility import DepthView
from mgc_ros.memory.storage.map.map_entries import Submap
from mgc_ros.records import UNKNOWN
from mgc_ros.records.instances import GONE

DRIFT_METRES = 0.04  # by which a thing may seem to lie beside its place
MAX_STEP_METRES = 0.25  # that a tracked thing may move between two looks
SAME_TRACK, SAME_CLASS, OVERLAP, SAME_SIZE, IN_PLACE = 0.03, 0.03, 0.03, 0.04, 0.02  # worth so many metres of distance


class Match(NamedTuple):
    sighting: Sighting
    entry: Entry
    fit: Fit


def associate(
    catalogue: Catalogue, submap: Submap, sightings: Sequence[Sighting], followed: Mapping[int, Entry], view: DepthView
) -> tuple[list[Match], list[Sighting]]:
    """The matches, and the sightings that show something new. Others are pieces of known things, or several in one.

    `followed` gives, by track id, the instances that this camera has just seen.
    """
    options, explained = [], set()
    for sighting in sightings:
        own = followed.get(sighting.track.id)
        nearby = catalogue.near(submap, sighting.centre, float(sighting.size.max()) / 2 + DRIFT_METRES)
        for entry in dict.fromkeys([*nearby, *([own] if own else [])]):
            distance = float(np.linalg.norm(sighting.centre - entry.centre))
            if not (_touches(sighting, entry) or (entry is own and distance < MAX_STEP_METRES)):
                continue
            fit, in_place = entry.fit(sighting), entry.located and entry.state != GONE
            same_class = catalogue.same_class(entry.class_id, sighting.label.class_id)
            if _may_be(catalogue, sighting, entry, fit, same_class, entry is own, view):
                reasons = SAME_TRACK * (entry is own) + SAME_CLASS * same_class + OVERLAP * fit.overlap
                reasons += SAME_SIZE * is_like(sighting.size, entry.size) + IN_PLACE * in_place
                options.append((distance - reasons, Match(sighting, entry, fit)))
                if in_place and lies_on(fit):
                    explained.add(sighting)
    matches: list[Match] = []
    for _, match in sorted(options, key=lambda option: option[0]):
        if not any(match.sighting is other.sighting or match.entry is other.entry for other in matches):
            matches.append(match)
    explained.update(match.sighting for match in matches)
    return matches, [sighting for sighting in sightings if sighting not in explained]


def _touches(sighting: Sighting, entry: Entry) -> bool:
    """Whether the centre of either box lies in the other, but for drift."""
    return any(
        (np.abs(local(centre, pose)) < size / 2 + DRIFT_METRES / 2).all()
        for centre, pose, size in (
            (sighting.centre, entry.pose, entry.size),
            (entry.centre, sighting.pose, sighting.size),
        )
    )


def lies_on(fit: Fit) -> bool:
    return fit.overlap >= GOOD_OVERLAP and not is_recoloured(fit) and fit.shift @ fit.shift < DRIFT_METRES**2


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
        return False  # it is told to be another thing in the map, so the two may have changed places
    like = is_like(sighting.size, entry.size)
    if not entry.located or entry.state == GONE:
        return like and lies_on(fit)
    if entry.seen_through(fit, view).mean() > MAX_SEEN_THROUGH:
        return False
    if like or lies_on(fit):
        return True
    # A much larger segment holds the thing only if some of it lies on the shape; else it covers the thing.
    return (
        fit.overlap >= GOOD_OVERLAP / 2
        and fit.shift @ fit.shift < DRIFT_METRES**2 / 4
        and not is_larger(entry.size, sighting.size)
    )
