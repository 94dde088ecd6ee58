"""What a structured-light camera does to a perfect picture."""

import cv2
import numpy as np

from mgc_ros.support.jit import kernel

BASELINE = 0.075  # metres from the camera to the projector, which casts the shadows
DISPARITY_STEP = 0.00285  # per metre: the Kinect's steps in 1/z, or 2.85 mm at 1 m
GRAZING = 0.17  # a surface that faces the camera less than this returns no depth
SPECKLE = 4  # pixels: the sensor matches small windows, so its errors are correlated
HOLE_SIZE = 10  # pixels
COLOUR_NOISE = 3  # grey levels either way


def smooth_noise(rng: np.random.Generator, shape: tuple[int, ...], size: int) -> np.ndarray:
    coarse = rng.standard_normal((shape[0] // size + 2, shape[1] // size + 2), np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]))


@kernel()
def measure(
    nearness: np.ndarray, facing: np.ndarray, error: np.ndarray, holes: np.ndarray, shadow_pixels: float
) -> np.ndarray:
    depth = np.zeros(nearness.shape, np.float32)
    for y in range(nearness.shape[0]):
        lit_up_to = np.inf
        for x in range(nearness.shape[1] - 1, -1, -1):
            projector_x = x - shadow_pixels * nearness[y, x]
            lit = projector_x < lit_up_to + 0.5
            lit_up_to = min(lit_up_to, projector_x)
            steps = round(nearness[y, x] / DISPARITY_STEP + error[y, x])
            if lit and steps > 0 and facing[y, x] > GRAZING and not holes[y, x]:
                depth[y, x] = round(1000 / (steps * DISPARITY_STEP)) / 1000
    return depth


def sense(
    colour: np.ndarray, nearness: np.ndarray, facing: np.ndarray, fx: float, rng: np.random.Generator, holes: float
) -> tuple[np.ndarray, np.ndarray]:
    """Colour with blur and grain; depth with noise, steps, shadows, and holes over a share `holes` of the image."""
    blotches = smooth_noise(rng, nearness.shape, HOLE_SIZE)
    missing = blotches > np.quantile(blotches[::7, ::7], 1 - holes)
    depth = measure(nearness, facing, 0.6 * smooth_noise(rng, nearness.shape, SPECKLE), missing, fx * BASELINE)
    grain = np.frombuffer(rng.bytes(colour.size), np.int8).reshape(colour.shape) // (128 // COLOUR_NOISE)
    return cv2.add(cv2.GaussianBlur(colour, (3, 3), 0.6), grain, dtype=cv2.CV_8U), depth
