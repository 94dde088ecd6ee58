"""The fern tracker: one box against OpenCV's trackers, and every object of real and simulated tables.

Given the folder that fitting/tracker.py filled, each real recording is tracked with the fit that left it out.
"""

import csv
import json
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment
from threadpoolctl import threadpool_limits

from benchmarks import labelled_scenes
from benchmarks.common import DATA, score, table
from mgc_ros.cli.output import write_csv
from mgc_ros.features.describer import Describer
from mgc_ros.ferns.tracking.association.weights import WEIGHTS
from mgc_ros.ferns.tracking.settings import TargetSettings, TrackerSettings
from mgc_ros.ferns.tracking.target import follow
from mgc_ros.ferns.tracking.tracker import Tracker, warm_up
from mgc_ros.records.frame import Frame
from mgc_ros.records.scene import Scene
from mgc_ros.records.tracks import Track
from mgc_ros.segmentation.segmenter import Segmenter
from mgc_ros.segmentation.settings import SegmentationSettings
from mgc_ros.sources.recording import open_recording
from mgc_ros.sources.simulator.render import Shot
from mgc_ros.sources.simulator.scenarios import crossing, demo, random_table
from mgc_ros.sources.video import read_video

Follow = Callable[[list[np.ndarray], Sequence[float]], Iterator[Sequence[float] | None]]
BOX = ("x", "y", "width", "height")
METHODS = ("default", "published")
VISIT_FRAMES, MIXED_ROWS = 30, 5  # as in parade.py and score.py
VISIBLE = 300  # pixels of a simulated thing, for it to count as present


def ours(method: str, images: list[np.ndarray], box: Sequence[float]) -> Iterator[Sequence[float] | None]:
    return (sighting.box for _, sighting in follow(images, box, TargetSettings(method=method)))


def opencv(create: Callable, images: list[np.ndarray], box: Sequence[float]) -> Iterator[Sequence[float] | None]:
    tracker = create()
    tracker.init(images[0], tuple(map(round, box)))
    yield box
    for image in images[1:]:
        found, box = tracker.update(image)
        yield box if found else None


def one_box(out: Path) -> None:
    trackers: dict[str, Follow] = {f"mgc_ros, {method}": partial(ours, method) for method in METHODS}
    if hasattr(cv2, "legacy"):
        trackers["OpenCV CSRT"] = partial(opencv, cv2.TrackerCSRT_create)
        trackers["OpenCV TLD"] = partial(opencv, cv2.legacy.TrackerTLD_create)
    else:
        print("\nCSRT and TLD are left out: they need opencv-contrib-python-headless.")
    folders = sorted(path.parent for path in DATA.glob("tracking/*/truth.csv"))
    results: dict[str, list[tuple[float, float, float]]] = {name: [] for name in trackers}
    for folder in folders:
        images = list(read_video(next(path for path in folder.iterdir() if path.name != "truth.csv")))
        first = next(csv.DictReader((folder / "truth.csv").read_text().splitlines()))
        for name, run in trackers.items():
            start = time.process_time()
            boxes = list(run(images, [float(first[key]) for key in BOX]))
            milliseconds = 1000 * (time.process_time() - start) / len(images)
            write_csv(out, ("frame", *BOX), [(index, *box) for index, box in enumerate(boxes) if box])
            scores = score("track", folder / "truth.csv", out)
            results[name].append((scores["auc"], scores["f"], milliseconds))
    rows = [
        (name, *np.mean(videos, axis=0).tolist(), *(f"{auc:.2f} / {f:.2f}" for auc, f, _ in videos))
        for name, videos in results.items()
    ]
    table("One box", ("Tracker", "AUC", "F", "CPU ms a frame", *(folder.name for folder in folders)), rows)


def segmented(frames: Iterable[Frame]) -> list[Scene]:
    return list(map(Segmenter(SegmentationSettings()).segment, frames))


def leave_out(name: str) -> None:
    for folder in sys.argv[1:]:
        fitted = json.loads(Path(folder, f"{name}.json").read_text())
        WEIGHTS.update({key: np.array(values) for key, values in fitted.items()})


