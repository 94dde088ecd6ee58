"""Bring an image from its own lens into an ideal pinhole camera at the same place."""

from functools import lru_cache

import cv2
import numpy as np

from mgc_ros.compiled import frozen, kernel
from mgc_ros.sources.calibration import Calibration

SMOOTH = 0.01  # a blend that moves depth by more than this share has crossed an edge
UNSEEN_SHIFT = 0.1  # pixels; distortion below this is not worth a resampling


def pinhole(lens: Calibration) -> Calibration:
    return Calibration(lens.camera, lens.size)


def rectify_colour(colour: np.ndarray, lens: Calibration) -> np.ndarray:
    maps = _maps(lens, pinhole(lens))
    return colour if maps is None else cv2.remap(colour, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def rectify_depth(depth: np.ndarray, lens: Calibration, target: Calibration) -> np.ndarray:
    """Surfaces stay smooth, and no depth is made up between an object and what lies behind it."""
    maps = _maps(lens, target)
    return depth if maps is None else _resampled(frozen(depth, np.float32), *maps)


@kernel()
def _resampled(depth: np.ndarray, us: np.ndarray, vs: np.ndarray) -> np.ndarray:
    (height, width), (rows, columns) = depth.shape, us.shape
    seen, half = np.empty((rows, columns), np.float32), np.float32(0.5)
    for row in range(rows):
        for column in range(columns):
            u, v = us[row, column], vs[row, column]
            inside = (u >= -half) & (u + half < np.float32(width)) & (v >= -half) & (v + half < np.float32(height))
            z = depth[np.uint32(v + half), np.uint32(u + half)] if inside else np.float32(0)
            if (z > 0) & (u >= 0) & (u < np.float32(width - 1)) & (v >= 0) & (v < np.float32(height - 1)):
                x, y = np.uint32(u), np.uint32(v)
                right, down = u - np.float32(x), v - np.float32(y)
                upper = depth[y, x] + right * (depth[y, x + 1] - depth[y, x])
                lower = depth[y + 1, x] + right * (depth[y + 1, x + 1] - depth[y + 1, x])
                blend = upper + down * (lower - upper)
                z = blend if abs(blend - z) < np.float32(SMOOTH) * z else z
            seen[row, column] = z
    return seen


@lru_cache(maxsize=4)
def _maps(lens: Calibration, target: Calibration) -> tuple[np.ndarray, np.ndarray] | None:
    """For each pixel of `target`, where it lies in the lens's image; None if that is the same place."""
    if lens == target or target.size is None:
        return None
    model = cv2.fisheye if lens.fisheye else cv2
    distortion = np.array(lens.distortion or (0.0,) * 4)
    u, v = model.initUndistortRectifyMap(lens.matrix, distortion, np.eye(3), target.matrix, target.size, cv2.CV_32FC1)
    width, height = target.size
    shift = max(np.abs(u - np.arange(width)).max(), np.abs(v - np.arange(height)[:, None]).max())
    return None if lens.size == target.size and shift < UNSEEN_SHIFT else (u, v)
