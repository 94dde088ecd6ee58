"""Whatever the bytes, a reader gives a sound result or an `InputError`. MGC_FUZZ multiplies the number of tries."""

from contextlib import suppress
from dataclasses import astuple, replace

import drivers
import numpy as np
import pytest
from bag_writers import write_bag
from cloud_writers import pcd, ply
from fuzzing import TRIES, mutants
from recordings import HEAD, calibration_text, camera, read, small, write_folder

from mgc_ros.errors import InputError
from mgc_ros.sources.assembly import FrameAssembler
from mgc_ros.sources.bags.message_types import TYPES
from mgc_ros.sources.decoding.image_messages import COLOUR_ENCODINGS, DEPTH_ENCODINGS, decode_colour, decode_depth
from mgc_ros.sources.projection.cloud_messages import frame_from_message
from mgc_ros.sources.settings import InputSettings

pytestmark = pytest.mark.filterwarnings("ignore:::PIL.TiffImagePlugin")
SMALL = small()
ODD_INTEGERS = [0, 1, 2, 3, 4, 7, 8, 16, 29, 30, 40, 80, 120, 1200, 2**16, 2**31 - 1, 2**32 - 1]
ODD_FLOATS = [0, -1, 1e-30, 1e-3, 1, 50, 1e5, 1e30, 1e300, np.inf, np.nan]


def is_sound(frame):
    return (
        frame.depth.dtype == np.float32
        and frame.colour.shape == (*frame.depth.shape, 3)
        and np.isfinite([*astuple(frame.camera), *frame.pose.flat, frame.depth.max()]).all()
        and frame.depth.min() >= 0
    )


def survivors(cases, decode):
    results = []
    for case in cases:
        with suppress(InputError):
            results.append(decode(case))
    assert results
    return results


@pytest.mark.parametrize("form", ["16UC1 png", "16UC1 rvl", "32FC1 png", "32FC1 rvl", "32FC1 tiff"])
def test_compressed_depth(form):
    message = (drivers.compressed if "tiff" in form else drivers.compressed_depth)(
        TYPES, HEAD, SMALL.depth, *form.split()
    )
    for depth in survivors(mutants(message.data), lambda data: decode_depth(replace(message, data=data))):
        assert depth.dtype == np.float32 and np.isfinite(depth).all() and depth.min() >= 0


@pytest.mark.parametrize("codec", ["jpeg", "png", "tiff"])
def test_compressed_colour(codec):
    message = drivers.compressed(TYPES, HEAD, SMALL.colour, "rgb8", codec)
    for colour in survivors(mutants(message.data), lambda data: decode_colour(replace(message, data=data))):
        assert colour.dtype == np.uint8 and colour.shape[2] == 3


def test_raw_images_of_any_declared_layout():
    rng = np.random.default_rng(0)
    for encoding in [*COLOUR_ENCODINGS, *DEPTH_ENCODINGS] * (TRIES // 10):
        width, height, step = rng.choice(ODD_INTEGERS[:8], 3).tolist()
        data = np.frombuffer(rng.bytes(height * step * 4), np.uint8)
        message = TYPES.Image(
            encoding=encoding, width=width, height=height, step=4 * step, data=data, is_bigendian=step % 2
        )
        for decode in decode_colour, decode_depth:
            with suppress(InputError):
                assert decode(message).shape[:2] == (height, width)


@pytest.mark.parametrize("shape", [(30, 40, 3), (-1, 3)])
def test_clouds(shape):
    points = drivers.points_of(SMALL.depth, SMALL.camera).reshape(shape)
    message, rng = drivers.cloud(TYPES, HEAD, points, SMALL.colour.reshape(shape)), np.random.default_rng(0)
    cases = [replace(message, data=data) for data in mutants(message.data)]
    for number in rng.choice(ODD_INTEGERS, TRIES).tolist():
        fields = list(message.fields)
        which = rng.integers(len(fields))
        fields[which] = replace(fields[which], **{rng.choice(["offset", "datatype", "count"]): number})
        cases += [replace(message, fields=fields)]
        cases += [
            replace(message, **{rng.choice(["width", "height", "point_step", "row_step", "is_bigendian"]): number})
        ]
        few = rng.choice([0, 1, 1, 2, -1, 1e-30, 1e30], (1 + number % 50, 3))  # coincident, collinear, flat, absurd
        cases += [drivers.cloud(TYPES, HEAD, few * rng.integers(2, size=3))]
    assert all(map(is_sound, survivors(cases, frame_from_message)))


def test_calibrations():
    (_, info), (_, colour), _, (_, depth) = camera(SMALL)
    depth, rng = replace(depth, header=drivers.header(TYPES, SMALL.stamp, "other")), np.random.default_rng(0)

    def mutant():
        numbers = {name: getattr(info, name).copy() for name in "kdp"}
        numbers[rng.choice(list("kdp"))][rng.integers(5)] = rng.choice(ODD_FLOATS)
        return replace(info, **numbers, distortion_model=rng.choice(["plumb_bob", "equidistant"]))

    def assemble(_):
        assembler = FrameAssembler(
            InputSettings(depth_to_colour=(0.02, 0, 0, 0, 0, 0), rectified=rng.choice(["yes", "no"]))
        )
        assembler.add_info(mutant())
        assembler.add_depth_info(mutant())
        assembler.add_colour(colour, 0)
        return assembler.frame(*assembler.add_depth(depth, 0))

    assert all(map(is_sound, survivors(range(2 * TRIES), assemble)))


def fuzz_file(file, content, path=None):
    def read_mutant(mutant):
        file.write_bytes(mutant)
        return read(path or file)

    assert all(is_sound(frame) for frames in survivors(mutants(content), read_mutant) for frame in frames)


@pytest.mark.parametrize("form", ["ascii", "binary", "binary_compressed"])
def test_pcd_files(form, tmp_path):
    fuzz_file(tmp_path / "a.pcd", pcd(SMALL, form))


@pytest.mark.parametrize("form", ["ascii", "binary_little_endian"])
def test_ply_files(form, tmp_path):
    fuzz_file(tmp_path / "a.ply", ply(SMALL, form))


def test_camera_yaml(tmp_path):
    fuzz_file(write_folder(tmp_path, [SMALL]) / "camera.yaml", calibration_text(SMALL).encode(), tmp_path)


@pytest.mark.parametrize("bag_format", ["mcap", "mcap storage", "sqlite3", "ros1", "ros1 lz4"])
def test_bags(bag_format, tmp_path):
    file = write_bag(tmp_path / "bag", [SMALL, small(1)], bag_format)
    fuzz_file(file, file.read_bytes())
