"""Draw a cloud's points as the colour and depth images of a viewpoint."""

import numpy as np

from mgc_ros.sources.projection.view import Cloud, Viewpoint
from mgc_ros.support.jit import kernel

LEAST_COVER = 0.15  # of a pixel; less would fatten objects, more would leave pinholes
SAME_SURFACE = 4.0  # pixel widths in depth
NEAREST = 1e-4  # metres
FRONT, COVER, DEPTH, STRONGEST = range(4)  # a pixel's largest inverse depth, its two sums, and its largest cover


def draw(cloud: Cloud, viewpoint: Viewpoint) -> tuple[np.ndarray, np.ndarray]:
    """Packed colour and depth; both are 0 where no point falls."""
    camera, (width, height) = viewpoint.camera, viewpoint.size
    matrix = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
    with np.errstate(over="ignore"):
        projection = (matrix @ np.linalg.inv(viewpoint.pose)[:3]).astype(np.float32)
    u, v, z = _project(cloud.x.ravel(), cloud.y.ravel(), cloud.z.ravel(), projection)
    tints = np.zeros(len(z), np.uint32) if cloud.colour is None else cloud.colour.ravel()
    colour, depth = np.zeros((height, width), np.uint32), np.zeros((height, width), np.float32)
    if viewpoint.exact:
        _scatter(u, v, z, tints, colour, depth)
    else:
        sums = np.zeros((height, width, 4), np.float32)
        _blend(u, v, z, tints, SAME_SURFACE / camera.fx, colour, sums)
        np.divide(sums[..., DEPTH], sums[..., COVER], out=depth, where=sums[..., COVER] > 0)
    return colour, depth


@kernel()
def fill_voids(colour: np.ndarray, depth: np.ndarray) -> None:
    """Give pixels with no point the packed colour of the nearest one. Left black, they would pass for dark things."""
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
        seen[2, i] = depth if (depth > NEAREST) & (depth < np.inf) & ((x[i] != 0) | (y[i] != 0) | (z[i] != 0)) else 0
    return seen


@kernel()
def _scatter(
    u: np.ndarray, v: np.ndarray, z: np.ndarray, tints: np.ndarray, colour: np.ndarray, depth: np.ndarray
) -> None:
    height, width = depth.shape
    for i in range(len(z)):
        if z[i] > 0 and -0.5 < u[i] < width - 0.5 and -0.5 < v[i] < height - 0.5:
            row, column = int(v[i] + 0.5), int(u[i] + 0.5)
            if depth[row, column] == 0 or z[i] < depth[row, column]:
                depth[row, column], colour[row, column] = z[i], tints[i]


@kernel()
def _blend(
    u: np.ndarray,
    v: np.ndarray,
    z: np.ndarray,
    tints: np.ndarray,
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
                cover = (1 - abs(x - column)) * (1 - abs(y - row))
                front = sums[row, column, FRONT]
                if sweep == 0:
                    sums[row, column, FRONT] = max(front, (cover > LEAST_COVER) / depth)
                else:
                    cover *= abs(depth * front - 1) < thickness
                    sums[row, column, COVER] += cover
                    sums[row, column, DEPTH] += cover * depth
                    strongest = sums[row, column, STRONGEST]
                    colour[row, column] = tints[i] if cover > strongest else colour[row, column]
                    sums[row, column, STRONGEST] = max(cover, strongest)
