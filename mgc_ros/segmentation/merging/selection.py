"""Decide which merged regions are objects on the table, and which of those are only partly in view."""

import numpy as np

from mgc_ros.segmentation.jit import allocating_helper, fastmath_helper
from mgc_ros.segmentation.merging.region_features import RegionFeatures
from mgc_ros.segmentation.merging.rules import HANDLE_AREA, LOW_OBJECT_HEIGHT, overhang

MIN_PIXELS, MIN_FLAT_PIXELS = 25, 40
MAX_WARP = 0.022  # metres by which a sensor may lift a patch of bare table, at a depth of 1 m
MIN_FLAT_CONTRAST = 25  # mean log colour contrast around a flat object; shadows and reflections have less
CABLE_OUTLINE_PIXELS = 200  # a thin flat region with a longer outline is a cable, a crack or a pattern
MAX_OVERHANG = 0.03  # metres
MAX_HIDDEN_TABLE = 0.3  # metres of table that a pile may hide
WALL_LENGTH, WALL_DEPTH = 0.25, 0.06  # metres
FLOATING_HEIGHT = 0.05  # metres
PARTIAL_COVERED_SHARE = 0.2  # share of an outline behind other things, from which an object counts as largely covered
PARTIAL_BORDER_SHARE = 0.04  # share of an outline at the image's border, from which more than a corner is missing


@fastmath_helper
def is_flat_object(region: RegionFeatures, touching: float) -> bool:
    """A flat object is known only by its colour, so it must lie clear of all else and have a sharp outline."""
    clear = (
        region.edge_on_table > 0.88 * region.edge
        and region.edge_at_image_border == 0
        and region.inside >= region.samples / 2
    )
    crisp = region.contrast > MIN_FLAT_CONTRAST * (1.8 if touching > 3 else 1) * region.edge_on_table
    return (
        clear
        and crisp
        and region.pixels >= MIN_FLAT_PIXELS
        and region.edge <= min(max(region.pixels, CABLE_OUTLINE_PIXELS), 1.5 * region.pixels)
    )


@fastmath_helper
def is_bare_table(region: RegionFeatures) -> bool:
    """Is it the table's rim, or a low bulge of the table's colour? Sensors warp the image's corners the most."""
    warp = MAX_WARP * max(region.depth, 1) * (1.5 if region.edge_at_image_border else 1)
    bulge = (
        region.top < warp and region.height < warp / 2 * region.samples and region.colour_outlier < region.measured / 2
    )
    at_outline = region.edge_at_image_border > 0 or (
        region.flat > region.measured / 2 and region.inside < region.samples / 2
    )
    rim = at_outline and region.top < LOW_OBJECT_HEIGHT and region.max_inset < WALL_DEPTH
    return bulge or rim


@fastmath_helper
def is_wall(region: RegionFeatures) -> bool:
    """Is it a bit of wall or furniture along the table's edge, too small to have been removed as a plane?"""
    length = max(region.right + region.minus_left, region.back + region.minus_front)
    if (
        region.edge_at_image_border
        and region.max_inset < WALL_DEPTH
        and length > WALL_LENGTH
        and region.top > FLOATING_HEIGHT
    ):
        return True
    outlying = region.inside < 0.3 * region.samples or (region.edge_at_base == 0 and region.max_inset < 2 * WALL_DEPTH)
    return outlying and region.edge_into_wall > 0.1 * region.edge


@fastmath_helper
def is_over_table(region: RegionFeatures) -> bool:
    """Is it well within the table's outline, at its edge, or behind a pile that hides the table there?"""
    if region.inside >= 0.1 * region.samples or (
        region.hidden > region.samples / 2 and region.max_inset > -MAX_HIDDEN_TABLE
    ):
        return True
    grounded = region.edge_at_image_border == 0 or region.edge_at_base > 0.05 * region.edge
    return grounded and region.max_inset > (-MAX_OVERHANG if -region.minus_bottom < MAX_OVERHANG else 0)


@fastmath_helper
def is_shadow(region: RegionFeatures, region_features: np.ndarray) -> bool:
    """Does it lie flat at the foot of something tall, as that thing's shadow or reflection would?"""
    if region.top > MAX_WARP / 2:
        return False
    for index in range(len(region_features)):
        if (
            region_features[index].top > FLOATING_HEIGHT
            and region_features[index].edge_at_base
            and overhang(region, region_features[index]) < MAX_OVERHANG
        ):
            return region.measured > 0
    return False


@fastmath_helper
def is_object(region: RegionFeatures, touching: float, supported: bool, flat_objects: bool) -> bool:
    if region.pixels < MIN_PIXELS:
        return False
    if region.flat >= 0.7 * region.measured or region.top < MAX_WARP / 2:
        if not (flat_objects and is_flat_object(region, touching)):
            return False
        if region.measured == 0:
            return True
    floating = -region.minus_bottom > FLOATING_HEIGHT and region.area < HANDLE_AREA and not supported
    return is_over_table(region) and not (floating or is_bare_table(region) or is_wall(region))


@allocating_helper
def select_objects(
    region_features: np.ndarray, roots: np.ndarray, pairs: np.ndarray, boundaries: np.ndarray, flat_objects: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each region's object, from 1, or 0 for none; and for each object, its region and whether it is partial."""
    touching, attached, covered = (
        np.zeros(len(region_features)),
        np.zeros(len(region_features)),
        np.zeros(len(region_features)),
    )
    for row in range(len(pairs)):
        boundary = boundaries[row]
        for side in range(2):
            touching[pairs[row, side]] += boundary.length
            attached[pairs[row, side]] += boundary.near
            covered[pairs[row, side]] += boundary.first_nearer if side else boundary.second_nearer
    objects, count = np.zeros(len(region_features), np.uint16), 0
    kept, partial = np.empty(len(region_features), np.int64), np.empty(len(region_features), np.bool_)
    for region_id in range(1, len(region_features)):
        region = region_features[region_id]
        if roots[region_id] != region_id:
            objects[region_id] = objects[roots[region_id]]
        elif is_object(
            region, touching[region_id], attached[region_id] + covered[region_id] > 0.2 * region.edge, flat_objects
        ) and not is_shadow(region, region_features):
            kept[count], partial[count] = (
                region_id,
                region.edge_at_image_border > PARTIAL_BORDER_SHARE * region.edge
                or covered[region_id] > PARTIAL_COVERED_SHARE * region.edge,
            )
            count += 1
            objects[region_id] = count
    return objects, kept[:count], partial[:count]
