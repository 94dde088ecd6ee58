"""A command replaces its own earlier results, and nothing else unless it is told to."""

import csv
import re
import shutil
import sqlite3
from contextlib import closing
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np
import pytest

from mgc_ros import Pipeline
from mgc_ros.cli.main import main
from mgc_ros.memory.memory import Memory
from mgc_ros.memory.storage import schema
from mgc_ros.sources.bag_writer import write_frames
from mgc_ros.sources.simulator.scenarios import random_table


def mgc(*words):
    return main([str(word) for word in words])


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """Two bags, the results of the first, its crops, and a table of numbers."""
    folder = tmp_path_factory.mktemp("inputs")
    for seed in (2, 3):
        write_frames(folder / f"bag{seed}", (shot.frame for shot in random_table(seed, 3, 10, gap=0.1)))
    assert mgc("run", folder / "bag2", "--out", folder / "run") == 0
    assert mgc("memory", "export", folder / "run/memory.db", folder / "crops") == 0
    shutil.copy(Path(__file__).parents[1] / "views/card_v1.model", folder / "model")
    np.save(folder / "points.npy", np.random.default_rng(0).random((30, 2)))
    return folder


@pytest.fixture
def out(inputs, tmp_path):
    return shutil.copytree(inputs / "run", tmp_path / "out")


def as_format_1(path):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        for table in re.findall(r"CREATE TABLE (\w+)", (files(schema) / "format_2.sql").read_text()):
            db.execute(f"DROP TABLE {table}")
        db.executescript("DELETE FROM facts WHERE key = 'result_of'; PRAGMA user_version = 1")


@pytest.mark.parametrize("content", [b"sample,class\nmug.png,mug\n", b"SQLite format 3\0" + bytes(range(256))])
@pytest.mark.parametrize(
    ("words", "name"),
    [
        ("run bag2 --out OUT", "detections.csv"),
        ("run bag2 --out OUT", "report.html"),
        ("run bag2 --out OUT", "memory.db"),
        ("discover crops --out OUT", "labels.csv"),
        ("discover crops --out OUT", "memory.db"),
        ("cluster points.npy --out OUT/mine", "mine"),
        ("evaluate crops --out OUT", "results.json"),
        ("evaluate crops --out OUT", "confusion.png"),
        ("track crops/1 --box 1,1,9,9 --out OUT/mine", "mine"),
        ("learn crops/1 --box 1,1,9,9 --out OUT/mine", "mine"),
        ("learn crops/1 --box 1,1,9,9 --out OUT/model", "model.html"),
        ("detect crops/1 --model model --out OUT", "boxes.csv"),
        ("detect crops/1 --model model --out OUT", "boxes_views.mp4"),
    ],
)
def test_a_users_file_is_not_replaced(inputs, tmp_path, monkeypatch, capsys, words, name, content):
    monkeypatch.chdir(inputs)
    (tmp_path / name).write_bytes(content)
    assert mgc(*(word.replace("OUT", str(tmp_path)) for word in words.split())) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {name: content}


@pytest.mark.parametrize(("words", "name"), [("discover crops", ""), ("cluster points.npy", "labels.csv")])
def test_a_command_replaces_its_own_result_but_not_once_it_is_corrected(inputs, tmp_path, monkeypatch, words, name):
    monkeypatch.chdir(inputs)
    command, labels = [*words.split(), "--out", tmp_path / name], tmp_path / "labels.csv"
    assert (mgc(*command), mgc(*command)) == (0, 0)
    result = labels.read_bytes()
    (tmp_path / "saved").write_bytes(result + b"99,1\n")
    (tmp_path / "saved").replace(labels)  # as editors and spreadsheets save
    assert (mgc(*command), mgc(*command, "--overwrite"), labels.read_bytes()) == (2, 0, result)


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize("other_out", [None, "out", "hall"])
def test_a_runs_memory_is_replaced_unless_it_has_learned_since(inputs, out, other_out, old):
    memory = out / "memory.db"
    if other_out:
        assert mgc("run", inputs / "bag3", "--out", out.with_name(other_out), "--memory", memory) == 0
    if old:
        as_format_1(memory)
    before = memory.read_bytes()
    assert mgc("run", inputs / "bag2", "--out", out) == (2 if other_out else 0)
    assert (memory.read_bytes() == before) == bool(other_out)


def test_a_memory_in_use_is_not_replaced_even_when_told_to(inputs, out):
    with Memory(out / "memory.db"):
        assert mgc("run", inputs / "bag2", "--out", out, "--overwrite") == 2
        assert mgc("cluster", inputs / "points.npy", "--out", out / "memory.db", "--overwrite") == 2


def test_discover_keeps_a_memory_and_says_when_a_named_one_is_new(inputs, tmp_path, caplog):
    assert mgc("discover", inputs / "crops", "--out", tmp_path) == 0
    assert mgc("memory", "name", tmp_path / "memory.db", 1, "mug") == 0
    assert not caplog.text
    assert mgc("discover", inputs / "crops", "--out", tmp_path, "--memory", tmp_path / "memroy.db") == 0
    assert "no memory at" in caplog.text


def test_an_ignored_class_is_left_out_and_not_learned_again(inputs, out):
    assert mgc("memory", "ignore", out / "memory.db", 2) == 0
    assert mgc("run", inputs / "bag2", "--out", out, "--memory", out / "memory.db") == 0
    with (out / "detections.csv").open() as file:
        assert {row["class"] for row in csv.DictReader(file)} == {"1", "3"}
    with Pipeline(out / "memory.db") as pipeline:
        result = [pipeline.process(shot.frame) for shot in random_table(2, 3, 10, gap=0.1)][-1]
        assert (len(result.tracks), len(pipeline.memory.listing())) == (2, 3)


def test_segment_replaces_its_own_label_images_and_keeps_masks(inputs, tmp_path):
    command = "segment", inputs / "bag2", "--out", tmp_path
    assert (mgc(*command), mgc(*command)) == (0, 0)
    first, *_ = names = sorted(tmp_path.iterdir())
    labels = cv2.imread(str(first), cv2.IMREAD_UNCHANGED)
    for mask in labels.astype(np.uint8), 7 * labels:
        cv2.imwrite(str(first), mask)
        before = first.read_bytes()
        assert (mgc(*command), first.read_bytes(), sorted(tmp_path.iterdir())) == (2, before, names)
    cv2.imwrite(str(first), labels)  # as version 0.2.0 did
    before = first.read_bytes()
    assert mgc(*command) == 0
    assert [path.read_bytes() for path in tmp_path.glob(".replaced-*/*")] == [before]
