"""Measure each region's size, position, colour and curvature.

All the features are sums or maxima, so those of a merged region follow cheaply from those of the two that it joins.
"""

from typing import Any

import numpy as np

from mgc_ros.segmentation.grid import Grid
from mgc_ros.segmentation.jit import allocating_helper, inlined_helper
from mgc_ros.segmentation.pixel_lists import labelled_pixels
from mgc_ros.segmentation.plane_frames import along_axes
from mgc_ros.segmentation.regions.cutting import Regions
from mgc_ros.segmentation.regions.watershed import CREASE_VALUE
from mgc_ros.segmentation.surfaces.height_map import HOLE, RAISED, TABLE_LEVEL, HeightMap

SUMS = [
    "pixels",
    "measured",  # pixels with depth
    "flat",  # of those, as low as the support
    "sampled",  # the pixels that the following are taken from
    "colour_outlier",  # not of the support's colour
    *("brightness", "redness", "blueness", "brightness_squared"),  # log colour
    *("shade", "tint"),  # log colour by which it is darker than the bare support, and by which its hue differs
    *("u", "v", "uu", "uv", "vv"),  # moments in the image
    "samples",  # those of the sampled pixels that have depth, from which the following are taken
    "area",  # m², as if facing the camera
    "height",  # metres
    "level",  # metres: the height of its support above the table
    "bend",  # in units of the smallest crease
    "inside",  # well within the support's outline
    "hidden",  # over a spot of the support's plane that something else hides
    "smooth",  # with a normal n at the point p, both along the support's axes, of which these are the sums:
    *("px", "py", "pz", "nx", "ny", "nz", "np", "pp"),
    "edge",  # length of the outline in pixel sides
    "edge_on_table",  # the length of it that borders on the support
    "edge_at_base",  # the length of that at which the region rises from the support
    "contrast",  # log colour, summed along `edge_on_table`
    "table_depth",  # metres, likewise
    "edge_into_wall",  # length that runs on without a step into a wall, or below the support
    "edge_behind_wall",  # length that such a thing covers
    "edge_under_wall",  # length of those two at its top, as where a leg or a divider meets what it carries
    "like_wall",  # length of those two along which the wall has its colour
    "like_backdrop",  # the same, where the wall is further off
    "edge_at_hole",  # length against a wide hole
    "edge_beside_hole",  # length against any hole
    "hole_contrast",  # log colour, summed along that
    "edge_at_image_border",
]
# In metres: the bounds along the support's axes, with the lower ones negated; the greatest and (negated) least distance
# inside the support's outline; and the greatest depth.
MAXIMA = ["top", "minus_bottom", "right", "minus_left", "back", "minus_front", "max_inset", "minus_min_inset", "depth"]
COLOUR_BINS = 64  # four levels each of brightness, redness and blueness
REGION_FEATURES = np.dtype([(name, np.float64) for name in MAXIMA + SUMS] + [("colours", np.float64, COLOUR_BINS)])
RegionFeatures = Any  # one record of that type
FIRST_SUM = len(MAXIMA)
HUE_BIN_WIDTH = 20  # log colour
SAMPLE_SPACING = 3  # one pixel in this many is sampled
MIN_INSET = 0.015  # metres inside the support's outline from which a point counts as `inside`
UNMEASURED = -1e3  # the maxima of a region with no depth


@allocating_helper
def measure_regions(regions: Regions, grid: Grid, height_map: HeightMap, axes: np.ndarray) -> np.ndarray:
    """A `REGION_FEATURES` record for each region. `measure_boundaries` fills in the fields about outlines."""
    flat_labels, flat_types = regions.labels.ravel(), height_map.pixel_type.ravel()
    features = np.zeros(regions.label_count, REGION_FEATURES)
    numbers = features.view(np.float64).reshape(len(features), -1)
    for label in range(len(features)):
        for column in range(FIRST_SUM):
            numbers[label, column] = UNMEASURED
    v, columns = 0, regions.labels.shape[1]
    for p in labelled_pixels(flat_labels):
        while p >= (v + 1) * columns:
            v += 1
        u = p - v * columns
        region, own_type = features[np.uint32(flat_labels[p])], flat_types[p]
        region.pixels += 1
        region.measured += own_type != HOLE
        region.flat += own_type == TABLE_LEVEL
        if np.uint32(u + v) % np.uint32(SAMPLE_SPACING) and (region.sampled if own_type == HOLE else region.samples):
            continue
        region.sampled += 1
        region.colour_outlier += regions.colour_outlier[p]
        region.u, region.v = region.u + u, region.v + v
        region.uu, region.uv, region.vv = region.uu + u * u, region.uv + u * v, region.vv + v * v
        add_colour(region, regions.log_colour, regions.bare_colour, p)
        if own_type != HOLE:
            add_point(region, grid, height_map, axes, v, u, regions.bend[p] / CREASE_VALUE)
    return features


