import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from turning_things import assorted, look_alikes, sightings, views_of

from mgc_ros.identity.detail import mismatch
from mgc_ros.identity.joining import Group, join
from mgc_ros.identity.model import REFUTED, SURE, SameObjectModel
from mgc_ros.identity.parting import refuted_cut
from mgc_ros.identity.views import Views, gaps_between, near_gaps

MODEL = SameObjectModel()


def arc(thing, start=0):
    return views_of(sightings(thing, start))


def test_two_arcs_of_one_turn_are_one_thing_and_other_things_are_not():
    things = assorted(6)
    for thing in things:
        assert MODEL.probability(arc(thing), arc(thing, 8)) > SURE
        assert max(MODEL.probability(arc(thing), arc(other)) for other in things if other is not thing) < REFUTED


def test_look_alikes_that_differ_in_print_are_not_taken_for_one():
    pair = [views_of(sightings(thing, views=16)) for thing in look_alikes("other_print", 2)]
    assert gaps_between(pair[:1], pair[1:]) < 0.4  # nearer than one thing seen from two heights
    assert MODEL.probability(*pair) < 0.5


def test_print_is_matched_whatever_the_light():
    thing, other = look_alikes("other_print")
    plain, warm, foreign = (
        seen[0].track.patch for seen in (sightings(thing), sightings(thing, gains=(0.6, 0.8, 1.0)), sightings(other))
    )
    assert mismatch(plain, warm)[0] < mismatch(plain, foreign)[0] - 1


def test_another_light_is_no_other_viewpoint():
    (thing,) = assorted(1)
    plain, warm = (views_of(sightings(thing, **how)).layouts for how in ({}, {"gains": (0.6, 0.8, 1.0)}))
    assert np.linalg.norm(plain[0] - warm[0]) < np.linalg.norm(plain[0] - plain[-1]) / 2


@given(st.lists(st.floats(0, 3), max_size=12), st.floats(0, 3))
def test_one_more_rival_never_makes_a_pair_likelier(rivals, gap):
    one, other = (arc(assorted(1)[0], start) for start in (0, 8))
    assert 0 <= MODEL.probability(one, other, [*rivals, gap]) <= MODEL.probability(one, other, rivals) + 1e-9 <= 1


@pytest.mark.parametrize("level", [0, 128, 255])
def test_blank_patches_give_a_probability(level):
    blank = Views(arc(assorted(1)[0]).signatures[:2], np.full((2, 32, 32, 3), level, np.uint8))
    assert 0 <= MODEL.probability(blank, blank) <= 1


def test_gaps_are_between_the_nearest_views():
    sets = [arc(thing) for thing in assorted(3)]
    expected = [[np.linalg.norm(a.signatures[:, None] - b.signatures, axis=2).min() for b in sets] for a in sets[:2]]
    assert gaps_between(sets[:2], sets) == pytest.approx(np.array(expected), abs=0.01)


def test_among_many_views_each_set_still_finds_its_nearest():
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(100, 1, 6)) @ rng.normal(size=(6, 24))
    sets = [Views(it) for it in (centres + rng.normal(0, 0.5, (100, 45, 24))).astype(np.float32)]
    near, exact = near_gaps(sets), gaps_between(sets, sets)
    assert np.isinf(near).any() and np.array_equal(near, near.T)
    assert np.sort(near)[:, 1:9] == pytest.approx(np.sort(exact)[:, 1:9], rel=1e-3)


def test_joining_gathers_each_things_arcs_but_never_two_decided_ones():
    groups = [Group(arc(thing, start)) for thing in assorted(3) for start in (0, 8)]
    groups[4].decided = groups[5].decided = True
    joining = join(MODEL, groups)
    assert joining.labels.tolist() == [0, 0, 2, 2, 4, 5]
    assert joining.doubts[0][:2] == (4, 5) and joining.doubts[0].probability > SURE


def test_parting_finds_the_foreign_part_and_leaves_a_sound_group():
    one, other = assorted(2)
    parts = [arc(one), arc(other), arc(one, 8)]
    assert refuted_cut(MODEL, parts, np.empty((3, 0))) == ([0, 2], [1])
    assert refuted_cut(MODEL, parts[::2], np.empty((2, 0))) is None
