import cv2
import numpy as np
import pytest
import shapes
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from mgc_ros.cli.main import main

POINTS, TRUTH = shapes.turning_objects(np.random.default_rng(0), objects=3, views=40, dimension=20)


def cluster(file, *options):
    out = file.parent / "out" / "labels.csv"
    assert main(["cluster", str(file), "--out", str(out), *options]) == 0
    return np.genfromtxt(out, delimiter=",", names=True, ndmin=1)


def test_an_array_and_its_csv_give_the_same_labels(tmp_path):
    np.save(tmp_path / "a.npy", POINTS)
    np.savetxt(tmp_path / "a.csv", POINTS, delimiter=";", header="Views\n", comments="")
    found = cluster(tmp_path / "a.npy")
    assert found.dtype.names == ("sample", "class")
    assert found["sample"].tolist() == list(range(120))
    assert adjusted_rand_score(TRUTH, found["class"]) == 1
    assert (cluster(tmp_path / "a.csv") == found).all()


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (cdist(POINTS, POINTS), "--distance precomputed"),
        (np.exp(POINTS), "--distance cemd"),
        (POINTS, "--method published --branching static --k-min 2"),
        (POINTS, "--reach 0.8"),
    ],
)
def test_options_reach_the_grower(tmp_path, rows, options):
    np.save(tmp_path / "a.npy", rows)
    assert adjusted_rand_score(TRUTH, cluster(tmp_path / "a.npy", *options.split())["class"]) > 0.9


def test_the_embedding_and_the_overlap_are_extra_columns(tmp_path):
    np.save(tmp_path / "a.npy", POINTS)
    found = cluster(tmp_path / "a.npy", "--embed", "--overlap")
    assert found.dtype.names == ("sample", "class", "second_class", "order", "x", "y")
    assert (found["second_class"] == -1).all()
    assert sorted(found["order"][TRUTH == 0]) == list(range(40))


def test_a_video_is_cut_into_activities(tmp_path):
    images, activities = shapes.exercise_video(np.random.default_rng(0), frames=80)
    video = cv2.VideoWriter(str(tmp_path / "a.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 30, images[0].shape[1::-1])
    for image in images:
        video.write(image)
    video.release()
    assert adjusted_rand_score(activities, cluster(tmp_path / "a.avi")["class"]) > 0.9


def test_one_sample_is_one_class(tmp_path):
    (tmp_path / "a.csv").write_text("1.5,2\n")
    assert cluster(tmp_path / "a.csv").tolist() == [(0, 0)]


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [("b.csv", "", "b.csv"), ("a.csv", "--distance cemd", "sample 1"), ("a.csv", "--out a.csv", "overwrite")],
)
def test_bad_input_is_one_line(tmp_path, monkeypatch, capsys, name, options, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text("1,2\n3,-4\n")
    assert main(["cluster", name, "--out", "labels.csv", *options.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
