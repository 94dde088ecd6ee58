"""Read NumPy's `.npy` files, however they are damaged."""

from pathlib import Path

import numpy as np

from mgc_ros.errors import InputError


def map_array(path: Path) -> np.ndarray:
    """A file's real numbers, memory-mapped, so that a header that declares too much allocates nothing."""
    try:
        array = np.lib.format.open_memmap(path, "r")
    except (FileNotFoundError, PermissionError, IsADirectoryError):
        raise
    except Exception as error:  # the header's parser has no one exception for bad bytes
        raise InputError(f"it is cut off, damaged, or not a .npy array of numbers ({error})") from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"it holds {array.dtype}, not real numbers")
    return array
