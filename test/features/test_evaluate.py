import json

import cv2
import numpy as np
import pytest
from drawn_crops import ball, write_labelled_set

from mgc_ros.cli.main import main
from mgc_ros.evaluation import measures
from mgc_ros.evaluation.confusion import BACKGROUND_BGR, CELL_PIXELS, FULL_CELL_BGR, PADDING_PIXELS, confusion_picture
from mgc_ros.evaluation.dataset import LabelledSet
from mgc_ros.evaluation.experiments import evaluate
from mgc_ros.features.settings import FeatureSettings
from mgc_ros.sources.crops import write_crop


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_labelled_set(tmp_path_factory.mktemp("crops"), views=12)


def test_the_command_reruns_chapter_four(folder, tmp_path, capsys):
    assert main(["evaluate", str(folder), "--out", str(tmp_path)]) == 0
    assert "144 views of 6 objects in 3 categories" in capsys.readouterr().out
    results = json.loads((tmp_path / "results.json").read_text())
    assert results["blocks"]["shape"]["Category of an unseen object"] > 0.9
    assert results["blocks"]["colour"]["Category of an unseen object"] < 0.5
    assert results["discovery"]["Manifold growing"]["Purity"] > 0.95
    assert len(results["branching"]) == 6
    assert results["unseen_viewpoint"]["One label per class"]["Object"] > 0.95
    assert results["unseen_instance"]["One label per kind"]["Accuracy"] > 0.9
    assert np.sum(results["confusion"]["views"], 1).tolist() == [24] * 6
    assert cv2.imread(str(tmp_path / "confusion.png")) is not None


def test_the_published_method_from_python(folder):
    tables = evaluate(folder, FeatureSettings(method="published")).tables
    assert list(tables["blocks"].rows) == ["vfh", "rgb", "phog", "all"]
    assert tables["blocks"].as_dict()["rgb"]["Object from an unseen height"] > 0.9


def test_thinning_and_folds(folder):
    data = LabelledSet.read(folder, every=5, leave_out=["bowl"])
    assert len(data) == 4 * 2 * 3
    folds = list(measures.unseen_objects(data))
    assert [sorted(set(shown.identities)) for _, shown in folds] == [["ball_1", "bottle_1"], ["ball_2", "bottle_2"]]
    assert not any(set(known.identities) & set(shown.identities) for known, shown in folds)
    heights = [(set(known.heights), set(shown.heights)) for known, shown in measures.unseen_heights(data)]
    assert heights == [({2}, {1}), ({1}, {2})]


def test_its_own_earlier_picture_among_the_crops_is_skipped(tmp_path, caplog):
    write_crop(tmp_path / "ball_1_1_1", ball())
    write_crop(tmp_path / "globe_1_1_1", ball(radius=0.1))
    for _ in range(2):
        assert main(["evaluate", str(tmp_path), "--out", str(tmp_path / "evaluation")]) == 0
    assert "confusion.png" in caplog.text


def test_two_views_measure_what_they_can(tmp_path):
    write_crop(tmp_path / "ball_1_1_1", ball())
    write_crop(tmp_path / "globe_1_1_1", ball(radius=0.1))
    tables = evaluate(tmp_path).tables
    assert tables["discovery"].as_dict()["k-means, told the true count"]["Purity"] == 1
    assert tables["unseen_instance"].as_dict()["One label per kind"]["Accuracy"] is None
    assert "n/a" in str(tables["unseen_viewpoint"])


@pytest.mark.parametrize(
    ("stem", "options", "cause"),
    [
        ("holiday", [], "holiday_crop.png is not named"),
        ("ball_1_1_1", [], "at least two objects"),
        ("ball_1_1_1", ["--every", "0"], "1 or more"),
        ("ball_1_1_1", ["--leave-out", "mug"], "no category mug"),
        ("ball_1_1_1", ["--leave-out", "ball"], "every category"),
    ],
)
def test_bad_input_is_named(tmp_path, capsys, stem, options, cause):
    write_crop(tmp_path / stem, ball())
    assert main(["evaluate", str(tmp_path), "--out", str(tmp_path / "out"), *options]) == 2
    assert cause in capsys.readouterr().err


def test_measures_on_a_small_case():
    truth, clusters = np.array(list("aaabbc")), np.array([5, 5, 2, 2, 2, 5])
    assert "".join(measures.one_label_each(clusters, truth)) == "aabbba"
    assert measures.agreement(truth, clusters)[:2] == [2, pytest.approx(4 / 6)]
    assert measures.vote(np.array([list("abb"), list("cab")])).tolist() == ["b", "c"]


def test_the_picture_has_true_objects_in_rows():
    picture = confusion_picture(np.array([[4, 0], [4, 0]]), ["a", "b"])
    cells = picture[
        PADDING_PIXELS : PADDING_PIXELS + 2 * CELL_PIXELS, -PADDING_PIXELS - 2 * CELL_PIXELS : -PADDING_PIXELS
    ][CELL_PIXELS // 2 :: CELL_PIXELS, CELL_PIXELS // 2 :: CELL_PIXELS]
    np.testing.assert_array_equal(cells, [[FULL_CELL_BGR, BACKGROUND_BGR], [FULL_CELL_BGR, BACKGROUND_BGR]])


def test_folders_give_the_truth_of_plain_pictures(tmp_path):
    for place, radius in ("toy/red ball", 0.04), ("toy/globe", 0.08), ("fruit/globe", 0.03), ("bowl", 0.05):
        for frame in (1, 2, 10):
            write_crop(tmp_path / place / str(frame), ball(radius))
    for _ in range(2):
        assert main(["evaluate", str(tmp_path), "--out", str(tmp_path / "evaluation")]) == 0
    data = LabelledSet.read(tmp_path, every=3)
    assert data.identities.tolist() == ["bowl", "fruit/globe", "toy/globe", "toy/red ball"]
    assert data.categories.tolist() == ["bowl", "fruit", "toy", "toy"]
