import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from drawn_crops import ball
from memory_helpers import classes, learn, show, stored

from mgc_ros.cli.main import main
from mgc_ros.errors import InputError
from mgc_ros.features.settings import FeatureSettings
from mgc_ros.memory.memory import Memory
from mgc_ros.memory.storage import joins

AWKWARD = ["../a/b", '=1+1 <b>"é"</b> \u202e犬', "a b", "a_b", "x" * 200]


def mgc(*words):
    return main(["memory", *map(str, words)])


def taught(path, *things, **names):
    """A memory whose classes 1, 2, … are these things. `mug=7` names the class of thing 7."""
    with Memory(path) as memory:
        ids = dict(zip(things, learn(memory, *things), strict=True))
        for name, thing in names.items():
            memory.name(ids[thing], name)
    return path


def seen_again(path, *things, **names):
    """As `taught`, from other angles, so that it shares no view with that."""
    with Memory(path) as memory:
        ids = {thing: show(memory, thing, thing, 30, start=0.05, turn=2 * np.pi)[-1].class_id for thing in things}
        for name, thing in names.items():
            memory.name(ids[thing], name)
    return path


def told(memory, thing):
    label = show(memory, 5000 + thing, thing, turn=1)[-1]
    memory.end_tracks()
    return label


def state(memory):
    snapshot = memory.store.snapshot
    views = {item: (it.ids.tolist(), it.pinned.tolist()) for item, it in snapshot.views_by_class.items()}
    return memory.listing(), memory.questions(), views, snapshot.registry.apart


@pytest.fixture
def here(tmp_path):
    with Memory(taught(tmp_path / "here.db", 1, 2, 3, mug=1), learning=False) as memory:
        yield memory


def test_sure_matches_join_local_ids_stay_and_a_second_import_changes_no_byte(here, tmp_path):
    other, before = seen_again(tmp_path / "other.db", 9, 2, 1, tea=9, can=2), state(here)
    result = here.import_(other)
    assert (result.added, result.joined) == ([4], [2, 1])
    assert here.class_names() == {1: "mug", 2: "can", 3: "", 4: "tea"}
    assert [told(here, thing).name for thing in (1, 2, 3, 9)] == ["mug", "can", "", "tea"]
    here.name(2, "tin")
    content = (tmp_path / "here.db").read_bytes()
    assert mgc("import", tmp_path / "here.db", other) == 0
    assert (tmp_path / "here.db").read_bytes() == content
    assert [here.undo(), here.undo()] == ["name class 2", "import other.db"]
    assert state(here) == before
    assert here.import_(other).joined == [2, 1]


def test_two_names_for_one_thing_and_one_name_for_two_become_lasting_questions(here, tmp_path):
    result = here.import_(seen_again(tmp_path / "other.db", 1, 9, cup=1, mug=9))
    assert here.class_names() == {1: "mug", 2: "", 3: "", 4: "cup", 5: "mug (2)"}
    assert result.renamed == {"mug": "mug (2)"} and told(here, 9).class_id == 5
    here.learning = True
    here.recluster()
    assert [question["classes"] for question in here.questions()] == [[1, 4], [1, 5]]
    here.merge(1, 4)
    here.apart(1, 5)
    assert here.questions() == []


def test_an_ignored_class_does_not_hide_a_named_one(here, tmp_path):
    other = seen_again(tmp_path / "other.db", 1, 2)
    assert mgc("ignore", other, 1, 2) == 0
    here.import_(other)
    assert [(row["id"], row["ignored"]) for row in here.listing()] == [(1, False), (2, True), (3, False), (4, True)]
    assert [question["classes"] for question in here.questions()] == [[1, 4]]


def test_copies_of_a_memory_that_gave_one_id_to_different_things(here, tmp_path):
    with Memory(shutil.copy(tmp_path / "here.db", tmp_path / "copy.db")) as copy:
        copy.name(*learn(copy, 8), "tea")
        copy.name(2, "can")
    here.learning = True
    assert learn(here, 9) == [4]
    result = here.import_(tmp_path / "copy.db")
    assert (result.known, result.joined, result.added) == ([1, 3], [2], [5])
    assert here.class_names() == {1: "mug", 2: "can", 3: "", 4: "", 5: "tea"}


def test_a_name_does_not_land_on_a_class_that_holds_two_of_the_others(here, tmp_path):
    other = shutil.copy(tmp_path / "here.db", tmp_path / "copy.db")
    assert mgc("name", other, 2, "can") == mgc("name", other, 3, "tea") == 0
    here.merge(2, 3)
    here.import_(other)
    assert here.class_names()[2] == "" and len(here.questions()) == 2


