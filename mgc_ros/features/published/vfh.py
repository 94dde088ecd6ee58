"""The Viewpoint Feature Histogram, as the thesis gives it (§4.4.1.1)."""

import math

import numpy as np

from mgc_ros.support.jit import kernel

FEATURE_BINS = 45
VIEWPOINT_BINS = 128
VFH_BINS = 4 * FEATURE_BINS + VIEWPOINT_BINS


def vfh(points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """Counts of θ, α, φ, distance and viewing angle, each binned over its whole range. The camera is at the origin."""
    if not len(points):
        return np.zeros(VFH_BINS)
    centre, mean_normal = points.mean(0), normals.mean(0)
    features = pair_features(centre, mean_normal / np.linalg.norm(mean_normal), points, normals)
    facing = np.arccos(np.clip(normals @ (-centre / np.linalg.norm(centre)), 0, 1))
    return _count(features, facing)


@kernel()
def pair_features(centre: np.ndarray, normal: np.ndarray, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """θ, α, φ and distance, (n, 4), between one oriented point and each of the others.

    The Darboux frame sits on whichever of the two has its normal closer to the joining line. Where no frame exists,
    the three angle features are 0.
    """
    features = np.zeros((len(points), 4))
    for i in range(len(points)):
        dx, dy, dz = points[i, 0] - centre[0], points[i, 1] - centre[1], points[i, 2] - centre[2]
        features[i, 3] = distance = math.sqrt(dx * dx + dy * dy + dz * dz)
        ux, uy, uz = normal[0], normal[1], normal[2]
        nx, ny, nz = normals[i, 0], normals[i, 1], normals[i, 2]
        if abs(nx * dx + ny * dy + nz * dz) > abs(ux * dx + uy * dy + uz * dz):
            ux, uy, uz, nx, ny, nz, dx, dy, dz = nx, ny, nz, ux, uy, uz, -dx, -dy, -dz
        vx, vy, vz = dy * uz - dz * uy, dz * ux - dx * uz, dx * uy - dy * ux
        length = math.sqrt(vx * vx + vy * vy + vz * vz)
        if length == 0:
            continue
        vx, vy, vz = vx / length, vy / length, vz / length
        along_w = (uy * vz - uz * vy) * nx + (uz * vx - ux * vz) * ny + (ux * vy - uy * vx) * nz
        features[i, 0] = math.atan2(along_w, ux * nx + uy * ny + uz * nz)
        features[i, 1] = vx * nx + vy * ny + vz * nz
        features[i, 2] = (ux * dx + uy * dy + uz * dz) / distance
    return features


@kernel()
def _count(features: np.ndarray, facing: np.ndarray) -> np.ndarray:
    counts = np.zeros(VFH_BINS)
    furthest = 1e-9
    for i in range(len(features)):
        furthest = max(furthest, features[i, 3])
    for i in range(len(features)):
        theta, alpha, phi, distance = features[i, 0], features[i, 1], features[i, 2], features[i, 3]
        for part, share in enumerate((theta / math.tau + 0.5, alpha / 2 + 0.5, phi / 2 + 0.5, distance / furthest)):
            counts[part * FEATURE_BINS + min(max(int(share * FEATURE_BINS), 0), FEATURE_BINS - 1)] += 1
        counts[4 * FEATURE_BINS + min(int(facing[i] / (math.pi / 2) * VIEWPOINT_BINS), VIEWPOINT_BINS - 1)] += 1
    return counts
