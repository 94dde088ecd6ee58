"""The default method after the table is found: cut the frame into regions, merge them, and label the objects."""

from typing import NamedTuple

import numpy as np

from mgc_ros.records.scene import Support
from mgc_ros.segmentation.grid import Grid
from mgc_ros.segmentation.jit import fastmath_helper, fastmath_kernel
from mgc_ros.segmentation.merging.boundary_features import BASE_HEIGHT
from mgc_ros.segmentation.merging.graph import Graph, measure_graph
from mgc_ros.segmentation.merging.grouping import merge_regions
from mgc_ros.segmentation.merging.network import fitted_models
from mgc_ros.segmentation.merging.selection import select_objects
from mgc_ros.segmentation.pixel_lists import labelled_pixels, outline_mask, set_pixels
from mgc_ros.segmentation.regions.cutting import Regions, cut_regions
from mgc_ros.segmentation.surfaces.height_map import HOLE, RAISED, TABLE_LEVEL, HeightMap
from mgc_ros.segmentation.surfaces.table_search.table import Table

MAX_HOLE_PIXELS, MAX_BOWL_FLOOR_PIXELS = 16, 80  # the widest gaps within an object that are filled, on the grid


class Measurements(NamedTuple):
    """What is known of a frame before its objects are looked for."""

    grid: Grid
    table: Table
    height_map: HeightMap
    log_colour: np.ndarray
    bare_colour: np.ndarray  # the log colour that each pixel's support would have if it were bare
    supports: list[Support]  # the table first


def region_graph(measured: Measurements) -> tuple[Regions, Graph]:
    """Cut a frame into regions, and measure them and their boundaries."""
    grid, table, height_map = measured.grid, measured.table, measured.height_map
    regions = cut_regions(grid, table, height_map, measured.log_colour, measured.bare_colour)
    return regions, measure_graph(regions, grid, height_map, table.axes)


def find_objects(measured: Measurements, flat_objects: bool) -> tuple[np.ndarray, np.ndarray]:
    """The grid's labels, and whether each object is partial."""
    models, height_map = fitted_models(), measured.height_map
    regions, graph = region_graph(measured)
    roots, scores = merge_regions(graph, models.same_object)
    objects, _, partial = select_objects(graph, roots, scores, models.is_object, flat_objects)
    labels = paint_labels(regions.labels, objects, height_map.pixel_type, height_map.height)
    return labels, partial


@fastmath_helper
def skip_unlabelled(
    labels: np.ndarray, pixel_type: np.ndarray, p: int, offset: int, skipped_type: int, max_pixels: int
) -> int:
    """Walk from p over unlabelled pixels of `skipped_type`, for up to `max_pixels`. Gives the pixel reached."""
    q = p + offset
    while labels[q] == 0 and pixel_type[q] == skipped_type and abs(q - p) <= max_pixels * abs(offset):
        q += offset
    return q


@fastmath_kernel
def paint_labels(regions: np.ndarray, objects: np.ndarray, pixel_type: np.ndarray, height: np.ndarray) -> np.ndarray:
    """Label the regions, the holes between two pixels of one object, and the floors of bowls."""
    rows, columns = regions.shape
    labels, region_id = np.zeros(regions.size, np.uint16), regions.ravel()
    flat_types, above = pixel_type.ravel(), height.ravel()
    for pixel in labelled_pixels(region_id):
        labels[pixel] = objects[np.uint32(region_id[pixel])]
    for offset in (1, columns):
        for pixel in set_pixels(outline_mask(labels, columns)):
            p, label = np.int64(pixel), labels[pixel]
            if labels[p + offset]:
                continue
            # A bowl's floor starts at the base of its far wall. The table seen through a handle does not.
            floor = (
                offset == columns
                and flat_types[p + offset] == TABLE_LEVEL
                and flat_types[p] == RAISED
                and above[p] < BASE_HEIGHT
            )
            skipped_type, max_pixels = (TABLE_LEVEL, MAX_BOWL_FLOOR_PIXELS) if floor else (HOLE, MAX_HOLE_PIXELS)
            q = skip_unlabelled(labels, flat_types, p, offset, skipped_type, max_pixels)
            if labels[q] != label or (floor and flat_types[q] != RAISED):
                continue
            for between in range(p + offset, q, offset):
                left = (
                    labels[skip_unlabelled(labels, flat_types, between, -1, skipped_type, max_pixels)]
                    if floor
                    else label
                )
                if left == label and (
                    not floor
                    or labels[skip_unlabelled(labels, flat_types, between, 1, skipped_type, max_pixels)] == label
                ):
                    labels[between] = label
    image = labels.reshape(rows, columns)
    for v in range(rows):
        image[v, 0], image[v, columns - 1] = image[v, 1], image[v, columns - 2]
    for u in range(columns):
        image[0, u], image[rows - 1, u] = image[1, u], image[rows - 2, u]
    return image
