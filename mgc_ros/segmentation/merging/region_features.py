"""Measure each region's size, position, colour and curvature.

All the features are sums or maxima, so those of a merged region follow cheaply from those of the two that it joins.
"""

from typing import Any

import numpy as np

from mgc_ros.segmentation.grid import Grid
from mgc_ros.segmentation.jit import allocating_helper
from mgc_ros.segmentation.regions.watershed import CREASE_VALUE
from mgc_ros.segmentation.surfaces.height_map import HOLE, RAISED, TABLE_LEVEL, HeightMap

SUMS = [
    "pixels",
    "measured",  # pixels with depth
    "flat",  # of those, as low as the table
    "colour_outlier",  # of those, not of the table's colour
    "samples",  # the measured pixels that the following are taken from
    "area",  # m², as if facing the camera
    "height",  # metres
    "inside",  # well within the table's outline
    "hidden",  # over a spot of the table's plane that something else hides
    "smooth",  # with a normal n at the point p, of which these are the sums:
    *("px", "py", "pz", "nx", "ny", "nz", "np", "pp"),
    "edge",  # length of the outline in pixel sides
    "edge_on_table",  # the length of it that borders on the table
    "edge_at_base",  # the length of that at which the region rises from the table
    "contrast",  # log colour, summed along `edge_on_table`
    "edge_into_wall",  # length that runs on without a step into a wall, or below the table
    "edge_at_image_border",  # length against the image's border
]
# In metres: the bounds along the table's axes, with the lower ones negated; the greatest distance inside the table's
# outline; and the greatest depth.
MAXIMA = ["top", "minus_bottom", "right", "minus_left", "back", "minus_front", "max_inset", "depth"]
COLOUR_BINS = 64  # four levels each of brightness, redness and blueness
REGION_FEATURES = np.dtype([(name, np.float32) for name in MAXIMA + SUMS] + [("colours", np.float32, COLOUR_BINS)])
RegionFeatures = Any  # one record of that type
FIRST_SUM = len(MAXIMA)
HUE_BIN_WIDTH = 20  # log colour
SAMPLE_SPACING = 3  # one pixel in this many is sampled
MIN_INSET = 0.015  # metres inside the table's outline from which a point counts as `inside`


@allocating_helper
def measure_regions(
    regions: np.ndarray,
    count: int,
    grid: Grid,
    height_map: HeightMap,
    bend: np.ndarray,
    log_colour: np.ndarray,
    colour_outlier: np.ndarray,
    axes: np.ndarray,
) -> np.ndarray:
    """A `REGION_FEATURES` record for each region. `measure_boundaries` fills in the fields about outlines."""
    pixel_type, inverse_depth, height, boundary_planes = (
        height_map.pixel_type,
        height_map.inverse_depth,
        height_map.height,
        height_map.boundary_planes,
    )
    across, down, region_features = grid.across, grid.down, np.zeros(count, REGION_FEATURES)
    numbers = region_features.view(np.float32).reshape(count, -1)
    for region_id in range(count):
        for column in range(FIRST_SUM):
            numbers[region_id, column] = -1e3
    pitch = across[1] - across[0]
    for v in range(1, regions.shape[0] - 1):
        for u in range(1, regions.shape[1] - 1):
            if regions[v, u] == 0:
                continue
            region, own_type = region_features[regions[v, u]], pixel_type[v, u]
            region.pixels += 1
            region.measured += own_type != HOLE
            region.flat += own_type == TABLE_LEVEL
            region.colour_outlier += colour_outlier[v, u] & (own_type != HOLE)
            if (u + v) % SAMPLE_SPACING and region.samples:
                continue
            green = np.int32(log_colour[v, u, 1])
            red = min(max(int(np.int32(log_colour[v, u, 2]) - green + 2 * HUE_BIN_WIDTH) // HUE_BIN_WIDTH, 0), 3)
            blue = min(max(int(np.int32(log_colour[v, u, 0]) - green + 2 * HUE_BIN_WIDTH) // HUE_BIN_WIDTH, 0), 3)
            region.colours[green // 64 * 16 + red * 4 + blue] += 1
            if own_type == HOLE:
                continue
            z = 1 / inverse_depth[v, u]
            x, y = across[u] * z, down[v] * z
            region.samples += 1
            region.height, region.depth = region.height + height[v, u], max(region.depth, z)
            region.area += SAMPLE_SPACING * (z * pitch) ** 2
            if (
                bend[v, u] < 1.5 * CREASE_VALUE
                and pixel_type[v, u - 1]
                and pixel_type[v, u + 1]
                and pixel_type[v - 1, u]
                and pixel_type[v + 1, u]
            ):
                a = (inverse_depth[v, u - 1] - inverse_depth[v, u + 1]) / (2 * pitch)
                b = (inverse_depth[v - 1, u] - inverse_depth[v + 1, u]) / (2 * pitch)
                c = -inverse_depth[v, u] - a * across[u] - b * down[v]
                scale = 1 / np.sqrt(a * a + b * b + c * c)
                region.smooth += 1
                region.px, region.py, region.pz = region.px + x, region.py + y, region.pz + z
                region.nx, region.ny, region.nz = region.nx + a * scale, region.ny + b * scale, region.nz + c * scale
                region.np, region.pp = region.np - scale, region.pp + x * x + y * y + z * z
            inside = 1e3
            for i in range(len(boundary_planes)):
                inside = min(
                    inside,
                    boundary_planes[i, 0] * x
                    + boundary_planes[i, 1] * y
                    + boundary_planes[i, 2] * z
                    + boundary_planes[i, 3],
                )
            region.inside += inside > MIN_INSET
            region.max_inset = max(region.max_inset, inside)
            if inside <= MIN_INSET:
                foot_z = max(z - height[v, u] * axes[2, 2], 1e-3)
                foot_u = round(((x - height[v, u] * axes[2, 0]) / foot_z - across[0]) / pitch)
                foot_v = round(((y - height[v, u] * axes[2, 1]) / foot_z - down[0]) / (down[1] - down[0]))
                if 0 <= foot_u < len(across) and 0 <= foot_v < len(down):
                    region.hidden += (
                        pixel_type[foot_v, foot_u] == RAISED and 1 / inverse_depth[foot_v, foot_u] < foot_z - MIN_INSET
                    )
            side, ahead = (
                axes[0, 0] * x + axes[0, 1] * y + axes[0, 2] * z,
                axes[1, 0] * x + axes[1, 1] * y + axes[1, 2] * z,
            )
            region.top, region.minus_bottom = max(region.top, height[v, u]), max(region.minus_bottom, -height[v, u])
            region.right, region.minus_left = max(region.right, side), max(region.minus_left, -side)
            region.back, region.minus_front = max(region.back, ahead), max(region.minus_front, -ahead)
    return region_features
