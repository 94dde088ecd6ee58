"""Size limits on input. They are checked against headers, before any memory is allocated for the data."""

import os
from pathlib import Path

from mgc_ros.errors import InputError

MAX_PIXELS = 4096 * 3072  # the Azure Kinect's largest colour image; also the most points in a cloud
MAX_SIDE_PIXELS = 16384  # OpenCV's remap keeps coordinates in 16 bits
MAX_MESSAGE_BYTES = 2**29  # a frame's file, or a message or chunk once decompressed; the largest cloud fits


def check_image_size(width: int, height: int) -> None:
    if width < 1 or height < 1:
        raise InputError(f"the image is empty ({width}×{height})")
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE_PIXELS:
        raise InputError(
            f"an image of {width}×{height} is past the limit of {MAX_PIXELS:,} pixels, "
            f"and {MAX_SIDE_PIXELS:,} on a side"
        )


def check_cloud_size(points: int) -> None:
    if not 0 <= points <= MAX_PIXELS:
        raise InputError(f"a cloud of {points:,} points is past the limit of {MAX_PIXELS:,}")


def read_limited(path: Path) -> bytes:
    """The bytes of one frame's file, unless it is past the size limit."""
    with open(path, "rb", buffering=0) as file:
        if os.fstat(file.fileno()).st_size > MAX_MESSAGE_BYTES:
            raise InputError(f"it is past the limit of {MAX_MESSAGE_BYTES:,} bytes for one frame")
        return file.readall()
