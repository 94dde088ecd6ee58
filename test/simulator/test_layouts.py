"""The simulated picking scenes and their truth."""

import numpy as np
import pytest

from mgc_ros.sources.simulator.layouts import LAYOUTS, layout, picking_scene

SMALL = (160, 120)


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_thing_is_at_or_above_its_level_and_no_fixture_is_an_object(name):
    scene = layout(name, 0, noise=False, resolution=SMALL)
    shot = scene.shoot()
    v, u = np.nonzero(shot.truth)
    heights = shot.frame.camera.lift(u, v, shot.frame.depth[v, u]) @ shot.pose[2, :3] + shot.pose[2, 3]
    assert len(heights) > 20
    assert (heights > np.array([scene.levels[label] for label in shot.truth[v, u]]) - 1e-4).all()
    assert not shot.fixtures[v, u].any()


def test_a_seed_repeats_and_shadows_only_darken():
    first, again = (picking_scene("tote", 1, resolution=SMALL, stereo=True).frame for _ in range(2))
    assert np.array_equal(first.depth, again.depth)
    lit, shaded = (picking_scene("heap", 2, noise=False, shadows=s).frame.colour for s in (0, 0.5))
    assert (shaded <= lit).all()
    assert 0 < (shaded < 0.8 * lit).mean() < 0.1
