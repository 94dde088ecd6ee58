"""A person's decisions: that they last, settle questions, and can be undone."""

import json
import random
import shutil
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from memory_helpers import classes, learn, show

from mgc_ros.cli.main import main
from mgc_ros.errors import InputError
from mgc_ros.memory.memory import Memory
from mgc_ros.memory.storage import joins, questions


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("original") / "memory.db"
    with Memory(path, live_views=False) as memory:
        assert learn(memory, 1, 2, 3, 4, 5, frames=8) == [1, 2, 3, 4, 5]
        memory.recluster()
    return path


@pytest.fixture
def path(original, tmp_path):
    return shutil.copy(original, tmp_path)


@pytest.fixture
def memory(path):
    with Memory(path, live_views=False) as memory:
        yield memory


def view_ids(memory, class_id):
    return sorted(view for views in memory.views(class_id).values() for view in views)


def state(memory):
    snapshot = memory.store.snapshot
    views = {item: (views.ids.tolist(), views.pinned.tolist()) for item, views in snapshot.views_by_class.items()}
    return memory.listing(), views, set(snapshot.registry.apart)


def edit_at_random(memory, rng):
    living = memory.store.snapshot.registry.classes.living
    one, other = rng.choice(living), rng.randint(1, max(living))
    some = view_ids(memory, one)[: rng.choice([1, 3, 100])]
    rng.choice(
        [
            lambda: memory.name(one, rng.choice(["", "mug", "can", "box"])),
            lambda: memory.name_kind(rng.choice(memory.listing())["kind"], rng.choice(["", "cups"])),
            lambda: memory.merge(one, other, rng.choice([one, *living])),
            lambda: memory.apart(one, other),
            lambda: memory.split(one),
            lambda: memory.move(some, rng.choice([None, other])),
            lambda: rng.choice([memory.ignore, memory.unignore])(one),
        ]
    )()


@pytest.mark.parametrize("seed", range(8))
def test_any_edits_are_undone_one_by_one_after_a_restart(path, seed):
    rng, states = random.Random(seed), []
    with Memory(path, learning=False) as memory:
        while len(states) < 25:
            before = state(memory)
            try:
                edit_at_random(memory, rng)
                states.append(before)
            except InputError:
                assert state(memory) == before
    with Memory(path, learning=False) as memory:
        for before in reversed(states):
            memory.undo()
            assert state(memory) == before
        with pytest.raises(InputError, match="no edit"):
            memory.undo()


@pytest.mark.parametrize("seed", range(4))
def test_undoing_after_learning_and_forgetting_leaves_a_sound_memory(memory, seed):
    rng = random.Random(seed)
    for step in range(20):
        with suppress(InputError):
            edit_at_random(memory, rng)
        show(memory, step, thing=rng.randint(1, 7), frames=6, start=rng.uniform(0, 6))
        if step == 12:
            memory.forget(rng.choice(classes(memory)))
    while memory.store.file.value("SELECT count(*) FROM history"):
        with suppress(InputError):
            memory.undo()
        homes = {item for (item,) in memory.store.file.rows("SELECT class FROM views WHERE class > 0")}
        assert homes == set(memory.store.snapshot.registry.classes.living)


@pytest.mark.parametrize("take_back", [Memory.undo, lambda memory: memory.split(1), lambda memory: memory.apart(1, 2)])
def test_what_was_learned_during_a_merge_goes_to_the_right_class(memory, take_back):
    memory.name(2, "can")
    before = [set(view_ids(memory, item)) for item in (1, 2)]
    memory.merge(1, 2)
    gained = []
    for thing in (1, 2):
        known = set(view_ids(memory, 1))
        show(memory, thing, thing, frames=12, start=0.4, turn=3 * np.pi)
        gained.append(set(view_ids(memory, 1)) - known)
    take_back(memory)
    assert all(gained)
    assert [set(view_ids(memory, item)) for item in (1, 2)] == [a | b for a, b in zip(before, gained, strict=True)]
    assert {item: name for item, name in memory.class_names().items() if name} == {2: "can"}


def test_forget_refuses_a_merged_id_and_erases_the_names_of_all_that_it_forgets(memory, path):
    memory.name(3, "kept")
    memory.name(2, "secret diary")
    memory.merge(1, 2)
    with pytest.raises(InputError, match=r"class 1 \(secret diary\)"):
        memory.forget(2)
    memory.forget(1)
    with open(path, "rb") as file:
        assert b"secret" not in file.read()
    with pytest.raises(InputError, match=r"cannot be undone.*name class 3"):
        memory.undo()
    assert memory.names()[0] == {3: "kept"}
    memory.undo()
    assert (memory.names()[0], classes(memory)) == ({}, [3, 4, 5])


def test_forget_takes_the_unassigned_views_of_the_same_tracklet_and_no_others(memory):
    strays = [view_ids(memory, item)[0] for item in (1, 2)]
    with memory.store.writing() as file:
        file.run_each("UPDATE views SET class = -1 WHERE id = ?", [(view,) for view in strays])
        file.touch(-1, 1, 2)
    memory.forget(1)
    assert memory.store.snapshot.views_by_class[-1].ids.tolist() == strays[1:]


def test_answers_settle_the_questions_that_follow_from_them(memory, path):
    pairs = [(1, 2), (2, 3), (1, 3), (3, 4), (1, 4), (4, 5)]
    with memory.store.writing() as file:
        questions.save(file, [questions.Question(*pair, 0.5, -rank) for rank, pair in enumerate(pairs)])

    def asked():
        return [tuple(question["classes"]) for question in memory.questions()]

    assert asked() == pairs
    memory.apart(2, 3)
    memory.merge(1, 2)
    assert asked() == [(3, 4), (1, 4), (4, 5)]
    memory.name(1, "mug")
    memory.name(4, "can")
    memory.ignore(5)
    code = "import sys; from mgc_ros.cli.main import main; main(sys.argv[1:]); assert 'numpy' not in sys.modules"
    printed = subprocess.check_output([sys.executable, "-c", code, "memory", "questions", path, "--json"])
    assert json.loads(printed) == [{"classes": [3, 4], "probability": 0.5}]


def test_a_join_by_learning_is_taken_back_unless_a_person_has_confirmed_it(memory):
    memory.name(3, "mug")
    memory.name(4, "can")
    before = state(memory)
    with memory.store.writing() as file:
        assert [joins.join(file, *pair) for pair in ((1, 2), (1, 3), (3, 4))] == [1, 3, -1]
    assert (classes(memory), memory.store.snapshot.registry.are_apart(2, 4)) == ([3, 4, 5], True)
    with memory.store.writing() as file:
        assert joins.take_back(file, 1) and joins.take_back(file, 2)
    assert state(memory) == before
    with memory.store.writing() as file:
        joins.join(file, 1, 2)
    memory.merge(1, 2)
    with memory.store.writing() as file:
        assert not joins.take_back(file, 2)


def test_the_commands_move_only_the_chosen_views(memory, path, capsys):
    views = view_ids(memory, 1)
    assert main(["memory", "views", path, "1"]) == 0
    assert f" {views[0]}" in capsys.readouterr().out
    for words in ["move", views[0], views[1]], ["move", views[2], "--to", 2], ["ignore", 3, 4], ["unignore", 4]:
        assert main(["memory", words[0], path, *map(str, words[1:])]) == 0
    memory.recluster()
    assert (view_ids(memory, 1), view_ids(memory, 6), view_ids(memory, 2)[0]) == (views[3:], views[:2], views[2])
    assert [row["id"] for row in memory.listing() if row["ignored"]] == [3]
    assert main(["memory", "move", path, "99999"]) == 2
