"""Look-alike families, changing light, turntable crops and swaps."""

import numpy as np
import pytest

from mgc_ros.sources.simulator.families import FAMILIES, family
from mgc_ros.sources.simulator.light import Light
from mgc_ros.sources.simulator.render import Studio
from mgc_ros.sources.simulator.turntable import swaps, turn


@pytest.mark.parametrize("likeness", FAMILIES)
def test_only_twins_share_a_name_and_a_look(likeness):
    a, b = family(likeness, 1, 2)
    alike = np.array_equal(a.mesh, b.mesh) and np.array_equal(a.texture, b.texture)
    assert alike == (a.name == b.name) == (likeness == "twins")


def test_a_crop_shows_the_thing_at_its_true_height_and_in_the_lights_colour():
    can = family("twins", 0, 1, "can")[0]
    white, warm = (turn(can, [0.0], light=light)[0] for light in (Light(), Light(gains=(0.7, 1, 1))))
    v, u = np.nonzero(white.mask & (white.depth > 0))
    heights = white.camera.lift(u, v, white.depth[v, u]) @ white.plane[:3] + white.plane[3]
    assert np.percentile(heights, 95) == pytest.approx(can.height, abs=0.006)
    assert warm.colour.mean((0, 1)) / white.colour.mean((0, 1)) == pytest.approx([0.7, 1, 1], abs=0.02)


def test_swaps_leave_the_table_empty_between_things():
    shots = swaps(family("other_print", 0, 2), frames=2, gap=1, studio=Studio(resolution=(160, 120)))
    assert [shot.truth.max() for shot in shots] == [1, 1, 0, 2, 2]
