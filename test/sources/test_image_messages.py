"""Image messages are decoded in every encoding, layout and compression."""

import struct
import tracemalloc
import zlib
from dataclasses import replace

import cv2
import drivers
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from recordings import HEAD, small

from mgc_ros.errors import InputError
from mgc_ros.sources.bags.message_types import TYPES
from mgc_ros.sources.decoding.image_messages import decode_colour, decode_depth
from mgc_ros.sources.decoding.rvl import decode_rvl

FRAME = small()
LAYOUTS = [{}, {"padding": 5}, {"big_endian": True, "padding": 3}]
EXACT = ["rgb8", "bgr8", "rgba8", "bgra8", "rgb16", "bgra16"]
LOSSY = ["yuv422", "yuv422_yuy2", "bayer_rggb8", "bayer_bggr8", "bayer_gbrg8", "bayer_grbg8", "bayer_grbg16"]


def error(colour):
    return np.abs(colour.astype(int) - FRAME.colour)[1:-1, 1:-1].max()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("encoding", EXACT + LOSSY)
def test_colour_in_every_encoding_and_layout(encoding, layout):
    colour = decode_colour(drivers.image(TYPES, HEAD, FRAME.colour, encoding, **layout))
    assert error(colour) <= (0 if encoding in EXACT else 4)
    assert colour.flags.c_contiguous and colour.flags.writeable


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("encoding", ["16UC1", "mono16", "32FC1", "64FC1"])
def test_depth_in_every_encoding_and_layout(encoding, layout):
    depth = decode_depth(drivers.image(TYPES, HEAD, FRAME.depth, encoding, **layout))
    assert depth.dtype == np.float32 and np.allclose(depth, FRAME.depth)


@pytest.mark.parametrize("unknown", [np.nan, np.inf, -np.inf, -1, np.finfo(np.float32).max])
def test_every_mark_of_no_depth_becomes_zero(unknown):
    assert np.array_equal(decode_depth(drivers.image(TYPES, HEAD, FRAME.depth, "32FC1", unknown=unknown)), FRAME.depth)


@pytest.mark.parametrize("codec", ["jpeg", "png", "tiff"])
@pytest.mark.parametrize("encoding", ["rgb8", "bgr8", "bgra8"])
def test_the_first_word_of_a_format_is_not_the_channel_order(encoding, codec):
    assert error(decode_colour(drivers.compressed(TYPES, HEAD, FRAME.colour, encoding, codec))) <= 6


def test_formats_of_other_publishers():
    message = drivers.compressed(TYPES, HEAD, FRAME.colour, "rgb8", "png")
    assert error(decode_colour(replace(message, format="png"))) == 0
    assert error(decode_colour(drivers.compressed(TYPES, HEAD, FRAME.colour, "bayer_grbg8", "png"))) <= 4


@pytest.mark.parametrize(("encoding", "codec"), [("16UC1", "png"), ("16UC1", "tiff"), ("32FC1", "tiff")])
def test_depth_as_a_plain_picture(encoding, codec):
    assert np.allclose(decode_depth(drivers.compressed(TYPES, HEAD, FRAME.depth, encoding, codec)), FRAME.depth)


@pytest.mark.parametrize("codec", ["png", "rvl"])
@pytest.mark.parametrize("encoding", ["16UC1", "32FC1"])
def test_compressed_depth(encoding, codec):
    depth = decode_depth(drivers.compressed_depth(TYPES, HEAD, FRAME.depth, encoding, codec))
    assert np.allclose(depth, FRAME.depth, atol=2e-4) and np.array_equal(depth == 0, FRAME.depth == 0)


@given(arrays(np.uint16, array_shapes(min_dims=2, max_dims=2), elements=st.just(0) | st.integers(0, 65535)))
def test_rvl_is_lossless(steps):
    assert np.array_equal(decode_rvl(np.frombuffer(drivers.rvl(steps), np.uint8)), steps)


def test_rvl_worked_by_hand():
    # Two zeros; two values; +5 is 10, in two nibbles (a, 1); -1 is 1.
    data = struct.pack("<III", 4, 1, 0x22A11000)
    assert decode_rvl(np.frombuffer(data, np.uint8)).tolist() == [[0, 0, 5, 4]]


def claiming(codec, side):
    """A compressed depth image whose header claims another size."""
    if codec == "rvl":
        return "16UC1; compressedDepth rvl", bytes(12) + struct.pack("<III", side, side, 0)
    data = bytearray(cv2.imencode(f".{codec}", np.zeros((8, 8), np.uint8))[1])
    if codec == "png":
        data[16:24] = struct.pack(">II", side, side)
        data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    else:
        start = data.index(b"\xff\xc0") + 5
        data[start : start + 4] = struct.pack(">HH", side, side)
    return codec, bytes(data)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [4000, 11_000, 60_000])
@pytest.mark.parametrize("codec", ["png", "jpeg", "rvl"])
def test_a_huge_picture_is_refused_by_its_header(codec, side):
    form, data = claiming(codec, side)
    tracemalloc.start()
    with pytest.raises(InputError, match="past the limit"):
        decode_depth(TYPES.CompressedImage(format=form, data=np.frombuffer(data, np.uint8)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000**2


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"width": 10**6, "height": 10**6}, "past the limit"),
        ({"height": 31}, "does not agree"),
        ({"height": 29}, "does not agree"),
        ({"width": 41}, "does not agree"),
        ({"width": 0}, "empty"),
        ({"encoding": "16UC1"}, "swapped"),
        ({"encoding": "nv24"}, "not supported"),
    ],
)
def test_a_wrong_declaration_is_refused_with_its_cause(change, cause):
    with pytest.raises(InputError, match=cause):
        decode_colour(replace(drivers.image(TYPES, HEAD, FRAME.colour, "rgb8"), **change))


def test_depth_cut_to_eight_bits_is_refused():
    with pytest.raises(InputError, match="16-bit"):
        decode_depth(drivers.compressed(TYPES, HEAD, FRAME.colour, "mono8", "jpeg"))


@pytest.mark.parametrize("codec", ["jpeg", "png"])
def test_a_cut_off_picture_is_refused(codec):
    message = drivers.compressed(TYPES, HEAD, FRAME.colour, "rgb8", codec)
    with pytest.raises(InputError, match="cut off"):
        decode_colour(replace(message, data=message.data[:-40]))
