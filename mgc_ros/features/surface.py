"""Turn an object's depth pixels into 3-D points with surface normals."""

import math

import numpy as np

from mgc_ros.records.scene import Crop
from mgc_ros.support.jit import kernel

WINDOW_RADIUS = 2  # samples to each side of a point that its normal is fitted to: up to 24 neighbours
MAX_SLOPE = 4.0  # a neighbour whose depth differs by more than this many window radii lies on another surface
MIN_NEIGHBOURS = 5


def surface_of(crop: Crop, max_points: int) -> tuple[np.ndarray, np.ndarray]:
    """Points and unit normals, both (n, 3), on a pixel grid coarse enough to give about `max_points` of them.

    The normals face the camera. With no depth, n is 0.
    """
    if crop.depth is None or crop.camera is None:
        return np.empty((0, 3)), np.empty((0, 3))
    step = max(1, math.ceil(math.sqrt(np.count_nonzero(crop.mask) / max_points)))
    depth = np.where(crop.mask[::step, ::step], crop.depth[::step, ::step], 0).astype(np.float32, copy=False)
    camera = crop.camera
    return fit_normals(depth, (camera.fx / step, camera.fy / step, camera.cx / step, camera.cy / step))


@kernel(fastmath=True)
def fit_normals(depth: np.ndarray, intrinsics: tuple[float, float, float, float]) -> tuple[np.ndarray, np.ndarray]:
    """As `surface_of`, for every pixel of a depth image that has enough neighbours on its own surface."""
    (height, width), (fx, fy, cx, cy) = depth.shape, intrinsics
    points, normals = np.empty((depth.size, 3)), np.empty((depth.size, 3))
    across, down = np.empty(width), np.empty(height)
    for u in range(width):
        across[u] = (u - cx) / fx
    for v in range(height):
        down[v] = (v - cy) / fy
    found = 0
    for v in range(height):
        for u in range(width):
            z = float(depth[v, u])
            if z <= 0:
                continue
            x, y, gap = across[u] * z, down[v] * z, MAX_SLOPE * WINDOW_RADIUS * z / fx
            n = sx = sy = sz = xx = xy = xz = yy = yz = zz = 0.0
            # unsigned is faster
            left, right = np.uint64(max(u - WINDOW_RADIUS, 0)), np.uint64(min(u + WINDOW_RADIUS + 1, width))
            for row in range(max(v - WINDOW_RADIUS, 0), min(v + WINDOW_RADIUS + 1, height)):
                for column in range(left, right):
                    other = float(depth[row, column])
                    if other > 0 and abs(other - z) < gap:
                        dx, dy, dz = across[column] * other - x, down[row] * other - y, other - z
                        n, sx, sy, sz = n + 1, sx + dx, sy + dy, sz + dz
                        xx, xy, xz = xx + dx * dx, xy + dx * dy, xz + dx * dz
                        yy, yz, zz = yy + dy * dy, yz + dy * dz, zz + dz * dz
            if n < MIN_NEIGHBOURS:
                continue
            xx, xy, xz = xx - sx * sx / n, xy - sx * sy / n, xz - sx * sz / n
            yy, yz, zz = yy - sy * sy / n, yz - sy * sz / n, zz - sz * sz / n
            # The least eigenvector of the scatter is the greatest of its adjugate: two power steps from the line of
            # sight find it, and keep it facing the camera.
            a, b, c = yy * zz - yz * yz, xz * yz - xy * zz, xy * yz - xz * yy
            d, e, f = xx * zz - xz * xz, xy * xz - xx * yz, xx * yy - xy * xy
            nx, ny, nz = -x, -y, -z
            for _ in range(2):
                nx, ny, nz = a * nx + b * ny + c * nz, b * nx + d * ny + e * nz, c * nx + e * ny + f * nz
            length = math.sqrt(nx * nx + ny * ny + nz * nz)
            if length > 0:
                points[found, 0], points[found, 1], points[found, 2] = x, y, z
                normals[found, 0], normals[found, 1], normals[found, 2] = nx / length, ny / length, nz / length
                found += 1
    return points[:found], normals[:found]
