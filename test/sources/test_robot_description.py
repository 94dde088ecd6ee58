"""URDFs as they come: primitives, meshes in packages, and faults."""

from dataclasses import replace

import drivers
import numpy as np
import pytest
import trimesh
from recordings import TYPES, camera, read, record, small, write_folder

from mgc_ros.errors import InputError
from mgc_ros.sources.robot.model import Robot
from mgc_ros.support.geometry import euler_matrix

BOX = '<box size="0.2 0.2 0.1"/>'
AHEAD = {"hand": euler_matrix(0, 0, 0.55, 0, 0, 0)}


def urdf(geometry=BOX, more="", tag="visual"):
    return (
        f'<?xml version="1.0" encoding="utf-8"?>\n<robot name="r"><link name="base"/><link name="hand"><{tag}>'
        f'<geometry>{geometry}</geometry></{tag}></link><joint name="j" type="continuous"><parent link="base"/>'
        f'<child link="hand"/></joint>{more}</robot>'
    )


def facing_hand(depth=0.5, index=0):
    """A wall at 1 m, and in front of it the face of `BOX`."""
    image = np.ones((30, 40), np.float32)
    image[6:23, 11:28] = depth
    return replace(small(index), depth=image)


def marks_the_hand(frame):
    return frame.robot[6:23, 11:28].all() and frame.robot.sum() <= 21 * 21


@pytest.mark.parametrize("suffix", ["stl", "STL", "obj", "dae", "glb"])
def test_a_mesh_is_found_in_a_sourced_package_and_scaled(tmp_path, monkeypatch, suffix):
    meshes = tmp_path / "share" / "arm_description" / "meshes"
    meshes.mkdir(parents=True)
    trimesh.creation.box((200, 200, 100)).export(meshes / f"hand.{suffix}")
    monkeypatch.setenv("AMENT_PREFIX_PATH", f"{tmp_path / 'other'}:{tmp_path}")
    mesh = f'<mesh filename="package://arm_description/meshes/hand.{suffix}" scale="0.001 0.001 0.001"/>'
    assert marks_the_hand(Robot(urdf(mesh)).mark(facing_hand(), AHEAD))


@pytest.mark.parametrize(
    "address", ["package://arm/meshes/hand.stl", "../meshes/hand.stl", "file://{}/meshes/hand.stl"]
)
def test_a_file_finds_its_meshes_with_no_ros(tmp_path, address):
    for folder in "meshes", "urdf":
        (tmp_path / "arm" / folder).mkdir(parents=True)
    trimesh.creation.box((0.2, 0.2, 0.1)).export(tmp_path / "arm" / "meshes" / "hand.stl")
    text = urdf(f'<mesh filename="{address.format(tmp_path / "arm")}"/>', tag="collision")
    (tmp_path / "arm" / "urdf" / "arm.urdf").write_text(text, "utf-8-sig")
    assert marks_the_hand(Robot(tmp_path / "arm" / "urdf" / "arm.urdf").mark(facing_hand(), AHEAD))


def test_a_link_with_no_depth_is_marked_but_not_a_thing_in_front_of_it():
    robot = Robot(urdf())
    assert marks_the_hand(robot.mark(facing_hand(0), AHEAD))
    assert not robot.mark(facing_hand(0.4), AHEAD).robot.any()


def test_the_work_cells_table_is_not_left_out():
    table = (
        '<link name="table"><visual><geometry><box size="1.2 0.8 0.03"/></geometry></visual></link>'
        '<joint name="t" type="fixed"><parent link="base"/><child link="table"/></joint>'
    )
    assert Robot(urdf(more=table)).link_names == ["hand"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (urdf()[:-30], "cut off"),
        (urdf(more='<xacro:arm prefix="${side}"/>'), "xacro FILE"),
        (urdf('<mesh filename="package://missing/hand.stl"/>'), "source the workspace"),
        (urdf('<box size="200 200 100"/>'), "millimetres"),
        (urdf('<box size="a b c"/>'), "not a valid URDF"),
    ],
)
def test_a_bad_description_is_refused_with_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        Robot(text)


def bag(path, description, base="base"):
    """The hand comes into place by the second frame."""

    def publish(frame):
        position = (0, 0, 0.55) if frame.stamp > small().stamp else (2, 0, 0.55)
        return [
            *([("/robot_description", TYPES.String(data=description))] if description else []),
            ("/tf_static", drivers.transforms(TYPES, 0, base, "camera", (0, 0, 0))),
            ("/tf", drivers.transforms(TYPES, frame.stamp, "base", "hand", position)),
            *camera(frame),
        ]

    return record(path, [facing_hand(index=index) for index in range(2)], publish)


def test_a_bag_gives_the_description_and_the_poses(tmp_path):
    (tmp_path / "arm.urdf").write_text(urdf())
    for first, second in (
        read(bag(tmp_path / "with", urdf())),
        read(bag(tmp_path / "without", ""), robot_description=str(tmp_path / "arm.urdf")),
    ):
        assert not first.robot.any() and marks_the_hand(second)
    assert read(tmp_path / "with", robot_description="none")[1].robot is None


def test_a_robot_that_tf_does_not_connect_stops_the_run_only_if_it_was_asked_for(tmp_path, caplog):
    path = bag(tmp_path / "bag", urdf(), base="tripod")
    assert len(read(path)) == 2
    assert caplog.text.count("the robot is not left out: no transform from 'hand'") == 1
    with pytest.raises(InputError, match="no transform from 'hand'"):
        read(path, robot_description=urdf())
    write_folder(tmp_path / "folder", [small()])
    with pytest.raises(InputError, match="TF"):
        read(tmp_path / "folder", robot_description=urdf())
