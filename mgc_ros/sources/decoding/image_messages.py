"""Decode `Image` and `CompressedImage` messages, from rclpy or from a bag, into colour and depth arrays."""

import struct
from typing import Any

import cv2
import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.sources.decoding.depth import metres
from mgc_ros.sources.decoding.limits import check_image_size
from mgc_ros.sources.decoding.pictures import READ_COLOUR, decode_picture
from mgc_ros.sources.decoding.rvl import decode_rvl

# Encoding → type of a sample, channels, and the conversion to BGR. OpenCV names a Bayer pattern by its second row.
COLOUR_ENCODINGS: dict[str, tuple[str, int, int | None]] = {
    **{
        f"{name}{bits}": (f"u{bits // 8}", channels, conversion)
        for bits in (8, 16)
        for name, channels, conversion in [
            ("bgr", 3, None),
            ("rgb", 3, cv2.COLOR_RGB2BGR),
            ("bgra", 4, cv2.COLOR_BGRA2BGR),
            ("rgba", 4, cv2.COLOR_RGBA2BGR),
            ("mono", 1, cv2.COLOR_GRAY2BGR),
            ("bayer_rggb", 1, cv2.COLOR_BayerBG2BGR),
            ("bayer_bggr", 1, cv2.COLOR_BayerRG2BGR),
            ("bayer_gbrg", 1, cv2.COLOR_BayerGR2BGR),
            ("bayer_grbg", 1, cv2.COLOR_BayerGB2BGR),
        ]
    },
    "8UC1": ("u1", 1, cv2.COLOR_GRAY2BGR),
    "8UC3": ("u1", 3, None),
    "8UC4": ("u1", 4, cv2.COLOR_BGRA2BGR),
    "yuv422": ("u1", 2, cv2.COLOR_YUV2BGR_UYVY),
    "uyvy": ("u1", 2, cv2.COLOR_YUV2BGR_UYVY),
    "yuv422_yuy2": ("u1", 2, cv2.COLOR_YUV2BGR_YUY2),
    "yuyv": ("u1", 2, cv2.COLOR_YUV2BGR_YUY2),
}
DEPTH_ENCODINGS = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4", "64FC1": "f8"}
DEPTH_HEADER = struct.Struct("<iff")  # of `compressedDepth`: a format number, then A and B of z = A / (q - B)


def encoding_of(message: Any) -> str:
    """For a compressed image, the encoding that it had before; old publishers give only `jpeg` or `png`."""
    return message.encoding if hasattr(message, "encoding") else message.format.partition(";")[0].strip()


def decode_colour(message: Any) -> np.ndarray:
    """The message's image as (height, width, 3) uint8 BGR."""
    if hasattr(message, "format"):
        return _compressed_colour(message)
    if message.encoding not in COLOUR_ENCODINGS:
        swapped = "; are the colour and depth topics swapped?" if message.encoding in DEPTH_ENCODINGS else ""
        raise InputError(f"the colour encoding {message.encoding!r} is not supported{swapped}")
    sample, channels, conversion = COLOUR_ENCODINGS[message.encoding]
    if channels == 2 and message.width % 2:
        raise InputError(f"a {message.encoding} image cannot have the odd width {message.width}")
    pixels = decode_samples(message, sample, channels)
    if pixels.itemsize == 2:
        pixels = (pixels >> 8).astype(np.uint8)
    return np.require(pixels, requirements=("C", "W")) if conversion is None else cv2.cvtColor(pixels, conversion)


def decode_depth(message: Any, unit: float = 0.0) -> np.ndarray:
    """(height, width) float32 metres, 0 where unknown. With `unit` 0, the encoding gives the unit (REP 118)."""
    if hasattr(message, "format"):
        return metres(_compressed_depth(message), unit)
    if message.encoding not in DEPTH_ENCODINGS:
        raise InputError(f"depth must be encoded as {' or '.join(DEPTH_ENCODINGS)}, not {message.encoding!r}")
    return metres(decode_samples(message, DEPTH_ENCODINGS[message.encoding], 1)[..., 0], unit)


def holds_integers(message: Any) -> bool:
    """Whether a depth image is in whole units, whose length the message does not state."""
    return not (message.format if hasattr(message, "format") else message.encoding).startswith(("32F", "64F"))


def decode_samples(message: Any, sample: str, channels: int) -> np.ndarray:
    width, height, step = int(message.width), int(message.height), int(message.step)
    check_image_size(width, height)
    stored = np.dtype(sample).newbyteorder(">" if message.is_bigendian else "<")
    pixel = channels * stored.itemsize
    if step < width * pixel or len(message.data) != height * step:
        raise InputError(
            f"a {width}×{height} {message.encoding} image with rows of {step} bytes "
            f"does not agree with its {len(message.data):,} bytes of data"
        )
    pixels = np.ndarray((height, width, channels), stored, message.data, strides=(step, pixel, stored.itemsize))
    return pixels.astype(sample, copy=False)


def _compressed_colour(message: Any) -> np.ndarray:
    original, (codec, _, stored) = encoding_of(message), message.format.partition(";")[2].partition("compressed")
    if original in DEPTH_ENCODINGS and original != "mono16":
        raise InputError(f"{message.format!r} is depth, not colour; are the colour and depth topics swapped?")
    colour = decode_picture(message.data, READ_COLOUR)
    # `image_transport` names the channel order that it stored, except for TIFF and Bayer, which it stores unchanged.
    stored = stored.strip() or (original if "tiff" in codec or original.startswith("bayer") else "")
    if stored.startswith("rgb"):
        return cv2.cvtColor(colour, cv2.COLOR_RGB2BGR)
    if stored.startswith("bayer") and stored in COLOUR_ENCODINGS and np.array_equal(colour[..., 0], colour[..., 2]):
        return cv2.cvtColor(colour[..., 0], COLOUR_ENCODINGS[stored][2] or 0)
    return colour


def _compressed_depth(message: Any) -> np.ndarray:
    if "compressedDepth" not in message.format:
        return decode_picture(message.data)
    data = np.frombuffer(message.data, np.uint8)
    if len(data) <= DEPTH_HEADER.size:
        raise InputError("the compressedDepth image is empty")
    if "rvl" in message.format:
        steps = decode_rvl(data[DEPTH_HEADER.size :])
    else:
        steps = decode_picture(data[DEPTH_HEADER.size :])
    if encoding_of(message) != "32FC1" or steps.dtype != np.uint16:
        return steps
    _, a, b = DEPTH_HEADER.unpack_from(message.data)
    with np.errstate(all="ignore"):
        return np.where(steps > 0, np.float32(a) / (steps - np.float32(b)), np.float32(0))
