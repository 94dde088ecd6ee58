"""What goes wrong around a memory that is in use."""

import os
import shutil
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from memory_helpers import classes, learn, show, stored, wait_for

from mgc_ros.cli.main import main
from mgc_ros.errors import InputError
from mgc_ros.memory.learning.subprocess_runner import SubprocessRunner
from mgc_ros.memory.memory import Memory
from mgc_ros.report.page import write_report
from mgc_ros.support.job_queue import ThreadedQueue


@pytest.fixture
def path(tmp_path):
    for name, things in ("memory.db", (1, 2)), ("other.db", (3, 4, 5)):
        with Memory(tmp_path / name) as memory:
            learn(memory, *things, frames=8)
    return tmp_path / "memory.db"


ACCIDENTS = {
    "deleted": (lambda path, other: path.unlink(), "deleted"),
    "folder deleted": (lambda path, other: shutil.rmtree(path.parent), "deleted"),
    "moved over": (lambda path, other: other.replace(path), "replaced"),
    "copied over": (lambda path, other: shutil.copyfile(other, path), "replaced"),
    "written over": (lambda path, other: path.write_text("sample,class\n" * 20), "replaced"),
}


@pytest.mark.parametrize("learning", [True, False])
@pytest.mark.parametrize("accident", ACCIDENTS)
def test_a_file_that_is_gone_is_named_as_the_cause_and_its_successor_is_left_alone(path, accident, learning):
    happen, cause = ACCIDENTS[accident]
    with Memory(path, learning=learning, background=True) as memory:
        with memory.store.lock:
            happen(path, path.with_name("other.db"))
        left = path.exists() and path.read_bytes()
        assert cause in wait_for(lambda: memory.fault)
        wait_for(lambda: not memory.learning)
        assert (show(memory, 1, thing=2)[-1].class_id, classes(memory)) == (2, [1, 2])
        with pytest.raises(InputError, match=cause):
            memory.learning = True
        with pytest.raises(InputError, match=cause):
            memory.name(1, "mug")
    assert (path.exists() and path.read_bytes()) == left


def test_learning_can_go_on_once_the_file_is_back(path):
    with Memory(path) as memory:
        path.rename(away := path.with_name("away.db"))
        with pytest.raises(InputError, match="moved"):
            show(memory, 1, thing=1, frames=12, turn=3)
        away.rename(path)
        memory.learning = True
        assert (learn(memory, 7), memory.fault) == ([3], "")
        memory.store.flush()
        assert stored(memory) == memory.store.file.value("SELECT count(*) FROM views")


def test_a_reader_that_holds_the_file_only_delays_learning(path, monkeypatch):
    monkeypatch.setattr("mgc_ros.memory.storage.database.BUSY_SECONDS", 0.01)
    with Memory(path) as memory:
        with closing(sqlite3.connect(path)) as reader:
            reader.execute("BEGIN")
            before = reader.execute("SELECT count(*) FROM views").fetchone()[0]
            with pytest.raises(InputError, match="busy"):
                show(memory, 1, thing=1, frames=12, turn=3)
                memory.store.flush()
        memory.store.flush()
        assert memory.learning
        assert before < stored(memory) == memory.store.file.value("SELECT count(*) FROM views")


def test_classes_are_still_to_be_reclustered_after_a_failed_try(path, monkeypatch):
    with Memory(path) as memory:
        memory.name(1, "mug")
        monkeypatch.setattr(memory.scheduler.maintenance, "run", lambda *_, **__: int("failure"))
        with pytest.raises(ValueError, match="failure"):
            memory.recluster()
        assert 1 in memory.store.changed


def test_a_worker_that_hangs_is_ended():
    with closing(SubprocessRunner(timeout=0.2)) as runner, pytest.raises(InputError, match="no answer"):
        runner.call(time.sleep, 1000)


def test_threads_that_share_a_worker_get_their_own_answers():
    texts = [str(number) * 100_000 for number in range(40)]
    with closing(SubprocessRunner()) as runner, ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda text: runner.call(str, text), texts)) == texts


def test_a_full_queue_counts_what_it_drops():
    dropped = []
    queue = ThreadedQueue("full", on_drop=lambda: dropped.append(1), max_jobs=2)
    for _ in range(5):
        queue.put(print)
    assert len(dropped) == 3


def test_only_the_owner_can_read_a_memory_its_journal_its_report_and_its_export(tmp_path):
    path, report, umask = tmp_path / "memory.db", tmp_path / "memory.html", os.umask(0)
    try:
        report.touch()
        with Memory(path) as memory:
            learn(memory, 1, frames=8)
            write_report(report, memory.summaries())
            assert main(["memory", "export", str(path), str(tmp_path / "crops")]) == 0
            with memory.store.writing():
                modes = {item.name: item.stat().st_mode & 0o077 for item in tmp_path.iterdir()}
    finally:
        os.umask(umask)
    assert [modes[name] for name in ("memory.db", "memory.db-journal", "memory.html", "crops")] == [0] * 4


def test_forgetting_deletes_the_reports_that_show_the_class_and_no_other_page(path):
    with Memory(path, learning=False) as memory:
        for name, ids in ("memory", [2]), ("report", [2]), ("saved", [1, 2]), ("without", [2]):
            write_report(path.with_name(f"{name}.html"), memory.summaries(ids))
    path.with_name("notes.html").write_text("<!doctype html> my own page")
    assert main(["memory", "forget", str(path), "1"]) == 0
    assert sorted(page.stem for page in path.parent.glob("*.html")) == ["notes", "without"]
