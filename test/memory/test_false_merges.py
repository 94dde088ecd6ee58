"""The ways in which two things have become one class, or one thing many."""

import numpy as np
import pytest
from memory_helpers import classes
from turning_things import STAMPS, assorted, learn, look_alikes, present, sightings

from mgc_ros.memory.discovery import CropBatch, discover
from mgc_ros.memory.memory import Memory
from mgc_ros.memory.storage import edits, joins
from mgc_ros.records.tracks import UNKNOWN

LIGHTS = [(0.75, 0.75, 0.75), (1.2, 1.2, 1.2), (0.75, 1.0, 1.15), (1.15, 1.0, 0.85)]  # dim, bright, warm, cold


@pytest.fixture
def memory():
    with Memory(live_views=False) as memory:
        yield memory


def sort(memory, things, **how):
    """Each thing's labels from `mgc discover`."""
    labels = discover(memory, CropBatch.of(memory, [view.crop for it in things for view in sightings(it, **how)]))
    return np.array(labels, object).reshape(len(things), -1).tolist()


def test_twelve_things_on_one_track_are_twelve_classes(memory):
    stamps, last = [], []
    for thing in assorted(12):
        last.append(present(memory, sightings(thing) * 4, track=10**6)[0][-1].class_id)
        stamps.append(next(STAMPS) - 1)
    memory.recluster()
    assert classes(memory) == last == list(range(1, 13))
    assert [label.class_id for label in memory.final_labels(10**6, stamps[-5:])] == last[-5:]


@pytest.mark.parametrize("likeness", ["other_shape", "other_print", "near_colour", "other_size"])
def test_look_alikes_side_by_side_stay_apart(memory, likeness):
    one, other = present(memory, *(sightings(thing) for thing in look_alikes(likeness, shape="mug")))
    memory.recluster()
    assert classes(memory) == [one[-1].class_id, other[-1].class_id] == [1, 2]


def test_twins_side_by_side_share_a_class(memory):
    (can,) = look_alikes("other_print", 1, 1, "can")
    present(memory, sightings(can), sightings(can, start=4))
    memory.recluster()
    assert classes(memory) == [1]


def test_what_a_person_has_split_never_joins_again(memory):
    (thing,) = assorted(1)
    learn(memory, thing, views=16)
    views = memory.store.snapshot.views_by_class[1].ids.tolist()
    memory.move(views[len(views) // 2 :])
    learn(memory, thing, views=16)
    sort(memory, [thing], views=16)
    memory.recluster()
    assert classes(memory) == [1, 2] and not memory.questions()


def test_a_named_class_swallows_nothing(memory):
    named, *others = assorted(12)
    memory.name(learn(memory, named), "cap")
    labels = [label for thing in others for label in present(memory, sightings(thing))[0]]
    memory.recluster()
    assert not any(label.name for label in labels)
    assert len(classes(memory)) == 12


def test_a_named_thing_keeps_its_name_while_it_shows_new_sides(memory):
    for thing in assorted(6):
        memory.name(learn(memory, thing), thing.name)
    for thing in assorted(6):
        (labels,) = present(memory, sightings(thing, start=8, views=16))
        assert labels[-1].name == thing.name and {label.name for label in labels} <= {thing.name, ""}
    memory.recluster()
    assert len(classes(memory)) == 6


def test_another_light_adds_no_class_and_takes_no_name(memory):
    things = assorted(6)
    for thing in things:
        memory.name(learn(memory, thing), thing.name)
    for gains in LIGHTS:
        turns = present(memory, *(sightings(thing, gains=gains) * 2 for thing in things))
        memory.recluster()
        assert [labels[-1].name for labels in turns] == [thing.name for thing in things]
    assert classes(memory) == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("learning", [True, False])
def test_discovery_gives_no_name_to_a_stranger(memory, learning):
    known, strangers = assorted(12)[:6], assorted(12)[6:]
    for thing, labels in zip(known, sort(memory, known), strict=True):
        memory.name(labels[0].class_id, thing.name)
    memory.learning = learning
    found = sort(memory, known + strangers, start=8)
    assert [{label.name for label in labels} for labels in found] == [{it.name} for it in known] + [{""}] * 6
    assert all((labels[0].class_id != UNKNOWN) == learning for labels in found[6:])


def test_discovery_keeps_look_alikes_apart(memory):
    families = ("other_print", 0), ("other_shape", 0), ("other_shape", 1), ("near_colour", 0)
    things = [thing for family in families for thing in look_alikes(*family)]
    found = [{label.class_id for label in labels} for labels in sort(memory, things, views=16)]
    assert sum(map(len, found)) == len(set().union(*found)) == len(things)


def test_a_doubtful_pair_is_a_question_until_it_is_answered(memory):
    one, other = (learn(memory, thing) for thing in look_alikes("other_print"))
    memory.recluster()
    (question,) = memory.questions()
    assert question["classes"] == [one, other] and 0 < question["probability"] < 0.7
    memory.apart(one, other)
    memory.recluster()
    assert not memory.questions()


def test_a_wrong_join_is_taken_back_and_the_name_stays_with_its_object(memory):
    things = assorted(2)
    first, second = (learn(memory, thing) for thing in things)
    memory.name(second, "mug")
    with memory.store.writing() as file:
        assert joins.join(file, first, second) == second
    memory.recluster()
    labels = [present(memory, sightings(thing))[0][0] for thing in things]
    assert [(label.class_id, label.name) for label in labels] == [(first, ""), (second, "mug")]


@pytest.mark.parametrize("named", [False, True])
def test_an_old_false_merge_is_parted_or_else_listed_as_suspect(memory, named):
    """Version 0.2.0 kept no record of a join, and one of its tracklets could hold several things."""
    for thing in look_alikes("other_print", 2, 1) + look_alikes("other_print", 3, 1) + look_alikes("other_print", 4, 1):
        learn(memory, thing, views=16)
    with memory.store.writing() as file:
        for item in (2, 3):
            edits.retire(file, item, 1, edits.LEARNING)
        file.run("UPDATE views SET former = NULL, strand = min(strand, 2)")
    if named:
        memory.name(1, "mug")
    memory.recluster()
    assert [row["suspect"] for row in memory.listing()] == ([True] if named else [False] * 3)


def test_unlike_things_that_a_person_has_merged_are_not_suspect(memory):
    memory.merge(*(learn(memory, thing) for thing in assorted(2)))
    memory.recluster()
    assert [row["suspect"] for row in memory.listing()] == [False]