@pytest.mark.parametrize("form", ["memory", "export"])
def test_nothing_is_lost_on_the_way_to_a_new_memory(tmp_path, form):
    source = path = tmp_path / "source.db"
    with Memory(path) as memory:
        learn(memory, *range(1, 13), frames=14)
        memory.recluster()
        for item, name in zip((1, 2, 3, 4, 5, 6), [*AWKWARD, "a b"], strict=True):
            memory.name(item, name)
        memory.name_kind(memory.listing()[0]["kind"], "kitchen/ware")
        memory.ignore(7)
        memory.apart(8, 9)
        memory.forget(10)
        memory.name(12, "lid")
        memory.merge(8, 12)
        if form == "export":
            memory.export(source := tmp_path / "crops")
            assert not memory.import_(source).changed
        assert mgc("import", tmp_path / "new.db", source) == 0
        with Memory(tmp_path / "new.db", learning=False) as new:
            assert new.listing() == memory.listing() and new.store.snapshot.registry.are_apart(8, 9)
            for item in set(memory.store.snapshot.views_by_class) - {-1}:
                ours, theirs = (it.store.snapshot.views_by_class[item] for it in (memory, new))
                assert (ours.signatures == theirs.signatures).all() and (ours.pinned == theirs.pinned).all()
                assert [*map(len, memory.views(item).values())] == [*map(len, new.views(item).values())]
            assert not new.import_(path).changed
            assert new.split(8) == 12 and (new.class_names()[8], new.class_names()[12]) == ("", "lid")
            new.undo()
            new.undo()
            assert new.listing() == [] and stored(new) == 0 and new.names() == ({}, {})


def test_an_export_that_a_person_has_tidied(here, tmp_path, capsys):
    here.export(crops := tmp_path / "crops")
    (crops / "1_mug").rename(crops / "blue cup")
    shutil.rmtree(crops / "2")
    min((crops / "3").glob("*_crop.png")).unlink()
    with Memory() as new:
        new.import_(crops)
        assert new.class_names() == {1: "blue cup", 3: ""}
        assert new.listing()[1]["views"] == here.listing()[2]["views"] - 1
    content = json.loads((crops / "3" / "class.json").read_text("utf-8"))
    content["classes"][0]["name"] = 7
    (crops / "3" / "class.json").write_text(json.dumps(content))
    assert mgc("import", tmp_path / "new.db", crops) == 2
    assert "name has the wrong type" in capsys.readouterr().err and not list(tmp_path.glob("new.db*"))


def test_folders_named_by_class(tmp_path):
    for place, colour in ("red ball", (0, 0, 220)), ("a/toy", (0, 220, 0)), ("b/toy", (220, 0, 0)):
        (tmp_path / "crops" / place).mkdir(parents=True)
        for size in (3, 4):
            cv2.imwrite(f"{tmp_path}/crops/{place}/{size}.png", ball(size / 100, colours=(colour, (200,) * 3)).colour)
    with Memory() as memory:
        memory.import_(tmp_path / "crops")
        assert list(memory.class_names().values()) == ["a/toy", "b/toy", "red ball"]
        assert not memory.import_(tmp_path / "crops").changed
        with pytest.raises(InputError, match="has no folders"):
            memory.import_(tmp_path / "crops" / "red ball")


@pytest.mark.parametrize("method", ["default", "published"])
def test_a_memory_of_the_first_format_is_only_read(tmp_path, method):
    old = Path(shutil.copy(Path(__file__).with_name("format_1.db"), tmp_path))
    content = old.read_bytes()
    with Memory(feature_settings=FeatureSettings(method=method)) as memory:
        memory.import_(old)
        rows = [(row["id"], row["name"], row["views"], row["kind_name"]) for row in memory.listing()]
    assert rows == [(1, "", 1, ""), (2, "", 2, ""), (3, "boîte", 4, "box")] and old.read_bytes() == content
    assert mgc("import", old, taught(tmp_path / "other.db", 1, tea=1)) == mgc("undo", old) == 0


def test_import_and_undo_beside_a_learner_with_unsaved_views(tmp_path):
    other = seen_again(tmp_path / "other.db", 8, 9, tea=9)
    with Memory(path := tmp_path / "here.db") as memory:
        learn(memory, 1)
        memory.store.flush()
        show(memory, 2, 2, frames=10, turn=1.25)
        assert memory.store._pending and mgc("import", path, other) == 0
        show(memory, 2, 2, frames=20, start=1, turn=4)
        assert told(memory, 9).name == "tea" and not memory.fault
        memory.recluster()
        assert len(classes(memory)) == 4 and mgc("undo", path) == 0
        memory.poll()
        assert told(memory, 9).name == "" and [told(memory, thing).class_id for thing in (1, 2)] == [1, 2]


def test_an_import_past_the_cap_is_refused_whole(here, tmp_path):
    here.shrink(max_views=stored(here) + 5)
    before = state(here)
    with pytest.raises(InputError, match="raise its cap"):
        here.import_(taught(tmp_path / "other.db", 9))
    assert state(here) == before


def test_learning_does_not_answer_a_question_on_which_a_name_depends(here, tmp_path, monkeypatch):
    monkeypatch.setattr("mgc_ros.memory.editing.placement.CERTAIN", 1.1)
    assert here.import_(seen_again(tmp_path / "other.db", 2, can=2)).added == [4]
    here.learning = True
    here.recluster()
    assert classes(here) == [1, 2, 3, 4] and [question["classes"] for question in here.questions()] == [[2, 4]]


def test_undo_gives_back_a_local_class_that_learning_has_joined_to_an_imported_one(here, tmp_path):
    here.import_(taught(tmp_path / "other.db", 9, tea=9))
    views = here.views(3)
    with here.store.file.writing():
        assert joins.join(here.store.file, 3, 4) == 4
    here.undo()
    assert here.class_names() == {1: "mug", 2: "", 3: ""} and here.listing()[2]["views"] == sum(
        map(len, views.values())
    )
