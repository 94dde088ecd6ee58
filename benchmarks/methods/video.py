"""One object in a video: the tracker beside OpenCV's, and the detector beside plain and published ferns."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import cv2
import numpy as np

from benchmarks.inputs.videos import Video, videos
from benchmarks.scoring import BOX, score_rows
from benchmarks.tables import FITTED, LIVE, REAL, Part, Table
from mgc_ros.ferns.detection.bootstrapping import train_detector
from mgc_ros.ferns.detection.model import ObjectModel
from mgc_ros.ferns.detection.samples import collect
from mgc_ros.ferns.detection.scanning import Detector
from mgc_ros.ferns.detection.settings import LearnSettings
from mgc_ros.ferns.tracking.boxes import Sighting, centred, overlap
from mgc_ros.ferns.tracking.settings import TargetSettings
from mgc_ros.ferns.tracking.target import follow

TEST_STRIDE = 3  # neighbouring frames add time and little else
HIT = 0.5  # overlap with the true box
Box = Sequence[float]


def ours(method: str, images: list[np.ndarray], box: Box) -> Iterator[Box | None]:
    return (sighting.box for _, sighting in follow(images, box, TargetSettings(method=method)))


def opencv(create: Callable, images: list[np.ndarray], box: Box) -> Iterator[Box | None]:
    tracker = create()
    tracker.init(images[0], tuple(map(round, box)))
    yield box
    for image in images[1:]:
        found, box = tracker.update(image)
        yield box if found else None


def trackers() -> dict[str, Callable[[list[np.ndarray], Box], Iterator[Box | None]]]:
    if not hasattr(cv2, "legacy"):
        raise SystemExit("CSRT and TLD need opencv-contrib-python-headless: install the extra `benchmark`")
    return {
        "Default": partial(ours, "default"),
        "Published": partial(ours, "published"),
        "OpenCV CSRT": partial(opencv, cv2.TrackerCSRT_create),
        "OpenCV TLD": partial(opencv, cv2.legacy.TrackerTLD_create),
    }


def tracking(video: Video) -> Iterator[tuple[str, tuple[float, float]]]:
    for name, run in trackers().items():
        rows = [(index, *box) for index, box in enumerate(run(video.images, video.truth[0].tolist())) if box]
        scores = score_rows("track", video.folder / "truth.csv", ("frame", *BOX), rows)
        yield name, (scores["auc"], scores["f"])


def accuracy(detector: Detector, images: list[np.ndarray], truth: np.ndarray) -> tuple[float, float]:
    """Average precision, and F at the learned threshold. Every box counts, and a second on the target is wrong."""
    scores, right = [], []
    for image, box in zip(images, truth, strict=True):
        boxes, found = detector.detect(image, -np.inf)
        hits = overlap(boxes, centred(box)) > HIT
        scores += found.tolist()
        right += (hits & (hits.cumsum() == 1)).tolist()
    ranked, present = np.array(right)[np.argsort(scores)[::-1]], np.isfinite(truth[:, 0]).sum()
    precision, shown = ranked.cumsum() / np.arange(1, len(ranked) + 1), (np.array(scores) >= 0).sum()
    return precision[ranked].sum() / present, 2 * ranked[:shown].sum() / (shown + present)


def learned_from_one_box(images: list[np.ndarray], box: Box) -> ObjectModel:
    return ObjectModel.learn(collect(follow(images, box, LearnSettings())), LearnSettings())


def detection(video: Video) -> Iterator[tuple[str, tuple[float, float]]]:
    _, images, truth = video
    half = len(images) // 2
    sightings = (Sighting(tuple(box) if np.isfinite(box[0]) else None, 1.0) for box in truth[:half])
    samples = collect(zip(images[:half], sightings, strict=True))
    for name, detector in {
        "Default, from one box": learned_from_one_box(images[:half], truth[0]).detector,
        "Default, from true boxes": train_detector(samples, LearnSettings()),
        "Plain ferns, from true boxes": train_detector(samples, LearnSettings(), boosted=False),
        "Published, from true boxes": train_detector(samples, LearnSettings(method="published")),
    }.items():
        yield name, accuracy(detector, images[half::TEST_STRIDE], truth[half::TEST_STRIDE])


def means(job: Callable[[Video], Iterator[tuple[str, tuple[float, float]]]]) -> list[list[object]]:
    results = defaultdict(list)
    for video in videos():
        for name, figures in job(video):
            results[name].append(figures)
    return [[name, *np.mean(figures, axis=0)] for name, figures in results.items()]


def measure() -> Iterator[Part]:
    yield f"Means over the four videos, with F at an overlap of {HIT}. The tracker follows the first frame's box."
    yield Table(REAL | LIVE | FITTED, ["Tracker", "Success AUC", "F"], means(tracking))
    yield "The detector learns on the first half of a video, and runs on the second with no tracker."
    yield Table(REAL | LIVE | FITTED, ["Detector", "Average precision", "F"], means(detection))
