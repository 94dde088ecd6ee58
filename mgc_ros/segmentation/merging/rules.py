"""The rules that decide whether two regions belong to one object.

In each rule, `share` is the fraction of the smaller region's outline that the two have in common.
"""

import numpy as np

from mgc_ros.segmentation.jit import fastmath_helper
from mgc_ros.segmentation.merging.boundary_features import BoundaryFeatures
from mgc_ros.segmentation.merging.region_features import COLOUR_BINS, RegionFeatures

# The reasons to merge two regions, weakest first. The strongest in the scene is acted on first.
APART, IN_LINE, CLUTTER, HANDLE, LID, VESSEL, FLAT, HOLES, BRIDGED, FRAGMENT, CONVEX = range(11)
MAX_TIE_BREAK = 0.99  # the largest fraction that is added to rank pairs with the same reason
FRAGMENT_AREA = 0.0012  # m²: a knob or a bottle's cap
FRAGMENT_PIXELS = 40
HANDLE_AREA = 0.003  # m²: a handle or a spout
BRIM_AREA = 0.012  # m²
MAX_HANDLE_OVERHANG = 0.05  # metres
LOW_OBJECT_HEIGHT = 0.03  # metres. On lower things, creases are mostly noise
BOWL_CURVATURE = 3.0  # 1/m: the inside of a bowl is more curved than this
SIZE_TOLERANCE, RIM_TOLERANCE = 0.015, 0.02  # metres
LID_THICKNESS = 0.035  # metres
STANDING_SHARE = 0.15  # a region with this share of its outline rising from the table stands by itself
SPARSE_SHARE, ROUGH_SHARE = 0.6, 0.4  # shares of a region's pixels that have depth, and that are smooth
RELATED_COLOURS, ALIKE_COLOURS = 0.35, 0.7  # values of `colour_similarity`


@fastmath_helper
def curvature(region: RegionFeatures) -> float:
    """In 1/m, negative if hollow: how fast the normals spread with position."""
    n = np.float64(region.smooth)
    if n < 5:
        return 0.0
    x, y, z = region.px / n, region.py / n, region.pz / n
    return (
        (region.np - x * region.nx - y * region.ny - z * region.nz)
        / n
        / max(region.pp / n - x * x - y * y - z * z, 1e-5)
    )


@fastmath_helper
def colour_similarity(a: RegionFeatures, b: RegionFeatures) -> float:
    """The Bhattacharyya coefficient of their colours."""
    shared, total_a, total_b = 0.0, 0.0, 0.0
    for i in range(COLOUR_BINS):
        shared += np.sqrt(a.colours[i] * b.colours[i])
        total_a, total_b = total_a + a.colours[i], total_b + b.colours[i]
    return shared / np.sqrt(max(total_a * total_b, 1.0))


@fastmath_helper
def overhang(region: RegionFeatures, other: RegionFeatures) -> float:
    """How far the first reaches past the bounds of the second, sideways or upwards, in metres."""
    sideways = max(region.right - other.right, region.minus_left - other.minus_left)
    return max(sideways, region.back - other.back, region.minus_front - other.minus_front, region.top - other.top)


@fastmath_helper
def is_vessel(inner: RegionFeatures, outer: RegionFeatures, length: float, outer_nearer: float) -> bool:
    """Is `inner` the inside of `outer`? What lies in a bowl is ringed by it and bulges, and so is left out."""
    if length < 0.15 * min(inner.edge, outer.edge):
        return False
    if length > 0.75 * inner.edge and inner.top < outer.top - 0.01 and curvature(inner) < BOWL_CURVATURE:
        return inner.top + inner.minus_bottom < RIM_TOLERANCE or curvature(outer) < -BOWL_CURVATURE  # its floor
    level_rims = abs(inner.top - outer.top) < RIM_TOLERANCE
    nested = overhang(outer, inner) < RIM_TOLERANCE
    if curvature(inner) > -BOWL_CURVATURE:  # it may have taken in part of the outside already
        return nested and level_rims and length > 0.3 * outer.edge and colour_similarity(inner, outer) > ALIKE_COLOURS
    if level_rims and curvature(outer) < -BOWL_CURVATURE:
        return True
    if length > 0.75 * outer.edge:
        return False
    # A flared bowl hides the upper part of its own outside.
    flared = (
        nested and outer.top + inner.minus_bottom > SIZE_TOLERANCE and outer.minus_bottom > inner.minus_bottom - 0.005
    )
    return flared or (level_rims and outer_nearer > 0.2 * length)


@fastmath_helper
def is_rim(rim: RegionFeatures, floor: RegionFeatures, length: float) -> bool:
    """From straight above, a mug's walls return no depth, and leave its rim hanging over the edge of its floor."""
    hanging = floor.top < LOW_OBJECT_HEIGHT < rim.top - floor.top and rim.edge_at_base == 0 and rim.area < HANDLE_AREA
    sideways = max(rim.right - floor.right, rim.minus_left - floor.minus_left)
    around = 0 < max(sideways, rim.back - floor.back, rim.minus_front - floor.minus_front) < MAX_HANDLE_OVERHANG
    return (
        hanging
        and around
        and length > 0.25 * min(rim.edge, floor.edge)
        and colour_similarity(rim, floor) > ALIKE_COLOURS
    )


@fastmath_helper
def is_lid(lid: RegionFeatures, body: RegionFeatures) -> bool:
    thickness = lid.top + lid.minus_bottom
    fits = max(abs(lid.right - body.right), abs(lid.minus_left - body.minus_left)) < SIZE_TOLERANCE
    thin = thickness < LID_THICKNESS and body.top + body.minus_bottom > 3 * thickness
    return fits and thin and abs(body.top + lid.minus_bottom) < LID_THICKNESS


