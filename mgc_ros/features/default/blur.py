"""A Gaussian blur that Numba kernels can call.

It exists only because a kernel cannot call `cv2.GaussianBlur`, and all of a frame's signatures are computed in one
kernel. Outside kernels, use OpenCV's.
"""

import numpy as np

from mgc_ros.support.jit import helper

LAYERS = 2  # an image, and the mask that it is divided by


def gaussian_taps(radius: int, sigma: float) -> np.ndarray:
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return (taps / taps.sum()).astype(np.float32)


@helper(fastmath=True)
def blurred(image: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """Blur a float32 image (height, width, LAYERS) of at least two pixels each way, mirroring it at its border.

    The result has spare rows below and spare columns to the right.
    """
    height, width, _ = image.shape
    radius, pitch = len(taps) // 2, (width + len(taps) - 1) * LAYERS
    padded = np.empty((height + 2 * radius, width + 2 * radius, LAYERS), np.float32)
    rows, columns = _mirrored(height, radius), _mirrored(width, radius)
    for v in range(len(rows)):
        for u in range(len(columns)):
            for layer in range(LAYERS):
                padded[v, u, layer] = image[rows[v], columns[u], layer]
    down = _filtered(padded.reshape(-1), taps, pitch, height * pitch)
    return _filtered(down, taps, LAYERS, height * pitch - 2 * radius * LAYERS).reshape(-1, width + 2 * radius, LAYERS)


@helper()
def _mirrored(length: int, radius: int) -> np.ndarray:
    indices = np.empty(length + 2 * radius, np.uint64)
    for i in range(len(indices)):
        indices[i] = length - 1 - abs((i - radius) % (2 * length - 2) - (length - 1))
    return indices


@helper(fastmath=True)
def _filtered(values: np.ndarray, taps: np.ndarray, stride: int, count: int) -> np.ndarray:
    """The first `count` sums of taps `stride` apart, and zeros after them. One long run suits the vector units."""
    sums = np.zeros(len(values), np.float32)
    for tap in range(len(taps)):
        shifted, weight = values[tap * stride :], taps[tap]
        for i in range(count):
            sums[i] += weight * shifted[i]
    return sums
