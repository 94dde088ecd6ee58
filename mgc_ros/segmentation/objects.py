"""The default method: from a frame's relief to a label image."""

import numpy as np

from mgc_ros.segmentation.borders import measure_borders
from mgc_ros.segmentation.colour import find_strange, grow_by_colour
from mgc_ros.segmentation.faces import find_faces
from mgc_ros.segmentation.grid import Grid
from mgc_ros.segmentation.grouping import group
from mgc_ros.segmentation.kernel import kernel
from mgc_ros.segmentation.parts import measure_parts
from mgc_ros.segmentation.relief import HOLE, LEVEL, RAISED, Relief
from mgc_ros.segmentation.rules import LOW
from mgc_ros.segmentation.table import Table

MAX_GAP = 16  # grid pixels
SAME_SURFACE = 0.02  # share of depth


def find_objects(
    grid: Grid, table: Table, relief: Relief, flat_objects: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The grid's labels; whether each object is partial; and points for the boxes, each with its object's index."""
    faces, count, hollow, bend = find_faces(relief, grid.camera.fx, table.noise)
    tones, strange = find_strange(grid, table, relief)
    count, source = grow_by_colour(faces, count, relief, tones, strange)
    parts = measure_parts(faces, count, grid, relief, bend, tones, strange, table.axes)
    pairs, borders = measure_borders(faces, parts, relief, hollow, tones, source, grid.camera.fx)
    objects, parts, partial = group(parts, pairs, borders, flat_objects)
    labels = paint(faces, objects, relief.kind)

    low = parts["top"] < LOW
    owners, points = outer_points(
        labels, low, relief.kind, relief.nearness, relief.height, grid.across, grid.down, table.axes, table.plane[3]
    )
    return labels, partial, owners, points


@kernel
def paint(faces: np.ndarray, objects: np.ndarray, kind: np.ndarray) -> np.ndarray:
    """Label the faces, and the holes that lie between two pixels of one object."""
    rows, columns = faces.shape
    labels, face, what = np.zeros(faces.size, np.uint16), faces.ravel(), kind.ravel()
    for p in range(len(face)):
        if face[p]:
            labels[p] = objects[face[p]]
    for p in range(len(face)):
        if labels[p]:
            for offset in (1, columns):
                q = p + offset
                while labels[q] == 0 and what[q] == HOLE and q - p <= MAX_GAP * offset:
                    q += offset
                if labels[q] == labels[p]:
                    for between in range(p + offset, q, offset):
                        labels[between] = labels[p]
    image = labels.reshape(rows, columns)
    for v in range(rows):
        image[v, 0], image[v, columns - 1] = image[v, 1], image[v, columns - 2]
    for u in range(columns):
        image[0, u], image[rows - 1, u] = image[1, u], image[rows - 2, u]
    return image


@kernel
def outer_points(
    labels: np.ndarray,
    low: np.ndarray,
    kind: np.ndarray,
    nearness: np.ndarray,
    height: np.ndarray,
    across: np.ndarray,
    down: np.ndarray,
    axes: np.ndarray,
    distance: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Enough points to bound each object, along the table's axes: its outline and a sprinkling of the rest."""
    owners, points, count = np.empty(labels.size, np.int64), np.empty((labels.size, 3), np.float32), 0
    for v in range(1, labels.shape[0] - 1):
        for u in range(1, labels.shape[1] - 1):
            label = labels[v, u]
            if label == 0 or (
                (u | v) & 3 and label == labels[v, u - 1] == labels[v, u + 1] == labels[v - 1, u] == labels[v + 1, u]
            ):
                continue
            x, y, w = across[u], down[v], nearness[v, u]
            if kind[v, u] == RAISED:
                # A pixel unlike both its neighbours hangs between two surfaces.
                sideways = min(abs(nearness[v, u - 1] - w), abs(nearness[v, u + 1] - w))
                if max(sideways, min(abs(nearness[v - 1, u] - w), abs(nearness[v + 1, u] - w))) > SAME_SURFACE * w:
                    continue
            elif not low[label - 1]:
                continue
            elif kind[v, u] != LEVEL:
                w = max(-(axes[2, 0] * x + axes[2, 1] * y + axes[2, 2]) / distance, 0.05)
            for axis in range(2):
                points[count, axis] = (axes[axis, 0] * x + axes[axis, 1] * y + axes[axis, 2]) / w
            owners[count], points[count, 2] = label - 1, height[v, u]
            count += 1
    return owners[:count], points[:count]
