"""Decide by the "is an object" model which merged regions are objects, and which of those are partial or in doubt."""

import numpy as np

from mgc_ros.segmentation.jit import allocating_helper, fastmath_helper, fastmath_kernel
from mgc_ros.segmentation.merging.graph import Graph
from mgc_ros.segmentation.merging.inputs import (
    append,
    colour_difference,
    compress,
    describe_region,
    overhang,
    share,
)
from mgc_ros.segmentation.merging.network import MAX_WIDTH, Network, log_odds
from mgc_ros.segmentation.merging.region_features import RegionFeatures

MIN_PIXELS = 25  # on the grid
FLAT_SHARE, FLAT_HEIGHT = 0.7, 0.011  # what `flat_objects` means: this share as low as the support, or all this low (m)
TALL_HEIGHT = 0.04  # metres: high enough to cast a shadow that could pass for a thing
TWIN_AREA_RATIO, TWIN_COLOUR_DISTANCE = 2.0, 30.0  # within these, two regions may be parts of one pattern
PARTIAL_COVERED_SHARE = 0.2  # share of an outline behind other things, from which an object counts as largely covered
PARTIAL_BORDER_SHARE = 0.04  # share of an outline at the image's border, from which more than a corner is missing
SURE_LOG_ODDS = 2.1  # a chance of 4 in 5. A false class costs far more than a false box, so less is not learned from
# Each is a sum along the boundaries with other regions, but for the last.
CONTACTS = np.dtype(
    [
        (name, np.float64)
        for name in (
            "length",
            "near",  # close enough in space to be attached
            "covered",  # behind the other region
            "covering",
            "with_larger",
            "with_outside",  # with regions that lie outside the support's outline
            "same_object",  # the greatest probability that a larger neighbour is of the same object
        )
    ]
)


@fastmath_kernel
def select_objects(
    graph: Graph, roots: np.ndarray, scores: np.ndarray, is_object: Network, flat_objects: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each region's object, from 1, or 0 for none; and for each object, its region and whether it is partial."""
    candidates, contacts = find_candidates(graph, roots), measure_contacts(graph, scores)
    objects, partial, count = np.zeros(len(roots), np.uint16), np.empty(len(candidates), np.bool_), 0
    kept, inputs, spare = candidates.copy(), np.empty(MAX_WIDTH, np.float32), np.empty(MAX_WIDTH, np.float32)
    for label in candidates:
        region = graph.regions[label]
        object_inputs(graph, label, candidates, contacts, inputs)
        odds = log_odds(is_object, inputs, spare)
        if odds > 0 and (flat_objects or not is_flat(region)):
            cut_off = region.edge_at_image_border > PARTIAL_BORDER_SHARE * region.edge
            covered = contacts[label].covered > PARTIAL_COVERED_SHARE * region.edge
            partial[count] = cut_off or covered or odds < SURE_LOG_ODDS
            kept[count], objects[label], count = label, count + 1, count + 1
    for label in range(len(roots)):
        objects[label] = objects[roots[label]]
    return objects, kept[:count], partial[:count]


@fastmath_helper
def is_flat(region: RegionFeatures) -> bool:
    return region.flat >= FLAT_SHARE * region.measured or region.top < FLAT_HEIGHT


@allocating_helper
def find_candidates(graph: Graph, roots: np.ndarray) -> np.ndarray:
    """The merged regions that are large enough to judge."""
    candidates, count = np.empty(len(roots), np.int64), 0
    for label in range(1, len(roots)):
        candidates[count] = label
        count += roots[label] == label and graph.regions[label].pixels >= MIN_PIXELS
    return candidates[:count]


@allocating_helper
def measure_contacts(graph: Graph, scores: np.ndarray) -> np.ndarray:
    """A `CONTACTS` record for each region. `scores` are the boundaries' log odds of "same object"."""
    regions, pairs, boundaries = graph
    contacts = np.zeros(len(regions), CONTACTS)
    for row in range(len(pairs)):
        for side in range(2 if pairs[row, 0] else 0):
            own, other, boundary = contacts[pairs[row, side]], regions[pairs[row, 1 - side]], boundaries[row]
            own.length += boundary.length
            own.near += boundary.near
            own.covered += boundary.first_nearer if side else boundary.second_nearer
            own.covering += boundary.second_nearer if side else boundary.first_nearer
            own.with_outside += boundary.length * share(other.samples - other.inside, other.samples)
            if other.pixels > regions[pairs[row, side]].pixels:
                own.with_larger += boundary.length
                own.same_object = max(own.same_object, 1 / (1 + np.exp(-max(scores[row], -20.0))))
    return contacts


@fastmath_helper
def object_inputs(graph: Graph, label: int, candidates: np.ndarray, contacts: np.ndarray, inputs: np.ndarray) -> int:
    """Write the inputs of "is an object" for a merged region, and give their count."""
    region, own = graph.regions[label], contacts[label]
    twins, flat_others, from_tall, known = 0.0, 0.0, 1.0, 1.0 * (region.samples > 0)
    for index in candidates:
        other = graph.regions[index]
        if index == label:
            continue
        flat_others += is_flat(other)
        if other.top > TALL_HEIGHT and known:
            from_tall = min(from_tall, overhang(region, other))
        if is_flat(region) and is_flat(other):
            brighter, hue = colour_difference(region, other)
            like_sized = max(region.area, other.area) < TWIN_AREA_RATIO * min(region.area, other.area)
            twins += like_sized and abs(brighter) + hue < TWIN_COLOUR_DISTANCE
    context = (
        compress(twins, 4.0),
        compress(flat_others, 10.0) * is_flat(region),
        compress(from_tall),
        share(own.length, region.edge),
        share(own.near, region.edge),
        share(own.covered, region.edge),
        share(own.covering, region.edge),
        share(own.with_larger, region.edge),
        share(own.with_outside, region.edge),
        np.sqrt(own.same_object),
        share(region.hidden, region.samples),
        share(region.edge_behind_wall, region.edge),
        share(region.like_wall, region.edge_into_wall + region.edge_behind_wall + 2),
        share(region.like_backdrop, region.edge),
        compress(share(region.level, region.samples), 0.3),
        known * compress(-region.minus_min_inset),
        known * compress(region.max_inset, 0.2),
        known * compress(region.top / max(region.depth, 0.1) ** 2, 0.01),  # depth errors grow with its square
        known * compress(region.top, 0.3),
        known * compress(max(region.right + region.minus_left, region.back + region.minus_front), 0.3),
        compress(max(region.depth, 0.0), 1.0),
    )
    return append(inputs, append(inputs, 0, describe_region(region)), context)
