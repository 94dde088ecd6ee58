"""A Gaussian blur that a kernel can call."""

import numpy as np

from mgc_ros.support.jit import helper


def gaussian(reach: int, sigma: float) -> np.ndarray:
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    return (taps / taps.sum()).astype(np.float32)


@helper(fastmath=True)
def blurred(image: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """Of a float32 image (height, width, layers), at least two pixels each way, mirrored about its outer pixels.

    The result has spare rows below and spare columns to the right.
    """
    height, width, layers = image.shape
    reach, pitch = len(taps) // 2, (width + len(taps) - 1) * layers
    padded = np.empty((height + 2 * reach, width + 2 * reach, layers), np.float32)
    rows, columns = _mirrored(height, reach), _mirrored(width, reach)
    for v in range(len(rows)):
        for u in range(len(columns)):
            for layer in range(layers):
                padded[v, u, layer] = image[rows[v], columns[u], layer]
    down = _filtered(padded.reshape(-1), taps, pitch, height * pitch)
    return _filtered(down, taps, layers, height * pitch - 2 * reach * layers).reshape(-1, width + 2 * reach, layers)


@helper()
def _mirrored(length: int, reach: int) -> np.ndarray:
    places = np.empty(length + 2 * reach, np.uint64)
    for i in range(len(places)):
        places[i] = length - 1 - abs((i - reach) % (2 * length - 2) - (length - 1))
    return places


@helper(fastmath=True)
def _filtered(values: np.ndarray, taps: np.ndarray, stride: int, count: int) -> np.ndarray:
    """The first `count` sums of taps `stride` apart, and zeros after them. One long run suits the vector units."""
    sums = np.zeros(len(values), np.float32)
    for tap in range(len(taps)):
        shifted, weight = values[tap * stride :], taps[tap]
        for i in range(count):
            sums[i] += weight * shifted[i]
    return sums
