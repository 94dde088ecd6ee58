"""The default method: from a frame's relief to a label image."""

import numpy as np

from mgc_ros.segmentation.grid import STEP, Grid
from mgc_ros.segmentation.jit import helper, kernel, step
from mgc_ros.segmentation.merging.boundary_features import FOOT, measure_borders
from mgc_ros.segmentation.merging.grouping import group
from mgc_ros.segmentation.merging.region_features import measure_parts
from mgc_ros.segmentation.merging.rules import LOW
from mgc_ros.segmentation.merging.selection import select
from mgc_ros.segmentation.regions.hole_filling import add_faces, claim, drop_soft, fill_holes
from mgc_ros.segmentation.regions.neck_split import cut_waists
from mgc_ros.segmentation.regions.table_colour import find_strange
from mgc_ros.segmentation.regions.watershed import bends, flood, seed_faces
from mgc_ros.segmentation.surfaces.height_map import HOLE, LEVEL, RAISED, Relief
from mgc_ros.segmentation.surfaces.table import Table

MAX_GAP, MAX_FLOOR = 16, 80  # grid pixels


@kernel
def find_objects(
    grid: Grid, table: Table, relief: Relief, tones: np.ndarray, expected: np.ndarray, flat_objects: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The grid's labels; whether each object is partial; and points for the boxes, each with its object's index."""
    shape, columns = relief.kind.shape, relief.kind.shape[1]
    kind, tone_rows = relief.kind.ravel(), tones.reshape(-1, 3)  # floods and walks take each image as one row

    hollow, bend, smooth = bends(relief.nearness, relief.kind, grid.focal, table.noise)
    faces, count, raised = seed_faces(smooth, kind, columns)
    count = flood(faces, count, raised, kind, relief.nearness.ravel(), hollow, columns)
    image = faces.reshape(shape)
    count = cut_waists(image, count, grid, relief, table.axes)

    strange = find_strange(grid, relief, tones, expected)
    claimed, off_table, pixels = claim(strange, relief.over_table.ravel(), kind)
    drop_soft(pixels, claimed, kind, tone_rows, columns)
    count = add_faces(faces, count, pixels, claimed, kind, np.uint8(LEVEL), columns)
    source = fill_holes(faces, claimed, off_table, kind, relief.height.ravel(), tone_rows, columns)
    count = add_faces(faces, count, pixels, claimed, kind, np.uint8(HOLE), columns)

    parts = measure_parts(image, count, grid, relief, bend.reshape(shape), tones, strange.reshape(shape), table.axes)
    pairs, borders = measure_borders(faces, parts, relief, hollow, tone_rows, source, grid.focal)
    roots = group(parts, pairs, borders)
    objects, kept, partial = select(parts, roots, pairs, borders, flat_objects)

    labels = paint(image, objects, relief.kind, relief.height)
    owners, points = outer_points(labels, parts, kept, grid, relief, table)
    return labels, partial, owners, points


@helper
def reach_across(labels: np.ndarray, kind: np.ndarray, p: int, offset: int, over: int, most: int) -> int:
    """The first pixel after p that is labelled or not of the kind `over`, or that is `most` pixels away."""
    q = p + offset
    while labels[q] == 0 and kind[q] == over and abs(q - p) <= most * abs(offset):
        q += offset
    return q


@step
def paint(faces: np.ndarray, objects: np.ndarray, kind: np.ndarray, height: np.ndarray) -> np.ndarray:
    """Label the faces, the holes between two pixels of one object, and the floors of bowls."""
    rows, columns = faces.shape
    labels, face, what, above = np.zeros(faces.size, np.uint16), faces.ravel(), kind.ravel(), height.ravel()
    for p in range(len(face)):
        labels[p] = objects[np.uint32(face[p])]
    for p in range(len(face)):
        label = labels[p]
        if label == 0 or (labels[p + 1] and labels[p + columns]):
            continue
        for offset in (1, columns):
            # A floor starts from the foot of the far wall, as the table seen through a handle does not.
            floor = offset == columns and what[p + offset] == LEVEL and what[p] == RAISED and above[p] < FOOT
            over, most = (LEVEL, MAX_FLOOR) if floor else (HOLE, MAX_GAP)
            q = reach_across(labels, what, p, offset, over, most)
            if labels[q] != label or (floor and what[q] != RAISED):
                continue
            for between in range(p + offset, q, offset):
                left = labels[reach_across(labels, what, between, -1, over, most)] if floor else label
                if left == label and (not floor or labels[reach_across(labels, what, between, 1, over, most)] == label):
                    labels[between] = label
    image = labels.reshape(rows, columns)
    for v in range(rows):
        image[v, 0], image[v, columns - 1] = image[v, 1], image[v, columns - 2]
    for u in range(columns):
        image[0, u], image[rows - 1, u] = image[1, u], image[rows - 2, u]
    return image


@step
def outer_points(
    labels: np.ndarray, parts: np.ndarray, kept: np.ndarray, grid: Grid, relief: Relief, table: Table
) -> tuple[np.ndarray, np.ndarray]:
    """Enough points to bound each object, along the table's axes: its outline and a sprinkling of the rest."""
    kind, nearness, axes, distance = relief.kind, relief.nearness, table.axes, table.plane[3]
    owners, points, count = np.empty(labels.size, np.int64), np.empty((labels.size, 3), np.float32), 0
    for v in range(1, labels.shape[0] - 1):
        for u in range(1, labels.shape[1] - 1):
            label = labels[v, u]
            if label == 0 or (
                (u | v) & 3 and label == labels[v, u - 1] == labels[v, u + 1] == labels[v - 1, u] == labels[v + 1, u]
            ):
                continue
            x, y, w = grid.across[u], grid.down[v], nearness[v, u]
            if kind[v, u] == RAISED:
                # A pixel unlike both its neighbours hangs between two surfaces.
                sideways = min(abs(nearness[v, u - 1] - w), abs(nearness[v, u + 1] - w))
                if max(sideways, min(abs(nearness[v - 1, u] - w), abs(nearness[v + 1, u] - w))) > STEP * w:
                    continue
            elif parts[kept[label - 1]].top >= LOW:
                continue
            elif kind[v, u] != LEVEL:
                w = max(-(axes[2, 0] * x + axes[2, 1] * y + axes[2, 2]) / distance, 0.05)
            for axis in range(2):
                points[count, axis] = (axes[axis, 0] * x + axes[axis, 1] * y + axes[axis, 2]) / w
            owners[count], points[count, 2] = label - 1, relief.height[v, u]
            count += 1
    return owners[:count], points[:count]
