"""Draw a cloud's points as the colour and depth images of a viewpoint."""

import numpy as np

from mgc_ros.sources.projection.cloud import Cloud, Viewpoint
from mgc_ros.support.jit import kernel

# the share of a pixel that a point must cover; less would fatten objects, more would leave pinholes
MIN_COVERAGE = 0.15
SURFACE_THICKNESS_PIXELS = 4.0  # points this near in depth, measured in pixel widths, are averaged
MIN_DEPTH_M = 1e-4
MAX_INVERSE_DEPTH, WEIGHT_SUM, DEPTH_SUM, MAX_WEIGHT = range(4)  # the channels that `_blend` accumulates for each pixel


def draw(cloud: Cloud, viewpoint: Viewpoint) -> tuple[np.ndarray, np.ndarray]:
    """The images of packed colour and of depth that the viewpoint sees. Both are 0 where no point falls."""
    camera, (width, height) = viewpoint.camera, viewpoint.size
    matrix = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
    with np.errstate(over="ignore"):
        projection = (matrix @ np.linalg.inv(viewpoint.pose)[:3]).astype(np.float32)
    u, v, z = _project(cloud.x.ravel(), cloud.y.ravel(), cloud.z.ravel(), projection)
    point_colours = np.zeros(len(z), np.uint32) if cloud.colour is None else cloud.colour.ravel()
    colour, depth = np.zeros((height, width), np.uint32), np.zeros((height, width), np.float32)
    if viewpoint.exact:
        _scatter(u, v, z, point_colours, colour, depth)
    else:
        sums = np.zeros((height, width, 4), np.float32)
        _blend(u, v, z, point_colours, SURFACE_THICKNESS_PIXELS / camera.fx, colour, sums)
        np.divide(sums[..., DEPTH_SUM], sums[..., WEIGHT_SUM], out=depth, where=sums[..., WEIGHT_SUM] > 0)
    return colour, depth


@kernel()
def fill_empty_pixels(colour: np.ndarray, depth: np.ndarray) -> None:
    """Give each pixel with no point the colour of the nearest point. Left black, it would look like a dark object."""
    height, width = depth.shape
    distance = np.empty((height, width), np.int32)
    for row in range(height):
        for column in range(width):
            distance[row, column] = 0 if depth[row, column] > 0 else height + width
    for step in 1, -1:
        for row in range(height) if step > 0 else range(height - 1, -1, -1):
            for column in range(width) if step > 0 else range(width - 1, -1, -1):
                if distance[row, column]:
                    for j, i in (row - step, column), (row, column - step):
                        if 0 <= j < height and 0 <= i < width and distance[j, i] + 1 < distance[row, column]:
                            distance[row, column], colour[row, column] = distance[j, i] + 1, colour[j, i]


@kernel()
def _project(x: np.ndarray, y: np.ndarray, z: np.ndarray, p: np.ndarray) -> np.ndarray:
    """Rows of u, v and depth. An invalid point gets depth 0."""
    seen = np.empty((3, len(x)), np.float32)
    for i in range(len(x)):
        depth = p[2, 0] * x[i] + p[2, 1] * y[i] + p[2, 2] * z[i] + p[2, 3]
        seen[0, i] = (p[0, 0] * x[i] + p[0, 1] * y[i] + p[0, 2] * z[i] + p[0, 3]) / depth
        seen[1, i] = (p[1, 0] * x[i] + p[1, 1] * y[i] + p[1, 2] * z[i] + p[1, 3]) / depth
        seen[2, i] = (
            depth if (depth > MIN_DEPTH_M) & (depth < np.inf) & ((x[i] != 0) | (y[i] != 0) | (z[i] != 0)) else 0
        )
    return seen


@kernel()
def _scatter(
    u: np.ndarray, v: np.ndarray, z: np.ndarray, point_colours: np.ndarray, colour: np.ndarray, depth: np.ndarray
) -> None:
    """Draw each point on one pixel, where the nearest point wins."""
    height, width = depth.shape
    for i in range(len(z)):
        if z[i] > 0 and -0.5 < u[i] < width - 0.5 and -0.5 < v[i] < height - 0.5:
            row, column = int(v[i] + 0.5), int(u[i] + 0.5)
            if depth[row, column] == 0 or z[i] < depth[row, column]:
                depth[row, column], colour[row, column] = z[i], point_colours[i]


@kernel()
def _blend(
    u: np.ndarray,
    v: np.ndarray,
    z: np.ndarray,
    point_colours: np.ndarray,
    thickness: float,
    colour: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Each point covers four pixels in part. The first sweep finds the front surface, the second sums over it."""
    height, width = colour.shape
    for sweep in range(2):
        for i in range(len(z)):
            x, y, depth = u[i], v[i], z[i]
            if not (depth > 0 and 0 <= x < width - 1 and 0 <= y < height - 1):
                continue
            for corner in range(4):
                row, column = np.uint32(int(y) + corner // 2), np.uint32(int(x) + corner % 2)
                weight = (1 - abs(x - column)) * (1 - abs(y - row))
                front = sums[row, column, MAX_INVERSE_DEPTH]
                if sweep == 0:
                    sums[row, column, MAX_INVERSE_DEPTH] = max(front, (weight > MIN_COVERAGE) / depth)
                else:
                    weight *= abs(depth * front - 1) < thickness
                    sums[row, column, WEIGHT_SUM] += weight
                    sums[row, column, DEPTH_SUM] += weight * depth
                    strongest = sums[row, column, MAX_WEIGHT]
                    colour[row, column] = point_colours[i] if weight > strongest else colour[row, column]
                    sums[row, column, MAX_WEIGHT] = max(weight, strongest)
