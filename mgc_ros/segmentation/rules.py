"""When two parts are one object, and when a part is an object at all."""

from typing import Any

import numpy as np

from mgc_ros.segmentation.kernel import kernel
from mgc_ros.segmentation.parts import HISTOGRAM

Part = Border = Any  # one record of `parts.PART` or of `borders.BORDER`

# The reasons to join two parts, weakest first. The strongest in the scene is acted on first.
APART, IN_LINE, ROUGH, SAME_COLOUR, LID, VESSEL, FLAT, HOLES, BRIDGED, CHIP, FLUSH = range(11)
CHIP_AREA = 0.0012  # m²: a knob or a bottle's cap
CHIP_PIXELS = 40
LIMB_AREA = 0.003  # m²: a handle or a spout
LOW = 0.03  # metres. On lower things creases are mostly noise
CUPPED = 3.0  # 1/m: the inside of a bowl is more curved than this
SAME_SIZE = 0.015  # metres
SAME_RIM = 0.02  # metres
LID_THICKNESS = 0.035  # metres
MIN_PIXELS = 25
MIN_FLAT_PIXELS = 40
WARP = 0.022  # metres by which a sensor may lift a patch of bare table
CRISP = 25  # tones: the mean contrast round a flat object; shadows and reflections have less
OVERHANG = 0.03  # metres
WALL_LENGTH, WALL_DEPTH = 0.25, 0.06  # metres
HIDDEN_REACH = 0.3  # metres
CABLE = 200
AFLOAT = 0.05  # metres
ASIM = 0.35
HUGSEAM = 0.3
BR = 0.5
ROUGHNESS = 0.4


@kernel
def curvature(part: Part) -> float:
    """In 1/m, negative if hollow: how fast the normals spread with position."""
    n = np.float64(part.smooth)
    if n < 5:
        return 0.0
    x, y, z = part.px / n, part.py / n, part.pz / n
    return (part.np - x * part.nx - y * part.ny - z * part.nz) / n / max(part.pp / n - x * x - y * y - z * z, 1e-5)


@kernel
def likeness(a: Part, b: Part) -> float:
    """The Bhattacharyya coefficient of their colours."""
    shared, total_a, total_b = 0.0, 0.0, 0.0
    for i in range(HISTOGRAM):
        shared += np.sqrt(a.colours[i] * b.colours[i])
        total_a, total_b = total_a + a.colours[i], total_b + b.colours[i]
    return shared / np.sqrt(max(total_a * total_b, 1.0))


@kernel
def is_vessel(inner: Part, outer: Part, length: float, outer_nearer: float) -> bool:
    """Is `inner` the hollow inside of `outer`? What lies in a bowl is ringed by it, and so is left out."""
    if curvature(inner) > -CUPPED or length < 0.15 * min(inner.edge, outer.edge):
        return False
    level_rims = abs(inner.top - outer.top) < SAME_RIM
    if level_rims and curvature(outer) < -CUPPED:
        return True
    if length > 0.75 * outer.edge:
        return outer.top < inner.top - 0.01 and curvature(outer) < CUPPED  # its floor
    if level_rims and outer_nearer > 0.2 * length:
        return True
    # A flared bowl hides the upper part of its own outside.
    beyond = max(outer.right - inner.right, outer.minus_left - inner.minus_left, outer.top - inner.top)
    beyond = max(beyond, outer.back - inner.back, outer.minus_front - inner.minus_front)
    return (
        beyond < SAME_RIM
        and outer.top + inner.minus_bottom > SAME_SIZE
        and outer.minus_bottom > inner.minus_bottom - 0.005
    )


@kernel
def is_lid(lid: Part, body: Part) -> bool:
    thickness = lid.top + lid.minus_bottom
    fits = max(abs(lid.right - body.right), abs(lid.minus_left - body.minus_left)) < SAME_SIZE
    thin = thickness < LID_THICKNESS and body.top + body.minus_bottom > 3 * thickness
    return fits and thin and abs(body.top + lid.minus_bottom) < LID_THICKNESS


