"""Darken what a distant lamp cannot see, by shadow mapping."""

import cv2
import numpy as np

from mgc_ros.records.frame import Camera
from mgc_ros.sources.simulator.meshes import Mesh
from mgc_ros.sources.simulator.raster import draw

LAMP_DISTANCE_M = 6.0
MAP_SIDE = 384  # pixels
LAMP = Camera(1200.0, 1200.0, MAP_SIDE / 2, MAP_SIDE / 2)  # covers about 2 m around the world's origin
BIAS_M = 0.012  # keeps a surface from shadowing itself
PENUMBRA_PIXELS = 1.2


def shadow_share(meshes: list[Mesh], depth: np.ndarray, camera: Camera, to_lamp: np.ndarray) -> np.ndarray:
    """How much of each pixel is in shadow, from 0 to 1. `meshes` are in the lamp's frame; `to_lamp` leads there."""
    shape = (MAP_SIDE, MAP_SIDE)
    nearest, white = np.full(shape, 1e-3, np.float32), np.zeros((1, 1, 3), np.uint8)
    colour, facing, truth = np.zeros((*shape, 3), np.uint8), np.zeros(shape, np.float32), np.zeros(shape, np.uint16)
    for mesh in meshes:
        draw(mesh, white, np.array(LAMP.intrinsics), np.zeros(3), 0, colour, nearest, facing, truth)
    v, u = np.mgrid[: depth.shape[0] : 2, : depth.shape[1] : 2]
    points = camera.lift(u, v, depth[::2, ::2]) @ to_lamp[:3, :3].T + to_lamp[:3, 3]
    columns, rows = cv2.split(LAMP.project(points).astype(np.float32))
    seen = cv2.remap(nearest, columns, rows, cv2.INTER_LINEAR)
    hidden = (seen * (points[..., 2] - BIAS_M) > 1).astype(np.float32)
    return cv2.resize(cv2.GaussianBlur(hidden, (0, 0), PENUMBRA_PIXELS), depth.shape[::-1])
