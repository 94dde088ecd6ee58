"""Add a depth camera's noise, depth steps, shadows and holes to a perfect rendering."""

import cv2
import numpy as np

from mgc_ros.support.jit import kernel

BASELINE_M = 0.075  # from the camera to the projector, which casts the shadows
DISPARITY_STEP = 0.00285  # per metre: the Kinect's steps in 1/z, or 2.85 mm at 1 m
MIN_INCIDENCE_COSINE = 0.17  # a surface that is seen at a flatter angle returns no depth
NOISE_SIZE_PIXELS = 4  # the sensor matches small windows, so its errors are correlated
HOLE_SIZE_PIXELS = 10
STEREO_BASELINE_M = 0.05
COLOUR_NOISE_LEVELS = 3  # grey levels either way


def smooth_noise(rng: np.random.Generator, shape: tuple[int, ...], size: int) -> np.ndarray:
    coarse = rng.standard_normal((shape[0] // size + 2, shape[1] // size + 2), np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]))


@kernel()
def measure_depth(
    inverse_depth: np.ndarray, facing: np.ndarray, error: np.ndarray, holes: np.ndarray, shadow_pixels: float
) -> np.ndarray:
    depth = np.zeros(inverse_depth.shape, np.float32)
    for y in range(inverse_depth.shape[0]):
        lit_up_to = np.inf
        for x in range(inverse_depth.shape[1] - 1, -1, -1):
            projector_x = x - shadow_pixels * inverse_depth[y, x]
            lit = projector_x < lit_up_to + 0.5
            lit_up_to = min(lit_up_to, projector_x)
            steps = round(inverse_depth[y, x] / DISPARITY_STEP + error[y, x])
            if lit and steps > 0 and facing[y, x] > MIN_INCIDENCE_COSINE and not holes[y, x]:
                depth[y, x] = round(1000 / (steps * DISPARITY_STEP)) / 1000
    return depth


def stereo_depth(
    inverse_depth: np.ndarray, facing: np.ndarray, missing: np.ndarray, fx: float, rng: np.random.Generator
) -> np.ndarray:
    """Depth as an active stereo camera gives it: wavy surfaces, ragged edges, and ramps across small steps."""
    shape, strength = inverse_depth.shape, rng.uniform(0.5, 1.3)
    v, u = np.indices(shape, np.float32)
    ragged = cv2.remap(inverse_depth, u + smooth_noise(rng, shape, 7), v + smooth_noise(rng, shape, 7), 0, None, 1)
    blurred = cv2.GaussianBlur(ragged, (0, 0), 1.8)
    matched = np.where(abs(blurred - ragged) < 0.03 * ragged, blurred, ragged)
    waves = strength * (0.8 * smooth_noise(rng, shape, 9) + 0.6 * smooth_noise(rng, shape, 30))
    return measure_depth(matched, facing, waves, missing, fx * STEREO_BASELINE_M)


def add_sensor_noise(
    colour: np.ndarray,
    inverse_depth: np.ndarray,
    facing: np.ndarray,
    fx: float,
    rng: np.random.Generator,
    holes: float,
    stereo: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Colour with blur and grain; depth with noise, steps, shadows, and holes over a share `holes` of the image."""
    blotches = smooth_noise(rng, inverse_depth.shape, HOLE_SIZE_PIXELS)
    missing = blotches > np.quantile(blotches[::7, ::7], 1 - holes)
    if stereo:
        depth = stereo_depth(inverse_depth, facing, missing, fx, rng)
    else:
        error = 0.6 * smooth_noise(rng, inverse_depth.shape, NOISE_SIZE_PIXELS)
        depth = measure_depth(inverse_depth, facing, error, missing, fx * BASELINE_M)
    grain = np.frombuffer(rng.bytes(colour.size), np.int8).reshape(colour.shape) // (128 // COLOUR_NOISE_LEVELS)
    return cv2.add(cv2.GaussianBlur(colour, (3, 3), 0.6), grain, dtype=cv2.CV_8U), depth
