"""A colcon build under the real `ros2` commands, vision_msgs, tf2 and cv_bridge. Skipped without a full ROS install."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

for package in "launch_ros", "ros2launch", "colcon_core", "vision_msgs", "tf2_ros", "sensor_msgs_py", "cv_bridge":
    pytest.importorskip(package)

import drivers
from ros_rig import OBJECTS, TIMEOUT_SECONDS, labelled, probing, table, until
from scipy.spatial.transform import Rotation
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2DArray, Detection3DArray

from mgc_ros.messages.basic import rows_of
from mgc_ros.nodes.ros.message_types import TYPES
from mgc_ros.sources.bag_writer import write_frames
from mgc_ros.sources.simulator.scenarios import random_table
from mgc_ros.support.stamps import FRAME_PERIOD, stamp_of

PROJECT = Path(__file__).parents[2]


class Workspace:
    def __init__(self, folder):
        self.folder = folder
        shutil.copytree(PROJECT, folder / "src" / "mgc_ros", ignore=shutil.ignore_patterns(".*", "*.egg-info", "out"))
        subprocess.run(["colcon", "build"], cwd=folder, check=True)

    def command(self, words):
        return ["bash", "-c", 'source install/setup.bash && exec "$@"', "bash", *map(str, words)]

    def ros2(self, *words):
        """What the command prints."""
        how = {"cwd": self.folder, "text": True, "timeout": TIMEOUT_SECONDS, "stderr": subprocess.STDOUT}
        return subprocess.run(self.command(["ros2", *words]), stdout=subprocess.PIPE, **how).stdout

    @contextmanager
    def running(self, *words):
        """Gives the path of the log. Ctrl-C, which a terminal sends to the whole group, must end it cleanly."""
        log = self.folder / f"{Path(words[-1]).name}.log"
        with log.open("w") as file:
            how = {"cwd": self.folder, "stdout": file, "stderr": file, "start_new_session": True}
            process = subprocess.Popen(self.command(words), **how)
        try:
            yield log
        finally:
            os.killpg(process.pid, signal.SIGINT)
            process.wait(TIMEOUT_SECONDS)
            print(log.read_text())
        assert "Traceback" not in log.read_text() and "has died" not in log.read_text()

    def launch(self, *words):
        return self.running("ros2", "launch", "mgc_ros", *words)


@pytest.fixture(scope="module")
def workspace(ros, tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("workspace"))
    yield workspace
    workspace.ros2("daemon", "stop")


@pytest.fixture
def probe(ros):
    with probing("/mgc") as probe:
        yield probe


def wait_for_classes(probe, count):
    objects = probe.listen("objects")
    objects.clear()
    found = until(lambda: next((one for one in objects if (rows_of(one)["class"] >= 0).sum() >= count), None))
    return rows_of(found)


def test_the_demo_with_the_documented_commands_and_the_example(workspace, probe, ros):
    with workspace.launch("demo.launch.py"):
        class_id = wait_for_classes(probe, 5)["class"].max()
        ros2, node = workspace.ros2, "/mgc/clustering"
        until(lambda: "successful" in ros2("param", "set", node, f"name.{class_id}", "tea"))
        assert '"tea"' in ros2("service", "call", f"{node}/list_classes", "std_srvs/srv/Trigger")
        for service in "recluster", "write_report":
            assert "success=True" in ros2("service", "call", f"{node}/{service}", "std_srvs/srv/Trigger")
        assert "success=True" in ros2("service", "call", f"{node}/set_learning", "std_srvs/srv/SetBool", "data: false")
        assert "failed" in ros2("param", "set", "/mgc/segmentation", "min_size", "-1.0")
        assert "class_id" in ros2("topic", "echo", "--once", "/mgc/detections")
        assert "rate_hz" in ros2("topic", "echo", "--once", "/diagnostics")
        with workspace.running(sys.executable, PROJECT / "examples" / "find_object.py", "tea") as log:
            until(lambda: "points, mean colour" in log.read_text())
        assert " 0 points" not in log.read_text()
    assert not list(ros.rglob("*.db"))


def test_a_looped_bag_keeps_its_classes(workspace, probe, ros, tmp_path):
    write_frames(tmp_path / "my bag", (shot.frame for shot in random_table(1, OBJECTS, frames=30, gap=0.08)))
    with workspace.launch("replay.launch.py", f"bag:={tmp_path / 'my bag'}", "loop:=true"):
        first = wait_for_classes(probe, OBJECTS)
        until(lambda: wait_for_classes(probe, OBJECTS)["track"].min() > first["track"].max())
        assert set(wait_for_classes(probe, OBJECTS)["class"]) == set(first["class"])
        until(lambda: "successful" in workspace.ros2("param", "set", "/mgc/player", "paused", "true"))
    assert not list(ros.rglob("*.db"))


def test_a_kinect_needs_only_its_name(workspace, probe, tmp_path):
    objects = probe.listen("objects")

    def publish():
        probe.stamp += FRAME_PERIOD
        for topic, message in drivers.publish("kinect", replace(table()[0].frame, stamp=probe.stamp), TYPES):
            probe.send(topic, message)

    with workspace.launch("mgc.launch.py", "camera:=kinect", f"memory:={tmp_path / 'kinect.db'}"):
        until(lambda: objects and labelled(rows_of(objects[-1])), publish, period=0.1)
        assert len(json.loads(probe.call("clustering/list_classes").message)) == OBJECTS


def test_a_moving_camera_gives_still_detections_in_the_fixed_frame(workspace, probe):
    shots = list(random_table(1, OBJECTS, frames=60, gap=0.08))[::6]
    solid, flat = probe.listen("detections", Detection3DArray), probe.listen("detections_2d", Detection2DArray)
    frames = probe.listen("/tf", TFMessage)

    def publish():
        shot = shots[abs(probe.stamp // FRAME_PERIOD % 18 - 9)]
        position, turn = shot.pose[:3, 3].tolist(), Rotation.from_matrix(shot.pose[:3, :3]).as_quat().tolist()
        types = type("Types", (), vars(TYPES) | {"TFMessage": TFMessage})
        probe.send("/tf", drivers.transforms(types, probe.stamp + FRAME_PERIOD, "map", "camera", position, turn))
        probe.show(shot.frame)

    def known():
        hypotheses = [[one.results[0].hypothesis.class_id for one in array.detections] for array in solid]
        return [array for array, ids in zip(solid, hypotheses, strict=False) if len(set(ids) - {"-1"}) == OBJECTS]

    with workspace.launch("mgc.launch.py", "memory:=none", "object_frames:=true", "fixed_frame:=map"):
        until(lambda: len(known()) > 18 and flat, publish, period=0.1)
    places = []
    for array in known():
        assert array.header.frame_id == "map"
        boxes = [one.bbox for one in sorted(array.detections, key=lambda one: one.id)]
        places.append([(box.center.position.x, box.center.position.y) for box in boxes])
        assert [box.center.position.z - box.size.z / 2 for box in boxes] == pytest.approx([0] * OBJECTS, abs=0.01)
    assert np.ptp(places, axis=0).max() < 0.03
    assert {stamp_of(array) for array in flat} & {stamp_of(array) for array in solid}
    children = {one.child_frame_id for message in frames for one in message.transforms if one.header.frame_id == "map"}
    assert len(children - {"camera", "mgc_table"}) >= OBJECTS


def test_a_bad_argument_ends_the_launch_with_its_cause(workspace):
    assert "camera must be one of" in workspace.ros2("launch", "mgc_ros", "mgc.launch.py", "camera:=kinekt")
    assert "does not exist" in workspace.ros2("launch", "mgc_ros", "replay.launch.py", "bag:=missing")