@fastmath_helper
def is_handle(small: RegionFeatures, body: RegionFeatures, share: float, near: float, colour_edge: float) -> bool:
    """Is it a handle, a cap or a brim of `body`, though a crease or a step lies between them?"""
    alike, stands = colour_similarity(small, body) > ALIKE_COLOURS, small.edge_at_base > STANDING_SHARE * small.edge
    if small.area < HANDLE_AREA:
        if near > 0.5 and (colour_edge < 0.3 or share > 0.5 or (alike and not stands)):
            return True
        if share > 0.25 and near > 0.3 and is_cap(small, body):
            return True
    if (
        small.area < FRAGMENT_AREA
        and share > 0.25
        and alike
        and small.edge_at_base == 0
        and overhang(small, body) < MAX_HANDLE_OVERHANG
    ):
        return True
    return (
        small.area < BRIM_AREA
        and small.top < body.top / 2
        and share > 0.25
        and near > 0.8
        and colour_edge < 0.3
        and alike
    )


@fastmath_helper
def is_cap(small: RegionFeatures, body: RegionFeatures) -> bool:
    """Is it high up on something taller than wide, as the cap or the grip of a bottle is?"""
    height = body.top + body.minus_bottom
    return height > body.right + body.minus_left and body.top + small.minus_bottom < height / 2


@fastmath_helper
def is_rough(region: RegionFeatures) -> bool:
    return region.smooth * region.measured < ROUGH_SHARE * region.samples * region.pixels


@fastmath_helper
def is_in_line(small: RegionFeatures, large: RegionFeatures, boundary: BoundaryFeatures) -> bool:
    """Are these the two ends of something that is covered in the middle? Equal heights halve the evidence needed."""
    needed = max(7, boundary.misaligned, 2 * boundary.length, 0.05 * small.edge)
    level = abs(small.top - large.top) < SIZE_TOLERANCE
    return boundary.aligned > (needed / 2 if level else needed) and colour_similarity(small, large) > RELATED_COLOURS


@fastmath_helper
def flat_merge_score(flat: RegionFeatures, raised: RegionFeatures, boundary: BoundaryFeatures, share: float) -> float:
    """`flat` is known by colour alone: the middle of a plate, the blade of a knife, or else a shadow."""
    ringed, colour_edge = boundary.length / flat.edge, boundary.colour_edge / boundary.length
    if ringed > 0.6 or (ringed > 0.25 and colour_edge < 0.3):
        return HOLES + min(ringed, MAX_TIE_BREAK)
    bump = raised.top < LOW_OBJECT_HEIGHT and (raised.area < HANDLE_AREA or ringed > 0.2)
    if boundary.flat_beside_low > boundary.length / 2 and (bump or (colour_edge < 0.5 and boundary.length >= 6)):
        return FLAT + share
    return APART


@fastmath_helper
def merge_score(
    small: RegionFeatures, large: RegionFeatures, boundary: BoundaryFeatures, small_nearer: float, large_nearer: float
) -> float:
    """The best reason to merge two regions, plus a fraction that ranks pairs with the same reason."""
    length = boundary.length
    if length == 0:
        return IN_LINE if is_in_line(small, large, boundary) else APART
    share, colour_edge, near = (
        min(length / small.edge, MAX_TIE_BREAK),
        boundary.colour_edge / length,
        boundary.near / length,
    )
    if boundary.convex > max(length / 2, 2):
        return CONVEX + (2 * boundary.convex - length) / (length + 10)
    if min(small.measured, large.measured) == 0:
        return HOLES + share if share > 0.25 else APART
    sparse = min(small.measured / small.pixels, large.measured / large.pixels) < SPARSE_SHARE
    if sparse and boundary.across_hole > 0.6 * length and colour_edge < 0.4 and share > 0.15:
        return HOLES + share
    if is_rim(small, large, length) or is_rim(large, small, length):
        return VESSEL + share
    stands = small.edge_at_base > STANDING_SHARE * small.edge
    if boundary.flat_beside_low + boundary.flat_beside_tall > length / 2:
        flat, raised = (small, large) if small.flat / small.measured > large.flat / large.measured else (large, small)
        reason = flat_merge_score(flat, raised, boundary, share)
        if reason or flat.top < SIZE_TOLERANCE:
            return reason
    elif near > 0 and (
        small.measured < FRAGMENT_PIXELS or (small.area < FRAGMENT_AREA and (share > 0.25 or not stands))
    ):
        return FRAGMENT + min((boundary.near + 2 * boundary.convex) / small.edge / 3, MAX_TIE_BREAK)
    continuous = (boundary.convex + boundary.bridged + boundary.groove * (colour_edge < 0.5)) / (
        length - boundary.unclear / 2
    )
    if continuous > 0.5 and share > 0.15:
        return BRIDGED + min(continuous, MAX_TIE_BREAK)
    if max(small.top, large.top) < LOW_OBJECT_HEIGHT + 0.01 and colour_edge < 0.5 and share > 0.1 and near > 0.5:
        return FLAT + share
    if is_vessel(small, large, length, large_nearer + boundary.flat_beside_tall):
        return VESSEL + share
    if is_vessel(large, small, length, small_nearer + boundary.flat_beside_tall):
        return VESSEL + share
    if near > 0.5 and share > 0.25 and (is_lid(small, large) or is_lid(large, small)):
        return LID
    if is_handle(small, large, share, near, colour_edge):
        return HANDLE
    stepped = small_nearer + large_nearer > 0.9 * length
    if is_rough(small) and not stands and near > 0.3 and ((share > 0.2 and not stepped) or is_rough(large)):
        return CLUTTER + near * share
    return IN_LINE if is_in_line(small, large, boundary) else APART
