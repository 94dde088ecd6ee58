"""16-bit grey PNG, in which depth is stored. libpng takes three times as long, and longer than segmenting the frame."""

import struct

import numpy as np
from isal import isal_zlib

from mgc_ros.compiled import helper, kernel
from mgc_ros.sources.limits import check_image_size

START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
HEADER = struct.Struct(">II5sI")  # width, height, form, and the checksum of the chunk
GREY_16 = b"\x10\0\0\0\0"  # 16 bits, grey, deflated, filtered by rows, not interlaced
CHUNK = struct.Struct(">I4s")  # length and name; the data and a checksum follow
NONE, LEFT, ABOVE, MEAN, PAETH = range(5)  # what a row's bytes are predicted from


def decode_grey_16(data: bytes) -> np.ndarray | None:
    """The picture as uint16; None for anything but a sound PNG of this kind."""
    at = len(START) + HEADER.size
    if len(data) < at or not data.startswith(START):
        return None
    width, height, form, checksum = HEADER.unpack_from(data, len(START))
    if form != GREY_16 or checksum != isal_zlib.crc32(data[len(START) - 4 : at - 4]):
        return None
    check_image_size(width, height)
    pieces, size = [], height * (1 + 2 * width)
    while at + CHUNK.size <= len(data):
        length, name = CHUNK.unpack_from(data, at)
        if name == b"IDAT":
            pieces.append(data[at + CHUNK.size : at + CHUNK.size + length])
        at += CHUNK.size + length + 4
    inflater = isal_zlib.decompressobj()
    try:
        rows = inflater.decompress(b"".join(pieces), size + 1)
    except isal_zlib.error:
        return None
    if len(rows) != size or not inflater.eof:  # the end is reached only if the rows' own checksum holds
        return None
    picture = np.empty((height, width), np.uint16)
    return picture if _unfilter(np.frombuffer(rows, np.uint8).reshape(height, -1), picture) else None


@kernel()
def _unfilter(rows: np.ndarray, picture: np.ndarray) -> bool:
    """Each row starts with its predictor. The high and the low bytes of its pixels are predicted apart."""
    width = picture.shape[1]
    line, above = np.zeros(2 * width, np.uint8), np.zeros(2 * width, np.uint8)
    for v in range(len(rows)):
        predictor, errors = rows[v, 0], rows[v, 1:]
        high = low = np.int64(0)
        if predictor == PAETH:
            corner_high = corner_low = np.int64(0)
            for u in range(width):
                above_high, above_low = np.int64(above[2 * u]), np.int64(above[2 * u + 1])
                line[2 * u] = high = (errors[2 * u] + _paeth(high, above_high, corner_high)) & 255
                line[2 * u + 1] = low = (errors[2 * u + 1] + _paeth(low, above_low, corner_low)) & 255
                corner_high, corner_low = above_high, above_low
        elif predictor == MEAN:
            for u in range(width):
                line[2 * u] = high = (errors[2 * u] + ((high + above[2 * u]) >> 1)) & 255
                line[2 * u + 1] = low = (errors[2 * u + 1] + ((low + above[2 * u + 1]) >> 1)) & 255
        elif predictor == LEFT:
            for u in range(width):
                high, low = high + errors[2 * u], low + errors[2 * u + 1]
                line[2 * u], line[2 * u + 1] = high, low
        elif predictor in (NONE, ABOVE):
            for i in range(2 * width):
                line[i] = errors[i] + (above[i] if predictor == ABOVE else np.uint8(0))
        else:
            return False
        for u in range(width):
            picture[v, u] = line[2 * u] << 8 | line[2 * u + 1]
        line, above = above, line
    return True


@helper()
def _paeth(left: int, above: int, corner: int) -> int:
    """Whichever is nearest to left + above - corner, in a form that needs no branch."""
    bar, least, most = 3 * corner - above - left, min(left, above), max(left, above)
    return most if bar <= least else least if most <= bar else corner
