import csv
import pickle
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from cards import blotches, clip, scene

from mgc_ros.cli.main import main
from mgc_ros.errors import InputError
from mgc_ros.ferns.detection import bootstrapping
from mgc_ros.ferns.detection import samples as sampling
from mgc_ros.ferns.detection.model import FORMAT_VERSION, VERSION_ENTRY, ObjectModel
from mgc_ros.ferns.detection.scanning import STRIDE_PIXELS, levels
from mgc_ros.ferns.detection.settings import LearnSettings
from mgc_ros.ferns.detection.texture_check import is_bare
from mgc_ros.ferns.tracking.boxes import Sighting, centred, overlap
from mgc_ros.records.summary import colour_of
from mgc_ros.sources.simulator.render import Studio
from mgc_ros.sources.simulator.scenarios import random_table
from mgc_ros.sources.video import read_video

# Learned from the simulated `clip()`, and never to be made again: every later version must still read it.
KEPT_MODEL = Path(__file__).with_name("card_v1.model")
QUICK = ["--detector-ferns", "64"]


def write_frames(folder, images):
    folder.mkdir()
    for index, image in enumerate(images):
        cv2.imwrite(str(folder / f"{index}.png"), image)
    return folder


def mgc(*words):
    return main([str(word) for word in words])


def fits(found, box):
    return overlap(centred(found), centred(box)) > 0.6


def detections(model, image):
    return next(model.detect([image]))[1]


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("learned")
    video = write_frames(folder / "video", (image for image, _ in clip()))
    assert mgc("learn", video, "--box", "30,50,36,44", "--out", folder / "card.model", "--detector-ferns", 192) == 0
    return folder


@pytest.fixture(scope="module")
def model(learned):
    return ObjectModel.load(learned / "card.model")


def test_the_report_shows_the_clusters(learned, model):
    page = (learned / "card.model.html").read_text(encoding="utf-8")
    assert 2 <= len(model.views.ids) <= 4
    assert all(f"View {view} " in page for view in model.views.ids)
    assert page.count("data:image/jpeg") > 40


