"""Encoded pictures (JPEG, PNG, TIFF and the like) → colour and depth arrays."""

import io
import warnings

import cv2
import numpy as np
from PIL import Image

from mgc_ros.errors import InputError
from mgc_ros.sources.limits import MAX_PIXELS, check_image_size

MILLIMETRE = 0.001
COLOUR = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION  # turning colour by its EXIF tag would part it from depth
FARTHEST = 1000.0  # metres; drivers mark "no return" with infinity or with the largest float


def decode_picture(data: bytes, flags: int = cv2.IMREAD_UNCHANGED) -> np.ndarray:
    """Decode with OpenCV, once the header has shown that the picture is within the size limit."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            size = Image.open(io.BytesIO(data)).size
    except Image.DecompressionBombError as error:
        raise InputError(f"the image is past the limit of {MAX_PIXELS:,} pixels") from error
    except (OSError, ValueError) as error:
        raise InputError("the data is not an image, or its header is damaged") from error
    check_image_size(*size)
    picture = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if picture is None:
        raise InputError("the image is damaged or cut off")
    return picture


def metres(depth: np.ndarray, unit: float = 0.0) -> np.ndarray:
    """Float metres, or 16-bit steps of `unit` (0: millimetres) → float32 metres, with 0 where depth is unknown."""
    if depth.ndim == 2 and depth.dtype == np.uint16:
        return np.multiply(depth, np.float32(unit or MILLIMETRE), dtype=np.float32)
    if depth.ndim == 2 and depth.dtype.kind == "f":
        return np.where((depth > 0) & (depth < FARTHEST), depth, 0).astype(np.float32, copy=False)
    channels = depth.shape[2] if depth.ndim == 3 else 1
    raise InputError(f"depth must be one channel of 16-bit integers or of floats, not {channels} of {depth.dtype}")