def tracked(scenes: list[Scene], method: str) -> tuple[list[tuple[Track, ...]], float]:
    """Each scene's tracks, and the milliseconds a frame."""
    observations = list(map(Describer().observe, scenes))
    tracker, start = Tracker(TrackerSettings(method=method)), time.process_time()
    tracks = [tracking.tracks for tracking in map(tracker.update, scenes, observations)]
    return tracks, 1000 * (time.process_time() - start) / len(scenes)


def parades() -> None:
    """Each parade as it is, and without its empty frames, so that one object becomes another from frame to frame."""
    rows, describer = [], Describer()
    for name in labelled_scenes.PARADES:
        leave_out(name)
        runs = {gap: (Tracker(), defaultdict[int, Counter[str]](Counter)) for gap in ("one second", "none")}
        for index, (scene, names) in enumerate(labelled_scenes.real(name)):
            observations = describer.observe(scene)
            for gap, (tracker, shown) in runs.items():
                if gap != "none" or index % (2 * VISIT_FRAMES) < VISIT_FRAMES:
                    for track, thing in zip(tracker.update(scene, observations).tracks, names, strict=True):
                        shown[track.id].update([thing] if thing else [])
        for gap, (_, shown) in runs.items():
            things = [sorted(thing for thing, n in counts.items() if n >= MIXED_ROWS) for counts in shown.values()]
            mixed = [" + ".join(some) for some in things if len(some) > 1]
            rows.append((name, gap, sum(map(bool, things)), ", ".join(mixed) or "none"))
    table("Parades", ("Set", "Gap", f"Tracks of {MIXED_ROWS} frames or more", "Mixed tracks"), rows)


def idf1(shots: list[Shot], scenes: list[Scene], tracks: list[tuple[Track, ...]]) -> float:
    """A track shows a thing where their masks overlap by over half. Missed and false segments count against it."""
    together: Counter[tuple[int, int]] = Counter()
    total = 0
    for shot, scene, found in zip(shots, scenes, tracks, strict=True):
        areas = np.bincount(shot.truth.ravel())
        total += int((areas[1:] >= VISIBLE).sum()) + len(found)
        for track in found:
            shared = np.bincount(shot.truth[scene.labels == track.segment.label], minlength=len(areas))
            for identity in np.flatnonzero((2 * shared > areas + shared.sum() - shared) & (areas >= VISIBLE)):
                together[identity, track.id] += identity > 0
    counts = np.zeros(np.max(list(together), axis=0) + 1)
    counts[tuple(zip(*together, strict=True))] = list(together.values())
    return float(2 * counts[linear_sum_assignment(counts, maximize=True)].sum() / total)


def simulated() -> None:
    scenarios = {f"crossing, seed {seed}": crossing(seed) for seed in (11, 12, 13)}
    scenarios |= {"demo": demo(11, 150), "eight still objects": random_table(11, 8, 60)}
    rows = []
    for name, scenario in scenarios.items():
        shots = list(scenario)
        scenes = segmented(shot.frame for shot in shots)
        runs = [tracked(scenes, method) for method in METHODS]
        rows.append((name, *(cell for tracks, cost in runs for cell in (idf1(shots, scenes, tracks), cost))))
    table("Every object, simulated", ("Scene", "IDF1", "CPU ms a frame", "Published: IDF1", "CPU ms a frame"), rows)


def real(out: Path) -> None:
    leave_out("table_1")
    scenes, rows = segmented(open_recording(DATA / "table_1")), []
    for method in METHODS:
        tracks, cost = tracked(scenes, method)
        found = [(s.frame.name, t.id, *t.segment.box) for s, some in zip(scenes, tracks, strict=True) for t in some]
        write_csv(out, ("frame", "track", *BOX), found)
        scores = score("detections", DATA / "table_1" / "truth.csv", out)
        rows.append((method, scores["recall"], int(scores["track_switches"]), len(found) / len(scenes), cost))
    table("Every object, table_1", ("Method", "Recall", "Track switches", "Tracks a frame", "CPU ms a frame"), rows)


def main() -> None:
    cv2.setNumThreads(1)
    threadpool_limits(1)
    warm_up(TrackerSettings())
    with tempfile.TemporaryDirectory() as folder:
        simulated()
        real(Path(folder, "tracks.csv"))
        parades()
        one_box(Path(folder, "boxes.csv"))


if __name__ == "__main__":
    main()
