"""Decode RVL, the lossless depth compression of A. D. Wilson (2017).

It stores runs of zeros and runs of differences, as variable-length numbers with three bits in each nibble.
"""

import struct

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.sources.decoding.limits import check_image_size
from mgc_ros.support.jit import kernel

SIZE_HEADER = struct.Struct("<II")
MAX_NUMBER_BITS = 33


def decode_rvl(data: np.ndarray) -> np.ndarray:
    """(height, width) uint16 depth from the bytes that `compressed_depth_image_transport` writes."""
    if len(data) < SIZE_HEADER.size:
        raise InputError("the RVL depth image is cut off")
    width, height = SIZE_HEADER.unpack_from(data.data)
    check_image_size(width, height)
    words = np.frombuffer(data, "<u4", (len(data) - SIZE_HEADER.size) // 4, SIZE_HEADER.size).copy()
    pixels = np.zeros(width * height, np.uint16)
    if not _unpack(words, pixels):
        raise InputError("the RVL depth image is damaged or cut off")
    return pixels.reshape(height, width)


@kernel()
def _unpack(words: np.ndarray, pixels: np.ndarray) -> bool:
    at = number = shift = depth = remaining = 0
    zeros_next = True
    for position in range(8 * len(words)):
        nibble = int(words[position >> 3]) >> (28 - 4 * (position & 7))
        number |= (nibble & 7) << shift
        if nibble & 8:
            shift += 3
            if shift >= MAX_NUMBER_BITS:
                return False
            continue
        if remaining:
            depth += (number >> 1) ^ -(number & 1)
            pixels[at] = depth
            at += 1
            remaining -= 1
        elif number > len(pixels) - at:
            return False
        elif zeros_next:
            at += number
            zeros_next = False
        else:
            remaining = number
            zeros_next = True
        if at == len(pixels):
            return True
        number = shift = 0
    return False
