from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from table_scenes import assert_all_found, assert_consistent, segment, shoot

from mgc_ros.errors import InputError
from mgc_ros.records.frame import Camera, Frame
from mgc_ros.segmentation.settings import SegmentationSettings
from mgc_ros.sources.simulator.render import Studio
from mgc_ros.sources.simulator.scenarios import random_table


@pytest.fixture(scope="module")
def shot():
    return next(random_table(0))


@pytest.mark.parametrize("value", [0, np.nan, np.inf, -np.inf, -1])
def test_a_frame_with_no_depth_says_so(shot, value):
    scene = segment(replace(shot.frame, depth=np.full_like(shot.frame.depth, value)))
    assert_consistent(scene)
    assert "no depth" in scene.problem


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_values_that_are_no_depth_count_as_holes(shot, value):
    spoiled = replace(shot.frame, depth=np.where(shot.frame.depth > 0, shot.frame.depth, np.float32(value)))
    assert np.array_equal(segment(spoiled).labels, segment(shot.frame).labels)


def test_a_frame_with_no_plane_says_so(shot):
    depth = np.random.default_rng(0).uniform(0.5, 3, shot.frame.depth.shape).astype(np.float32)
    scene = segment(replace(shot.frame, depth=depth))
    assert_consistent(scene)
    assert "no table" in scene.problem


def test_a_noiseless_plane_is_an_empty_table(shot):
    for frame in (
        shoot([], noise=False).frame,
        replace(shot.frame, colour=0 * shot.frame.colour, depth=np.ones((480, 640), np.float32)),
    ):
        scene = segment(frame)
        assert_consistent(scene)
        assert (scene.segments, scene.problem) == ((), "")


def test_noiseless_things_are_found():
    clean = next(random_table(2, studio=Studio(noise=False)))
    assert_all_found(segment(clean.frame), clean, 0.9)


@given(
    st.integers(0, 999),
    st.integers(1, 200),
    st.integers(1, 200),
    st.sampled_from([20, 150, 525, 3000]),
    st.floats(0, 1),
)
def test_any_random_frame_gives_a_consistent_scene(seed, rows, columns, focal, share):
    rng = np.random.default_rng(seed)

    def blotches(*channels):
        coarse = rng.random((*rng.integers(1, 40, 2), *channels), np.float32)
        return cv2.resize(coarse, (columns, rows), interpolation=cv2.INTER_NEAREST)

    depth = (1 - 0.3 * blotches() * (blotches() < share)) * (blotches() > 0.2)
    frame = Frame(
        (255 * blotches(3) * (depth < 1)[..., None]).astype(np.uint8),
        depth,
        Camera(focal, focal, columns / 3, rows / 2),
    )
    assert_consistent(segment(frame, min_size=0.0))


def test_the_frame_is_left_as_it_came(shot):
    colour, depth = shot.frame.colour.copy(), shot.frame.depth.copy()
    colour.flags.writeable = depth.flags.writeable = False
    assert np.array_equal(segment(replace(shot.frame, colour=colour, depth=depth)).labels, segment(shot.frame).labels)


@pytest.mark.parametrize(
    ("values", "cause"), [({"min_size": 1.0}, "min_size"), ({"workspace": (0, 1, 1, 0, 0, 1)}, "y runs")]
)
def test_limits_that_admit_nothing_are_refused(values, cause):
    with pytest.raises(InputError, match=cause):
        SegmentationSettings(**values)
