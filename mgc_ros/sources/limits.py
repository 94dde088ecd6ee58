"""The largest input that is read. Anything past it is refused from its header, before memory is taken for it."""

from mgc_ros.errors import InputError

MAX_PIXELS = 4096 * 3072  # the Azure Kinect's largest colour image; also the most points in a cloud
MAX_SIDE = 16384  # OpenCV's remap keeps coordinates in 16 bits


def check_image_size(width: int, height: int) -> None:
    if width < 1 or height < 1:
        raise InputError(f"the image is empty ({width}×{height})")
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise InputError(
            f"an image of {width}×{height} is past the limit of {MAX_PIXELS:,} pixels, and {MAX_SIDE:,} on a side"
        )