@kernel
def affinity(small: Part, large: Part, border: Border, small_nearer: float, large_nearer: float) -> float:
    """The reason to join two parts, plus a fraction that ranks pairs with the same reason."""
    length = border.length
    lenience = 0.5 if abs(small.top - large.top) < SAME_SIZE else 1.0
    seen_in_line = border.aligned > lenience * max(7, border.askew, 2 * length, 0.05 * small.edge)
    fallback = IN_LINE if seen_in_line and likeness(small, large) > ASIM else APART
    if length == 0:
        return fallback
    share, seam, near = min(length / small.edge, 0.99), border.seam / length, border.near / length
    if border.flush > max(length / 2, 2):
        return FLUSH + (2 * border.flush - length) / (length + 10)
    if min(small.measured, large.measured) == 0:
        return HOLES + share if share > 0.25 else APART
    sparse = min(small.measured / small.pixels, large.measured / large.pixels) < 0.6
    if sparse and border.unseen > 0.6 * length and seam < 0.4 and share > 0.15:
        return HOLES + share
    if is_vessel(small, large, length, large_nearer + border.hug) or is_vessel(
        large, small, length, small_nearer + border.hug
    ):
        fallback = VESSEL
    if border.low + border.hug > length / 2:
        flat, raised = (small, large) if small.flat / small.measured > large.flat / large.measured else (large, small)
        ringed = length / flat.edge
        if ringed > 0.6 or (ringed > 0.25 and seam < HUGSEAM):
            return HOLES + min(ringed, 0.99)
        bump = raised.top < LOW and (raised.area < LIMB_AREA or ringed > 0.2)
        if border.low > length / 2 and (bump or (seam < 0.5 and length >= 6)):
            return FLAT + share
        return fallback
    stands = small.foot > 0.15 * small.edge
    if near > 0 and (small.measured < CHIP_PIXELS or (small.area < CHIP_AREA and (share > 0.25 or not stands))):
        return CHIP + min((border.near + 2 * border.flush) / small.edge / 3, 0.99)
    continuous = (border.flush + border.bridged + border.groove * (seam < 0.5)) / (length - border.unclear / 2)
    if continuous > BR and share > 0.15:
        return BRIDGED + min(continuous, 0.99)
    if max(small.top, large.top) < 1.3 * LOW and seam < 0.5 and share > 0.1 and near > 0.5:
        return FLAT + share
    if fallback == VESSEL:
        return VESSEL + share
    if near > 0.5 and share > 0.25 and (is_lid(small, large) or is_lid(large, small)):
        return LID
    if (
        small.area < LIMB_AREA
        and near > 0.5
        and (seam < 0.3 or share > 0.5 or (not stands and likeness(small, large) > 0.7))
    ):
        return SAME_COLOUR
    rough, both = (
        small.smooth < ROUGHNESS * small.samples * small.pixels / small.measured,
        large.smooth < ROUGHNESS * large.samples * large.pixels / large.measured,
    )
    if rough and not stands and near > 0.3 and (share > 0.2 or both):
        return ROUGH + near * share
    return fallback


@kernel
def is_object(part: Part, touching: float, propped: float, flat_objects: bool) -> bool:
    """`touching` is the length of its borders with other parts."""
    if part.pixels < MIN_PIXELS:
        return False
    if part.flat >= 0.7 * part.measured or part.top < WARP / 2:
        # Colour alone vouches for it, so it must lie clear of all else, with a crisp outline.
        clear = part.shore > 0.88 * part.edge and part.cut == 0 and part.inside >= part.samples / 2
        if not (
            flat_objects
            and clear
            and part.contrast > CRISP * (1.8 if touching > 3 else 1) * part.shore
            and part.pixels >= MIN_FLAT_PIXELS
        ):
            return False
        if part.edge > max(part.pixels, CABLE):
            return False
        if part.measured == 0:
            return True
    if part.top < WARP * (1.5 if part.cut else 1) and part.strange < part.measured / 2:
        return False
    if part.top < LOW and part.cut and part.inmost < WALL_DEPTH:
        return False  # the table's own rim
    if -part.minus_bottom > AFLOAT and propped == 0 and part.area < LIMB_AREA:
        return False
    length = max(part.right + part.minus_left, part.back + part.minus_front)
    if part.cut and part.inmost < WALL_DEPTH and length > WALL_LENGTH and part.top > AFLOAT:
        return False
    if part.rooted > 0.1 * part.edge and (
        part.inside < 0.3 * part.samples or (part.foot == 0 and part.inmost < 2 * WALL_DEPTH)
    ):
        return False
    if part.inside >= 0.1 * part.samples:
        return True
    # It is at the table's edge, or else behind a pile that hides the table there.
    at_edge = (part.cut == 0 or part.foot > 0.05 * part.edge) and part.inmost > (
        -OVERHANG if -part.minus_bottom < OVERHANG else 0
    )
    behind = part.hidden > 0.5 * part.samples and part.inmost > -HIDDEN_REACH
    return at_edge or behind
