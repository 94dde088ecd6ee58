from dataclasses import replace

import cv2
import numpy as np
import pytest
from table_scenes import all_found, assert_all_found, assert_consistent, block, in_world, match, segment, shoot

from mgc_ros.segmentation.segmenter import Segmenter
from mgc_ros.sources.simulator.render import Placed
from mgc_ros.sources.simulator.scenarios import random_table
from mgc_ros.sources.simulator.things import thing

CAN_AND_BOX = [Placed(1, thing("can"), -0.15, 0), Placed(2, block(0.25, 0.1, 0.08), 0.15, 0)]


def test_scattered_things_are_nearly_always_found_whole_and_nothing_else_is():
    whole = []
    for seed in range(40):
        shot = next(random_table(seed, 1 + seed % 8))
        scene = segment(shot.frame)
        assert_consistent(scene)
        whole.append(all_found(scene, shot, 0.8))
    assert np.mean(whole) >= 0.9


def test_touching_and_stacked_things_are_split():
    world = [
        Placed(1, block(0.25, 0.18, 0.05), -0.1, 0),
        Placed(2, block(0.12, 0.08, 0.06, 1, 0.1), -0.15, 0, 0.3, z=0.05),
        Placed(3, thing("can", 2), -0.02, 0.02, z=0.05),
        Placed(4, block(0.08, 0.12, 0.14, 3, 0.3), 0.065, 0),
    ]
    shot = shoot(world)
    assert_all_found(segment(shot.frame), shot)


def test_identical_cans_that_touch_are_two():
    can = thing("can", plain=True)
    shot = shoot([Placed(1, can, -can.radius, 0), Placed(2, can, can.radius, 0)])
    assert_all_found(segment(shot.frame), shot)


@pytest.mark.parametrize("shape", ["mug", "bowl", "bottle"])
def test_vessels_nearly_always_keep_their_inside_handle_and_neck(shape):
    whole = []
    for yaw, elevation, print_chance in np.random.default_rng(0).uniform((0, 0.4, 0), (6.28, 1.5, 1), (20, 3)):
        shot = shoot([Placed(1, thing(shape, plain=print_chance < 0.5), 0.05, 0, yaw)], (0, elevation, 0.8))
        whole.append(all_found(segment(shot.frame), shot, 0.92))
    assert np.mean(whole) >= 0.9


def test_a_ball_in_a_bowl_is_its_own_object():
    shot = shoot(
        [Placed(1, thing("bowl", 0, 0.1), 0, 0), Placed(2, thing("ball", 0, 0.6), 0, 0, z=0.01)], (0, 1.1, 0.7)
    )
    assert_all_found(segment(shot.frame), shot)


def test_the_two_ends_of_a_covered_box_are_one_partial_object():
    shot = shoot([Placed(1, block(0.3, 0.08, 0.06), 0, 0.08), Placed(2, block(0.1, 0.05, 0.22, 1, 0.1), 0, -0.02)])
    scene = segment(shot.frame)
    assert_all_found(scene, shot)
    assert [match(scene, shot, identity)[0].partial for identity in (1, 2)] == [True, False]


def test_a_thing_cut_by_the_border_is_partial():
    shot = shoot([Placed(1, thing("can"), 0, 0), Placed(2, block(0.2, 0.1, 0.1), 0.5, -0.1)], table=(1.5, 1))
    scene = segment(shot.frame)
    assert [match(scene, shot, identity)[0].partial for identity in (1, 2)] == [False, True]


def test_a_mask_grows_over_a_hole_in_the_depth():
    shot = shoot([Placed(1, block(0.15, 0.1, 0.15, plain=True), 0, 0)])
    v, u = np.nonzero(shot.truth)
    hole = np.s_[round(v.mean()) - 10 : round(v.mean()) + 10, : round(u.mean())]
    shot.frame.depth[hole] = 0
    scene = segment(shot.frame)
    assert len(scene.segments) == 1
    assert ((scene.labels[hole] > 0) == shot.truth[hole]).mean() > 0.99


