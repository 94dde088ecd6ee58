"""The input that is refused: too large, judged by its header before memory is taken for it, or in the wrong unit."""

from pathlib import Path

import numpy as np

from mgc_ros.errors import InputError

MAX_PIXELS = 4096 * 3072  # the Azure Kinect's largest colour image; also the most points in a cloud
MAX_SIDE = 16384  # OpenCV's remap keeps coordinates in 16 bits
MAX_MESSAGE_BYTES = 2**29  # a frame's file, or a message or chunk once decompressed; the largest cloud fits
NEAREST, FARTHEST = 0.02, 40.0  # metres: wider than any RGB-D camera's range, narrower than a mistake of unit
SAMPLES = 2000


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


def check_file_size(path: Path) -> None:
    if path.stat().st_size > MAX_MESSAGE_BYTES:
        raise InputError(f"{path} is past the limit of {MAX_MESSAGE_BYTES:,} bytes for one frame")


def check_depth_plausible(depth: np.ndarray) -> None:
    """Refuse depth that is nearly all too far or too near. Depth with no values, as from a covered lens, passes."""
    sample = depth.ravel()[:: depth.size // SAMPLES | 1]
    sample = np.sort(sample[sample > 0])
    tail = len(sample) // 20
    if tail and (sample[tail] > FARTHEST or sample[-tail] < NEAREST):
        raise InputError(
            f"implausible depth: the median is {sample[len(sample) // 2]:.3g} m; "
            "give the length of its unit with --depth-unit (0.001 for millimetres)"
        )
