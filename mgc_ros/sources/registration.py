"""Carry depth from the depth camera's point of view to the colour camera's."""

from dataclasses import astuple

import numpy as np
from numba import njit

from mgc_ros.sources.calibration import Calibration
from mgc_ros.sources.rectification import pinhole, rectify_depth

OVERLAP = 1.1  # footprints overlap a little, so that a slanted surface has no cracks
FINEST = 1.3  # colour pixels to a depth pixel; past this, footprints would turn a surface into stairs


def register(depth: np.ndarray, lens: Calibration, to_colour: np.ndarray, target: Calibration) -> np.ndarray:
    """The depth that the pinhole `target` sees, 0 where the depth camera could not see what it does."""
    assert target.size
    depth = rectify_depth(depth, lens, pinhole(lens))
    width, height = target.size
    canvas = target
    if (magnification := target.camera.fx / lens.camera.fx) > FINEST:
        size = max(round(width / magnification), 1), max(round(height / magnification), 1)
        canvas, (width, height) = Calibration(target.camera.scaled(size[0] / width, size[1] / height), size), size
    seen = np.zeros((height, width), np.float32)
    source_camera, canvas_camera = (np.array(astuple(each.camera), float) for each in (lens, canvas))
    _splat(np.ascontiguousarray(depth), source_camera, np.ascontiguousarray(to_colour), canvas_camera, seen)
    return rectify_depth(seen, canvas, target)


@njit(cache=True, nogil=True, error_model="numpy")
def _splat(depth: np.ndarray, source: np.ndarray, move: np.ndarray, target: np.ndarray, seen: np.ndarray) -> None:
    """Each depth pixel covers the target pixels under its footprint; the nearest wins."""
    height, width = seen.shape
    fx, fy, cx, cy = target[0], target[1], target[2], target[3]
    half_u, half_v = OVERLAP / 2 * fx / source[0], OVERLAP / 2 * fy / source[1]
    step_x, step_y, step_z = move[0, 0] / source[0], move[1, 0] / source[0], move[2, 0] / source[0]
    shift_x, shift_y, shift_z = move[0, 3], move[1, 3], move[2, 3]
    for row in range(depth.shape[0]):
        x, y = -source[2] / source[0], (row - source[3]) / source[1]
        ray_x = move[0, 0] * x + move[0, 1] * y + move[0, 2]
        ray_y = move[1, 0] * x + move[1, 1] * y + move[1, 2]
        ray_z = move[2, 0] * x + move[2, 1] * y + move[2, 2]
        for column in range(depth.shape[1]):
            own = depth[row, column]
            z = (ray_z + step_z * column) * own + shift_z
            if not (own > 0 and z > own / 4):
                continue
            inverse = 1 / z
            u = ((ray_x + step_x * column) * own + shift_x) * inverse * fx + cx
            v = ((ray_y + step_y * column) * own + shift_y) * inverse * fy + cy
            if not (-1 < u < width and -1 < v < height):
                continue
            reach_u, reach_v = half_u * own * inverse, half_v * own * inverse
            for j in range(max(int(v - reach_v + 1), 0), min(int(v + reach_v + 1), height)):
                for i in range(max(int(u - reach_u + 1), 0), min(int(u + reach_u + 1), width)):
                    if seen[j, i] == 0 or z < seen[j, i]:
                        seen[j, i] = z
