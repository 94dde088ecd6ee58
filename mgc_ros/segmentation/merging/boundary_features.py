"""Measure the boundary between each pair of neighbouring regions: its length, shape, depth steps and colour edges."""

from typing import Any

import numpy as np

from mgc_ros.segmentation.grid import DEPTH_STEP_RATIO
from mgc_ros.segmentation.jit import allocating_helper, fastmath_helper
from mgc_ros.segmentation.pixel_lists import outline_mask, set_pixels
from mgc_ros.segmentation.regions.cutting import Regions
from mgc_ros.segmentation.regions.table_colour import contrast
from mgc_ros.segmentation.regions.watershed import CREASE_VALUE
from mgc_ros.segmentation.surfaces.height_map import HOLE, RAISED, TABLE_LEVEL, HeightMap

# Each is a sum over pairs of neighbouring pixels, one of the first region and one of the second.
BOUNDARY_FEATURES = np.dtype(
    [
        (name, np.float64)
        for name in (
            "first_nearer",  # pairs with a step in depth
            "second_nearer",
            "length",  # all pairs
            "across_hole",  # with a hole between
            "bridged",  # of those, at similar depths
            "beside_flat",  # of which one pixel is as low as the support
            "colour_edge",  # with an edge in colour
            "contrast",  # log colour
            "hue_contrast",  # the same, without the change of brightness
            "dark_line",  # log colour by which the boundary is darker than both its sides, as a gap is
            "measured",  # pairs with depth on both sides, over which the next four are taken
            "near",  # close enough in space to be attached
            "gap",  # metres along the line of sight, up to MAX_GAP
            "lower",  # metres: the height of the lower pixel
            "upper",
            "joined",  # pairs with neither a step nor a hole, over which the next five are taken
            "concavity",  # in units of the smallest crease
            "bend",  # the same, concave or convex
            "smooth",  # with no crease
            "groove",  # creased up close, but straight or convex from further off
            "unclear",  # creased, between regions too narrow to measure further
            "turn",  # radians from one surface to the other across the other creases, positive if concave
            "aligned",  # not neighbours, but in line on the two sides of something nearer
            "misaligned",  # the same, out of line
        )
    ]
)
BoundaryFeatures = Any  # one record of that type
BOUNDARIES_PER_REGION = 12  # a planar map has under 3; holes and occlusions add some
MAX_BRIDGE_PIXELS = 22  # the widest hole across which two regions are neighbours, on the grid
BLIND_MARGIN = 0.1  # share of the image's width, at its left and right, in which a Kinect gives no depth
BRIDGE_DEPTH = 0.03  # metres
ATTACHED_DISTANCE = 0.04  # metres
MAX_GAP = 0.1  # metres
MAX_CONTRAST = 60  # log colour: one very strong edge must not outweigh many weak ones
BASE_HEIGHT = 0.015  # metres
COLOUR_EDGE_CONTRAST = 20  # log colour
UNLIKE_HUE, UNLIKE_SHADE = 30, 150  # log colour
ROUNDED_PIXELS = 2  # grid pixels on each side of an edge that the sensor rounds off
LIP_PIXELS, LINE_PIXELS = 7, 10  # grid pixels over which a slope is measured
STRAIGHT_ANGLE = 0.2  # radians
IN_LINE_ANGLE = 0.14  # radians at a depth of 1 m
MAX_HIDDEN_LENGTH = 0.3  # metres


