"""Encoded pictures (JPEG, PNG, TIFF and the like) → colour and depth arrays."""

import io
import warnings
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from mgc_ros.errors import InputError
from mgc_ros.sources.limits import MAX_PIXELS, check_file_size, check_image_size

MILLIMETRE = 0.001
COLOUR = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION  # turning colour by its EXIF tag would part it from depth
NO_RETURN = 1e8  # drivers mark "out of range" with infinity or with the largest float
FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "PPM", "WEBP")
JPEG_SCAN, JPEG_END = b"\xff\xda", b"\xff\xd9"

# Pillow warns of huge and damaged pictures, which are refused here with a message of their own.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")


def decode_picture(data: Any, flags: int = cv2.IMREAD_UNCHANGED) -> np.ndarray:
    """Decode bytes with OpenCV, once the header has shown that the picture is within the size limit."""
    data = bytes(memoryview(data))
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


def read_picture(path: Path, flags: int = cv2.IMREAD_UNCHANGED) -> np.ndarray:
    check_file_size(path)
    try:
        return decode_picture(path.read_bytes(), flags)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def metres(depth: np.ndarray, unit: float = 0.0) -> np.ndarray:
    """Depth in steps of `unit` → float32 metres, 0 where unknown. By default floats are in m, integers in mm."""
    if depth.ndim == 2 and depth.dtype == np.uint16:
        depth = depth.astype(np.float32)
        # 65,535 is how several cameras say that they are saturated.
        cv2.threshold(depth, np.iinfo(np.uint16).max - 1, 0, cv2.THRESH_TOZERO_INV, dst=depth)
        return np.multiply(depth, np.float32(unit or MILLIMETRE), out=depth)
    if depth.ndim == 2 and depth.dtype.kind == "f":
        with np.errstate(all="ignore"):
            depth = np.array(depth, np.float32, order="C")
        cv2.patchNaNs(depth, 0)
        cv2.threshold(depth, NO_RETURN, 0, cv2.THRESH_TOZERO_INV, dst=depth)
        cv2.threshold(depth, 0, 0, cv2.THRESH_TOZERO, dst=depth)
        return depth * np.float32(unit) if unit else depth
    channels = depth.shape[2] if depth.ndim == 3 else 1
    raise InputError(f"depth must be one channel of 16-bit integers or of floats, not {channels} of {depth.dtype}")


def grey(shape: tuple[int, ...]) -> np.ndarray:
    """What stands for colour where the input has none."""
    return np.full((*shape, 3), 128, np.uint8)
