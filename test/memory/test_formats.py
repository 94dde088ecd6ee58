"""Versions 0.2.0 and 0.3.0 learned `format_1.db` and `format_2.db` from the simulator. Never make them again."""

import itertools
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from mgc_ros import Pipeline
from mgc_ros.cli.main import main
from mgc_ros.memory.memory import Memory
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.storage.schema import formats
from mgc_ros.memory.storage.user_edits import decisions
from mgc_ros.sources.simulator.render import Placed, Studio, render
from mgc_ros.sources.simulator.scenarios import assortment, swaying

# Upgrades the file, and dies without warning at the SQL statement of the given number.
KILLED_UPGRADE = """
import itertools, os, pathlib, sys
from mgc_ros.memory.storage.database import MemoryFile
file, count = MemoryFile(pathlib.Path(sys.argv[1])), itertools.count()
file.run("PRAGMA cache_spill = 1")
file.run("PRAGMA cache_size = 1")
file._db.set_trace_callback(lambda _: next(count) == int(sys.argv[2]) and os._exit(9))
with file.writing():
    pass
"""


@pytest.fixture
def path(tmp_path):
    return Path(shutil.copy(Path(__file__).with_name("format_1.db"), tmp_path))


def contents(path):
    """The format, and all rows of the tables that hold ids, names and views."""
    with closing(sqlite3.connect(path)) as db:
        tables = "classes", "kinds", "views", "signatures", "pictures", "charts"
        return formats.version(db), [db.execute(f"SELECT * FROM {table}").fetchall() for table in tables]


@pytest.mark.parametrize("mode", [0o644, 0o444])
def test_reading_an_old_file_changes_no_byte(path, mode):
    path.chmod(mode)
    before = path.read_bytes()
    with Memory(path, learning=False) as memory:
        assert [(row["id"], row["name"]) for row in memory.listing()] == [(1, ""), (2, ""), (3, "boîte")]
        assert memory.questions() == []
        memory.poll()
    for words, status in (["list"], 0), (["questions"], 0), (["undo"], 2), (["name", "99", "x"], 2):
        assert main(["memory", words[0], str(path), *words[1:]]) == status
    assert path.read_bytes() == before
    assert os.listdir(path.parent) == [path.name]


def test_an_upgrade_keeps_every_row_and_is_all_or_nothing_under_a_kill(path):
    _, rows = contents(path)
    for statement in itertools.count(3, 6):
        status = subprocess.call([sys.executable, "-c", KILLED_UPGRADE, path, str(statement)])
        assert contents(path) == (1 if status else 2, rows)
        if status != 9:
            break
    assert (status, statement > 20) == (0, True)


def test_a_frozen_reader_follows_an_upgrade_by_another_process(path):
    with Memory(path, learning=False) as memory:
        assert main(["memory", "apart", str(path), "1", "2"]) == 0
        memory.poll()
        assert memory.store.snapshot.registry.are_apart(1, 2)


def test_a_merge_from_before_the_upgrade_is_taken_back_with_its_id(path):
    with closing(MemoryFile(path)) as file:
        assert decisions.last_merged(file, 2) == [4]
    with Memory(path, learning=False) as memory:
        assert memory.split(2) == 4


def test_the_caps_of_an_old_file_fit_what_it_holds(path):
    with closing(sqlite3.connect(path)) as db, db:
        db.executemany("INSERT INTO views (id, class, strand) VALUES (?, 1, 1)", [(100 + n,) for n in range(299)])
    with closing(MemoryFile(path)) as file:
        assert file.rows("SELECT max_views, max_class_views FROM memory") == [(50_000, 300)]


@pytest.fixture
def second(tmp_path):
    """A box, a mug, two identical cans and an ignored bowl; and imported, the same mug as "cup" and a ball."""
    return Path(shutil.copy(Path(__file__).with_name("format_2.db"), tmp_path))


def test_a_file_of_the_second_format_opens_whole_and_unchanged(second):
    before = second.read_bytes()
    with Memory(second, learning=False) as memory:
        assert [(row["id"], row["name"], row["views"], row["aliases"], row["ignored"]) for row in memory.listing()] == [
            (1, "boîte", 7, [], False),
            (2, "", 3, [4, 7], False),
            (3, "mug", 1, [], False),
            (5, "", 2, [], True),
            (6, "cup", 1, [], False),
        ]
        assert memory.listing()[0]["kind_name"] == "box"
        assert [question["classes"] for question in memory.questions()] == [[3, 6]]
        assert memory.store.snapshot.registry.are_apart(2, 3)
        assert len(memory.summaries()[0].edges) == 14
        assert [(one.id, one.class_id) for one in memory.map.instances()] == [(3, 1), (4, 2), (5, 3), (6, 2)]
        (mug,) = memory.map.find("mug")
        assert (mug.frame_id, mug.located, mug.cloud.shape) == ("map", True, (1258, 3))
        assert [*mug.position, *mug.size] == pytest.approx([0.009, 0.003, 0.053, 0.11, 0.086, 0.106], abs=0.001)
        assert mug.support in [support.id for support in memory.map.supports()]
    assert second.read_bytes() == before


def test_what_a_file_of_the_second_format_has_learned_is_recognised(second):
    box = Placed(1, assortment(0, 2)[1], -0.13, 0.24)
    with Pipeline(second) as pipeline:
        for index in range(10):
            shot = render([box], swaying(index), Studio(resolution=(320, 240)), index)
            result = pipeline.process(replace(shot.frame, pose=shot.pose, anchored=True, frame_id="map"))
        assert [(label.name, label.view >= 0) for label in result.labels] == [("boîte", True)]
        assert [(one.id, one.state) for one in pipeline.find("boîte")] == [(3, "visible")]


def test_every_edit_in_a_file_of_the_second_format_can_be_undone(second):
    with Memory(second) as memory:
        for _ in range(7):
            memory.undo()
        rows = [(row["id"], row["name"], row["views"], row["kind_name"], row["ignored"]) for row in memory.listing()]
        assert rows == [(item, "", views, "", False) for item, views in ((1, 7), (2, 2), (3, 1), (5, 2))]