def test_a_dark_mask_stays_out_of_holes_that_are_drawn_black():
    shot = shoot([Placed(1, thing("box"), 0, 0.25)], table=(0.7, 0.6), room=False)
    shot.frame.colour[shot.truth > 0] //= 12
    shot.frame.colour[shot.frame.depth == 0] = 0
    assert np.count_nonzero(segment(shot.frame).labels) < 1.1 * np.count_nonzero(shot.truth)


def test_a_flat_thing_is_found_by_colour_but_a_shadow_is_not():
    shot = shoot([Placed(1, block(0.14, 0.025, 0.001, plain=True), -0.15, 0, 0.5)])
    shade = cv2.GaussianBlur(cv2.circle(np.ones((480, 640), np.float32), (430, 260), 40, 0.5, -1), (0, 0), 9)
    frame = replace(shot.frame, colour=(shot.frame.colour * shade[..., None]).astype(np.uint8))
    assert_all_found(segment(frame), shot, 0.8)
    assert not segment(frame, flat_objects=False).segments


@pytest.mark.parametrize("square", [6, 15, 40])
def test_a_chequered_cloth_makes_no_objects(square):
    shot = shoot(CAN_AND_BOX)
    v, u = np.indices(shot.truth.shape) // square
    shot.frame.colour[((u + v) % 2 == 0) & (shot.truth == 0)] = (40, 40, 170)
    assert_all_found(segment(shot.frame), shot)


def test_colour_is_not_needed():
    shot = next(random_table(1))
    assert_all_found(segment(replace(shot.frame, colour=np.full_like(shot.frame.colour, 128))), shot)


@pytest.mark.parametrize("resolution", [(160, 120), (321, 243), (640, 480), (1280, 720)])
def test_boxes_and_limits_are_in_metres_at_any_resolution(resolution):
    shot = shoot(CAN_AND_BOX, resolution=resolution, anchored=True)
    scene = segment(shot.frame)
    assert_consistent(scene)
    box = match(scene, shot, 2)[0]
    assert np.allclose(box.size, (0.25, 0.1, 0.08), atol=0.02)
    assert np.allclose(in_world(box.centre, shot), (0.15, 0, 0.04), atol=0.01)
    for limits, kept in [({"max_size": 0.2}, 1), ({"min_size": 0.2}, 2), ({"workspace": (0, 1, -1, 1, 0.01, 1)}, 2)]:
        limited = segment(shot.frame, **limits)
        assert_consistent(limited)
        assert_all_found(limited, replace(shot, identities=(kept,)))


def test_yaw_outlasts_a_lost_frame():
    segmenter = Segmenter()
    shots = [shoot([Placed(1, block(0.2, 0.08, 0.08), 0, 0, yaw)]) for yaw in (1.4, 1.75)]
    before = segmenter.segment(shots[0].frame).segments[0]
    assert not segmenter.segment(shoot([]).frame).segments
    assert before.rotation[:, 0] @ segmenter.segment(shots[1].frame).segments[0].rotation[:, 0] > 0.9


def test_yaw_follows_a_turning_box_and_rests_on_a_round_thing():
    segmenter, turns, yaws = Segmenter(), np.arange(0, 3.6, 0.15), []
    for index, turn in enumerate(turns):
        world = [Placed(1, block(0.1, 0.095, 0.08), -0.1, 0, turn), Placed(2, thing("can"), 0.15, 0)]
        shot = shoot(world, (0.004 * index, 0.85))
        scene = segmenter.segment(shot.frame)
        directions = [shot.pose[:3, :3] @ match(scene, shot, identity)[0].rotation[:, 0] for identity in (1, 2)]
        yaws.append([np.arctan2(y, x) for x, y, _ in directions])
    box, can = np.unwrap(yaws, axis=0).T
    assert np.ptp(box - turns) < 0.2
    assert abs(np.diff(can)).max() < 0.2
