"""Cut a frame into regions: by shape where things are raised, and by colour where they are flat or have no depth."""

from typing import NamedTuple

import numpy as np

from mgc_ros.segmentation.grid import Grid
from mgc_ros.segmentation.jit import fastmath_kernel
from mgc_ros.segmentation.regions.hole_filling import (
    add_regions,
    close_gaps,
    colour_candidates,
    drop_soft_edged,
    fill_holes,
)
from mgc_ros.segmentation.regions.neck_split import split_at_necks
from mgc_ros.segmentation.regions.table_colour import find_colour_outliers
from mgc_ros.segmentation.regions.watershed import flood, measure_bends, seed_regions
from mgc_ros.segmentation.surfaces.height_map import HOLE, TABLE_LEVEL, HeightMap
from mgc_ros.segmentation.surfaces.table_search.table import Table


class Regions(NamedTuple):
    """The regions, and the images that they were cut by. All but `labels` are flattened."""

    labels: np.ndarray  # (rows, columns) int32: regions from 1, and 0 elsewhere
    label_count: int  # one more than the number of regions
    concavity: np.ndarray  # uint8, from `measure_bends`
    bend: np.ndarray
    log_colour: np.ndarray  # (pixels, 3) uint8
    bare_colour: np.ndarray  # the same, as the bare support would be
    colour_outlier: np.ndarray  # uint8: 1 where the colour is not the bare support's
    source: np.ndarray  # int32: for a hole that a region grew into, the pixel with depth that it grew from


@fastmath_kernel
def cut_regions(
    grid: Grid, table: Table, height_map: HeightMap, log_colour: np.ndarray, expected: np.ndarray
) -> Regions:
    shape, columns = height_map.pixel_type.shape, height_map.pixel_type.shape[1]
    pixel_type, colour_rows = height_map.pixel_type.ravel(), log_colour.reshape(-1, 3)

    concavity, bend, smooth = measure_bends(height_map.inverse_depth, height_map.pixel_type, grid.focal, table.noise)
    regions, count, raised = seed_regions(smooth, pixel_type, columns)
    count = flood(regions, count, raised, pixel_type, height_map.inverse_depth.ravel(), concavity, columns)
    count = split_at_necks(regions, count, raised, height_map)

    colour_outlier = find_colour_outliers(grid, height_map, log_colour, expected)
    candidate, off_table, pixels = colour_candidates(colour_outlier, height_map.over_table.ravel(), pixel_type)
    drop_soft_edged(pixels, candidate, pixel_type, colour_rows, columns)
    close_gaps(pixels, candidate, pixel_type, columns)
    count = add_regions(regions, count, pixels, candidate, pixel_type, np.uint8(TABLE_LEVEL), columns)
    height = height_map.height.ravel()
    count, source = fill_holes(regions, count, candidate, off_table, pixel_type, height, colour_rows, columns)
    count = add_regions(regions, count, pixels, candidate, pixel_type, np.uint8(HOLE), columns)
    image = regions.reshape(shape)
    return Regions(image, count, concavity, bend, colour_rows, expected.reshape(-1, 3), colour_outlier, source)
