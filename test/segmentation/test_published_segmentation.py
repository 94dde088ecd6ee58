import sys
from dataclasses import replace

import numpy as np
import pytest
from table_scenes import assert_all_found, assert_consistent, assert_on_tabletop, segment

from mgc_ros.errors import InputError
from mgc_ros.segmentation.published import load_open3d
from mgc_ros.sources.simulator.render import Studio
from mgc_ros.sources.simulator.scenarios import random_table


@pytest.fixture(scope="module")
def shot():
    return next(random_table(4, 2, gap=0.1, studio=Studio(room=False)))


@pytest.fixture
def open3d():
    try:
        load_open3d()
    except InputError as error:
        pytest.skip(str(error))


def test_it_finds_things_that_stand_apart_and_repeats_exactly(shot, open3d):
    scene, *repeats = (segment(shot.frame, method="published", seed=3) for _ in range(3))
    assert_consistent(scene)
    assert_on_tabletop(scene, shot)
    assert_all_found(scene, shot)
    for again in repeats:
        assert np.array_equal(scene.labels, again.labels)
        assert np.array_equal(scene.plane, again.plane)


def test_empty_frames_give_empty_scenes(shot, open3d):
    assert "no table" in segment(shot.frame, method="published", range_cut=0.2).problem
    assert "no depth" in segment(replace(shot.frame, depth=shot.frame.depth * np.nan), method="published").problem
    bare = segment(replace(shot.frame, depth=np.ones_like(shot.frame.depth)), method="published")
    assert (bare.segments, bare.problem) == ((), "")


def test_without_open3d_it_says_what_to_install_and_the_default_works(shot, monkeypatch):
    monkeypatch.setitem(sys.modules, "open3d", None)
    with pytest.raises(InputError, match="pip install open3d"):
        segment(shot.frame, method="published")
    assert_all_found(segment(shot.frame), shot)
