"""mgc live, play and demo, and the nodes' executables, as a user runs them."""

import re
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

pytest.importorskip("rclpy")

from ros_rig import TIMEOUT_SECONDS, has_ended, labelled, table, until

from mgc_ros.cli.commands.demo import outcome
from mgc_ros.cli.main import main
from mgc_ros.errors import InputError
from mgc_ros.messages.basic import rows_of
from mgc_ros.nodes import demo
from mgc_ros.nodes.player import Player
from mgc_ros.nodes.process.process_group import ProcessGroup
from mgc_ros.nodes.ros.message_types import TYPES
from mgc_ros.nodes.settings import PlaybackSettings
from mgc_ros.sources.bag_writer import write_frames

MGC = [sys.executable, "-m", "mgc_ros"]
CONFIG = Path(__file__).parents[2] / "config" / "mgc.yaml"


@contextmanager
def live(probe, *words):
    """Ends it with Ctrl-C, which must be clean."""
    command = [*MGC, "live", *words, "--ros-args", "-r", f"__ns:={probe.namespace}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield
        finally:
            process.send_signal(signal.SIGINT)
            log = process.communicate(timeout=TIMEOUT_SECONDS)[1]
    assert process.returncode == 0 and "Traceback" not in log, log


def play(probe, *words):
    return [*MGC, "play", *words, "--ros-args", "-r", f"__ns:={probe.namespace}"]


def test_live_learns_into_the_ros_home_which_a_replay_leaves_alone(probe, tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_HOME", str(tmp_path))
    with live(probe, "--ros-args", "--params-file", CONFIG):
        rows = probe.show_until(labelled)
        replay = [*MGC, "demo", "--camera-only", "--ros-args", "-r", f"__ns:={probe.namespace}"]
        refusal = subprocess.run(replay, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
        assert refusal.returncode == 2 and "robot's own memory" in refusal.stderr
        write_frames(bag := tmp_path / "bag", [shot.frame for shot in table()])
        refusal = subprocess.run(play(probe, bag), capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
        assert refusal.returncode == 2 and "--memory none" in refusal.stderr and "--teach" in refusal.stderr
        subprocess.run(play(probe, bag, "--teach"), check=True, timeout=TIMEOUT_SECONDS)
    listing = subprocess.run(
        [*MGC, "memory", "list", tmp_path / "mgc_ros/memory.db", "--json"], capture_output=True, text=True
    )
    assert all(f'"id": {class_id}' in listing.stdout for class_id in rows["class"])


def test_play_refuses_a_clustering_node_that_serves_it_from_another_namespace(probe, tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_HOME", str(tmp_path))
    write_frames(bag := tmp_path / "bag", [shot.frame for shot in table()])
    probe.listen("rgb/image", TYPES.Image)
    with ProcessGroup(tmp_path, {"sources": probe.namespace}, "/hub", ["clustering"]) as hub:
        until(lambda: "ready" in hub.log("clustering"))
        refusal = subprocess.run(play(probe, bag), capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    assert refusal.returncode == 2 and "--teach" in refusal.stderr and not probe.heard["rgb/image"]


def test_a_real_desk_gets_labelled_markers(probe, data):
    markers = probe.listen("markers", TYPES.MarkerArray)
    objects = probe.listen("objects")

    def most_labels():
        return max(
            (sum(bool(re.match(r"class \d+\nview \d+", m.text)) for m in one.markers) for one in markers[:]), default=0
        )

    with (
        live(probe, "--memory", "none"),
        subprocess.Popen(play(probe, data / "table_1", "--loop", "--guarded")) as player,
    ):
        try:
            until(lambda: most_labels() >= 4, period=0.5)
        finally:
            player.send_signal(signal.SIGINT)
    assert player.returncode == 0 and all(rows_of(one)["z"].min(initial=1) > 0.3 for one in objects)


def test_demo(ros, tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("RMW_IMPLEMENTATION", "rmw_zenoh_cpp")  # which the demo could not keep to this machine
    done = subprocess.run([*MGC, "demo", "--frames", "40"], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert len(set(re.findall(r"class (\d+) in", done.stdout))) >= 6, done.stdout
    assert "<img" in (tmp_path / "out/demo/report.html").read_text() and not (tmp_path / "home/mgc_ros").exists()


@pytest.mark.parametrize(
    ("node", "argument", "cause"),
    [
        ("segmentation", "camera:=webcam", "camera must be one of"),
        ("clustering", "embedding:=./no/such/model", "model"),
        ("clustering", "lerning:=false", "did you mean learning"),
        ("tracker", "forget_after:=-1.0", "forget_after"),
        ("clustering", f"memory:={CONFIG}", "mgc.yaml"),
    ],
)
def test_a_node_refuses_a_bad_parameter_in_one_line(ros, node, argument, cause):
    command = [sys.executable, "-m", f"mgc_ros.nodes.{node}", "--ros-args", "--log-level", "error", "-p", argument]
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    assert done.returncode == 2 and cause in done.stderr and len(done.stderr.splitlines()) == 1, done.stderr


def test_ctrl_c_during_a_nodes_imports_is_quiet(ros):
    command = [sys.executable, "-X", "importtime", "-m", "mgc_ros.nodes.features"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "numpy" in line)
        process.send_signal(signal.SIGINT)
        log = process.stderr.read()
    assert process.returncode == 0 and "Traceback" not in log, log


def test_a_node_ends_when_the_program_that_started_it_is_killed(ros, tmp_path):
    script = (
        "import pathlib, sys, time; from mgc_ros.nodes.process.process_group import ProcessGroup\n"
        "with ProcessGroup(pathlib.Path(sys.argv[1]), {}, '/orphan', ['features']) as group:\n"
        "    print(group.processes['features'].pid, flush=True); time.sleep(999)"
    )
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], stdout=subprocess.PIPE) as parent:
        node = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    until(lambda: has_ended(node))
    assert "Traceback" not in (tmp_path / "features.log").read_text()


def test_a_node_whose_subscription_thread_fails_ends_with_the_cause(ros):
    script = (
        "from mgc_ros.nodes.base.subscription_thread import SubscriptionThread;"
        "from mgc_ros.nodes.features import main;"
        "SubscriptionThread._serve = lambda *_, **__: 1 / 0; main()"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    assert done.returncode == 1 and "ZeroDivisionError" in done.stderr


def test_the_demo_shows_how_far_its_nodes_have_compiled(ros, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(demo, "TIMEOUT_SECONDS", 2.5)
    caplog.set_level("INFO", demo.__name__)
    with ProcessGroup(tmp_path, {}, "/compiling", ["features"]) as group:
        with (tmp_path / "features.log").open("a") as log:
            print("[INFO] [1.5] [mgc.features]: compiled 3 of 20 kernels", file=log)
        player = Player(threading.Event(), PlaybackSettings())
        with pytest.raises(InputError, match="did not start"):
            demo.Demo(player, group).wait_until_ready()
        player.destroy_node()
    assert caplog.messages.count("features: compiled 3 of 20 kernels") == 1


def test_the_demo_counts_one_view_in_the_singular():
    assert outcome([3, 3, 3, -1], {3: {"views": 1}}) == "class 3 in 75% of its sightings, 1 stored view"


def test_a_killed_node_leaves_no_temporary_file(ros, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    command = [sys.executable, "-m", "mgc_ros.nodes.features", "--ros-args", "-r", "__ns:=/killed"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "ready" in line)
        process.kill()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("words", ["play nowhere", "play . --rate 0", "demo --frames 0", "live --min-size -1"])
def test_a_command_refuses_bad_input_before_it_starts_ros(words, capsys):
    assert main(words.split()) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1
