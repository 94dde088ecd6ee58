"""Bags are read in every format, and a damaged bag gives what is left of it."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from bag_writers import BAG_FORMATS, ROS1, write_bag
from recordings import read, same, small
from rosbags import rosbag1

from mgc_ros.errors import InputError
from mgc_ros.sources.recording import open_recording

FRAMES = [small(index) for index in range(6)]
# Compression works in blocks of 128 KB, so a bag must be larger than that for a cut to leave anything.
MANY = [
    replace(small(i), colour=np.random.default_rng(i).integers(256, size=(30, 40, 3), dtype=np.uint8))
    for i in range(90)
]


@pytest.mark.parametrize("bag_format", BAG_FORMATS)
def test_every_bag_format_as_a_folder_and_as_a_bare_file(bag_format, tmp_path, caplog):
    file = write_bag(tmp_path / "bag", FRAMES, bag_format)
    for path in file, file.parent:
        frames = read(path)
        assert same(frames, FRAMES) and frames[0].camera == FRAMES[0].camera
        assert [(frame.name, frame.stamp) for frame in frames] == [(str(i), f.stamp) for i, f in enumerate(FRAMES)]
    assert not caplog.messages


@pytest.mark.parametrize("bag_format", BAG_FORMATS)
def test_a_cut_off_bag_gives_what_is_left(bag_format, tmp_path, caplog):
    file = write_bag(tmp_path / "bag", MANY, bag_format)
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 7 // 10 + 1])
    (file.parent / "metadata.yaml").unlink(missing_ok=True)
    frames = read(file.parent)
    assert 35 <= len(frames) < 90 and same(frames, MANY[: len(frames)])
    assert "cut off" in caplog.text


@pytest.mark.parametrize("bag_format", ["mcap", "sqlite3", "ros1"])
def test_a_split_bag_is_read_in_order(bag_format, tmp_path, caplog):
    (tmp_path / "whole").mkdir()
    for number, part in (2, FRAMES[:2]), (9, FRAMES[2:4]), (10, FRAMES[4:]):
        file = write_bag(tmp_path / f"part{number}", part, bag_format)
        file.rename(tmp_path / "whole" / f"run_{number}{file.suffix}")
    (tmp_path / "whole" / f"run_11{file.suffix}").touch()
    assert same(read(tmp_path / "whole"), FRAMES)
    assert len(caplog.messages) == 1 and "run_11" in caplog.text


def test_a_damaged_chunk_costs_only_its_own_frames(tmp_path, caplog):
    file = write_bag(tmp_path / "bag", MANY[:20], "ros1 bz2")
    content = bytearray(file.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 8] = bytes(8)
    file.write_bytes(content)
    frames = read(file)
    assert 15 <= len(frames) < 20 and same(frames[-3:], MANY[17:20]) and "damaged" in caplog.text
    assert "Invalid data stream" in caplog.text  # the warning names the decompressor's error


def test_messages_still_in_sqlites_log_are_read(tmp_path):
    file = write_bag(tmp_path / "bag", FRAMES, "sqlite3")
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        late = database.execute("SELECT * FROM messages WHERE id > 6").fetchall()
        database.executescript("DELETE FROM messages WHERE id > 6; PRAGMA journal_mode = WAL")
        database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", late)
        shutil.copytree(file.parent, tmp_path / "killed")
    assert same(read(tmp_path / "killed"), FRAMES)


def test_a_damaged_message_is_a_skipped_frame(tmp_path):
    file = write_bag(tmp_path / "bag", FRAMES, "sqlite3")
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.execute("UPDATE messages SET data = substr(data, 1, 100) WHERE id = 8")
    recording = open_recording(file)
    assert same(list(recording), FRAMES[:2] + FRAMES[3:]) and recording.skipped == 1


@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (b"\x89MCAP0\r\n", "cut off"), (b"hello", "not a ROS")])
def test_a_file_with_nothing_to_read_is_refused(content, cause, tmp_path):
    (tmp_path / "a.mcap").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "a.mcap")


def test_a_file_that_lies_beside_its_compressed_form_is_read_once(tmp_path):
    zipped = write_bag(tmp_path / "bag", FRAMES, "sqlite3 file")
    write_bag(tmp_path / "other", FRAMES, "sqlite3").rename(zipped.with_suffix(""))
    assert same(read(tmp_path / "bag"), FRAMES)


def test_images_with_fields_that_a_cameras_sdk_appends(tmp_path):
    with (
        rosbag1.Reader(write_bag(tmp_path / "bag", FRAMES, "ros1")) as reader,
        rosbag1.Writer(tmp_path / "sdk.bag") as writer,
    ):
        copies = {c.id: writer.add_connection(c.topic, c.msgtype, typestore=ROS1.store) for c in reader.connections}
        for connection, received, data in reader.messages():
            writer.write(copies[connection.id], received, data + bytes(4 * connection.msgtype.endswith("Image")))
    assert same(read(tmp_path / "sdk.bag"), FRAMES)


@pytest.mark.parametrize("missing", [1, 100, 2000, 4095, 4096, 4097, 8192, 9000])
def test_a_sqlite_bag_cut_near_its_end_is_reported_and_gives_no_wrong_frame(missing, tmp_path, caplog):
    file = write_bag(tmp_path / "bag", MANY[:10], "sqlite3")
    file.write_bytes(file.read_bytes()[:-missing])
    frames = read(file)
    assert len(frames) >= 7 and same(frames, MANY[: len(frames)]) and "cut off" in caplog.text
