"""mgc doctor prints the command that will work, or the one thing to fix."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

pytest.importorskip("rclpy")

import drivers
from ros_rig import OBJECTS, table, until

from mgc_ros.nodes.ros.message_types import TYPES
from mgc_ros.support.stamps import SECOND

DOCTOR = [sys.executable, "-m", "mgc_ros", "doctor"]


def examine(probe, messages, *words):
    """The exit status and the output of the doctor, beside a driver that keeps sending these messages."""

    def send():
        probe.stamp += SECOND
        for topic, message in messages:
            message.header.stamp.sec = probe.stamp // SECOND
            probe.send(topic, message)

    how = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    folders = [folder for folder in os.get_exec_path() if not shutil.which("ros2", path=folder)]
    with subprocess.Popen([*DOCTOR, *words], env=os.environ | {"PATH": os.pathsep.join(folders)}, **how) as doctor:
        until(lambda: doctor.poll() is not None, send, period=0.3)
        return doctor.returncode, doctor.stdout.read()


def camera(name, **changes):
    return drivers.publish(name, replace(table()[0].frame, stamp=SECOND, **changes), TYPES)


def test_a_camera_with_no_preset_is_found_and_tried(probe, ros):
    status, said = examine(probe, drivers.renamed(camera("oak"), "/oak/", "/head/"))
    assert status == 0 and "compiled" in said and f"{OBJECTS} objects in view" in said, said
    assert said.endswith("mgc live --colour-topic=/head/rgb/image_raw --depth-topic=/head/stereo/image_raw\n")
    assert not (ros / "mgc_ros").exists()


def test_a_camera_that_would_not_work_gets_the_nodes_own_advice(probe):
    messages = [(topic, message) for topic, message in camera("zed_before_5_1") if "camera_info" not in topic]
    status, said = examine(probe, messages, "--no-compile")
    assert status == 2 and "no camera_info" in said.splitlines()[-1] and "mgc live" not in said, said


def test_a_library_that_does_not_load_is_named(tmp_path):
    (tmp_path / "tqdm.py").write_text("raise AttributeError('too old')")
    path = os.pathsep.join([str(tmp_path), str(Path(__file__).parents[2])])
    done = subprocess.run(DOCTOR, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True)
    assert done.returncode == 2 and done.stderr.startswith("mgc: tqdm does not load (AttributeError: too old)")
