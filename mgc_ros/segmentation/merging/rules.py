"""When two parts are one object.

In each rule, `share` is the part of the smaller one's outline that the two have in common.
"""

import numpy as np

from mgc_ros.segmentation.jit import helper
from mgc_ros.segmentation.merging.boundary_features import Border
from mgc_ros.segmentation.merging.region_features import HISTOGRAM, Part

# The reasons to join two parts, weakest first. The strongest in the scene is acted on first.
APART, IN_LINE, TANGLE, LIMB, LID, VESSEL, FLAT, HOLES, BRIDGED, CHIP, FLUSH = range(11)
ALMOST = 0.99  # the most that ranks pairs with the same reason
CHIP_AREA = 0.0012  # m²: a knob or a bottle's cap
CHIP_PIXELS = 40
LIMB_AREA = 0.003  # m²: a handle or a spout
BRIM_AREA = 0.012  # m²
HANDLE_REACH = 0.05  # metres
LOW = 0.03  # metres. On lower things, creases are mostly noise
CUPPED = 3.0  # 1/m: the inside of a bowl is more curved than this
SAME_SIZE, SAME_RIM = 0.015, 0.02  # metres
LID_THICKNESS = 0.035  # metres
STANDING = 0.15  # a part with this share of its outline rising from the table stands by itself
SPARSE, ROUGH = 0.6, 0.4  # shares of a part's pixels that have depth, and that are smooth
RELATED, ALIKE = 0.35, 0.7  # likeness of colours


@helper
def curvature(part: Part) -> float:
    """In 1/m, negative if hollow: how fast the normals spread with position."""
    n = np.float64(part.smooth)
    if n < 5:
        return 0.0
    x, y, z = part.px / n, part.py / n, part.pz / n
    return (part.np - x * part.nx - y * part.ny - z * part.nz) / n / max(part.pp / n - x * x - y * y - z * z, 1e-5)


@helper
def likeness(a: Part, b: Part) -> float:
    """The Bhattacharyya coefficient of their colours."""
    shared, total_a, total_b = 0.0, 0.0, 0.0
    for i in range(HISTOGRAM):
        shared += np.sqrt(a.colours[i] * b.colours[i])
        total_a, total_b = total_a + a.colours[i], total_b + b.colours[i]
    return shared / np.sqrt(max(total_a * total_b, 1.0))


@helper
def overhang(part: Part, other: Part) -> float:
    """How far the first reaches past the bounds of the second, sideways or upwards, in metres."""
    sideways = max(part.right - other.right, part.minus_left - other.minus_left)
    return max(sideways, part.back - other.back, part.minus_front - other.minus_front, part.top - other.top)


@helper
def is_vessel(inner: Part, outer: Part, length: float, outer_nearer: float) -> bool:
    """Is `inner` the inside of `outer`? What lies in a bowl is ringed by it and bulges, and so is left out."""
    if length < 0.15 * min(inner.edge, outer.edge):
        return False
    if length > 0.75 * inner.edge and inner.top < outer.top - 0.01 and curvature(inner) < CUPPED:
        return inner.top + inner.minus_bottom < SAME_RIM or curvature(outer) < -CUPPED  # its floor
    level_rims = abs(inner.top - outer.top) < SAME_RIM
    nested = overhang(outer, inner) < SAME_RIM
    if curvature(inner) > -CUPPED:  # it may have taken in part of the outside already
        return nested and level_rims and length > 0.3 * outer.edge and likeness(inner, outer) > ALIKE
    if level_rims and curvature(outer) < -CUPPED:
        return True
    if length > 0.75 * outer.edge:
        return False
    # A flared bowl hides the upper part of its own outside.
    flared = nested and outer.top + inner.minus_bottom > SAME_SIZE and outer.minus_bottom > inner.minus_bottom - 0.005
    return flared or (level_rims and outer_nearer > 0.2 * length)


@helper
def is_rim(rim: Part, floor: Part, length: float) -> bool:
    """From straight above, a mug's walls return no depth, and leave its rim hanging over the edge of its floor."""
    hanging = floor.top < LOW < rim.top - floor.top and rim.foot == 0 and rim.area < LIMB_AREA
    sideways = max(rim.right - floor.right, rim.minus_left - floor.minus_left)
    around = 0 < max(sideways, rim.back - floor.back, rim.minus_front - floor.minus_front) < HANDLE_REACH
    return hanging and around and length > 0.25 * min(rim.edge, floor.edge) and likeness(rim, floor) > ALIKE


@helper
def is_lid(lid: Part, body: Part) -> bool:
    thickness = lid.top + lid.minus_bottom
    fits = max(abs(lid.right - body.right), abs(lid.minus_left - body.minus_left)) < SAME_SIZE
    thin = thickness < LID_THICKNESS and body.top + body.minus_bottom > 3 * thickness
    return fits and thin and abs(body.top + lid.minus_bottom) < LID_THICKNESS


