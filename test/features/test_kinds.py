from dataclasses import replace

import numpy as np
import pytest
from drawn_crops import ball, turns
from hypothesis import given
from hypothesis import strategies as st

from mgc_ros.clustering.kinds import Hierarchy, nearest_kind, profile
from mgc_ros.features.describer import Describer
from mgc_ros.features.settings import FeatureSettings
from mgc_ros.sources.simulator.things import thing


def profile_of(crops, method="default"):
    describer = Describer(FeatureSettings(method=method))
    return profile(np.array([describer.signature(crop) for crop in crops]), describer.blocks)


@pytest.fixture(scope="module")
def classes():
    """A ball, a bowl and a bottle, then others in other colours and proportions."""
    things = [thing(shape, i, hue=i / 6) for i, shape in enumerate(["ball", "bowl", "bottle"] * 2)]
    return list(turns(things, 4).values())


def test_things_of_one_shape_are_one_kind(classes):
    hierarchy = Hierarchy.of(np.array([profile_of(crops) for crops in classes]))
    kinds = hierarchy.cut()
    assert len(set(zip(kinds, [0, 1, 2] * 2, strict=True))) == len(set(kinds)) <= 4
    assert [hierarchy.similar(index, 1)[0] for index in range(3)] == [3, 4, 5]


def test_one_view_of_a_new_thing_is_like_its_kind_or_like_none(classes):
    known, kinds = np.array([profile_of(crops) for crops in classes[:3:2]]), np.array([7, 9])
    assert [nearest_kind(profile_of(crops[:1]), known, kinds) for crops in classes[3:]] == [7, -1, 9]
    assert nearest_kind(known[0], known[:0], kinds[:0]) == -1


def test_colour_has_no_say():
    crop = ball()
    np.testing.assert_allclose(
        profile_of([replace(crop, colour=np.full_like(crop.colour, 128))]), profile_of([crop]), atol=1e-5
    )


def test_the_published_signature_gives_kinds_too(classes):
    hierarchy = Hierarchy.of(np.array([profile_of(crops, "published") for crops in classes]))
    assert [hierarchy.similar(index, 1)[0] for index in range(2)] == [3, 4]


@given(st.integers(0, 12), st.floats(0, 3))
def test_a_higher_cut_only_joins_kinds(count, height):
    hierarchy = Hierarchy.of(np.random.default_rng(count).normal(size=(count, 2)))
    low, high = hierarchy.cut(height), hierarchy.cut(height + 0.5)
    assert len(low) == count
    assert len(set(zip(low, high, strict=True))) == len(set(low))
