"""Frames folders and TUM folders are read, and their bad frames are skipped."""

import threading

import cv2
import drivers
import numpy as np
import pytest
from recordings import PERIOD, calibration_text, read, same, small, write_folder

from mgc_ros.errors import InputError
from mgc_ros.sources.recording import open_recording
from mgc_ros.support.prefetch import prefetch

FRAMES = [small(index) for index in range(4)]


def test_frames_come_in_natural_order_at_30_hz(tmp_path):
    names = ["a1", "a2", "a10", "b1"]
    write_folder(tmp_path, FRAMES, names)
    (tmp_path / "rgb" / "._a1.png").write_bytes(b"left by a Mac")
    frames = read(tmp_path)
    assert same(frames, FRAMES) and frames[0].camera == FRAMES[0].camera
    assert [(frame.name, frame.stamp) for frame in frames] == [(name, i * PERIOD) for i, name in enumerate(names)]


def test_bad_frames_are_counted_reported_and_skipped(tmp_path, caplog):
    write_folder(tmp_path, FRAMES)
    (tmp_path / "rgb" / "0.png").write_bytes(b"")
    (tmp_path / "depth" / "1.png").unlink()
    cv2.imwrite(str(tmp_path / "depth" / "3.png"), FRAMES[3].colour)
    recording = open_recording(tmp_path)
    assert [frame.name for frame in recording] == ["2"] and (recording.count, recording.skipped) == (4, 3)
    assert "0.png" in caplog.messages[0] and "no depth" in caplog.messages[1] and "16-bit" in caplog.messages[2]


def test_with_no_good_frame_there_is_one_error_and_no_warning(tmp_path, caplog):
    with pytest.raises(InputError, match="implausible depth"):
        read(write_folder(tmp_path, FRAMES, units=60_000 / 1.1))
    assert not caplog.messages


def test_depth_under_other_names_is_refused_with_an_example(tmp_path):
    write_folder(tmp_path, FRAMES[:1])
    (tmp_path / "depth" / "0.png").rename(tmp_path / "depth" / "left.png")
    with pytest.raises(InputError, match=r"same names .* 0\.png and left\.png"):
        open_recording(tmp_path)


@pytest.mark.parametrize(("name", "cause"), [("missing", "does not exist"), ("", "is not a bag")])
def test_a_wrong_path_is_refused(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        open_recording(tmp_path / name)


def test_leaving_early_ends_the_reading_thread(tmp_path):
    before = set(threading.enumerate())
    frames = prefetch(open_recording(write_folder(tmp_path, FRAMES)))
    next(frames)
    (reader,) = set(threading.enumerate()) - before
    frames.close()
    reader.join(10)
    assert not reader.is_alive()


def test_a_lens_in_camera_yaml_is_undone(tmp_path):
    lens = (0.4, 0, 0, 0, 1e-05)
    colour, depth, _ = drivers.through_lens(FRAMES[0], distortion=lens)
    write_folder(tmp_path, [type(FRAMES[0])(colour, depth, FRAMES[0].camera)])
    (tmp_path / "camera.yaml").write_text(calibration_text(FRAMES[0], lens))
    errors = [cv2.absdiff(read(tmp_path, rectified=way)[0].colour, FRAMES[0].colour).mean() for way in ("auto", "yes")]
    assert errors[0] < errors[1] / 3


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    ],
)
def test_camera_yaml_as_other_programs_save_it(tmp_path, saved):
    (write_folder(tmp_path, FRAMES) / "camera.yaml").write_bytes(saved(calibration_text(FRAMES[0])))
    assert read(tmp_path)[0].camera == FRAMES[0].camera


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("camera_matrix", "matrix", "no 'camera_matrix'"),
        ("42.0", "0", "uncalibrated"),
        ("42.0", "42,5", "10 numbers"),
        ("42.0", "nan", "finite"),
        ("[0, 0, 0, 0, 0]", "[0.1, 0.2]", "2 distortion"),
        ("height: 30", "height: 20", "calibration is for 40×20"),
    ],
)
def test_a_bad_camera_yaml_is_refused_with_its_cause(tmp_path, old, new, cause):
    (write_folder(tmp_path, FRAMES) / "camera.yaml").write_text(calibration_text(FRAMES[0]).replace(old, new))
    with pytest.raises(InputError, match=cause):
        read(tmp_path)


def test_a_folder_with_no_calibration_is_refused_until_an_option_is_given(tmp_path):
    (write_folder(tmp_path, FRAMES) / "camera.yaml").rename(tmp_path / "other.yaml")
    with pytest.raises(InputError, match="--calibration"):
        read(tmp_path)
    assert same(read(tmp_path, calibration=str(tmp_path / "other.yaml")), FRAMES)


@pytest.fixture
def tum(tmp_path):
    write_folder(tmp_path, FRAMES, units=5000)
    (tmp_path / "rgb.txt").write_text("# colour\n" + "".join(f"1305031229.{i}00001 rgb/{i}.png\n" for i in range(4)))
    (tmp_path / "depth.txt").write_text("".join(f"1305031229.{i}09 depth/{i}.png\n" for i in (3, 0, 1)))
    return tmp_path


def test_tum_frames_pair_by_stamp_in_their_own_unit(tum):
    frames = read(tum)
    assert same(frames, [FRAMES[0], FRAMES[1], FRAMES[3]]) and frames[1].stamp == 1305031229_100001000


def test_tum_ground_truth_anchors_the_frames(tum):
    (tum / "groundtruth.txt").write_text("1305031229.0 0 0 1 1 0 0 0\n1305031230.0 2 0 1 1 0 0 0\n")
    frame = read(tum, fixed_frame="world")[1]
    assert frame.frame_id == "world" and np.allclose(frame.up, (0, 0, -1))
    assert np.allclose(frame.pose[:3, 3], (0.2, 0, 1), atol=1e-4)


def test_a_bad_tum_row_is_named(tum):
    (tum / "depth.txt").write_text("# depth\n1305031229,5 depth/0.png\n")
    with pytest.raises(InputError, match=r"depth\.txt, line 2"):
        read(tum)


def test_the_real_tum_desk_is_a_metre_or_two_away(data):
    frame = next(iter(open_recording(data / "tum_desk")))
    assert frame.name == "1305031229.528748" and 0.6 < np.median(frame.depth[frame.depth > 0]) < 2
