"""A Panda that picks a thing up, with its model and without."""

import numpy as np
import pytest

pytest.importorskip("pybullet")

from panda import Cell, camera_at, miscalibrated, robot
from table_scenes import segment

from mgc_ros.errors import InputError
from mgc_ros.pipeline import Pipeline


@pytest.fixture(scope="module")
def pick():
    """The cell, and pictures of its things alone, then of the arm as it comes, grips the first and carries it."""
    cell, pictures = Cell(), []
    path = [(0, 0, 0.5, False)] * 12 + [(0, 0, z, False) for z in (0.3, 0.24, 0.18, 0.13)]
    path += [(0, 0, 0.08 + 0.02 * step, True) for step in range(6)] + [
        (0.01 * step, 0, 0.18, True) for step in range(8)
    ]
    for seed, (*place, holding) in enumerate(path):
        cell.reach(place, holding)
        pictures.append(cell.shoot(camera_at(70, 40, 0.8), seed, width=320))
    return cell, pictures


def class_of(result, mask):
    label = np.bincount(result.scene.labels[mask], minlength=2)[1:].argmax() + 1
    (found,) = [pair for pair in zip(result.tracks, result.labels, strict=True) if pair[0].segment.label == label]
    return found[1].class_id, found[0].segment.partial


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("view", [(120, 35, 0.9), (30, 40, 1.3)])
def test_the_links_are_left_out_despite_two_centimetres_of_error(view, seed):
    cell = Cell()
    cell.reach((0, 0, 0.2), holding=True)
    picture = cell.shoot(camera_at(*view), seed, width=320)
    scene = segment(robot().mark(picture.frame, miscalibrated(picture.poses, 0.02, seed)))
    assert scene.frame.robot[picture.bodies == cell.arm].mean() > 0.995
    assert scene.labels[picture.bodies == cell.things[0]].astype(bool).mean() > 0.5
    assert len(scene.segments) == 3 and not scene.labels[scene.frame.robot].any()


@pytest.mark.parametrize("with_model", [True, False])
def test_a_thing_keeps_its_class_in_the_gripper_and_the_arm_gets_none(pick, with_model):
    cell, pictures = pick
    with Pipeline() as pipeline:
        told = []
        for index, picture in enumerate(pictures):
            frame = picture.frame.with_metadata(stamp=index * 10**8)
            result = pipeline.process(robot().mark(frame, picture.poses) if with_model else frame)
            told.append(class_of(result, picture.bodies == cell.things[0]))
            arm = picture.bodies == cell.arm
            assert not any(
                (result.scene.labels[arm] == one.label).any() for one in result.scene.segments if not one.partial
            )
        pipeline.finish()
        assert len(pipeline.memory.summaries()) == 3
    assert told[11][0] >= 0 and not told[11][1]
    assert told[-8:] == [(told[11][0], True)] * 8


def test_poses_that_fit_no_link_are_refused(pick):
    frame = pick[1][0].frame
    with pytest.raises(InputError, match="panda_link0"):
        robot().mark(frame, {"arm": np.eye(4)})
    with pytest.raises(InputError, match="4×4"):
        robot().mark(frame, {"panda_hand": np.zeros(7)})
