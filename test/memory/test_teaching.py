import csv
import json
import subprocess
import sys
from itertools import count

import numpy as np
import pytest
from memory_helpers import Shown, classes, learn, show, stored, tracking, wait_for

from mgc_ros.cli.main import main
from mgc_ros.memory.memory import Memory
from mgc_ros.records.tracks import UNKNOWN

TRACKS = count(2000)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "memory.db"


@pytest.fixture
def memory(path):
    """Running, with classes 1, 2 and 3."""
    with Memory(path) as memory:
        assert learn(memory, 1, 2, 3) == [1, 2, 3]
        memory.recluster()
        yield memory


@pytest.fixture
def edit(memory, path):
    def edit(action, *words):
        status = main(["memory", action, str(path), *map(str, words)])
        memory.poll()
        return status

    return edit


def label(memory, thing):
    memory.end_tracks()
    return memory.observe(tracking(Shown(next(TRACKS), thing)))[0]


def events(memory):
    return [(event.event, event.class_id, event.other) for event in memory.events() if event.event != "name"]


@pytest.mark.parametrize("name", ["mug", "чашка 杯子 ☕", "=1+1", "<b>\"x'; DROP TABLE classes; --"])
def test_a_name_outlives_reclustering_and_a_restart(memory, edit, path, name, capsys):
    assert edit("name", 2, name) == 0
    memory.recluster()
    memory.close()
    with Memory(path) as again:
        assert (label(again, 2).class_id, label(again, 2).name) == (2, name)
    capsys.readouterr()
    main(["memory", "list", str(path), "--json"])
    assert [(row["id"], row["name"]) for row in json.loads(capsys.readouterr().out)] == [(1, ""), (2, name), (3, "")]


def test_one_name_joins_classes_and_renaming_parts_them(memory):
    total = stored(memory)
    memory.name(1, "café")
    memory.name(3, " cafe\u0301")
    memory.recluster()
    assert classes(memory) == [1, 2]
    assert label(memory, 3).class_id == 1
    assert label(memory, 3).view != label(memory, 1).view
    assert sum(len(summary.thumbnails) for summary in memory.summaries()) == total
    memory.name(3, "tea")
    assert [label(memory, thing).class_id for thing in (1, 2, 3)] == [1, 2, 3]
    assert events(memory) == [("merge", 3, 1), ("split", 1, 3)]


def test_a_merge_lasts_and_the_old_id_resolves(memory, edit):
    edit("name", 3, "can")
    assert edit("merge", 1, 3) == 0
    memory.recluster()
    assert classes(memory) == [1, 2]
    assert (label(memory, 3).class_id, label(memory, 3).name) == (1, "can")
    edit("name", 3, "tin")
    assert (memory.listing()[0]["name"], memory.listing()[0]["aliases"]) == ("tin", [3])
    assert events(memory) == [("merge", 3, 1)]


def test_a_split_undoes_a_merge_with_id_and_name_even_for_a_track_in_view(memory, edit):
    edit("name", 3, "can")
    before = memory.listing()
    edit("merge", 1, 3)
    assert show(memory, 900, thing=3)[-1].class_id == 1
    assert edit("split", 1) == 0
    assert show(memory, 900, thing=3, frames=1)[0].class_id == 3
    assert memory.listing() == before
    assert label(memory, 1).class_id == 1
    assert events(memory) == [("merge", 3, 1), ("split", 1, 3)]


def test_a_split_of_one_manifold_outlives_reclustering(memory, edit):
    assert edit("split", 2) == 0
    halves = memory.listing()
    show(memory, 900, thing=2, frames=90, turn=4 * np.pi)
    memory.recluster()
    assert classes(memory) == [1, 2, 3, 4]
    assert min(halves[1]["views"], halves[3]["views"]) > 2


def test_a_forgotten_class_leaves_no_pictures_and_its_id_is_not_reused(memory, edit, path):
    thumbnail = memory.summaries([3])[0].thumbnails[0]
    assert thumbnail[-100:] in path.read_bytes()
    assert edit("forget", 3) == 0
    assert thumbnail[-100:] not in path.read_bytes()
    assert label(memory, 3).class_id == memory.resolve(3) == UNKNOWN
    memory.close()
    with Memory(path) as again:
        assert learn(again, 4) == [4]


def test_unsaved_views_follow_an_edit(memory, edit):
    for step in range(30):
        memory.observe(tracking(Shown(901, 7, step / 10), Shown(902, 8, step / 10)))
        if step == 15:
            edit("merge", 1, 4)
    edit("forget", 5)
    memory.recluster()
    assert classes(memory) == [1, 2, 3]
    assert stored(memory) == memory.store.file.value("SELECT count(*) FROM views")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("name", 9, "x"), "no class 9"),
        (("name", 2**70, "x"), "no class"),
        (("name", 1, "a\nb"), "one line"),
        (("name", 1, "x" * 201), "200"),
        (("name", 99, "x", "--kind"), "no kind 99"),
        (("merge", 1, 1), "already"),
        (("forget", 1, 9), "no class 9"),
        (("split", 1, "--views", 77), "no view cluster 77"),
    ],
)
def test_a_bad_edit_changes_nothing(edit, path, capsys, words, cause):
    before = path.read_bytes()
    assert edit(*words) == 2
    assert cause in capsys.readouterr().err
    assert path.read_bytes() == before


def test_with_learning_off_it_recognises_and_the_file_does_not_change(memory, path):
    memory.learning = False
    before = path.read_bytes()
    with Memory(path, learning=False) as frozen:
        for user in (memory, frozen):
            assert show(user, 1, thing=2, frames=40, turn=3)[-1].class_id == 2
            assert show(user, 2, thing=9, frames=40, turn=3)[-1].class_id == UNKNOWN
    assert path.read_bytes() == before
    memory.learning = True
    assert show(memory, 2, thing=9, start=3)[-1].class_id == 4


def test_edits_reach_a_memory_in_the_background(path):
    with Memory(path, background=True) as memory:
        wait_for(lambda: show(memory, 1, thing=1, frames=1)[0].class_id == 1)
        show(memory, 1, thing=1, frames=40, turn=2 * np.pi)
        assert main(["memory", "name", str(path), "1", "mug"]) == 0
        wait_for(lambda: show(memory, 1, thing=1, frames=1)[0].name == "mug")
        memory.recluster()
        memory.poll()
        assert memory.store.snapshot.views_by_class[1].model is not None
        assert memory.listing()[0]["kind"] != UNKNOWN
    assert [item.name for item in path.parent.iterdir()] == ["memory.db"]


def test_an_export_is_read_by_discover(memory, edit, tmp_path):
    edit("name", 1, "../a/b")
    assert edit("export", tmp_path / "crops") == 0
    assert sorted(item.name for item in (tmp_path / "crops").iterdir()) == ["1____a_b", "2", "3"]
    assert len(list((tmp_path / "crops").rglob("*.pcd"))) == stored(memory)
    assert main(["discover", str(tmp_path / "crops"), "--out", str(tmp_path / "out")]) == 0
    with (tmp_path / "out" / "labels.csv").open() as file:
        assert len(list(csv.DictReader(file))) == stored(memory)
    assert edit("export", tmp_path / "crops") == 2


def test_listing_imports_nothing_heavy(memory, path):
    code = "import sys; from mgc_ros.cli.main import main; main(sys.argv[1:]); print('numpy' in sys.modules)"
    lines = subprocess.check_output([sys.executable, "-c", code, "memory", "list", path], text=True).splitlines()
    assert (len(lines), lines[-1]) == (5, "False")