def test_detect_writes_boxes_views_and_a_video_in_their_colours(learned, tmp_path):
    shots = [scene((20 + 9 * i, 80 - 4 * i, i // 5, 1.3), wall=i + 1) for i in range(10)] + [scene(wall=20)]
    video = write_frames(tmp_path / "new", (image for image, _ in shots))
    assert mgc("detect", video, "--model", learned / "card.model", "--out", tmp_path / "out") == 0
    rows = list(csv.DictReader((tmp_path / "out" / "boxes.csv").read_text().splitlines()))
    assert [int(row["frame"]) for row in rows] == list(range(10))
    annotated = list(read_video(tmp_path / "out" / "boxes_views.mp4"))
    assert len(annotated) == len(shots)
    for row, (_, (box,)), image in zip(rows, shots, annotated, strict=False):
        x, y, width, height = found = [float(row[key]) for key in ("x", "y", "width", "height")]
        assert fits(found, box)
        edge = image[round(y + height), round(x) : round(x + width), ::-1].mean(0) / 255
        assert edge == pytest.approx(colour_of(int(row["view"]) + 1), abs=0.25)
    front, back = ({row["view"] for row in part} for part in (rows[:5], rows[5:]))
    assert len(front) == len(back) == 1 and front != back


def test_it_finds_several_at_several_scales(model):
    image, boxes = scene((10, 10, 0, 0.7), (150, 40, 1, 1.5), (330, 150, 0, 5), wall=3, size=(640, 480))
    found = detections(model, image)
    assert len(found) == 3
    assert all(any(fits(detection.box, box) for detection in found) for box in boxes)


def test_the_scan_is_the_classifier_at_every_window(model):
    detector = replace(model.detector, cascade_thresholds=np.full_like(model.detector.cascade_thresholds, -1e9))
    level = list(levels(scene((60, 40, 0, 1))[0], detector.window, detector.smallest))[3]
    corners, sums = detector.scan(level)
    assert len(corners) == np.prod(np.subtract(level.channels.shape[1::-1], detector.window) // STRIDE_PIXELS + 1)
    assert sums == pytest.approx(detector.classifier.score(level.windows(corners)), abs=1e-3)


@pytest.mark.parametrize("shape", [(1, 1), (3, 400), (150, 200)])
def test_a_covered_lens_or_a_tiny_image_shows_nothing(model, shape):
    assert detections(model, np.zeros((*shape, 3), np.uint8)) == []


@pytest.mark.parametrize("method", ["default", "published"])
def test_grey_video_with_a_covered_lens_and_a_change_of_size(tmp_path, monkeypatch, method):
    images = [cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image, _ in clip()][:12]
    images[6], images[9] = np.zeros_like(images[6]), cv2.resize(images[9], (301, 225))
    video = write_frames(tmp_path / "grey", images)
    monkeypatch.chdir(tmp_path)
    assert mgc("learn", video, "--box", "66,94,-36,-44", "--out", "m", "--views", 2, "--method", method, *QUICK) == 0
    assert len(ObjectModel.load("m").views.ids) == 2
    assert mgc("detect", video, "--model", "m") == 0
    rows = csv.DictReader(Path("grey_m.csv").read_text().splitlines())
    assert {int(row["frame"]) for row in rows} == set(range(12)) - {6}
    assert len(list(read_video("grey_m_views.mp4"))) == 12


def test_one_frame_is_enough_and_a_seed_repeats(tmp_path):
    image, (box,) = scene((60, 40, 0, 1))
    samples = sampling.collect([(image, Sighting(box, 1.0))])
    for name in "ab":
        ObjectModel.learn(samples, LearnSettings(detector_ferns=64)).save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    image, (box,) = scene((100, 70, 0, 1), wall=1)
    assert fits(detections(ObjectModel.load(tmp_path / "a"), image)[0].box, box)


def test_a_long_video_is_thinned_evenly_and_doubtful_frames_are_left_out(monkeypatch):
    monkeypatch.setattr(sampling, "MAX_POSITIVE_CROPS", 20)
    image = scene()[0]
    samples = sampling.collect((image, Sighting((5, 5, 10 + i / 10, 30), 0.2 if i % 2 else 1.0)) for i in range(1000))
    assert (samples.frames, samples.tracked) == (1000, 500)
    assert 10 <= len(samples.positive_crops) <= 20 and len(samples.negative_frames) <= sampling.MAX_NEGATIVE_FRAMES
    assert np.ptp(np.diff(samples.sizes[:, 0])) < 1e-6 and samples.sizes[-1, 0] > 100


def test_the_first_format_still_opens_and_detects():
    image, boxes = scene((20, 30, 0, 1), (120, 70, 1, 1))
    found = sorted(detections(ObjectModel.load(KEPT_MODEL), image)[:2], key=lambda detection: detection.box)
    assert all(fits(detection.box, box) for detection, box in zip(found, boxes, strict=True))
    assert found[0].view != found[1].view


def changed(path, name, change):
    with np.load(KEPT_MODEL, allow_pickle=False) as archive, path.open("wb") as file:
        np.savez(file, **{**archive, name: change(archive[name])})


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: changed(path, VERSION_ENTRY, lambda _: FORMAT_VERSION + 1), "upgrade"),
        (lambda path: changed(path, "detector.ferns", lambda ferns: ferns + 10_000), "damaged"),
        (lambda path: changed(path, "detector.votes", lambda votes: votes[:, :9]), "damaged"),
        (lambda path: changed(path, "views.ids", lambda ids: ids.astype(object)), "damaged"),
        (lambda path: path.write_bytes(KEPT_MODEL.read_bytes()[:-500]), "damaged"),
        (lambda path: path.write_bytes(pickle.dumps({})), "not a model"),
        (lambda path: path.write_bytes(b""), "not a model"),
    ],
)
def test_a_bad_model_file_is_refused(tmp_path, spoil, message):
    spoil(tmp_path / "bad")
    with pytest.raises(InputError, match=message):
        ObjectModel.load(tmp_path / "bad")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("learn video --box 500,500,20,20 --out kept.csv", "outside"),
        ("learn video --box 30,50,0,44 --out kept.csv", "empty"),
        ("learn video --box 30,50,36,44 --out video", "folder"),
        ("learn video --box 30,50,36,44 --out kept.csv --report kept.csv", "different"),
        ("learn missing.mp4 --box 30,50,36,44 --out kept.csv", "no such"),
        ("detect video --model missing --out kept.csv", "No such"),
        ("detect missing.mp4 --model card.model --out kept.csv", "no such"),
        ("detect kept_views.mp4 --model card.model --out kept.csv", "overwritten"),
        ("learn video --box 30,50,36,44 --out video/0.png", "overwritten"),
        ("learn video --box 30,50,36,44 --out kept.csv --report video", "folder"),
    ],
)
def test_bad_input_gives_one_line_and_leaves_results_alone(learned, monkeypatch, capsys, words, message):
    monkeypatch.chdir(learned)
    Path("kept.csv").write_text("earlier")
    Path("kept_views.mp4").touch()
    assert main(words.split()) == 2
    error = capsys.readouterr().err
    assert message in error and error.count("\n") == 1
    assert Path("kept.csv").read_text() == "earlier"


def test_a_box_on_nothing_is_refused():
    blank = np.full((120, 160, 3), 90, np.uint8)
    with pytest.raises(InputError, match="cannot be told from its background"):
        ObjectModel.learn(
            sampling.collect([(blank, Sighting((40, 40, 30, 30), 1.0))]), LearnSettings(detector_ferns=16)
        )


@pytest.mark.parametrize("box", ["100,160,45,40", "30,190,80,35", "190,110,18,18", "100,8,50,30"])
def test_a_box_on_bare_table_or_wall_is_refused(tmp_path, capsys, box):
    shots = random_table(seed=1, objects=5, frames=2, studio=Studio(resolution=(320, 240)))
    video = write_frames(tmp_path / "table", (shot.frame.colour for shot in shots))
    assert mgc("learn", video, "--box", box, "--out", tmp_path / "model") == 2
    assert "cannot be told from its background" in capsys.readouterr().err
    assert not (tmp_path / "model").exists()


def test_a_faint_thing_on_a_smooth_table_or_in_the_dark_is_not_bare():
    pale = np.random.default_rng(0).integers(198, 203, (150, 200, 3), np.uint8)
    assert is_bare(pale, centred((60, 40, 36, 44)))
    pale[40:84, 60:96] += 12
    assert not is_bare(pale, centred((60, 40, 36, 44)))
    image, (box,) = scene((60, 40, 0, 1))
    assert not is_bare(image // 16, centred(box))


def test_a_box_on_a_pattern_that_is_everywhere_is_refused_before_the_long_rounds(monkeypatch):
    cloth = [blotches(seed, (160, 120), 4) for seed in range(300)]
    rounds, mine = [], bootstrapping.mine
    monkeypatch.setattr(bootstrapping, "mine", lambda *arguments: rounds.append(1) or mine(*arguments))
    with pytest.raises(InputError, match="cannot be told from its background"):
        ObjectModel.learn(sampling.collect((image, Sighting((70, 40, 30, 30), 1.0)) for image in cloth))
    assert len(rounds) == 1