@helper
def is_limb(small: Part, body: Part, share: float, near: float, seam: float) -> bool:
    """Is it a handle, a cap or a brim of `body`, though a crease or a step lies between them?"""
    alike, stands = likeness(small, body) > ALIKE, small.foot > STANDING * small.edge
    if small.area < LIMB_AREA:
        if near > 0.5 and (seam < 0.3 or share > 0.5 or (alike and not stands)):
            return True
        if share > 0.25 and near > 0.3 and is_crown(small, body):
            return True
    if small.area < CHIP_AREA and share > 0.25 and alike and small.foot == 0 and overhang(small, body) < HANDLE_REACH:
        return True
    return small.area < BRIM_AREA and small.top < body.top / 2 and share > 0.25 and near > 0.8 and seam < 0.3 and alike


@helper
def is_crown(small: Part, body: Part) -> bool:
    """Is it high up on something taller than wide, as the cap or the grip of a bottle is?"""
    height = body.top + body.minus_bottom
    return height > body.right + body.minus_left and body.top + small.minus_bottom < height / 2


@helper
def is_rough(part: Part) -> bool:
    return part.smooth * part.measured < ROUGH * part.samples * part.pixels


@helper
def is_in_line(small: Part, large: Part, border: Border) -> bool:
    """Are these the two ends of something that is covered in the middle? Equal heights halve the evidence needed."""
    needed = max(7, border.askew, 2 * border.length, 0.05 * small.edge)
    level = abs(small.top - large.top) < SAME_SIZE
    return border.aligned > (needed / 2 if level else needed) and likeness(small, large) > RELATED


@helper
def flat_affinity(flat: Part, raised: Part, border: Border, share: float) -> float:
    """`flat` is known by colour alone: the middle of a plate, the blade of a knife, or else a shadow."""
    ringed, seam = border.length / flat.edge, border.seam / border.length
    if ringed > 0.6 or (ringed > 0.25 and seam < 0.3):
        return HOLES + min(ringed, ALMOST)
    bump = raised.top < LOW and (raised.area < LIMB_AREA or ringed > 0.2)
    if border.low > border.length / 2 and (bump or (seam < 0.5 and border.length >= 6)):
        return FLAT + share
    return APART


@helper
def affinity(small: Part, large: Part, border: Border, small_nearer: float, large_nearer: float) -> float:
    """The best reason to join two parts, plus a fraction that ranks pairs with the same reason."""
    length = border.length
    if length == 0:
        return IN_LINE if is_in_line(small, large, border) else APART
    share, seam, near = min(length / small.edge, ALMOST), border.seam / length, border.near / length
    if border.flush > max(length / 2, 2):
        return FLUSH + (2 * border.flush - length) / (length + 10)
    if min(small.measured, large.measured) == 0:
        return HOLES + share if share > 0.25 else APART
    sparse = min(small.measured / small.pixels, large.measured / large.pixels) < SPARSE
    if sparse and border.unseen > 0.6 * length and seam < 0.4 and share > 0.15:
        return HOLES + share
    if is_rim(small, large, length) or is_rim(large, small, length):
        return VESSEL + share
    stands = small.foot > STANDING * small.edge
    if border.low + border.hug > length / 2:
        flat, raised = (small, large) if small.flat / small.measured > large.flat / large.measured else (large, small)
        reason = flat_affinity(flat, raised, border, share)
        if reason or flat.top < SAME_SIZE:
            return reason
    elif near > 0 and (small.measured < CHIP_PIXELS or (small.area < CHIP_AREA and (share > 0.25 or not stands))):
        return CHIP + min((border.near + 2 * border.flush) / small.edge / 3, ALMOST)
    continuous = (border.flush + border.bridged + border.groove * (seam < 0.5)) / (length - border.unclear / 2)
    if continuous > 0.5 and share > 0.15:
        return BRIDGED + min(continuous, ALMOST)
    if max(small.top, large.top) < LOW + 0.01 and seam < 0.5 and share > 0.1 and near > 0.5:
        return FLAT + share
    if is_vessel(small, large, length, large_nearer + border.hug):
        return VESSEL + share
    if is_vessel(large, small, length, small_nearer + border.hug):
        return VESSEL + share
    if near > 0.5 and share > 0.25 and (is_lid(small, large) or is_lid(large, small)):
        return LID
    if is_limb(small, large, share, near, seam):
        return LIMB
    stepped = small_nearer + large_nearer > 0.9 * length
    if is_rough(small) and not stands and near > 0.3 and ((share > 0.2 and not stepped) or is_rough(large)):
        return TANGLE + near * share
    return IN_LINE if is_in_line(small, large, border) else APART
