"""Find each object's support, and the points that its box must hold."""

import numpy as np

from mgc_ros.segmentation.grid import DEPTH_STEP_RATIO, Grid
from mgc_ros.segmentation.jit import fastmath_kernel
from mgc_ros.segmentation.pixel_lists import outline_mask, set_pixels
from mgc_ros.segmentation.surfaces.height_map import HOLE, RAISED, TABLE_LEVEL, HeightMap

LOW_OBJECT_HEIGHT = 0.03  # metres. The box of a lower thing also takes in its pixels that have no height
DEPTH_VOTES, BELOW_VOTES = 100, 500  # for a pixel's support, and against one that it is below; a hole has one vote


@fastmath_kernel
def outer_points(
    labels: np.ndarray, count: int, grid: Grid, height_map: HeightMap, planes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each object's support, as a row of `planes`; and points (n, 3) that bound the objects, each with its object.

    The points are an object's outline and a sparse sample of the rest, in the optical frame.
    """
    pixel_type, inverse_depth = height_map.pixel_type, height_map.inverse_depth
    rows, columns = labels.shape
    chosen = outline_mask(labels.ravel(), columns)
    for v in range(rows):
        for u in range(0, 0 if v & 3 else columns, 4):
            chosen[v * columns + u] |= v > 0 and v < rows - 1 and labels[v, u] != 0
        chosen[v * columns] = chosen[(v + 1) * columns - 1] = 0
    pixels, tops = set_pixels(chosen), np.zeros(count, np.float32)
    votes, below = np.zeros((count, len(planes)), np.int64), np.zeros((count, len(planes)), np.int64)
    for p in pixels:
        v, u = divmod(np.int64(p), columns)
        label = labels[v, u]
        votes[label - 1, height_map.support[v, u]] += 1 if pixel_type[v, u] == HOLE else DEPTH_VOTES
        tops[label - 1] = max(tops[label - 1], height_map.height[v, u] * (pixel_type[v, u] == RAISED))
        for support in range(len(planes) * (pixel_type[v, u] == RAISED and len(planes) > 1)):
            slope = planes[support, 0] * grid.across[u] + planes[support, 1] * grid.down[v] + planes[support, 2]
            below[label - 1, support] += slope / inverse_depth[v, u] + planes[support, 3] < -LOW_OBJECT_HEIGHT
    supports = np.zeros(count, np.int64)
    for index in range(count):
        for support in range(len(planes)):
            # A post beside a table is mostly nearer to the table than to the floor, but reaches down past it.
            votes[index, support] -= BELOW_VOTES * below[index, support]
            supports[index] = support if votes[index, support] > votes[index, supports[index]] else supports[index]
    owners, points, kept = np.empty(len(pixels), np.int64), np.empty((len(pixels), 3), np.float32), 0
    for p in pixels:
        v, u = divmod(np.int64(p), columns)
        owner, x, y, w = labels[v, u] - 1, grid.across[u], grid.down[v], inverse_depth[v, u]
        if pixel_type[v, u] == RAISED:
            # A pixel whose depth differs from both its neighbours' is a flying pixel between two surfaces.
            sideways = min(abs(inverse_depth[v, u - 1] - w), abs(inverse_depth[v, u + 1] - w))
            upwards = min(abs(inverse_depth[v - 1, u] - w), abs(inverse_depth[v + 1, u] - w))
            if max(sideways, upwards) > DEPTH_STEP_RATIO * w:
                continue
        elif tops[owner] >= LOW_OBJECT_HEIGHT:
            continue
        elif pixel_type[v, u] != TABLE_LEVEL:
            plane = planes[supports[owner]]
            w = max(-(plane[0] * x + plane[1] * y + plane[2]) / plane[3], 0.05)
        owners[kept], points[kept, 0], points[kept, 1], points[kept, 2], kept = owner, x / w, y / w, 1 / w, kept + 1
    return supports, owners[:kept], points[:kept]
