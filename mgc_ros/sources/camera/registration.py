"""Register depth to colour: reproject it from the depth camera's point of view to the colour camera's."""

import cv2
import numpy as np

from mgc_ros.sources.camera.calibration import Calibration
from mgc_ros.sources.camera.rectification import pinhole, rectify_depth
from mgc_ros.sources.decoding.depth import FLOAT_OUT_OF_RANGE
from mgc_ros.support.geometry import rigid
from mgc_ros.support.jit import kernel

FOOTPRINT_SCALE = 1.1  # depth pixels are drawn a little too large, so that a slanted surface has no cracks
MAX_MAGNIFICATION = 1.3  # colour pixels per depth pixel; above this, footprints would turn a surface into stairs


def register(depth: np.ndarray, lens: Calibration, to_colour: np.ndarray, target: Calibration) -> np.ndarray:
    """The depth image of the pinhole camera `target`, with 0 wherever the depth camera saw nothing."""
    assert target.size
    depth = rectify_depth(depth, lens, pinhole(lens))
    width, height = target.size
    canvas = target
    if (magnification := target.camera.fx / lens.camera.fx) > MAX_MAGNIFICATION:
        size = max(round(width / magnification), 1), max(round(height / magnification), 1)
        canvas, (width, height) = Calibration(target.camera.scaled(size[0] / width, size[1] / height), size), size
    # (column × z, row × z, z, 1) of a depth pixel → (column × z, row × z, z) on the canvas
    warp = canvas.matrix @ to_colour[:3] @ rigid(np.linalg.inv(lens.matrix), (0, 0, 0))
    radius = max(FOOTPRINT_SCALE * canvas.camera.fx / lens.camera.fx, 1) / 2
    z_buffer = np.full((height, width), np.inf, np.float32)
    _splat(np.ascontiguousarray(depth), warp.astype(np.float32), radius, z_buffer)
    cv2.threshold(z_buffer, FLOAT_OUT_OF_RANGE, 0, cv2.THRESH_TOZERO_INV, dst=z_buffer)
    return rectify_depth(z_buffer, canvas, target)


@kernel()
def _splat(depth: np.ndarray, warp: np.ndarray, radius: float, z_buffer: np.ndarray) -> None:
    """Each depth pixel covers the target pixels under its footprint; the nearest wins."""
    height, width = z_buffer.shape
    u, v, z = np.empty((3, depth.shape[1]), np.float32)
    for row in range(depth.shape[0]):
        # Projecting a whole row first lets the compiler work on several pixels at once.
        y = np.float32(row)
        for column in range(depth.shape[1]):
            source_z, x = depth[row, column], np.float32(column)
            z[column] = (warp[2, 0] * x + warp[2, 1] * y + warp[2, 2]) * source_z + warp[2, 3]
            u[column] = ((warp[0, 0] * x + warp[0, 1] * y + warp[0, 2]) * source_z + warp[0, 3]) / z[column]
            v[column] = ((warp[1, 0] * x + warp[1, 1] * y + warp[1, 2]) * source_z + warp[1, 3]) / z[column]
        for column in range(depth.shape[1]):
            x, y, target_z = u[column], v[column], z[column]
            if not (depth[row, column] > 0 and target_z > 0 and -1 < x < width and -1 < y < height):
                continue
            # A footprint is one to two pixels wide, so its corners are all the pixels that it can cover.
            right, left = (
                np.uint32(min(max(x + radius, 0), width - 1)),
                np.uint32(min(max(x - radius + 1, 0), width - 1)),
            )
            bottom, top = (
                np.uint32(min(max(y + radius, 0), height - 1)),
                np.uint32(min(max(y - radius + 1, 0), height - 1)),
            )
            z_buffer[top, left] = min(z_buffer[top, left], target_z)
            z_buffer[top, right] = min(z_buffer[top, right], target_z)
            z_buffer[bottom, left] = min(z_buffer[bottom, left], target_z)
            z_buffer[bottom, right] = min(z_buffer[bottom, right], target_z)
