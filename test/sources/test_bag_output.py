"""Bags of frames and of results are written, and can be read back."""

from dataclasses import replace

import numpy as np
import pytest
from recordings import PERIOD, SECOND, read, same, small, table
from rosbags.highlevel import AnyReader

from mgc_ros.errors import InputError
from mgc_ros.messages.basic import rows_of
from mgc_ros.pipeline import Result
from mgc_ros.records.scene import Scene
from mgc_ros.records.tracks import Label, Track
from mgc_ros.report.results_bag import ResultsBag
from mgc_ros.segmentation.segmenter import Segmenter
from mgc_ros.sources.bag_writer import write_frames
from mgc_ros.support.geometry import euler_matrix

FRAMES = [small(index) for index in range(3)]


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_frames_come_back_from_their_bag(storage, tmp_path):
    write_frames(tmp_path / "bag", FRAMES, storage=storage)
    assert same(read(tmp_path / "bag"), FRAMES)


def test_a_sqlite_bag_in_a_folder_with_uri_marks(tmp_path, caplog):
    write_frames(tmp_path / "bag", FRAMES, storage="sqlite3")
    folder = (tmp_path / "bag").rename(tmp_path / "run #1? 50%")
    assert same(read(folder), FRAMES) and not caplog.messages
    assert list(tmp_path.iterdir()) == [folder]


def write_results(path, *storage):
    scene = Segmenter().segment(table().frame)
    patch = np.zeros((32, 32, 3), np.uint8)
    tracks = tuple(Track(10 + one.label, one, np.zeros(4, np.float32), patch) for one in scene.segments)
    blind = Scene(replace(small(), stamp=SECOND + PERIOD), np.zeros((30, 40), np.uint16), problem="no table")
    with ResultsBag(path, *storage) as bag:
        bag.add(Result(scene, tracks, (Label(3, 1, name="mug"),) * len(tracks), (-1,) * len(tracks)))
        bag.add(Result(blind, (), (), ()))
    return tracks


def test_the_results_open_with_only_the_bags_own_definitions(tmp_path):
    tracks = write_results(tmp_path / "results")
    topics = {}
    with AnyReader([tmp_path / "results" / "results.db3"]) as reader:
        for connection, _, data in reader.messages():
            topics.setdefault(connection.topic, []).append(reader.deserialize(data, connection.msgtype))
    assert rows_of(topics["/mgc/objects"][0])["track"].tolist() == [track.id for track in tracks] != []
    shown, cleared = (array.markers for array in topics["/mgc/markers"])
    assert sum("mug" in marker.text for marker in shown) == len(tracks)
    assert [marker.action for marker in cleared] == [cleared[0].DELETEALL]
    assert topics["/tf"][0].transforms[0].header.frame_id == shown[0].header.frame_id == table().frame.frame_id
    assert topics["/mgc/annotated"][0].width == 640 and topics["/mgc/segments"][0].width > 1000


def test_results_replace_earlier_results_but_never_a_recording(tmp_path):
    write_results(tmp_path / "results", "mcap")
    write_results(tmp_path / "results")
    write_results(tmp_path / "results")
    write_frames(tmp_path / "precious", FRAMES)
    with pytest.raises(InputError, match="exists already"):
        ResultsBag(tmp_path / "precious")
    assert same(read(tmp_path / "precious"), FRAMES)


def test_a_failed_run_leaves_earlier_results_alone(tmp_path):
    write_results(tmp_path / "results")
    before = (tmp_path / "results" / "results.db3").read_bytes()
    with pytest.raises(KeyboardInterrupt), ResultsBag(tmp_path / "results"):
        raise KeyboardInterrupt
    assert (tmp_path / "results" / "results.db3").read_bytes() == before
    assert [path.name for path in tmp_path.iterdir()] == ["results"]


def test_results_are_not_taken_for_a_camera(tmp_path):
    write_results(tmp_path / "results")
    with pytest.raises(InputError, match="cloud from a camera"):
        read(tmp_path / "results")


def test_a_pose_is_kept_as_tf(tmp_path):
    pose = euler_matrix(1, 2, 3, -2, 0.1, 0.5)
    write_frames(tmp_path / "bag", [replace(frame, frame_id="map", pose=pose) for frame in FRAMES])
    assert np.allclose(read(tmp_path / "bag", fixed_frame="map")[1].pose, pose)
