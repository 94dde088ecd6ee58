"""A box is as high as its own thing, and one that suddenly takes in something else is marked."""

import numpy as np
import pytest
from table_scenes import assert_consistent, block, in_world, match, segment, shoot

from mgc_ros.segmentation.boxes.box_history import MAX_SWOLLEN_FRAMES
from mgc_ros.segmentation.segmenter import Segmenter
from mgc_ros.sources.simulator.render import Placed
from mgc_ros.sources.simulator.things import thing

CAN = thing("can")


def bottom_and_top(scene, shot, identity):
    found = match(scene, shot, identity)[0]
    return in_world(found.centre, shot)[2] + np.array([-0.5, 0.5]) * found.size[2]


@pytest.mark.parametrize("elevation", [0.5, 0.9])
def test_a_stack(elevation):
    world = [Placed(1, block(0.22, 0.16, 0.06), 0, 0), Placed(2, block(0.14, 0.11, 0.05, 1, 0.1), 0, 0, 0.3, 0.06)]
    shot = shoot([*world, Placed(3, CAN, 0, 0, z=0.11)], (0.3, elevation, 0.9))
    scene = segment(shot.frame)
    assert_consistent(scene)
    for identity, heights in ((1, (0, 0.06)), (2, (0.06, 0.11)), (3, (0.11, 0.11 + CAN.height))):
        assert bottom_and_top(scene, shot, identity) == pytest.approx(heights, abs=0.008)
    low, middle, high = (match(scene, shot, identity)[0] for identity in (1, 2, 3))
    assert [scene.supports[one.support].label for one in (low, middle, high)] == [0, low.label, middle.label]
    assert scene.supports[high.support].parent == middle.support


@pytest.mark.parametrize("lift", [0.06, 0.2])
def test_a_lifted_thing(lift):
    shot = shoot([Placed(1, CAN, 0, 0, z=lift)], (0, 0.6, 1.0))
    assert bottom_and_top(segment(shot.frame), shot, 1) == pytest.approx((lift, lift + CAN.height), abs=0.008)


def test_a_thing_whose_base_is_hidden_still_stands_on_the_table():
    shot = shoot([Placed(1, block(0.2, 0.08, 0.08), 0, -0.08), Placed(2, CAN, 0, 0.01)], (0, 0.55, 0.9))
    assert bottom_and_top(segment(shot.frame), shot, 2) == pytest.approx((0, CAN.height), abs=0.008)


def test_a_box_that_swells_is_partial_until_it_has_stayed_so():
    small = shoot([Placed(1, block(0.08, 0.06, 0.1, plain=True), 0, 0)]).frame
    large = shoot([Placed(1, block(0.2, 0.06, 0.1, plain=True), 0.06, 0)]).frame
    segmenter = Segmenter()
    shown = [*[small] * 4, large, small, *[large] * (MAX_SWOLLEN_FRAMES + 2)]
    partial = [segmenter.segment(frame).segments[0].partial for frame in shown]
    assert partial[:8] == [False, False, False, False, True, False, True, True]
    assert not partial[-1]
