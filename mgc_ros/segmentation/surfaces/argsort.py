"""An argsort that Numba kernels can call.

It exists only because `np.argsort` inside a kernel adds seconds to compiling. Outside kernels, use NumPy's.
"""

import numpy as np

from mgc_ros.segmentation.jit import allocating_helper


@allocating_helper
def argsort(values: np.ndarray) -> np.ndarray:
    """The indices in order of their values as float32, by a stable radix sort."""
    count = len(values)
    keys, order, sorted_once = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count, np.int64)
    for i in range(count):
        bits = np.int64(np.float32(values[i]).view(np.int32))
        keys[i], order[i] = 2**31 + (bits if bits >= 0 else -(2**31) - bits), i
    for shift in range(0, 32, 8):
        starts = np.zeros(257, np.int64)
        for i in range(count):
            starts[(keys[i] >> shift & 255) + 1] += 1
        for digit in range(256):
            starts[digit + 1] += starts[digit]
        for i in range(count):
            digit = keys[order[i]] >> shift & 255
            sorted_once[starts[digit]] = order[i]
            starts[digit] += 1
        order, sorted_once = sorted_once, order
    return order
