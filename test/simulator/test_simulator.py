"""The simulator's geometry, noise and repeatability."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mgc_ros.sources.simulator.render import Studio
from mgc_ros.sources.simulator.scenarios import demo, random_table


def heights(shot):
    v, u = np.indices(shot.truth.shape)
    return shot.frame.camera.lift(u, v, shot.frame.depth) @ shot.pose[2, :3] + shot.pose[2, 3]


@given(st.integers(0, 1000))
def test_objects_stand_on_a_flat_table(seed):
    shot = next(random_table(seed, 3, studio=Studio(room=False, noise=False, resolution=(160, 120))))
    height, seen = heights(shot), shot.frame.depth > 0
    assert np.abs(height[seen & (shot.truth == 0)]).max() < 1e-5
    assert -1e-5 < height[shot.truth > 0].min() < height[shot.truth > 0].max() < 0.25


def test_the_sensor_adds_millimetres_of_noise_and_some_holes():
    shot = next(random_table(0, studio=Studio(room=False)))
    height = heights(shot)
    table = (shot.truth == 0) & (np.abs(height) < 0.05)
    assert 0.0005 < height[table].std() < 0.003
    assert 0.005 < (shot.frame.depth[shot.truth > 0] == 0).mean() < 0.1


def test_a_seed_repeats_and_things_come_and_go():
    first, second = (list(demo(3, 10, Studio(resolution=(160, 120)))) for _ in range(2))
    for a, b in zip(first, second, strict=True):
        assert np.array_equal(a.frame.colour, b.frame.colour)
        assert np.array_equal(a.frame.depth, b.frame.depth)
    assert [6 in shot.truth for shot in first[::4]] == [True, False, True]
    assert [8 in shot.truth for shot in first[::4]] == [False, True, True]
