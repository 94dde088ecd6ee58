"""Axes that lie in a plane, and coordinates along them."""

import numpy as np

from mgc_ros.segmentation.jit import fastmath_helper, fastmath_kernel


@fastmath_kernel
def plane_axes(plane: np.ndarray) -> np.ndarray:
    """Three unit rows: the direction in the plane nearest to the image's x, the one across it, and the normal."""
    a, b, c, axes = plane[0], plane[1], plane[2], np.empty((3, 3))
    x, y, z = (1 - a * a, -a * b, -a * c) if abs(a) < 0.9 else (-b * a, 1 - b * b, -b * c)
    length = np.sqrt(x * x + y * y + z * z)
    x, y, z = x / length, y / length, z / length
    axes[0, 0], axes[0, 1], axes[0, 2] = x, y, z
    axes[1, 0], axes[1, 1], axes[1, 2] = b * z - c * y, c * x - a * z, a * y - b * x
    axes[2, 0], axes[2, 1], axes[2, 2] = a, b, c
    return axes


@fastmath_helper
def along_axes(axes: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float]:
    return (
        axes[0, 0] * x + axes[0, 1] * y + axes[0, 2] * z,
        axes[1, 0] * x + axes[1, 1] * y + axes[1, 2] * z,
        axes[2, 0] * x + axes[2, 1] * y + axes[2, 2] * z,
    )
