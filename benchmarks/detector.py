"""The boosted detector: learned on the first half of each tracking video, and run on the second with no tracker."""

import csv
import time
from pathlib import Path

import numpy as np

from benchmarks.common import DATA, table
from mgc_ros.ferns.detection.bootstrapping import train_detector
from mgc_ros.ferns.detection.model import ObjectModel
from mgc_ros.ferns.detection.samples import collect
from mgc_ros.ferns.detection.scanning import Detector
from mgc_ros.ferns.detection.settings import LearnSettings
from mgc_ros.ferns.tracking.boxes import Sighting, centred, overlap
from mgc_ros.ferns.tracking.target import follow
from mgc_ros.sources.video import read_video

TEST_STRIDE = 3  # neighbouring frames add time and little else
HIT = 0.5  # overlap with the true box


def load(folder: Path) -> tuple[list[np.ndarray], np.ndarray]:
    """The frames, and the true x, y, width and height in each: NaN where the target is absent."""
    with (folder / "truth.csv").open() as file:
        truth = [[float(row[key] or "nan") for key in ("x", "y", "width", "height")] for row in csv.DictReader(file)]
    images = list(read_video(next(path for path in folder.iterdir() if path.name != "truth.csv")))
    return images, np.array(truth)[: len(images)]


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


def tiled(images: list[np.ndarray]) -> np.ndarray:
    """640×480 filled with frames at their own size. Enlarging one would enlarge the object, and shorten the scan."""
    height, width = images[0].shape[:2]
    rows, columns = -(-480 // height), -(-640 // width)
    picks = np.linspace(0, len(images) - 1, rows * columns).astype(int).reshape(rows, columns)
    return np.vstack([np.hstack([images[index] for index in row]) for row in picks])[:480, :640].copy()


def main() -> None:
    results: dict[str, list[tuple[float, float]]] = {}
    speeds, names = [], []
    for folder in sorted((DATA / "tracking").iterdir()):
        images, truth = load(folder)
        half, settings = len(images) // 2, LearnSettings()
        sightings = (Sighting(tuple(box) if np.isfinite(box[0]) else None, 1.0) for box in truth[:half])
        true_samples = collect(zip(images[:half], sightings, strict=True))
        tracked = collect(follow(images[:half], truth[0], settings))
        start = time.process_time()
        model = ObjectModel.learn(tracked, settings)
        learning = time.process_time() - start
        detectors = {
            "boosted, from one box": model.detector,
            "boosted, from the true boxes": train_detector(true_samples, settings),
            "plain ferns, from the true boxes": train_detector(true_samples, settings, boosted=False),
            "as published, from the true boxes": train_detector(true_samples, LearnSettings(method="published")),
        }
        for name, detector in detectors.items():
            results.setdefault(name, []).append(accuracy(detector, images[half::TEST_STRIDE], truth[half::TEST_STRIDE]))
        frames = [tiled(images[half + offset :]) for offset in range(20)]
        start = time.process_time()
        list(model.detect(frames))
        milliseconds = 1e3 * (time.process_time() - start) / len(frames)
        speeds.append([folder.name, f"{model.detector.smallest:.0f}", f"{learning:.1f}", f"{milliseconds:.1f}"])
        names.append(folder.name)
    rows = [
        [name, *(f"{ap:.2f} / {f:.2f}" for ap, f in [*figures, np.mean(figures, axis=0)])]
        for name, figures in results.items()
    ]
    table("Detection in the unseen half: average precision / F", ["detector", *names, "mean"], rows)
    header = ["video", "smallest box, pixels", "CPU s to learn", "CPU ms a 640×480 frame, with views"]
    table("Speed of the detector", header, speeds)


if __name__ == "__main__":
    main()
