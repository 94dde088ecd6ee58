"""What is sent to MoveIt, and the map's messages. None of it needs ROS."""

from dataclasses import replace

import numpy as np
import pytest

from mgc_ros.messages.instances import MAX_HIDDEN_POINTS, instance_of, instance_points, instance_rows, with_cloud
from mgc_ros.nodes.clustering.planning_scene import PlanningScene
from mgc_ros.records.instances import Instance, MappedSupport
from mgc_ros.segmentation.outputs.obstacles import obstacle_points
from mgc_ros.segmentation.segmenter import Segmenter
from mgc_ros.sources.simulator.scenarios import random_table
from mgc_ros.support.geometry import euler_matrix

TABLE = MappedSupport(1, "map", np.eye(4), np.ones(2), np.zeros((4, 3)))
MUG = "mgc_instance_2"


def thing(number=2, x=0.0, z=0.05, **fields):
    pose = euler_matrix(x, 0, z, 0, 0, 0.3)
    return replace(Instance(number, "visible", "map", pose, np.full(3, 0.1), 1, 2, 0.0, 0.9, 7, support=1), **fields)


def sent(scene, *instances, limit=10):
    return {name: thing is not None for name, thing in scene.changes(instances, [TABLE], limit)}


@pytest.fixture
def scene():
    scene = PlanningScene("mgc")
    assert sent(scene, thing()) == {"mgc_support_1": True, MUG: True}
    return scene


def test_only_changes_are_sent(scene):
    assert sent(scene, thing(x=0.003, state="hidden")) == {}
    assert sent(scene, thing(x=0.006)) == {MUG: True}


@pytest.mark.parametrize("left", [[], [thing(state="gone")], [thing(located=False)]])
def test_what_has_no_place_is_removed_once(scene, left):
    assert [sent(scene, *left), sent(scene, *left)] == [{MUG: False}, {}]


def test_a_carried_thing_is_left_to_moveit_until_it_is_seen_again(scene):
    scene.attach(MUG, "hand")
    assert sent(scene, thing(x=0.1)) == sent(scene, thing(state="gone")) == {}
    assert sent(scene, thing(state="gone"), thing(3, z=0.3), thing(4, x=0.4)) == {"mgc_instance_4": True}
    scene.detach("", "other hand")
    assert sent(scene, thing(last_seen=3)) == {"mgc_instance_4": False}
    scene.detach("", "hand")
    assert sent(scene, thing(state="gone")) == sent(scene, thing(state="hidden")) == {}
    assert sent(scene, thing(x=0.5, last_seen=9)) == {MUG: True}


def test_a_thing_that_was_put_down_gives_way_to_its_new_instance(scene):
    scene.attach(MUG, "hand")
    sent(scene, thing())
    scene.detach(MUG)
    assert sent(scene, thing(state="gone"), thing(3, x=0.5)) == {"mgc_instance_3": True, MUG: False}


def test_moveits_own_account_repairs_ours_and_other_objects_are_not_touched(scene):
    scene.reconcile(["mgc_instance_9", "wall", "mgc_left_instance_3"], {"tool": "hand"})
    assert sent(scene, thing()) == {"mgc_support_1": True, MUG: True, "mgc_instance_9": False}
    scene.reconcile(["mgc_support_1", MUG], {MUG: "hand"})  # an update has crossed the attachment
    assert sent(scene, thing()) == {MUG: False}


def test_a_large_map_is_sent_in_bursts(scene):
    many = [thing(number, x=number) for number in range(3, 28)]
    assert [len(sent(scene, thing(), *many)) for _ in range(4)] == [10, 10, 5, 0]


def test_an_instance_comes_back_from_its_row_and_points():
    rng = np.random.default_rng(0)
    points, colours = rng.uniform(-0.05, 0.05, (50, 3)), rng.integers(0, 256, (50, 3), np.uint8)
    mug = thing(
        x=1.5,
        name="茶碗 ☕",
        kind_name="cups",
        last_seen=1_800_000_000_250_000_000,
        local_points=points,
        colours=colours,
    )
    instances = [thing(5), mug]
    back = with_cloud(instance_of(instance_rows(instances)[1], "map"), instance_points(instances))
    for field, value in vars(mug).items():
        assert getattr(back, field) == (value if isinstance(value, str) else pytest.approx(value, 1e-6, 1e-6)), field
    assert len(instance_rows([])) == len(instance_points([])) == 0


def test_a_large_map_thins_only_what_is_hidden():
    mug = thing(local_points=np.zeros((2000, 3)), colours=np.zeros((2000, 3), np.uint8))
    ids = instance_points([mug, *(replace(mug, id=3 + index, state="hidden") for index in range(200))])["instance"]
    assert (ids == mug.id).sum() == 2000 and len(set(ids)) == 201 and len(ids) <= MAX_HIDDEN_POINTS + 2200


@pytest.mark.parametrize("seed", range(3))
def test_obstacles_are_the_room_and_not_the_table_its_objects_or_the_robot(seed):
    shot = next(iter(random_table(seed, 5, frames=1)))
    robot = shot.truth == 1
    scene = Segmenter().segment(replace(shot.frame, robot=robot))

    def over_table(scene):
        points = obstacle_points(scene) @ shot.pose[:3, :3].T + shot.pose[:3, 3]
        assert len(points) > 1000
        return ((np.abs(points[:, :2]) < (0.5, 0.4)).all(1) & (points[:, 2] > -0.05)).sum()

    assert over_table(scene) <= 2
    assert over_table(replace(scene, labels=np.zeros_like(scene.labels))) > 100  # a missed thing is an obstacle
