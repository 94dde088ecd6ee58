import csv
import shutil

import numpy as np
import pytest
from memory_helpers import wait_for
from sklearn.metrics import adjusted_rand_score

from mgc_ros.cli.main import main
from mgc_ros.clustering.estimator import ManifoldGrowing
from mgc_ros.errors import InputError
from mgc_ros.features.describer import Describer
from mgc_ros.features.settings import FeatureSettings
from mgc_ros.ferns.patch import patch_of
from mgc_ros.memory.memory import Memory
from mgc_ros.records.tracks import Track, Tracking, View
from mgc_ros.segmentation.segmenter import Segmenter
from mgc_ros.segmentation.settings import SegmentationSettings
from mgc_ros.sources.crops import read_crops, write_crop
from mgc_ros.sources.simulator.render import Placed, orbit, render
from mgc_ros.sources.simulator.things import thing

MODEL = "facebook/dinov2-small"
THINGS = {
    "red can": thing("can", 1, 0.0),
    "box": thing("box", 2, 0.3),
    "ball": thing("ball", 3, 0.15),
    "blue can": thing("can", 1, 0.62),
}
STEPS = 12


@pytest.fixture(scope="module")
def views():
    """Each thing's views as it turns."""
    views = {name: [] for name in THINGS}
    segmenter, describer = Segmenter(SegmentationSettings()), Describer()
    for step in range(STEPS):
        world = [Placed(i + 1, item, 0.2 * i - 0.3, 0, step * 0.15) for i, item in enumerate(THINGS.values())]
        shot = render(world, orbit(0, 0.85, 0.98), None, step, 0)
        scene = segmenter.segment(shot.frame)
        for seen in describer.observe(scene):
            identity, crop = (
                np.bincount(shot.truth[scene.labels == seen.segment.label]).argmax(),
                scene.crop(seen.segment, 0.2),
            )
            views[list(THINGS)[identity - 1]].append(
                View(Track(identity, seen.segment, seen.signature, patch_of(crop)), crop)
            )
    return views


@pytest.fixture(scope="module")
def crops(views, tmp_path_factory):
    """`known/` holds the first three things, and `all/` the blue can too."""
    root = tmp_path_factory.mktemp("crops")
    for name, turn in views.items():
        for step, view in enumerate(turn):
            write_crop(root / "all" / name / str(step), view.crop)
    shutil.copytree(root / "all", root / "known", ignore=shutil.ignore_patterns("blue can"))
    return root


@pytest.fixture
def discover(tmp_path):
    def discover(folder, *words):
        assert main(["discover", str(folder), "--out", str(tmp_path / "out"), *map(str, words)]) == 0
        with (tmp_path / "out" / "labels.csv").open() as file:
            return list(csv.DictReader(file))

    return discover


def by_thing(rows, column="class"):
    return {name: {row[column] for row in rows if row["sample"].startswith(name)} for name in THINGS}


@pytest.mark.parametrize("method", ["default", "published"])
def test_every_sample_is_labelled_as_the_batch_estimator_would(crops, discover, method):
    rows = discover(crops / "all", "--method", method)
    assert len(rows) == STEPS * len(THINGS)
    assert all(int(row[column]) >= 0 for row in rows for column in ("class", "view", "kind"))
    if method == "default":
        describer = Describer()
        signatures = np.array([describer.signature(crop) for _, crop in read_crops(crops / "all")])
        batch = ManifoldGrowing(reach=describer.reach).fit_predict(signatures)
        assert adjusted_rand_score(batch, [row["class"] for row in rows]) == 1
        assert len(set(batch)) == len(THINGS)


def test_names_and_order_of_files_change_nothing(crops, discover, tmp_path):
    for index, (_, crop) in enumerate(read_crops(crops / "all")):
        write_crop(tmp_path / "shuffled" / str(900 - index), crop)
    plain, shuffled = discover(crops / "all"), discover(tmp_path / "shuffled")
    assert [list(row.values())[1:] for row in plain] == [list(row.values())[1:] for row in reversed(shuffled)]


def test_a_second_batch_keeps_the_ids_and_adds_only_what_is_new(crops, discover, tmp_path):
    path = tmp_path / "memory.db"
    first = by_thing(discover(crops / "known", "--memory", path))
    with Memory(path, learning=False) as memory:
        before = [(row["id"], row["views"]) for row in memory.listing()]
        assert by_thing(discover(crops / "all", "--memory", path)) == first | {"blue can": {"4"}}
        memory.poll()
        assert [(row["id"], row["views"]) for row in memory.listing()][:3] == before


def test_frozen_an_unseen_can_is_unknown_but_like_a_can(crops, discover, tmp_path):
    path = tmp_path / "memory.db"
    learned = discover(crops / "known", "--memory", path)
    (kind,) = by_thing(learned, "kind")["red can"]
    assert main(["memory", "name", str(path), kind, "=can", "--kind"]) == 0
    before = path.read_bytes()
    rows = discover(crops / "all", "--memory", path, "--freeze")
    assert by_thing(rows) == by_thing(learned) | {"blue can": {"-1"}}
    assert by_thing(rows, "kind_name") == {"red can": {"'=can"}, "blue can": {"'=can"}, "box": {""}, "ball": {""}}
    assert path.read_bytes() == before


def test_live_a_new_can_is_like_a_can_from_its_first_frames(crops, views, discover, tmp_path):
    path = tmp_path / "memory.db"
    (kind,) = map(int, by_thing(discover(crops / "known", "--memory", path), "kind")["red can"])
    with Memory(path) as memory:
        memory.name_kind(kind, "can")
        labels = [memory.observe(Tracking(0, (view.track,), (view,)))[0] for view in views["blue can"]]
        memory.recluster()
        labels.append(memory.final_label(views["blue can"][0].track.id))
    assert (labels[0].class_id, labels[-1].class_id) == (-1, 4)
    assert {(label.kind, label.kind_name) for label in labels} == {(kind, "can")}


def test_freezing_needs_a_memory(crops, tmp_path, capsys):
    assert main(["discover", str(crops), "--out", str(tmp_path), "--freeze"]) == 2
    assert "--memory" in capsys.readouterr().err


def test_a_memory_gains_embeddings_from_its_crops(crops, views, discover, tmp_path):
    pytest.importorskip("transformers", reason="needs the `learned` extra")
    path, settings = tmp_path / "memory.db", FeatureSettings(embedding=MODEL)
    (known,) = map(int, by_thing(discover(crops / "known", "--memory", path))["box"])
    main(["memory", "name", str(path), str(known), "box"])
    with Memory(path, feature_settings=settings, background=True) as memory:
        before = [(row["id"], row["name"], row["views"]) for row in memory.listing()]
        view = views["box"][0]
        assert memory.observe(Tracking(0, (view.track,), (view,)))[0].name == "box"
        wait_for(
            lambda: all(class_views.embedded.all() for class_views in memory.store.snapshot.views_by_class.values())
        )
        memory.poll()
        assert [(row["id"], row["name"], row["views"]) for row in memory.listing()] == before
        assert memory.store.file.metadata("embedding").startswith("dinov2")
        with memory.store.writing() as file:
            file.set_metadata("embedding", "another")
    with pytest.raises(InputError, match="filled by the model another"):
        Memory(path, feature_settings=settings)
    assert main(["memory", "rebuild", str(path), "--embedding", MODEL]) == 0
    rows = discover(crops / "all", "--memory", path, "--freeze", "--embedding", MODEL)
    assert by_thing(rows, "name") == {"red can": {""}, "blue can": {""}, "box": {"box"}, "ball": {""}}
