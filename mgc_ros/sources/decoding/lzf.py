"""Decompress LZF, which PCD files use: runs of literal bytes, and references to earlier output."""

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.support.jit import kernel

MAX_COMPRESSION_RATIO = 88  # three bytes can stand for 264


def decompress(data: np.ndarray, size: int) -> np.ndarray:
    if size <= MAX_COMPRESSION_RATIO * len(data):
        plain = np.empty(size, np.uint8)
        if _expand(data, plain):
            return plain
    raise InputError("its compressed points are damaged or cut off")


@kernel()
def _expand(data: np.ndarray, plain: np.ndarray) -> bool:
    read = written = 0
    while read + 1 < len(data):
        control = int(data[read])
        read += 1
        if control < 32:
            length = control + 1
            if read + length > len(data) or written + length > len(plain):
                return False
            for i in range(length):
                plain[np.uint64(written + i)] = data[np.uint64(read + i)]
            read += length
        else:
            length = (control >> 5) + 2
            if length == 9:
                length += int(data[read])
                read += 1
            if read == len(data):
                return False
            start = written - ((control & 31) << 8) - int(data[read]) - 1
            read += 1
            if start < 0 or written + length > len(plain):
                return False
            for i in range(length):  # one by one, since the two ranges may overlap
                plain[np.uint64(written + i)] = plain[np.uint64(start + i)]
        written += length
    return written == len(plain)
