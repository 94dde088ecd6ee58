"""Videos are read whole, damaged or cut off."""

import cv2
import numpy as np
import pytest
from moving_pictures import BACKGROUND

from mgc_ros.sources.video import read_video

FRAMES = 60


def film(path, codec):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), 30, BACKGROUND.shape[1::-1])
    for index in range(FRAMES):
        writer.write(np.roll(BACKGROUND, 3 * index, axis=1))
    writer.release()
    return bytearray(path.read_bytes())


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "mp4v"), ("a.avi", "MJPG"), ("a.mkv", "mp4v")])
def test_a_whole_video_gives_each_frame_once_and_no_warning(tmp_path, caplog, name, codec):
    film(tmp_path / name, codec)
    assert len(list(read_video(tmp_path / name))) == FRAMES and not caplog.messages


def test_frames_after_damage_are_read_and_keep_their_numbers(tmp_path, caplog):
    data = film(path := tmp_path / "a.mp4", "mp4v")
    whole = list(read_video(path))
    middle, length = len(data) // 2, len(data) // 10
    data[middle : middle + length] = bytes(length)
    path.write_bytes(data)
    images = list(read_video(path))
    assert len(images) == FRAMES and np.array_equal(images[-1], whole[-1])
    assert "damaged" in caplog.text


def test_a_cut_off_video_says_so(tmp_path, caplog):
    data = film(path := tmp_path / "a.avi", "MJPG")
    path.write_bytes(data[: len(data) // 2])
    assert 0 < len(list(read_video(path))) < FRAMES and "cut off" in caplog.text
