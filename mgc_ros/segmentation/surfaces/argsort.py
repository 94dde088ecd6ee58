"""An argsort that Numba kernels can call.

It exists only because `np.argsort` inside a kernel adds seconds to compiling. Outside kernels, use NumPy's.
"""

import numpy as np

from mgc_ros.segmentation.jit import allocating_helper


@allocating_helper
def argsort(values: np.ndarray) -> np.ndarray:
    """The indices in order of value, by a stable merge sort."""
    count, width = len(values), 1
    order, merged = np.empty(count, np.int64), np.empty(count, np.int64)
    for i in range(count):
        order[i] = i
    while width < count:
        for start in range(0, count, 2 * width):
            middle, end = min(start + width, count), min(start + 2 * width, count)
            left, right = start, middle
            for i in range(start, end):
                first, second = order[min(left, middle - 1)], order[min(right, end - 1)]
                earlier = (right == end) | ((left < middle) & (values[first] <= values[second]))
                merged[i] = first if earlier else second
                left, right = left + earlier, right + 1 - earlier
        order, merged, width = merged, order, 2 * width
    return order