@inlined_helper
def add_colour(region: RegionFeatures, log_colour: np.ndarray, bare_colour: np.ndarray, p: int) -> None:
    green = np.int64(log_colour[p, 1])
    red, blue = np.int64(log_colour[p, 2]) - green, np.int64(log_colour[p, 0]) - green
    region.brightness, region.brightness_squared = region.brightness + green, region.brightness_squared + green * green
    region.redness, region.blueness = region.redness + red, region.blueness + blue
    bare = np.int64(bare_colour[p, 1])
    region.shade += bare - green
    region.tint += abs(red + bare - np.int64(bare_colour[p, 2])) + abs(blue + bare - np.int64(bare_colour[p, 0]))
    red_bin, blue_bin = min(max(red // HUE_BIN_WIDTH + 2, 0), 3), min(max(blue // HUE_BIN_WIDTH + 2, 0), 3)
    region.colours[green // 64 * 16 + red_bin * 4 + blue_bin] += 1  # type: ignore[operator]


@inlined_helper
def add_point(
    region: RegionFeatures, grid: Grid, height_map: HeightMap, axes: np.ndarray, v: int, u: int, bend: float
) -> None:
    pixel_type, inverse_depth, height = height_map.pixel_type, height_map.inverse_depth, height_map.height[v, u]
    across, down, pitch = grid.across, grid.down, grid.across[1] - grid.across[0]
    z = 1 / inverse_depth[v, u]
    x, y = across[u] * z, down[v] * z
    side, ahead, up = along_axes(axes, x, y, z)
    region.samples += 1
    region.height, region.bend, region.depth = region.height + height, region.bend + bend, max(region.depth, z)
    region.level += height_map.plan[2, v, u] - height
    region.area += SAMPLE_SPACING * (z * pitch) ** 2
    region.top, region.minus_bottom = max(region.top, height), max(region.minus_bottom, -height)
    region.right, region.minus_left = max(region.right, side), max(region.minus_left, -side)
    region.back, region.minus_front = max(region.back, ahead), max(region.minus_front, -ahead)
    if bend < 1.5 and pixel_type[v, u - 1] and pixel_type[v, u + 1] and pixel_type[v - 1, u] and pixel_type[v + 1, u]:
        a = (inverse_depth[v, u - 1] - inverse_depth[v, u + 1]) / (2 * pitch)
        b = (inverse_depth[v - 1, u] - inverse_depth[v + 1, u]) / (2 * pitch)
        c = -inverse_depth[v, u] - a * across[u] - b * down[v]
        scale = 1 / np.sqrt(a * a + b * b + c * c)
        nx, ny, nz = along_axes(axes, a * scale, b * scale, c * scale)
        region.smooth += 1
        region.px, region.py, region.pz = region.px + side, region.py + ahead, region.pz + up
        region.nx, region.ny, region.nz = region.nx + nx, region.ny + ny, region.nz + nz
        region.np, region.pp = region.np - scale, region.pp + x * x + y * y + z * z
    inset = height_map.inset[v, u]
    region.inside += inset > MIN_INSET
    region.max_inset, region.minus_min_inset = max(region.max_inset, inset), max(region.minus_min_inset, -inset)
    if inset <= MIN_INSET:
        foot_z = max(z - height * axes[2, 2], 1e-3)
        foot_u = round(((x - height * axes[2, 0]) / foot_z - across[0]) / pitch)
        foot_v = round(((y - height * axes[2, 1]) / foot_z - down[0]) / (down[1] - down[0]))
        if 0 <= foot_u < len(across) and 0 <= foot_v < len(down):
            region.hidden += (
                pixel_type[foot_v, foot_u] == RAISED and 1 / inverse_depth[foot_v, foot_u] < foot_z - MIN_INSET
            )
