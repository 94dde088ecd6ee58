"""The region adjacency graph: regions and the boundaries between them, with their features."""

from typing import NamedTuple

import numpy as np

from mgc_ros.segmentation.grid import Grid
from mgc_ros.segmentation.jit import allocating_helper, fastmath_kernel
from mgc_ros.segmentation.merging.boundary_features import measure_boundaries
from mgc_ros.segmentation.merging.region_features import FIRST_SUM, measure_regions
from mgc_ros.segmentation.regions.cutting import Regions
from mgc_ros.segmentation.surfaces.height_map import HeightMap


class Graph(NamedTuple):
    """Row 0 of each array is unused. A boundary that merging has removed is left as one between regions 0 and 0."""

    regions: np.ndarray  # a `REGION_FEATURES` record for each region
    pairs: np.ndarray  # int32: the first two columns are the regions on the two sides of each boundary
    boundaries: np.ndarray  # a `BOUNDARY_FEATURES` record for each boundary


@fastmath_kernel
def measure_graph(regions: Regions, grid: Grid, height_map: HeightMap, axes: np.ndarray) -> Graph:
    features = measure_regions(regions, grid, height_map, axes)
    pairs, boundaries = measure_boundaries(regions, features, height_map, grid.focal)
    for region in features:  # a region with no depth is taken to be as far off as the support around it
        if region.measured == 0 and region.edge_on_table:
            region.depth = region.table_depth / region.edge_on_table
            region.area = region.pixels * (region.depth / grid.focal) ** 2
    return Graph(features, pairs, boundaries)


@allocating_helper
def contract(graph: Graph, row: int, roots: np.ndarray, touched: np.ndarray, boundary_with: np.ndarray) -> int:
    """Merge the two regions of boundary `row` in place. The lower number is kept, and `roots` points the other to it.

    Lists the merged region's boundaries in `touched`, and gives their count. `boundary_with` is working space: a zero
    for each region.
    """
    regions, pairs, boundaries = graph
    region_rows = regions.view(np.float64).reshape(len(regions), -1)
    boundary_rows = boundaries.view(np.float64).reshape(len(boundaries), -1)
    kept, gone = min(pairs[row, 0], pairs[row, 1]), max(pairs[row, 0], pairs[row, 1])
    for column in range(FIRST_SUM):
        region_rows[kept, column] = max(region_rows[kept, column], region_rows[gone, column])
    for column in range(FIRST_SUM, region_rows.shape[1]):
        region_rows[kept, column] += region_rows[gone, column]
    regions[kept].edge = max(regions[kept].edge - 2 * boundaries[row].length, 1)
    roots[gone], pairs[row, 0], pairs[row, 1], count = kept, 0, 0, 0
    for other in range(len(pairs)):
        a, b = pairs[other, 0], pairs[other, 1]
        if (a != kept) & (a != gone) & (b != kept) & (b != gone):
            continue
        if (b == kept) | (b == gone):
            b, boundary = a, boundaries[other]
            boundary.first_nearer, boundary.second_nearer = boundary.second_nearer, boundary.first_nearer
        if boundary_with[b]:
            for column in range(boundary_rows.shape[1]):
                boundary_rows[boundary_with[b], column] += boundary_rows[other, column]
            pairs[other, 0], pairs[other, 1] = 0, 0
        else:
            pairs[other, 0], pairs[other, 1], boundary_with[b], touched[count] = kept, b, other, other
            count += 1
    for index in range(count):
        boundary_with[pairs[touched[index], 1]] = 0
    return count
