"""A colcon build under the real `ros2` commands, vision_msgs, moveit_msgs, tf2 and cv_bridge, if ROS has them."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest

for package in "launch_ros", "ros2launch", "colcon_core", "vision_msgs", "tf2_ros":
    pytest.importorskip(package)

import drivers
from rclpy.qos import DurabilityPolicy, QoSProfile
from ros_rig import OBJECTS, TIMEOUT_SECONDS, has_ended, labelled, probing, running, table, until
from scipy.spatial.transform import Rotation
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2DArray, Detection3DArray

from mgc_ros.errors import InputError
from mgc_ros.messages.basic import pixels_of, rows_of
from mgc_ros.nodes.clustering.node import ClusteringNode
from mgc_ros.nodes.features.node import FeaturesNode
from mgc_ros.nodes.ros.availability import has_ros_package
from mgc_ros.nodes.ros.message_types import TYPES, moveit_types
from mgc_ros.nodes.ros.tf import Transforms
from mgc_ros.nodes.segmentation.node import SegmentationNode
from mgc_ros.nodes.tracker.node import TrackerNode
from mgc_ros.segmentation.segmenter import Segmenter
from mgc_ros.sources.bag_writer import write_frames
from mgc_ros.sources.simulator.render import render
from mgc_ros.sources.simulator.scenarios import random_table
from mgc_ros.support.stamps import FRAME_PERIOD, SECOND, stamp_of

PROJECT = Path(__file__).parents[2]
TF_TYPES = type("Types", (), vars(TYPES) | {"TFMessage": TFMessage})
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Workspace:
    def __init__(self, folder):
        self.folder = folder
        shutil.copytree(PROJECT, folder / "src" / "mgc_ros", ignore=shutil.ignore_patterns(".*", "*.egg-info", "out"))
        subprocess.run(["colcon", "build", "--symlink-install"], cwd=folder, check=True)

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


def test_the_demo_with_the_documented_commands(workspace, probe, ros):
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
        example = workspace.command([sys.executable, PROJECT / "examples" / "where_is.py", "tea"])
        until(lambda: "points" in subprocess.run(example, cwd=workspace.folder, capture_output=True, text=True).stdout)
        assert "rate_hz" in ros2("topic", "echo", "--once", "/diagnostics")
    assert not list(ros.rglob("*.db"))


def test_the_example_finds_a_named_object(workspace, probe):
    for package in "sensor_msgs_py", "cv_bridge":
        pytest.importorskip(package)
    with workspace.launch("demo.launch.py"):
        assert probe.set("clustering", f"name.{wait_for_classes(probe, 5)['class'].max()}", "tea").successful
        with workspace.running(sys.executable, PROJECT / "examples" / "find_object.py", "tea") as log:
            until(lambda: "points, mean colour" in log.read_text())
        assert " 0 points" not in log.read_text()


def test_a_looped_bag_keeps_its_classes(workspace, probe, ros, tmp_path):
    write_frames(tmp_path / "my bag", (shot.frame for shot in random_table(1, OBJECTS, frames=30, gap=0.08)))
    with workspace.launch("replay.launch.py", f"bag:={tmp_path / 'my bag'}", "loop:=true"):
        first = wait_for_classes(probe, OBJECTS)
        until(lambda: wait_for_classes(probe, OBJECTS)["track"].min() > first["track"].max())
        assert set(wait_for_classes(probe, OBJECTS)["class"]) == set(first["class"])
        until(lambda: "successful" in workspace.ros2("param", "set", "/mgc/player", "paused", "true"))
    assert not list(ros.rglob("*.db"))


def test_a_kinect_needs_only_the_line_that_the_doctor_prints(workspace, probe, tmp_path):
    objects = probe.listen("objects")

    def publish():
        probe.stamp += FRAME_PERIOD
        for topic, message in drivers.publish("kinect", replace(table()[0].frame, stamp=probe.stamp), TYPES):
            probe.send(topic, message)

    with ThreadPoolExecutor() as pool:
        doctor = pool.submit(workspace.ros2, "run", "mgc_ros", "mgc", "doctor", "--no-compile")
        until(doctor.done, publish, period=0.1)
    assert "ros2 launch mgc_ros mgc.launch.py camera:=kinect" in doctor.result()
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
        probe.send("/tf", drivers.transforms(TF_TYPES, probe.stamp + FRAME_PERIOD, "map", "camera", position, turn))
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
    assert "did you mean learning" in workspace.ros2("launch", "mgc_ros", "mgc.launch.py", "lerning:=false")


def test_a_bad_parameter_file_ends_the_launch_before_the_memory_is_opened(workspace, tmp_path):
    (tmp_path / "my.yaml").write_text("clustering:\n  ros__parameters:\n    learning: false\n")
    words = f"params_file:={tmp_path / 'my.yaml'}", f"memory:={tmp_path / 'a.db'}"
    assert "does not match the node /mgc/clustering" in workspace.ros2("launch", "mgc_ros", "mgc.launch.py", *words)
    assert not (tmp_path / "a.db").exists()


def test_a_missing_rviz_ends_the_launch_before_any_node_starts(workspace):
    if has_ros_package("rviz2"):
        pytest.skip("RViz is installed")
    said = workspace.ros2("launch", "mgc_ros", "mgc.launch.py", "rviz:=true")
    assert "needs the package rviz2" in said and "process started" not in said


def test_the_nodes_end_with_a_launch_that_is_killed(workspace):
    command = workspace.command(["ros2", "launch", "mgc_ros", "demo.launch.py"])
    with subprocess.Popen(command, cwd=workspace.folder, stdout=subprocess.PIPE, text=True) as launch:
        next(line for line in launch.stdout if "ready" in line)
        children = psutil.Process(launch.pid).children()
        launch.kill()
    assert len(children) == 5
    until(lambda: all(map(has_ended, children)))


def test_static_transforms_outlive_a_jump_back_in_time(probe):
    transforms = Transforms(probe.node, "this test")

    def found(stamp):
        probe.send("/tf", drivers.transforms(TF_TYPES, stamp, "map", "base", (1, 0, 0)))
        with suppress(InputError):
            return transforms.lookup("map", "lens", stamp, 0.1)[:3, 3].tolist()

    probe.send("/tf_static", drivers.transforms(TF_TYPES, 0, "base", "lens", (0, 0, 2)), LATCHED)
    assert until(lambda: found(500 * SECOND)) == [1, 0, 2]
    probe.unplug()
    transforms.clear()
    assert until(lambda: found(SECOND)) == [1, 0, 2]


def test_transforms_that_come_too_late_are_reported_with_the_likely_cure(probe):
    transforms = Transforms(probe.node, "this test")

    def advised():
        for stamp in SECOND, 2 * SECOND:
            probe.send("/tf", drivers.transforms(TF_TYPES, stamp, "map", "lens", (1, 0, 0)))
        with pytest.raises(InputError) as refusal:
            transforms.lookup("map", "lens", 3 * SECOND, 0.1)
        return str(refusal.value).endswith("fastdds.xml")

    assert until(advised)


def test_a_wrong_fixed_frame_is_reported_with_the_frames_above_the_camera(probe):
    transforms = Transforms(probe.node, "this test")

    def refusal(target, source):
        for parent, child in ("odom", "base"), ("base", "eye"), ("world", "shelf"):
            probe.send("/tf", drivers.transforms(TF_TYPES, SECOND, parent, child, (1, 0, 0)))
        with pytest.raises(InputError) as raised:
            transforms.lookup(target, source, SECOND, 0.1)
        return str(raised.value)

    assert until(lambda: refusal("mapp", "eye").endswith("to 'mapp': above 'eye', TF has base, odom"))
    assert until(lambda: refusal("odom", "shelf").endswith("to 'odom': above 'shelf', TF has world"))
    assert refusal("odom", "ear").endswith("above 'ear', TF has nothing")


def test_the_robot_is_left_out_where_tf_has_it_at_the_images_stamp(probe):
    frame = table()[0].frame
    things = Segmenter().segment(frame).segments[:2]
    radius = max(np.linalg.norm(one.size) for one in things) / 2
    description = (
        f'<robot name="r"><link name="base"/><link name="hand"><visual><geometry><sphere radius="{radius}"/></geometry>'
        '</visual></link><joint name="j" type="floating"><parent link="base"/><child link="hand"/></joint></robot>'
    )
    probe.send("robot_description", TYPES.String(data=description), LATCHED)
    probe.send("/tf_static", drivers.transforms(TF_TYPES, 0, "base", "camera", (0, 0, 1)), LATCHED)
    robots = probe.listen("frame/robot", TYPES.Image)

    def covers(thing):
        """The hand jumps to the thing, and as on a robot, its transform comes after the image."""
        stamp, (x, y, width, height) = probe.show(frame), thing.box
        time.sleep(0.04)
        probe.send("/tf", drivers.transforms(TF_TYPES, stamp, "base", "hand", np.add(thing.centre, (0, 0, 1)).tolist()))
        overdue = time.monotonic() + 1
        until(lambda: probe.answer("frame/robot", stamp) or time.monotonic() > overdue)
        return robots and stamp_of(robots[-1]) == stamp and pixels_of(robots[-1])[y + height // 2, x + width // 2] > 0

    with running(SegmentationNode({}, probe.namespace)):
        until(lambda: all(covers(thing) for thing in things * 3))


def test_moveit_gets_the_map_and_keeps_what_it_has_attached(probe):
    """The messages are MoveIt's own. The test stands in for move_group, and keeps its world by the same rules."""
    pytest.importorskip("moveit_msgs")
    types, shot = moveit_types(), table()[0]
    world, attached, heard = {"mgc_instance_999": types.CollisionObject(id="mgc_instance_999")}, [], []

    def on_object(message):
        heard.append(message.id)
        world.pop(message.id, None)
        if message.operation == message.ADD:
            world[message.id] = message

    def on_request(_, response):
        response.scene.world.collision_objects = [types.CollisionObject(id=name) for name in list(world)]
        response.scene.robot_state.attached_collision_objects = list(attached)
        return response

    probe.node.create_subscription(types.CollisionObject, "/arm/collision_object", on_object, 10)
    probe.node.create_service(types.GetPlanningScene, "/arm/get_planning_scene", on_request)
    turn = Rotation.from_matrix(shot.pose[:3, :3]).as_quat().tolist()
    probe.send("/tf_static", drivers.transforms(TF_TYPES, 0, "map", "camera", shot.pose[:3, 3].tolist(), turn), LATCHED)
    settings = {"fixed_frame": "map", "memory": "none", "moveit_namespace": "arm"}
    obstacles = probe.listen("obstacles")
    with running(*(node(settings, "/mgc") for node in (SegmentationNode, FeaturesNode, TrackerNode, ClusteringNode))):
        rows = probe.show_until(lambda rows: labelled(rows) and (rows["instance"] > 0).all())
        assert not heard and probe.set("clustering", "moveit", True).successful
        names = [f"mgc_instance_{number}" for number in rows["instance"]]
        until(
            lambda: {name for name in list(world) if "instance" in name} == set(names),
            lambda: probe.show(shot.frame),
            0.1,
        )
        for name, row in zip(names, rows, strict=True):
            place, (box,) = world[name].pose.position, world[name].primitives
            assert world[name].header.frame_id == "map" and box.type == box.BOX
            assert (place.x, place.y, place.z) == pytest.approx(row[["x", "y", "z"]].tolist(), abs=0.02)
            assert box.dimensions[2] == pytest.approx(row["size_z"], abs=0.02)
        slab = until(lambda: [one for one in list(world.values()) if one.meshes and abs(one.pose.position.z) < 0.01])[0]
        corners = np.array([(one.x, one.y, one.z) for one in slab.meshes[0].vertices])
        volume = np.linalg.det(corners[[one.vertex_indices for one in slab.meshes[0].triangles]]).sum() / 6
        assert volume == pytest.approx(1.1 * 0.9 * 0.02, rel=0.2)  # so it is closed, and faces outward
        assert obstacles[-1].header.frame_id == "camera"

        attached.append(types.AttachedCollisionObject(link_name="hand", object=world.pop(names[0])))
        bare = render([], shot.pose).frame
        until(lambda: not set(names) & set(world), lambda: probe.show(bare), 0.1)
        world[names[0]] = attached.pop().object  # put down out of sight, while the map has it gone
        heard.clear()
        del world[slab.id]
        until(lambda: slab.id in world, lambda: probe.show(bare), 0.1)
        assert names[0] in world and names[0] not in heard


def test_cameras_in_one_fixed_frame_share_their_instances(probe):
    shots = list(random_table(1, OBJECTS, frames=30, gap=0.08))[::29]
    names, ids = ("left", "right"), []
    stages = SegmentationNode, FeaturesNode, TrackerNode
    nodes = [node({"fixed_frame": "map"}, f"/{name}") for name in names for node in stages]
    with running(*nodes, ClusteringNode({"memory": "none", "sources": "/left,/right"}, "/mgc")):
        for name, shot in zip(names, shots, strict=True):
            place, turn = shot.pose[:3, 3].tolist(), Rotation.from_matrix(shot.pose[:3, :3]).as_quat().tolist()
            with probing(f"/{name}") as camera:
                camera.send("/tf_static", drivers.transforms(TF_TYPES, 0, "map", name, place, turn), LATCHED)
                shown = [replace(shot, frame=replace(shot.frame, frame_id=name))]
                rows = camera.show_until(lambda rows: len(rows) == OBJECTS and (rows["instance"] > 0).all(), shown)
            ids.append(set(rows["instance"]))
        instances = probe.listen("instances", qos=LATCHED)
        assert ids[0] == ids[1] == set(rows_of(until(lambda: instances)[-1])["instance"])
