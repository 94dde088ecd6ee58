"""Crops are written and read back, and a picture with no mask gets one."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from drawn_crops import ball, turns

from mgc_ros.errors import InputError
from mgc_ros.sources.crops import WASHINGTON_CAMERA, read_crops, write_crop
from mgc_ros.sources.files.foreground import foreground
from mgc_ros.sources.simulator.things import thing


def overlap(one, other):
    return (one & other).sum() / (one | other).sum()


def only(folder):
    ((_, crop),) = read_crops(folder)
    return crop


def test_a_written_crop_comes_back(tmp_path):
    crop = replace(ball(), plane=np.array([0, -0.6, -0.8, 0.7]))
    write_crop(tmp_path / "杯子" / "v1.2", crop)
    ((sample, found),) = read_crops(tmp_path)
    assert sample == "杯子/v1.2_crop.png"
    assert found.camera == crop.camera
    for name in ("colour", "mask", "depth", "plane"):
        np.testing.assert_allclose(getattr(found, name), getattr(crop, name), atol=5.1e-4)


def test_washingtons_corner_counts_from_one(tmp_path):
    write_crop(tmp_path / "a", ball())
    (tmp_path / "a_camera.txt").unlink()
    (tmp_path / "a_loc.txt").write_text("\ufeff101, 51\r\n")
    assert only(tmp_path).camera == WASHINGTON_CAMERA.cropped(100, 50)


@pytest.mark.parametrize("form", ["transparent.png", "deep.png", "grey.png", "photo.JPG", "plain.bmp"])
def test_pictures_as_people_save_them(tmp_path, form):
    crop = ball()
    image = {
        "transparent.png": np.dstack([np.full_like(crop.colour, 90), crop.mask * np.uint8(255)]),
        "deep.png": crop.colour * np.uint16(257),
        "grey.png": crop.colour[..., 2],
    }.get(form, crop.colour)
    cv2.imwrite(str(tmp_path / form), image)
    (tmp_path / f"._{form}").write_bytes(b"what macOS leaves")
    found = only(tmp_path)
    assert (found.colour.shape, found.colour.dtype, found.depth) == (crop.colour.shape, np.uint8, None)
    assert overlap(found.mask, crop.mask) > 0.85


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("crop.png", b""),
        ("crop.png", b"not a picture"),
        ("depthcrop.png", cv2.imencode(".png", np.ones((3, 3), np.uint16))[1].tobytes()),
        ("depthcrop.png", cv2.imencode(".png", np.ones(ball().mask.shape, np.uint8))[1].tobytes()),
        ("camera.txt", b"570,570"),
        ("camera.txt", b"0,0,1,1"),
        ("camera.txt", b"\xff\xfe"),
    ],
    ids=["empty", "text", "wrong size", "8-bit depth", "few numbers", "no focal length", "binary"],
)
def test_a_bad_crop_is_skipped_by_name(tmp_path, caplog, name, content):
    for stem in ("bad", "good"):
        write_crop(tmp_path / stem, ball())
    (tmp_path / f"bad_{name}").write_bytes(content)
    assert [sample for sample, _ in read_crops(tmp_path)] == ["good_crop.png"]
    assert "bad_crop.png" in caplog.text


def test_linked_folders_are_read_once(tmp_path):
    write_crop(tmp_path / "store" / "a", ball())
    (tmp_path / "chosen").mkdir()
    (tmp_path / "chosen" / "ball").symlink_to(tmp_path / "store")
    (tmp_path / "store" / "loop").symlink_to(tmp_path / "store")
    assert [sample for sample, _ in read_crops(tmp_path / "chosen")] == ["ball/a_crop.png"]


def test_folders_with_nothing_to_read(tmp_path, caplog):
    with pytest.raises(InputError, match="not a folder"):
        only(tmp_path / "missing")
    with pytest.raises(InputError, match="no images"):
        only(tmp_path)
    (tmp_path / "a.png").write_text("no")
    with pytest.raises(InputError, match=r"could be read.*a\.png: the data is not"):
        only(tmp_path)
    assert not caplog.records  # the refusal is the only line


@pytest.mark.parametrize("with_depth", [True, False])
def test_the_object_is_found_on_its_table(with_depth):
    things = [thing(shape, 1, hue=0.6) for shape in ("can", "box", "bottle")]
    for (crop,) in turns(things, 1).values():
        assert overlap(foreground(crop.colour, crop.depth if with_depth else None, crop.camera), crop.mask) > 0.8


def test_specks_of_the_stand_are_dropped():
    crop = ball()
    crop.depth[-3:, :9] = 0.8
    np.testing.assert_array_equal(foreground(crop.colour, crop.depth, crop.camera), crop.mask)


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (2, 2), (30, 40)])
@pytest.mark.parametrize("with_depth", [True, False])
def test_a_picture_with_no_background_keeps_its_middle(shape, with_depth):
    depth = np.ones(shape, np.float32) if with_depth else None
    assert foreground(np.full((*shape, 3), 77, np.uint8), depth, WASHINGTON_CAMERA)[shape[0] // 2, shape[1] // 2]
