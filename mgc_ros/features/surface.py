"""Turn an object's depth pixels into 3-D points with surface normals."""

import math

import numpy as np

from mgc_ros.records.scene import Crop
from mgc_ros.support.jit import helper, kernel

WINDOW_RADIUS = 2  # samples to each side of a point that its normal is fitted to: up to 24 neighbours
MAX_SLOPE = 4.0  # a neighbour whose depth differs by more than this many window radii lies on another surface
MIN_NEIGHBOURS = 5
BLOCK, SUMS = 64, 10  # pixels whose neighbours are summed together, which suits the vector units; and sums for each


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
    points, normals, found = np.empty((depth.size, 3)), np.empty((depth.size, 3)), 0
    # The image's rows are laid end to end with empty margins, so that every pixel has a whole window.
    pitch, first = width + WINDOW_RADIUS, WINDOW_RADIUS * (width + WINDOW_RADIUS + 1)
    size = 2 * first + height * pitch + BLOCK
    xs, ys, zs = np.zeros(size, np.float32), np.zeros(size, np.float32), np.zeros(size, np.float32)
    for v in range(height):
        for u in range(width):
            at, z = np.uint64(first + v * pitch + u), depth[v, u]
            xs[at], ys[at], zs[at] = (u - cx) / fx * z, (v - cy) / fy * z, z
    sums, start = np.zeros(SUMS * BLOCK, np.float32), -BLOCK
    for p in range(first, first + height * pitch):
        if zs[p] <= 0:
            continue
        if p >= start + BLOCK:
            start = p
            _sum_neighbours(xs, ys, zs, start, pitch, np.float32(MAX_SLOPE * WINDOW_RADIUS / fx), sums)
        nx, ny, nz = _normal(sums, p - start, -float(xs[p]), -float(ys[p]), -float(zs[p]))
        length = math.sqrt(nx * nx + ny * ny + nz * nz)
        if sums[p - start] >= MIN_NEIGHBOURS and length > 0:
            points[found, 0], points[found, 1], points[found, 2] = xs[p], ys[p], zs[p]
            normals[found, 0], normals[found, 1], normals[found, 2] = nx / length, ny / length, nz / length
            found += 1
    return points[:found], normals[:found]


@helper(fastmath=True, _nrt=False)
def _sum_neighbours(
    xs: np.ndarray, ys: np.ndarray, zs: np.ndarray, start: int, pitch: int, max_gap: np.float32, sums: np.ndarray
) -> None:
    """For a block of pixels: the count of each one's neighbours, and the first and second moments of their offsets.

    A neighbour counts if its depth differs by less than the share `max_gap`. Sum k of pixel i is at k * BLOCK + i.
    """
    zero, one = np.float32(0), np.float32(1)
    for i in range(SUMS * BLOCK):
        sums[i] = zero
    for row in range(-WINDOW_RADIUS, WINDOW_RADIUS + 1):
        for i in range(BLOCK):
            p = np.uint64(start + i)  # unsigned, or a test for negative indices would stop vectorisation
            n = sx = sy = sz = xx = xy = xz = yy = yz = zz = zero
            for column in range(2 * WINDOW_RADIUS + 1):
                q = np.uint64(start + row * pitch - WINDOW_RADIUS + i + column)
                near = one if (zs[q] > 0) & (abs(zs[q] - zs[p]) < max_gap * zs[p]) else zero
                dx, dy, dz = near * (xs[q] - xs[p]), near * (ys[q] - ys[p]), near * (zs[q] - zs[p])
                n, sx, sy, sz = n + near, sx + dx, sy + dy, sz + dz
                xx, xy, xz = xx + dx * dx, xy + dx * dy, xz + dx * dz
                yy, yz, zz = yy + dy * dy, yz + dy * dz, zz + dz * dz
            sums[i] += n
            sums[BLOCK + i] += sx
            sums[2 * BLOCK + i] += sy
            sums[3 * BLOCK + i] += sz
            sums[4 * BLOCK + i] += xx
            sums[5 * BLOCK + i] += xy
            sums[6 * BLOCK + i] += xz
            sums[7 * BLOCK + i] += yy
            sums[8 * BLOCK + i] += yz
            sums[9 * BLOCK + i] += zz


@helper(fastmath=True, _nrt=False, forceinline=True)
def _normal(sums: np.ndarray, pixel: int, nx: float, ny: float, nz: float) -> tuple[float, float, float]:
    """A vector along the normal of a block's pixel, on the same side of the surface as (nx, ny, nz)."""
    own = sums[pixel:]
    share, sx, sy, sz = 1 / np.float64(own[0]), own[BLOCK], own[2 * BLOCK], own[3 * BLOCK]
    x, y, z = share * sx, share * sy, share * sz
    xx, xy, xz = own[4 * BLOCK] - x * sx, own[5 * BLOCK] - x * sy, own[6 * BLOCK] - x * sz
    yy, yz, zz = own[7 * BLOCK] - y * sy, own[8 * BLOCK] - y * sz, own[9 * BLOCK] - z * sz
    # The least eigenvector of the scatter is the greatest of its adjugate, which two power steps find.
    a, b, c = yy * zz - yz * yz, xz * yz - xy * zz, xy * yz - xz * yy
    d, e, f = xx * zz - xz * xz, xy * xz - xx * yz, xx * yy - xy * xy
    for _ in range(2):
        nx, ny, nz = a * nx + b * ny + c * nz, b * nx + d * ny + e * nz, c * nx + e * ny + f * nz
    return nx, ny, nz