@allocating_helper
def measure_boundaries(
    regions: Regions, region_features: np.ndarray, height_map: HeightMap, focal: float
) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of regions that meet, and a `BOUNDARY_FEATURES` record for each.

    Also fills in the fields of `region_features` that describe a region's outline.
    """
    labels, pixel_type, columns = regions.labels.ravel(), height_map.pixel_type.ravel(), regions.labels.shape[1]
    inverse_depth, height = height_map.inverse_depth.ravel(), height_map.height.ravel()
    log_colour, source, concavity = regions.log_colour, regions.source, regions.concavity
    boundaries = np.zeros(BOUNDARIES_PER_REGION * len(region_features), BOUNDARY_FEATURES)
    links, latest = np.zeros((len(boundaries), 3), np.int32), np.zeros(len(region_features), np.int32)
    margin = max(int(BLIND_MARGIN * columns), MAX_BRIDGE_PIXELS)
    for pixel in set_pixels(outline_mask(labels, columns)):
        p, a = np.int64(pixel), np.int64(labels[pixel])
        for side in range(4):
            offset = (columns if side & 2 else 1) * (1 if side & 1 else -1)
            q, gap = p + offset, 0
            while labels[q] == 0 and pixel_type[q] == HOLE and gap < (MAX_BRIDGE_PIXELS if side & 2 else margin):
                q, gap = q + offset, gap + 1
            b, region = labels[q] if gap <= MAX_BRIDGE_PIXELS else 0, region_features[a]
            if b == a:
                continue
            region.edge += 1
            if gap:
                region.edge_beside_hole += 1
                region.hole_contrast += min(contrast(log_colour, p - offset, p + 2 * offset), MAX_CONTRAST)
            if b == 0:
                s = source[p] if pixel_type[p] == HOLE and region.measured else p
                if q < columns or q >= len(labels) - columns or (q + 1) % columns < 2:
                    region.edge_at_image_border += 1
                elif pixel_type[q] == TABLE_LEVEL:
                    region.edge_on_table += 1
                    region.contrast += min(contrast(log_colour, p - offset, q + offset), MAX_CONTRAST)
                    region.table_depth += 1 / inverse_depth[q]
                    region.edge_at_base += gap == 0 and pixel_type[p] == RAISED and height[p] < BASE_HEIGHT
                elif pixel_type[q] == HOLE or labels[q]:
                    region.edge_at_hole += 1
                else:
                    nearer, step = inverse_depth[q] - inverse_depth[s], DEPTH_STEP_RATIO * inverse_depth[s]
                    alike = likeness(log_colour, p - offset, q + offset)
                    region.edge_into_wall += abs(nearer) < step
                    region.edge_behind_wall += nearer >= step
                    region.edge_under_wall += nearer > -step and offset == -columns
                    region.like_wall += alike * (nearer > -step)
                    region.like_backdrop += alike * (nearer <= -step)
                continue
            if offset > 0:
                other, in_line = look_behind(labels, pixel_type, inverse_depth, p, offset, focal)
                if other and other != a and other != b:
                    boundary = boundaries[boundary_row(links, latest, min(a, other), max(a, other))]
                    boundary.aligned += in_line
                    boundary.misaligned += not in_line
            if b < a:
                continue
            boundary = boundaries[boundary_row(links, latest, a, b)]
            across_hole = gap > 0 or pixel_type[p] == HOLE or pixel_type[q] == HOLE
            boundary.length += 1
            boundary.across_hole += across_hole
            add_colour_edge(boundary, log_colour, p, q, offset)
            if region.measured == 0 or region_features[b].measured == 0:
                continue
            s, t = source[p] if pixel_type[p] == HOLE else p, source[q] if pixel_type[q] == HOLE else q
            apart = 1 / inverse_depth[t] - 1 / inverse_depth[s]
            pixels_apart = abs(s // columns - t // columns) + abs(s % columns - t % columns) if across_hole else 0
            boundary.measured += 1
            boundary.near += abs(apart) < ATTACHED_DISTANCE
            boundary.gap += min(abs(apart), MAX_GAP)
            boundary.lower += min(height[s], height[t])
            boundary.upper += max(height[s], height[t])
            boundary.beside_flat += pixel_type[s] == TABLE_LEVEL or pixel_type[t] == TABLE_LEVEL
            if abs(apart) > min(
                (DEPTH_STEP_RATIO + pixels_apart / focal) / inverse_depth[s], BRIDGE_DEPTH if across_hole else 1
            ):
                boundary.first_nearer += apart > 0
                boundary.second_nearer += apart < 0
            elif across_hole:
                boundary.bridged += 1
            else:
                crease = max(concavity[p], concavity[q]) / CREASE_VALUE
                boundary.joined += 1
                boundary.concavity += crease
                boundary.bend += max(regions.bend[p], regions.bend[q]) / CREASE_VALUE
                boundary.smooth += crease < 1
                if crease >= 1:
                    # The lip of a lid is concave up close, but from further off it is a convex edge.
                    sharpest, total = bend_between(labels, pixel_type, inverse_depth, p, q, offset, LIP_PIXELS, focal)
                    boundary.groove += sharpest < STRAIGHT_ANGLE
                    boundary.unclear += sharpest == np.pi
                    boundary.turn += total if sharpest < np.pi else 0
    return links[: latest[0] + 1], boundaries[: latest[0] + 1]


@fastmath_helper
def colour_step(log_colour: np.ndarray, p: int, q: int) -> tuple[int, int]:
    """The greatest difference in any channel between two pixels, and the difference of their hues."""
    blue = int(np.int64(log_colour[p, 0]) - np.int64(log_colour[q, 0]))
    green = int(np.int64(log_colour[p, 1]) - np.int64(log_colour[q, 1]))
    red = int(np.int64(log_colour[p, 2]) - np.int64(log_colour[q, 2]))
    most, least = max(max(blue, green), red), min(min(blue, green), red)
    return max(most, -least), most - least


@fastmath_helper
def likeness(log_colour: np.ndarray, p: int, q: int) -> float:
    """From 1 for two pixels of one colour, to 0 for two that no light or shade would make of one material."""
    sharpness, hue = colour_step(log_colour, p, q)
    return max(1 - hue / UNLIKE_HUE - sharpness / UNLIKE_SHADE, 0.0)


@fastmath_helper
def add_colour_edge(boundary: BoundaryFeatures, log_colour: np.ndarray, p: int, q: int, offset: int) -> None:
    before, after = p - offset, q + offset
    sharpness, hue = colour_step(log_colour, before, after)
    boundary.colour_edge += sharpness > COLOUR_EDGE_CONTRAST
    boundary.contrast += min(sharpness, MAX_CONTRAST)
    boundary.hue_contrast += min(hue, MAX_CONTRAST)
    sides, middle = min(log_colour[before, 1], log_colour[after, 1]), min(log_colour[p, 1], log_colour[q, 1])
    boundary.dark_line += min(max(np.int32(sides) - np.int32(middle), 0), MAX_CONTRAST)


@fastmath_helper
def boundary_row(links: np.ndarray, latest: np.ndarray, a: int, b: int) -> int:
    """The row of the boundary between regions a and b, which is added if it is new.

    Each region's rows form a linked list that starts at `latest[region]`, and `latest[0]` counts all rows. Row 0 takes
    the boundaries that do not fit.
    """
    row = latest[a]
    while row and links[row, 1] != b:
        row = links[row, 2]
    if row == 0 and latest[0] + 1 < len(links):
        row = latest[0] = latest[0] + 1
        links[row, 0], links[row, 1], links[row, 2], latest[a] = a, b, latest[a], row
    return row


@fastmath_helper
def slope(
    regions: np.ndarray, pixel_type: np.ndarray, inverse_depth: np.ndarray, p: int, offset: int, max_pixels: int
) -> float:
    """The change of inverse depth with each step from p into its region; 1 if the region is too narrow to tell."""
    steps = 0
    while (
        steps < max_pixels
        and regions[p + offset * (steps + 1)] == regions[p]
        and pixel_type[p + offset * (steps + 1)] == RAISED
    ):
        steps += 1
    if steps < ROUNDED_PIXELS + 2:
        return 1.0
    return (inverse_depth[p + offset * steps] - inverse_depth[p + offset * ROUNDED_PIXELS]) / (steps - ROUNDED_PIXELS)


@fastmath_helper
def bend_between(
    regions: np.ndarray,
    pixel_type: np.ndarray,
    inverse_depth: np.ndarray,
    p: int,
    q: int,
    offset: int,
    max_pixels: int,
    focal: float,
) -> tuple[float, float]:
    """The greater of the two turns on the way from p's surface straight across to q's, and their sum.

    Both are in radians, and positive if concave. They are π if either region is too narrow to tell.
    """
    before, after = (
        -slope(regions, pixel_type, inverse_depth, p, -offset, max_pixels),
        slope(regions, pixel_type, inverse_depth, q, offset, max_pixels),
    )
    if before == -1 or after == 1:
        return np.pi, np.pi
    start, end = p - ROUNDED_PIXELS * offset, q + ROUNDED_PIXELS * offset
    run = inverse_depth[start] / focal
    chord = np.arctan((inverse_depth[end] - inverse_depth[start]) * offset / (end - start) / run)
    first, second = chord - np.arctan(before / run), np.arctan(after / run) - chord
    return max(first, second), first + second


@fastmath_helper
def look_behind(
    regions: np.ndarray, pixel_type: np.ndarray, inverse_depth: np.ndarray, p: int, offset: int, focal: float
) -> tuple[int, bool]:
    """Follow p's surface behind whatever covers it. Gives the region that comes out, and whether it is in line."""
    while pixel_type[p] == HOLE and regions[p - offset] == regions[p]:
        p -= offset
    rise = -slope(regions, pixel_type, inverse_depth, p, -offset, LINE_PIXELS)
    if rise == -1 or pixel_type[p] != RAISED:
        return 0, False
    q, expected, steps, hidden = (
        p + offset,
        inverse_depth[p - ROUNDED_PIXELS * offset] + (ROUNDED_PIXELS + 1) * rise,
        1,
        0,
    )
    while pixel_type[q] == HOLE or (
        pixel_type[q] == RAISED and (steps <= 3 or inverse_depth[q] > expected * (1 + 0.75 * DEPTH_STEP_RATIO))
    ):
        hidden += pixel_type[q] == RAISED
        q, expected, steps = q + offset, expected + rise, steps + 1
        if steps > MAX_HIDDEN_LENGTH * focal * inverse_depth[p]:
            return 0, False
    if pixel_type[q] != RAISED or hidden <= 3:
        return 0, False
    sharpest, total = bend_between(regions, pixel_type, inverse_depth, p, q, offset, LINE_PIXELS, focal)
    if sharpest == np.pi:
        return 0, False
    return regions[q], max(sharpest, sharpest - total) < IN_LINE_ANGLE * max(1 / inverse_depth[p], 0.9)
