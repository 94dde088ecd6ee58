"""Floors on real recordings, a little under today's figures, by the scorer that comes with the data."""

import csv
import json
import subprocess
import sys
from itertools import islice

import pytest

from mgc_ros.cli.main import main
from mgc_ros.segmentation.segmenter import Segmenter
from mgc_ros.sources.recording import open_recording
from mgc_ros.sources.settings import InputSettings


def mgc(*words):
    assert main([str(word) for word in words]) == 0


@pytest.fixture
def score(data):
    def run(*words):
        return json.loads(subprocess.check_output([sys.executable, data.parent / "tools" / "score.py", *words]))

    return run


@pytest.mark.parametrize(("name", "floor"), [("osd", 0.97), ("hots", 0.84)])
def test_segmentation(data, score, tmp_path, name, floor):
    mgc("segment", data / name, "--out", tmp_path)
    assert score("segments", data / name, tmp_path)["f"] >= floor


def test_classes_of_crops(data, score, tmp_path):
    mgc("discover", data / "washington", "--out", tmp_path)
    scores = score("classes", data / "washington" / "truth.csv", tmp_path / "labels.csv")
    assert scores["ari"] >= 0.82 and scores["purity"] >= 0.88


def test_look_alike_groceries_stay_apart(data, score, tmp_path):
    mgc("discover", data / "lookalikes", "--out", tmp_path)
    scores = score("classes", data / "lookalikes" / "truth.csv", tmp_path / "labels.csv")
    assert scores["ari"] >= 0.93 and scores["purity"] >= 0.97


def test_classes_and_tracks_on_a_desk(data, score, tmp_path):
    mgc("run", data / "table_1", "--out", tmp_path)
    scores = score("detections", data / "table_1" / "truth.csv", tmp_path / "detections.csv")
    assert scores["recall"] >= 0.93 and scores["ari"] >= 0.98
    assert scores["live_wrong"] <= 0.01 and scores["mixed_tracks"] == 0
    assert scores["track_switches"] <= 1


def test_a_bottle_is_followed_through_two_grippers(data, score, tmp_path):
    mgc("run", data / "handover", "--out", tmp_path)
    scores = score("detections", data / "handover" / "truth.csv", tmp_path / "detections.csv")
    assert scores["recall"] >= 0.92 and scores["classes"] == 1 and scores["detections_per_true_box"] <= 2.3


@pytest.mark.parametrize(("name", "floor"), [("car", 0.78), ("david", 0.68)])
def test_tracking_one_box(data, score, tmp_path, name, floor):
    folder = data / "tracking" / name
    box = list(csv.reader((folder / "truth.csv").read_text().splitlines()))[1][1:]
    mgc("track", folder / "video.mpg", "--box", ",".join(box), "--out", tmp_path / "boxes.csv")
    assert score("track", folder / "truth.csv", tmp_path / "boxes.csv")["auc"] >= floor


def test_a_robots_shoulders_are_no_objects(data):
    (frame,) = open_recording(data / "cases" / "robot_in_view")
    assert len(Segmenter().segment(frame).segments) == 1


def test_a_full_totes_contents_are_found_and_no_wall_of_it_or_the_next(data):
    (frame,) = open_recording(data / "cases" / "tote_contents")
    scene = Segmenter().segment(frame)
    assert len(scene.segments) >= 8 and (scene.labels[110:470, 190:470] > 0).mean() > 0.7
    assert not scene.labels[:90].any() and not scene.labels[:, 520:].any()


def test_without_poses_no_cupboard_of_the_kitchen_is_its_table(data):
    segmenter = Segmenter()
    for frame in islice(open_recording(data / "kitchen", InputSettings(fixed_frame="world")), 20, 36):
        assert segmenter.segment(frame.with_metadata(anchored=False)).plane[:3] @ frame.up > 0.95


def test_each_thing_on_the_kitchens_table_is_one_instance(data, score, tmp_path):
    mgc("run", data / "kitchen", "--out", tmp_path, "--fixed-frame", "world")
    scores = score("instances", data / "kitchen" / "things.csv", tmp_path / "instances.csv")
    assert scores["once"] >= 0.8 and scores["own_class"] >= 0.8 and scores["extra"] <= 1
