"""Which leaf of a fern a sample falls in: the one coding that the tracker, the detector and the view clusters share.

A fern is an int32 array (features, 3). Each row (first, second, margin) is one binary feature: is the value at offset
`first` from the sample's origin greater than that at `second` by more than `margin`? Offsets index a flat array, so a
sample may be a window of an image, one of a stack of patches, or a row of a matrix.
"""

import numpy as np

from mgc_ros.support.jit import helper, kernel


@helper(inline="always")
def leaf_at(values: np.ndarray, origin: int, ferns: np.ndarray, fern: int) -> int:
    """The leaf of `ferns[fern]` for the sample at `origin`. Nothing checks that the offsets stay inside `values`."""
    leaf = 0
    for feature in range(ferns.shape[1]):
        # Unsigned indices spare the test for a negative one.
        first = np.int64(values[np.uint64(origin + ferns[fern, feature, 0])])
        second = np.int64(values[np.uint64(origin + ferns[fern, feature, 1])])
        leaf = 2 * leaf + (first - second > ferns[fern, feature, 2])
    return leaf


@kernel()
def leaves_at(values: np.ndarray, origins: np.ndarray, ferns: np.ndarray) -> np.ndarray:
    """The leaf of every fern for the sample at each of the int64 `origins` in flat uint8 `values`: (samples, ferns)."""
    leaves = np.empty((len(origins), len(ferns)), np.uint16)
    for sample in range(len(origins)):
        for fern in range(len(ferns)):
            leaves[sample, fern] = leaf_at(values, origins[sample], ferns, fern)
    return leaves


def leaves_of(samples: np.ndarray, ferns: np.ndarray) -> np.ndarray:
    """The leaf of every fern for each of a stack of uint8 samples: uint16 (samples, ferns)."""
    size = int(np.prod(samples.shape[1:]))
    return leaves_at(np.require(samples, np.uint8, ("C", "W")).reshape(-1), np.arange(len(samples)) * size, ferns)


def reads_within(ferns: np.ndarray, size: int) -> bool:
    """Check ferns loaded from a file: whether their shape is valid and they read only the first `size` values."""
    if ferns.ndim != 3 or ferns.shape[2] != 3 or not ferns.size or ferns.shape[1] > 16:
        return False
    return bool(ferns[..., :2].min() >= 0 and ferns[..., :2].max() < size)
