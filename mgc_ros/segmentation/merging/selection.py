"""Which parts are objects on the table, and which of those are only partly in view."""

import numpy as np

from mgc_ros.segmentation.jit import helper, step
from mgc_ros.segmentation.merging.region_features import Part
from mgc_ros.segmentation.merging.rules import LIMB_AREA, LOW, overhang

MIN_PIXELS, MIN_FLAT_PIXELS = 25, 40
WARP = 0.022  # metres by which a sensor may lift a patch of bare table, at a depth of 1 m
CRISP = 25  # tones: the mean contrast round a flat object; shadows and reflections have less
CABLE = 200  # grid pixels of outline: a flat line as long as this is a cable, a crack or a pattern
OVERHANG = 0.03  # metres
HIDDEN_REACH = 0.3  # metres of table that a pile may hide
WALL_LENGTH, WALL_DEPTH = 0.25, 0.06  # metres
AFLOAT = 0.05  # metres
COVERED = 0.2  # share of an outline behind other things, from which an object counts as largely covered
CUT = 0.04  # share of an outline at the image's border, from which more than a corner is missing


@helper
def is_flat_object(part: Part, touching: float) -> bool:
    """Colour alone vouches for it, so it must lie clear of all else, with a crisp outline."""
    clear = part.shore > 0.88 * part.edge and part.cut == 0 and part.inside >= part.samples / 2
    crisp = part.contrast > CRISP * (1.8 if touching > 3 else 1) * part.shore
    return (
        clear
        and crisp
        and part.pixels >= MIN_FLAT_PIXELS
        and part.edge <= min(max(part.pixels, CABLE), 1.5 * part.pixels)
    )


@helper
def is_bare_table(part: Part) -> bool:
    """A low swell of the table's colour, or the table's own rim. The image's corners swell the most."""
    warp = WARP * max(part.depth, 1) * (1.5 if part.cut else 1)
    swell = part.top < warp and part.height < warp / 2 * part.samples and part.strange < part.measured / 2
    at_outline = part.cut > 0 or (part.flat > part.measured / 2 and part.inside < part.samples / 2)
    rim = at_outline and part.top < LOW and part.inmost < WALL_DEPTH
    return swell or rim


@helper
def is_wall(part: Part) -> bool:
    """A scrap of wall or furniture along the table's edge, too small to have been taken out as a plane."""
    length = max(part.right + part.minus_left, part.back + part.minus_front)
    if part.cut and part.inmost < WALL_DEPTH and length > WALL_LENGTH and part.top > AFLOAT:
        return True
    outlying = part.inside < 0.3 * part.samples or (part.foot == 0 and part.inmost < 2 * WALL_DEPTH)
    return outlying and part.rooted > 0.1 * part.edge


@helper
def is_over_table(part: Part) -> bool:
    """Well within the outline, or at its edge, or behind a pile that hides the table there."""
    if part.inside >= 0.1 * part.samples or (part.hidden > part.samples / 2 and part.inmost > -HIDDEN_REACH):
        return True
    grounded = part.cut == 0 or part.foot > 0.05 * part.edge
    return grounded and part.inmost > (-OVERHANG if -part.minus_bottom < OVERHANG else 0)


@helper
def is_shadow(part: Part, parts: np.ndarray) -> bool:
    """Does it lie flat at the foot of something tall, as that thing's shadow or reflection would?"""
    if part.top > WARP / 2:
        return False
    for index in range(len(parts)):
        if parts[index].top > AFLOAT and parts[index].foot and overhang(part, parts[index]) < OVERHANG:
            return part.measured > 0
    return False


@helper
def is_object(part: Part, touching: float, propped: bool, flat_objects: bool) -> bool:
    if part.pixels < MIN_PIXELS:
        return False
    if part.flat >= 0.7 * part.measured or part.top < WARP / 2:
        if not (flat_objects and is_flat_object(part, touching)):
            return False
        if part.measured == 0:
            return True
    afloat = -part.minus_bottom > AFLOAT and part.area < LIMB_AREA and not propped
    return is_over_table(part) and not (afloat or is_bare_table(part) or is_wall(part))


@step
def select(
    parts: np.ndarray, roots: np.ndarray, pairs: np.ndarray, borders: np.ndarray, flat_objects: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each face's object from 1, or 0; and for each object, its part and whether it is partial."""
    touching, attached, covered = np.zeros(len(parts)), np.zeros(len(parts)), np.zeros(len(parts))
    for row in range(len(pairs)):
        border = borders[row]
        for side in range(2):
            touching[pairs[row, side]] += border.length
            attached[pairs[row, side]] += border.near
            covered[pairs[row, side]] += border.first_nearer if side else border.second_nearer
    objects, count = np.zeros(len(parts), np.uint16), 0
    kept, partial = np.empty(len(parts), np.int64), np.empty(len(parts), np.bool_)
    for face in range(1, len(parts)):
        part = parts[face]
        if roots[face] != face:
            objects[face] = objects[roots[face]]
        elif is_object(
            part, touching[face], attached[face] + covered[face] > 0.2 * part.edge, flat_objects
        ) and not is_shadow(part, parts):
            kept[count], partial[count] = face, part.cut > CUT * part.edge or covered[face] > COVERED * part.edge
            count += 1
            objects[face] = count
    return objects, kept[:count], partial[:count]
