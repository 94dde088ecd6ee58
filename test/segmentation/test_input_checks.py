"""A wrong depth unit, or a fixed frame whose z is not up, stops a command with the cause. Right recordings pass."""

import re
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from recordings import SECOND, write_folder

from mgc_ros.cli.main import main
from mgc_ros.pipeline import Pipeline
from mgc_ros.segmentation.input_checks import check_recording, check_up
from mgc_ros.segmentation.segmenter import segment_alone
from mgc_ros.segmentation.unit_check import LiveCheck, check_depth_unit
from mgc_ros.sources.recording import open_recording
from mgc_ros.sources.simulator.render import Studio, orbit, render
from mgc_ros.sources.simulator.scenarios import assortment, random_table, scatter
from mgc_ros.support.geometry import euler_matrix

TABLE = next(random_table(11, 4, studio=Studio(anchored=True))).frame.with_metadata(unit_assumed=True)
FAR_WALL = replace(TABLE, depth=np.full_like(TABLE.depth, 4.0))
HALL = replace(TABLE, depth=TABLE.depth * 5)  # large things on a far floor look just like a wrong unit
COVERED = replace(TABLE, depth=np.zeros_like(TABLE.depth))
check_unit = partial(check_depth_unit, segment_alone)


def command(name, folder, *options):
    return main([name, str(folder), "--out", str(folder / "out"), *options])


@pytest.mark.parametrize(("name", "units"), [("segment", 5000), ("run", 10_000)])
def test_a_wrong_unit_stops_before_anything_is_written(tmp_path, capsys, name, units):
    write_folder(tmp_path, [TABLE], units=units)
    assert command(name, tmp_path) == 2 and "--depth-unit" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_the_summary_shows_a_unit_that_cannot_be_told_from_the_frame(tmp_path, capsys):
    write_folder(tmp_path, [TABLE], units=4000)
    figures = []
    for unit in "0.00025", "0.0005":
        assert main(["segment", str(tmp_path), "--out", str(tmp_path / unit), "--depth-unit", unit]) == 0
        figures.append([*map(float, re.search(r"is (\S+) m away.* (\d+) cm long", capsys.readouterr().out).groups())])
    assert 0.85 < figures[0][0] < 1.15 and 5 < figures[0][1] < 25
    assert np.allclose(np.divide(*figures), 0.5, atol=0.1)


@pytest.mark.parametrize("turn", [(np.pi / 2, 0), (0, np.pi / 2), (np.pi, 0), (0.6, 0)])
def test_a_fixed_frame_whose_z_is_not_up_stops(tmp_path, capsys, turn):
    (write_folder(tmp_path, [TABLE]) / "pose").mkdir()
    np.savetxt(tmp_path / "pose/0.txt", euler_matrix(0, 0, 0, *turn, 0) @ TABLE.pose)
    assert command("segment", tmp_path, "--fixed-frame", "map") == 2
    assert "z does not seem to be up in the fixed frame 'map'" in capsys.readouterr().err


@pytest.mark.parametrize("frames", [[FAR_WALL], [COVERED], [HALL, HALL, FAR_WALL, HALL, TABLE]])
def test_a_right_recording_with_no_table_in_some_frames_passes(frames):
    assert check_recording(lambda _: frames) is None


def test_a_close_table_in_a_wrong_unit_is_told_from_a_room_by_the_cameras_height():
    world = scatter(assortment(11, 4), np.random.default_rng(11), 0.04)
    close, room = (render(world, orbit(0, elevation, 0.65), Studio(room=False)).frame for elevation in (0.75, 0.45))
    assert check_unit(replace(close, depth=close.depth * 5, unit_assumed=True))
    assert not check_unit(replace(room, depth=room.depth * 5, unit_assumed=True))


def test_a_stated_unit_is_believed():
    assert check_unit(HALL) and not check_unit(HALL.with_metadata(unit_assumed=False))


def test_the_back_of_a_shelf_is_no_sign_of_a_wrong_fixed_frame():
    facing_a_wall = euler_matrix(0, 0, 0, -np.pi / 2, 0, 0)
    depth = np.full_like(TABLE.depth, 1.0)
    depth[200:280, 280:360] = 0.92
    assert not check_up(replace(TABLE, depth=depth, pose=facing_a_wall))


def test_the_python_interface_learns_nothing_in_a_wrong_unit_and_names_the_cause(tmp_path, caplog):
    write_folder(tmp_path, [TABLE, TABLE], units=5000)
    with Pipeline() as pipeline:
        results = list(pipeline.process_all(open_recording(tmp_path)))
    assert [(len(one.tracks), "unit" in one.scene.problem) for one in results] == [(0, True)] * 2
    assert caplog.text.count("does not seem to be in millimetres") == 1


def test_a_live_camera_is_cleared_for_good_by_one_right_frame():
    check = LiveCheck(check_unit)
    frames = [frame.with_metadata(stamp=i * SECOND) for i, frame in enumerate([COVERED, HALL, TABLE, HALL])]
    assert [bool(check.cause(frame)) for frame in frames] == [False, True, False, False]
