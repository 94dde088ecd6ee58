"""Remove lens distortion: resample an image as an ideal pinhole camera at the same place would see it."""

from functools import lru_cache

import cv2
import numpy as np

from mgc_ros.sources.camera.calibration import Calibration

MAX_RELATIVE_BLEND = 0.01  # interpolation that changes depth by more than this share has crossed an edge
MIN_DISTORTION_PIXELS = 0.1  # less distortion than this is not worth resampling
BAND_PIXELS = 2**16  # depth is resampled in bands whose intermediate images stay in the processor's cache


def pinhole(lens: Calibration) -> Calibration:
    return Calibration(lens.camera, lens.size)


def raw_pixels(lens: Calibration) -> tuple[np.ndarray, np.ndarray] | None:
    """Where each rectified pixel lies in the lens's own image, as `Frame` holds it."""
    return _maps(lens, pinhole(lens))


def rectify_colour(colour: np.ndarray, lens: Calibration) -> np.ndarray:
    """The lens's image without distortion. An image that is larger than the lens's size is shrunk to it first."""
    if lens.size and lens.size != colour.shape[1::-1]:
        colour = cv2.resize(colour, lens.size, interpolation=cv2.INTER_AREA)
    if (maps := raw_pixels(lens)) is None:
        return colour
    padded = cv2.cvtColor(colour, cv2.COLOR_BGR2BGRA)  # OpenCV resamples four channels a third faster than three
    padded = cv2.remap(padded, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return cv2.cvtColor(padded, cv2.COLOR_BGRA2BGR)


def rectify_depth(depth: np.ndarray, lens: Calibration, target: Calibration) -> np.ndarray:
    """Resample depth into `target`: linearly on surfaces, and by nearest pixel at edges, to make up no depth there."""
    maps = _maps(lens, target)
    if maps is None:
        return depth
    if depth.shape[1] >= 2 * maps[0].shape[1]:  # the nearest pixel is then within a quarter of one of the target's
        return cv2.remap(depth, *maps, cv2.INTER_NEAREST)
    result, rows = np.empty(maps[0].shape, depth.dtype), max(BAND_PIXELS // maps[0].shape[1], 1)
    for top in range(0, len(result), rows):
        u, v, nearest = (image[top : top + rows] for image in (*maps, result))
        cv2.remap(depth, u, v, cv2.INTER_NEAREST, dst=nearest)
        blended = cv2.remap(depth, u, v, cv2.INTER_LINEAR)
        smooth = cv2.compare(cv2.absdiff(blended, nearest), nearest * np.float32(MAX_RELATIVE_BLEND), cv2.CMP_LT)
        cv2.copyTo(blended, smooth, nearest)
    return result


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
    return None if lens.size == target.size and shift < MIN_DISTORTION_PIXELS else (u, v)
