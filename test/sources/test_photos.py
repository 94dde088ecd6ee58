"""A phone's HEIC photos are read like any other picture, and no picture is skipped in silence."""

import numpy as np
import pillow_heif
import pytest
from PIL import Image
from recordings import small

from mgc_ros.sources.crops import read_crops
from mgc_ros.sources.video import read_video

COLOUR = small().colour.repeat(2, axis=0).repeat(2, axis=1)
ORIENTATION, TURNED_RIGHT = 0x0112, 6


def write_heic(path, colour, orientation=1):
    exif = Image.Exif()
    exif[ORIENTATION] = orientation
    pillow_heif.from_bytes("BGR", colour.shape[1::-1], colour.tobytes()).save(path, quality=95, exif=exif.tobytes())


@pytest.mark.parametrize("read", [read_video, lambda folder: (crop.colour for _, crop in read_crops(folder))])
def test_heic_photos_are_upright_and_other_formats_are_named(tmp_path, caplog, read):
    write_heic(tmp_path / "IMG_1.HEIC", COLOUR)
    write_heic(tmp_path / "IMG_2.heic", np.rot90(COLOUR), TURNED_RIGHT)
    (tmp_path / "IMG_3.DNG").write_bytes(b"raw")
    assert np.abs(np.array([*read(tmp_path)], int) - [COLOUR, COLOUR]).mean() < 3
    assert len(caplog.messages) == 1 and "IMG_3.DNG" in caplog.text


def test_a_cut_off_photo_is_named(tmp_path, caplog):
    write_heic(whole := tmp_path / "a.heic", COLOUR)
    (tmp_path / "b.heic").write_bytes(whole.read_bytes()[:-100])
    assert len([*read_crops(tmp_path)]) == 1 and "b.heic" in caplog.text
