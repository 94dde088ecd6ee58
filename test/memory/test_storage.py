import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from memory_helpers import classes, learn, show, stored, wait_for

from mgc_ros.cli.main import main
from mgc_ros.errors import InputError
from mgc_ros.features.settings import FeatureSettings
from mgc_ros.memory.discovery import CropBatch, discover
from mgc_ros.memory.memory import Memory
from mgc_ros.memory.settings import MemorySettings
from mgc_ros.sources.crops import read_crops


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("original") / "memory.db"
    with Memory(path) as memory:
        learn(memory, 1, 2, 3)
        memory.name(2, "mug")
        memory.recluster()
    return path


@pytest.fixture
def path(original, tmp_path):
    return Path(shutil.copy(original, tmp_path / "a memory?#%.db"))


def sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute(statement)


def overwrite(path, start, data):
    with path.open("r+b") as file:
        file.seek(start)
        file.write(data)


FAULTS = {
    "newer": (lambda path: sql(path, "PRAGMA user_version = 99"), "newer"),
    "foreign": (lambda path: sql(path, "PRAGMA application_id = 0"), "not a memory"),
    "text": (lambda path: path.write_text("not a database at all\n" * 50), "not a memory"),
    "cut short": (lambda path: os.truncate(path, path.stat().st_size // 2), "damaged"),
    "scribbled": (lambda path: overwrite(path, 8192, b"\xff" * 40_000), "damaged"),
    "one signature": (lambda path: sql(path, "UPDATE signatures SET signature = x'00' WHERE view = 3"), "damaged"),
    "read-only": (lambda path: path.chmod(0o444), "read-only"),
    "other settings": (lambda path: sql(path, "UPDATE facts SET value = 'x' WHERE key = 'signature'"), "signature"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_file_is_refused_and_left_as_it_was(path, fault):
    spoil, cause = FAULTS[fault]
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(InputError, match=cause):
        Memory(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_read_only_file_still_recognises(path):
    path.chmod(0o444)
    with Memory(path, learning=False) as memory:
        assert show(memory, 1, thing=2)[0].name == "mug"
        with pytest.raises(InputError, match="read-only"):
            memory.name(1, "can")
        with pytest.raises(InputError, match="read-only"):
            memory.learning = True


def test_a_missing_file_is_not_made_by_reading(tmp_path, capsys):
    with pytest.raises(InputError, match="no memory"):
        Memory(tmp_path / "none.db", learning=False)
    assert main(["memory", "list", str(tmp_path / "none.db")]) == 2
    assert not list(tmp_path.iterdir())


def test_there_is_one_learner_at_a_time_by_whatever_path(path):
    link = path.with_name("link.db")
    link.symlink_to(path)
    with Memory(path) as first, Memory(link, learning=False) as second:
        with pytest.raises(InputError, match="another process is learning"):
            Memory(link)
        learn(first, 4)
        first.learning = False
        second.learning = True
        assert learn(second, 4, 5) == [4, 5]


@pytest.mark.parametrize("background", [False, True])
def test_a_full_disk_stops_learning_but_not_the_labels(path, background):
    size = path.stat().st_size
    with Memory(path, background=background) as memory:
        with memory.store.lock:
            memory.store.file.run("PRAGMA max_page_count = 1")  # SQLite then fails as it does on a full disk
        with pytest.raises(InputError, match="disk is full"):
            for track in range(4, 8):
                show(memory, track, thing=track, frames=5, turn=3)
            wait_for(memory.poll)
        assert not memory.learning
        assert show(memory, 1, thing=2)[0].name == "mug"
        assert stored(memory) == memory.store.file.value("SELECT count(*) FROM views")
    assert path.stat().st_size == size
    with Memory(path) as memory:
        assert classes(memory)[:3] == [1, 2, 3]


def test_rebuilding_for_other_settings_keeps_ids_and_names(path):
    published = FeatureSettings(method="published")
    with pytest.raises(InputError, match="mgc memory rebuild"):
        Memory(path, feature_settings=published)
    assert main(["memory", "rebuild", str(path), "--method", "published"]) == 0
    with Memory(path, feature_settings=published) as memory:
        assert [(row["id"], row["name"]) for row in memory.listing()] == [(1, ""), (2, "mug"), (3, "")]


def test_a_file_of_the_first_format_still_opens(tmp_path):
    """`format_1.db` was learned from the simulator. Never make it again: each new format adds a file of its own."""
    path = Path(shutil.copy(Path(__file__).with_name("format_1.db"), tmp_path))
    assert main(["memory", "rebuild", str(path)]) == 0  # does nothing for as long as the signature stays the same
    assert main(["memory", "export", str(path), str(tmp_path / "crops")]) == 0
    with Memory(path) as memory:
        rows = [(row["id"], row["name"], row["views"], row["kind_name"], row["aliases"]) for row in memory.listing()]
        assert rows == [(1, "", 1, "", []), (2, "", 2, "", [4]), (3, "boîte", 4, "box", [])]
        samples, crops = zip(*read_crops(tmp_path / "crops"), strict=True)
        labels = discover(memory, CropBatch.of(memory, crops))
        assert [label.class_id for label in labels] == [int(sample[0]) for sample in samples]
        assert len(memory.summaries()[2].edges) >= 3
        assert learn(memory, 1) == [6]


def test_thinning_keeps_a_class_whole_and_then_takes_no_more():
    with Memory(None, MemorySettings(max_class_views=6)) as memory:
        for track in range(1, 5):
            show(memory, track, thing=1, frames=60, turn=2 * np.pi)
        views = memory.store.snapshot.views_by_class[1].ids.tolist()
        labels = [show(memory, 10 + step, thing=1, frames=1, start=step / 2)[0] for step in range(12)]
        show(memory, 5, thing=1, frames=60, turn=2 * np.pi)
        assert {label.class_id for label in labels} - {-1} == {1}  # a side whose print was dropped may be unknown
        assert classes(memory) == [1]
        assert memory.store.snapshot.views_by_class[1].ids.tolist() == views
        assert len(views) == 6


def test_the_total_cap_never_drops_a_taught_view(path):
    with Memory(path) as memory:
        taught = memory.views(2)
        cap = memory.listing()[1]["views"] + 4
        size = path.stat().st_size
        memory.shrink(max_views=cap)
        assert path.stat().st_size < size
        assert (stored(memory), classes(memory)) == (cap, [1, 2, 3])
        learn(memory, *range(4, 20), frames=8)
        assert stored(memory) <= cap
        assert memory.views(2) == taught
        assert 1 not in classes(memory)
        assert memory.listing()[0]["name"] == "mug"


def test_a_class_that_is_full_of_taught_views_keeps_them_and_still_learns():
    with Memory(None, MemorySettings(max_class_views=4)) as memory:
        show(memory, 1, thing=1, frames=30, turn=np.pi)
        memory.name(1, "mug")
        taught = set(memory.store.snapshot.views_by_class[1].ids.tolist())
        show(memory, 1, thing=1, frames=30, start=np.pi, turn=np.pi)
        assert taught < set(memory.store.snapshot.views_by_class[1].ids.tolist())
        assert (len(taught), stored(memory)) == (4, 5)


def test_caps_belong_to_the_file(path, caplog):
    before = path.read_bytes()
    Memory(path, MemorySettings(max_views=2, max_class_views=1)).close()
    assert path.read_bytes() == before
    assert "mgc memory shrink" in caplog.text
    Memory(path, MemorySettings(max_class_views=300)).close()
    assert main(["memory", "shrink", str(path), "--max-views", "2"]) == 2
    assert main(["memory", "shrink", str(path), "--max-views", "1000"]) == 0
    with Memory(path) as memory:
        assert memory.store.snapshot.caps == (1000, 300)


def test_fifty_kills_lose_no_edit_and_no_view_older_than_a_second(tmp_path):
    script = Path(__file__).parents[1] / "helpers" / "memory_kills.py"
    result = subprocess.run([sys.executable, script, tmp_path / "memory.db", "50"], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    kills, edits, views = map(int, result.stdout.split())
    assert kills == 50
    assert edits > 50
    assert views > 50
