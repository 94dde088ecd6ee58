import csv
import subprocess
import sys
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest

from mgc_ros import Pipeline
from mgc_ros.cli.main import COMMANDS, main
from mgc_ros.errors import InputError
from mgc_ros.records.frame import Frame
from mgc_ros.sources.bag_writer import write_frames
from mgc_ros.sources.simulator.scenarios import demo, random_table
from mgc_ros.sources.video import frame_rate, read_video

OBJECTS, FRAMES = 4, 20


def read(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def mgc(*words):
    return main([str(word) for word in words])


@pytest.fixture(scope="module")
def shots():
    return list(random_table(2, OBJECTS, FRAMES, gap=0.1))


@pytest.fixture(scope="module")
def bag(shots, tmp_path_factory):
    path = tmp_path_factory.mktemp("run") / "bag"
    write_frames(path, (shot.frame for shot in shots))
    return path


def test_detections_say_where_each_object_is_and_which_class_it_ended_in(bag, shots, tmp_path):
    assert mgc("run", bag, "--out", tmp_path, "--bag", "--video") == 0
    pictures = list(read_video(tmp_path / "annotated.mp4"))
    changed = (np.abs(pictures[-1].astype(int) - shots[-1].frame.colour).max(axis=2) > 60).mean()
    assert len(pictures) == FRAMES and 0.002 < changed < 0.1
    rate = 1e9 / (shots[1].frame.stamp - shots[0].frame.stamp)
    assert frame_rate(tmp_path / "annotated.mp4") == pytest.approx(rate, abs=0.1)
    assert {path.name for path in tmp_path.glob("[!.]*")} - {"annotated.mp4"} == {
        "detections.csv",
        "instances.csv",
        "report.html",
        "memory.db",
        "results",
    }
    rows, found = read(tmp_path / "detections.csv"), defaultdict(set)
    assert ",".join(rows[0]).startswith("frame,stamp,track,class,live_class,name,view,score,x,y,width,height,")
    assert len(rows) == OBJECTS * FRAMES
    for row in rows:
        shot = shots[int(row["frame"])]
        assert int(row["stamp"].replace(".", "")) == shot.frame.stamp
        centre = np.array([float(row[f"centre_{axis}"]) for axis in "xyz"])
        assert shot.pose[2] @ (*centre, 1) == pytest.approx(float(row["size_z"]) / 2, abs=0.01)
        u, v = shot.frame.camera.project(centre).round().astype(int)
        found[shot.truth[v, u]].add((row["track"], row["class"]))
        assert int(row["class"]) >= 0 and int(row["view"]) >= 0
    assert set(found) == set(shots[0].identities) and all(len(ids) == 1 for ids in found.values())
    assert len({row["class"] for row in rows}) == OBJECTS
    assert {row["live_class"] for row in rows[:OBJECTS]} == {"-1"}
    assert all(row["live_class"] == row["class"] for row in rows[-OBJECTS:])


@pytest.mark.parametrize("method", ["default", "published"])
def test_a_seeded_run_repeats_exactly(bag, tmp_path, method):
    if method == "published":
        pytest.importorskip("open3d", exc_type=ImportError)
    outputs = []
    for _ in range(2):
        assert mgc("run", bag, "--out", tmp_path, "--method", method, "--seed", 7) == 0
        outputs.append([(tmp_path / name).read_bytes() for name in ("detections.csv", "report.html")])
    assert outputs[0] == outputs[1]
    assert any(row["class"] != "-1" for row in read(tmp_path / "detections.csv"))


def test_names_are_kept_and_stay_text_and_a_frozen_memory_does_not_change(bag, tmp_path):
    memory, name = tmp_path / "memory.db", '=HYPERLINK("x"), <b>чашка</b>'
    assert mgc("run", bag, "--out", tmp_path) == 0
    class_id = read(tmp_path / "detections.csv")[0]["class"]
    assert mgc("memory", "name", memory, class_id, name) == 0
    before = memory.read_bytes()
    assert mgc("run", bag, "--out", tmp_path) == 2
    assert mgc("run", bag, "--out", tmp_path / "frozen", "--memory", memory, "--freeze") == 0
    assert memory.read_bytes() == before
    rows = read(tmp_path / "frozen" / "detections.csv")
    assert {row["name"] for row in rows if row["class"] == class_id} == {f"'{name}"}


def test_twins_share_a_class_and_an_object_that_returns_is_recognised():
    tracks, names = defaultdict(set), {}
    with Pipeline() as pipeline:
        for shot in demo(frames=60):
            result = pipeline.process(shot.frame)
            names |= shot.classes
            for track in result.tracks:
                identity = np.bincount(shot.truth[result.scene.labels == track.segment.label]).argmax()
                tracks[identity].add(track.id)
        pipeline.finish()
        pairs = {(names[i], pipeline.memory.final_label(one).class_id) for i, ids in tracks.items() for one in ids}
    assert len(pairs) == len({name for name, _ in pairs}) == len({class_id for _, class_id in pairs}) == 7


def test_a_users_own_frames_are_cleaned_or_refused(shots):
    frame = shots[0].frame
    own = Frame(frame.colour[..., ::-1], np.where(frame.depth > 0, frame.depth.astype(float), np.nan), frame.camera)
    assert own.depth.dtype == np.float32 and np.array_equal(own.depth, frame.depth)
    with Pipeline() as pipeline:
        assert len(pipeline.process(own).tracks) == OBJECTS
    for change, cause in (
        ({"depth": (1000 * frame.depth).astype(np.uint16)}, "metres"),
        ({"colour": frame.colour[::2]}, "colour must be"),
        ({"camera": replace(frame.camera, fx=0)}, "focal"),
    ):
        with pytest.raises(InputError, match=cause):
            replace(frame, **change)


def test_an_unknown_setting_is_refused():
    with pytest.raises(InputError, match="max_rnage"):
        Pipeline(max_rnage=2.0)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["run", "missing", "--out", "out"], "missing"),
        (["run", ".", "--out", "out"], "not a bag"),
        (["run", "BAG"], "--out"),
        (["run", "BAG", "--out", "file"], "file"),
        (["run", "BAG", "--out", "out", "--seed", "-1"], "seed must be from"),
        (["run", "BAG", "--out", "out", "--min-size", "nan"], "min_size"),
        (["run", "BAG", "--out", "out", "--freeze"], "--memory"),
        (["run", "BAG", "--out", "out", "--memory", "out/report.html"], "overwritten"),
        (["run", "BAG", "--out", "out", "--workspace", "a,b"], "commas"),
        (["fly"], "invalid choice"),
    ],
)
def test_bad_input_gives_one_line_with_its_cause(words, cause, bag, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    assert mgc(*(bag if word == "BAG" else word for word in words)) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        mgc(command, "--help")
    assert f"mgc {command}" in capsys.readouterr().out


def test_help_waits_for_no_numerical_library():
    script = (
        "import contextlib, sys; from mgc_ros.cli.main import COMMANDS, main\n"
        "for command in COMMANDS:\n"
        "    with contextlib.suppress(SystemExit): main([command, '--help'])\n"
        "print(*sys.modules, file=sys.stderr)"
    )
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stderr.split()
    assert "mgc_ros.cli.commands.run" in modules and not {"numba", "scipy", "cv2", "rclpy"} & set(modules)


def test_the_default_path_loads_neither_ros_nor_open3d(bag, tmp_path):
    script = "import sys; from mgc_ros.cli.main import main; assert not main(sys.argv[1:]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, "run", bag, "--out", tmp_path], text=True).split()
    assert not {"rclpy", "open3d", "torch"} & set(modules)
