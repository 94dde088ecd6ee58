"""`format_1.db` was learned from the simulator by version 0.2.0. Never make it again."""

import itertools
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from mgc_ros.cli.main import main
from mgc_ros.memory.memory import Memory
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.storage.schema import formats
from mgc_ros.memory.storage.user_edits import decisions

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
