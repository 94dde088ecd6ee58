"""Rigid transforms of the map's points and boxes. They run for every thing, so they avoid NumPy's slower calls."""

import math

import cv2
import numpy as np


def inverted(pose: np.ndarray) -> np.ndarray:
    (a, b, c, x), (d, e, f, y), (g, h, i, z), _ = pose.tolist()
    x, y, z = -(a * x + d * y + g * z), -(b * x + e * y + h * z), -(c * x + f * y + i * z)
    return np.array((a, d, g, x, b, e, h, y, c, f, i, z, 0.0, 0.0, 0.0, 1.0)).reshape(4, 4)


def upright(yaw: float, x: float, y: float, z: float) -> np.ndarray:
    """The pose that turns about z, and then shifts along the turned axes."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    x, y = cos * x - sin * y, sin * x + cos * y
    return np.array((cos, -sin, 0.0, x, sin, cos, 0.0, y, 0.0, 0.0, 1.0, z, 0.0, 0.0, 0.0, 1.0)).reshape(4, 4)


def carried(points: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """One or more points (n, 3), from the frame whose pose is given into the one that it is given in."""
    return cv2.transform(points[None], pose[:3])[0]


def local(points: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """Points (..., 3) in the frame whose pose is given."""
    return (points - pose[:3, 3]) @ pose[:3, :3]


def beyond_box(point: np.ndarray, pose: np.ndarray, size: np.ndarray) -> float:
    """How far a point lies beyond a box, along the axis on which that is most; negative inside it."""
    (xx, yx, zx, x), (xy, yy, zy, y), (xz, yz, zz, z), _ = pose.tolist()
    (a, b, c), (long, wide, high) = point.tolist(), size.tolist()
    a, b, c = a - x, b - y, c - z
    return max(
        abs(a * xx + b * xy + c * xz) - long / 2,
        abs(a * yx + b * yy + c * yz) - wide / 2,
        abs(a * zx + b * zy + c * zz) - high / 2,
    )


def length(vector: np.ndarray) -> float:
    return math.hypot(*vector.tolist())


def lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
