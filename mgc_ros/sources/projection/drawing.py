"""Draw a cloud's points as the colour and depth images of a viewpoint."""

import numpy as np
from numba import njit

from mgc_ros.sources.projection.view import Cloud, Viewpoint

LEAST_COVER = 0.15  # of a pixel; less would fatten objects, more would leave pinholes
SAME_SURFACE = 4.0  # pixel widths in depth
NEAREST = 1e-4  # metres


def draw(cloud: Cloud, viewpoint: Viewpoint) -> tuple[np.ndarray, np.ndarray]:
    """Packed colour and depth; both are 0 where no point falls."""
    camera, (width, height) = viewpoint.camera, viewpoint.size
    matrix = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
    projection = (matrix @ np.linalg.inv(viewpoint.pose)[:3]).astype(np.float32)
    u, v, z = _project(cloud.x.ravel(), cloud.y.ravel(), cloud.z.ravel(), projection)
    tints = np.zeros(len(z), np.uint32) if cloud.colour is None else cloud.colour.ravel()
    colour, depth = np.zeros((height, width), np.uint32), np.zeros((height, width), np.float32)
    if viewpoint.exact:
        _scatter(u, v, z, tints, colour, depth)
    else:
        scratch = np.zeros((3, height, width), np.float32)
        _blend(u, v, z, tints, SAME_SURFACE / camera.fx, scratch[0], scratch[1], scratch[2], colour, depth)
    return colour, depth


@njit(cache=True, nogil=True, error_model="numpy")
def _project(x: np.ndarray, y: np.ndarray, z: np.ndarray, p: np.ndarray) -> np.ndarray:
    """Rows of u, v and depth. An invalid point gets depth 0."""
    seen = np.empty((3, len(x)), np.float32)
    for i in range(len(x)):
        depth = p[2, 0] * x[i] + p[2, 1] * y[i] + p[2, 2] * z[i] + p[2, 3]
        seen[0, i] = (p[0, 0] * x[i] + p[0, 1] * y[i] + p[0, 2] * z[i] + p[0, 3]) / depth
        seen[1, i] = (p[1, 0] * x[i] + p[1, 1] * y[i] + p[1, 2] * z[i] + p[1, 3]) / depth
        seen[2, i] = depth if (depth > NEAREST) & (depth < np.inf) & ((x[i] != 0) | (y[i] != 0) | (z[i] != 0)) else 0
    return seen


@njit(cache=True, nogil=True)
def _scatter(
    u: np.ndarray, v: np.ndarray, z: np.ndarray, tints: np.ndarray, colour: np.ndarray, depth: np.ndarray
) -> None:
    height, width = depth.shape
    for i in range(len(z)):
        if z[i] > 0 and -0.5 < u[i] < width - 0.5 and -0.5 < v[i] < height - 0.5:
            row, column = int(v[i] + 0.5), int(u[i] + 0.5)
            if depth[row, column] == 0 or z[i] < depth[row, column]:
                depth[row, column], colour[row, column] = z[i], tints[i]


@njit(cache=True, nogil=True, error_model="numpy")
def _blend(
    u: np.ndarray,
    v: np.ndarray,
    z: np.ndarray,
    tints: np.ndarray,
    thickness: float,
    front: np.ndarray,
    total: np.ndarray,
    strongest: np.ndarray,
    colour: np.ndarray,
    depth: np.ndarray,
) -> None:
    """Each point covers four pixels in part. The first sweep finds the front surface, the second averages it."""
    height, width = depth.shape
    for sweep in range(2):
        for i in range(len(z)):
            if not (z[i] > 0 and 0 <= u[i] < width - 1 and 0 <= v[i] < height - 1):
                continue
            for row in range(int(v[i]), int(v[i]) + 2):
                for column in range(int(u[i]), int(u[i]) + 2):
                    cover = (1 - abs(u[i] - column)) * (1 - abs(v[i] - row))
                    nearest = front[row, column]
                    if sweep == 0:
                        if cover > LEAST_COVER and (nearest == 0 or z[i] < nearest):
                            front[row, column] = z[i]
                    elif cover > 0 and abs(z[i] - nearest) < thickness * nearest:
                        total[row, column] += cover
                        depth[row, column] += (z[i] - depth[row, column]) * cover / total[row, column]
                        if cover > strongest[row, column]:
                            strongest[row, column], colour[row, column] = cover, tints[i]
