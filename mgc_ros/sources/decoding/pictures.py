"""Decode encoded pictures (JPEG, PNG, TIFF, HEIC and the like) into colour and depth arrays."""

import io
import warnings
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from mgc_ros.errors import InputError
from mgc_ros.sources.decoding.limits import MAX_PIXELS, check_image_size, read_limited

# rotating colour by its EXIF tag would misalign it with depth
READ_COLOUR = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "PPM", "WEBP")
HEIF_MARK = b"ftyp"
JPEG_SCAN, JPEG_END = b"\xff\xda", b"\xff\xd9"

# Pillow warns of huge and damaged pictures, which are refused here with a message of their own.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")


def decode_picture(data: Any, flags: int = cv2.IMREAD_UNCHANGED) -> np.ndarray:
    """Decode bytes, once the header has shown that the picture is within the size limit."""
    data = bytes(data)
    if data[4:8] == HEIF_MARK:
        return _decode_heif(data, flags)
    try:
        header = Image.open(io.BytesIO(data), formats=FORMATS)
    except Image.DecompressionBombError as error:
        raise InputError(f"the image is past the limit of {MAX_PIXELS:,} pixels") from error
    except (OSError, ValueError, OverflowError) as error:
        raise InputError(f"the data is not a {', '.join(FORMATS)} image, or its header is damaged") from error
    check_image_size(*header.size)
    if header.format == "JPEG" and data.rfind(JPEG_END) < data.rfind(JPEG_SCAN):
        raise InputError("the image is cut off")  # OpenCV 4 would fill the rest in
    try:
        picture = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error:
        picture = None
    if picture is None:
        raise InputError("the image is damaged or cut off")
    return picture


def _decode_heif(data: bytes, flags: int) -> np.ndarray:
    """A phone's photo, upright and in 8 bits. OpenCV has no decoder for it."""
    import pi_heif

    try:
        photo = pi_heif.open_heif(data, bgr_mode=True)
        check_image_size(*photo.size)
        picture = np.atleast_3d(np.array(photo))
    except InputError:
        raise
    except (ValueError, EOFError, SyntaxError, RuntimeError, OSError) as error:
        raise InputError(f"the HEIC image is damaged or cut off ({' '.join(str(error).split())})") from error
    if flags == cv2.IMREAD_UNCHANGED:
        return picture
    return np.ascontiguousarray(picture[..., [0, 1, 2] if picture.shape[2] > 2 else [0, 0, 0]])


def read_picture(path: Path, flags: int = cv2.IMREAD_UNCHANGED) -> np.ndarray:
    try:
        return decode_picture(read_limited(path), flags)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def grey(shape: tuple[int, ...]) -> np.ndarray:
    """A flat grey BGR image, used where the input has no colour."""
    return np.full((*shape, 3), 128, np.uint8)
