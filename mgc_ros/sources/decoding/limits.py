"""The input that is too large, which is refused by its header, before memory is taken for it."""

import os
from pathlib import Path

from mgc_ros.errors import InputError

MAX_PIXELS = 4096 * 3072  # the Azure Kinect's largest colour image; also the most points in a cloud
MAX_SIDE = 16384  # OpenCV's remap keeps coordinates in 16 bits
MAX_MESSAGE_BYTES = 2**29  # a frame's file, or a message or chunk once decompressed; the largest cloud fits


def check_image_size(width: int, height: int) -> None:
    if width < 1 or height < 1:
        raise InputError(f"the image is empty ({width}×{height})")
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise InputError(
            f"an image of {width}×{height} is past the limit of {MAX_PIXELS:,} pixels, and {MAX_SIDE:,} on a side"
        )


def check_cloud_size(points: int) -> None:
    if not 0 <= points <= MAX_PIXELS:
        raise InputError(f"a cloud of {points:,} points is past the limit of {MAX_PIXELS:,}")


def read_limited(path: Path) -> bytes:
    """The file of one frame."""
    with open(path, "rb", buffering=0) as file:
        if os.fstat(file.fileno()).st_size > MAX_MESSAGE_BYTES:
            raise InputError(f"it is past the limit of {MAX_MESSAGE_BYTES:,} bytes for one frame")
        return file.readall()
