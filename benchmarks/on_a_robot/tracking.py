"""The tracker on every object of real and simulated tables, with each real set left out of its fit."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.common import DATA, QUICK, few_if_quick
from benchmarks.inputs.scenes import PARADES, real
from benchmarks.scoring import BOX, score_rows
from benchmarks.tables import LEFT_OUT, LIVE, REAL, SIMULATED, Part, Table
from fitting.tracker import left_out_fits
from mgc_ros.features.describer import Describer
from mgc_ros.ferns.tracking.association.weights import WEIGHTS
from mgc_ros.ferns.tracking.settings import TrackerSettings
from mgc_ros.ferns.tracking.tracker import Tracker
from mgc_ros.records.scene import Scene
from mgc_ros.records.tracks import Track
from mgc_ros.segmentation.segmenter import Segmenter
from mgc_ros.sources.recording import open_recording
from mgc_ros.sources.simulator.render import Shot
from mgc_ros.sources.simulator.scenarios import crossing

METHODS = ("default", "published")
VISIT_FRAMES, MIXED_FRAMES = 30, 5  # as in parade.py and score.py
VISIBLE = 300  # pixels of a simulated thing, for it to count as present
CROSSING_SEEDS = (11, 12, 13)
QUICK_FRAMES = 10


def leave_out(name: str) -> None:
    if not QUICK:
        WEIGHTS.update(left_out_fits()[name])


def tracked(scenes: list[Scene], method: str) -> list[tuple[Track, ...]]:
    tracker, describer = Tracker(TrackerSettings(method=method)), Describer()
    return [tracker.update(scene, describer.observe(scene)).tracks for scene in scenes]


def mixed_tracks(name: str) -> list[str]:
    """For each method, on a parade without its empty frames, in which one object becomes another at once."""
    leave_out(name)
    describer = Describer()
    runs = [(Tracker(TrackerSettings(method=method)), defaultdict[int, Counter[str]](Counter)) for method in METHODS]
    for index, (scene, names) in enumerate(islice(real(name), QUICK_FRAMES if QUICK else None)):
        if index % (2 * VISIT_FRAMES) < VISIT_FRAMES:
            observations = describer.observe(scene)
            for tracker, shown in runs:
                for track, thing in zip(tracker.update(scene, observations).tracks, names, strict=True):
                    shown[track.id].update([thing] if thing else [])
    things = ([sum(n >= MIXED_FRAMES for n in counts.values()) for counts in shown.values()] for _, shown in runs)
    return [f"{sum(count > 1 for count in counts)} of {np.count_nonzero(counts)}" for counts in things]


def switches() -> Iterator[int]:
    leave_out("table_1")
    scenes = list(map(Segmenter().segment, few_if_quick(open_recording(DATA / "table_1"), QUICK_FRAMES)))
    for method in METHODS:
        found = zip(scenes, tracked(scenes, method), strict=True)
        rows = [(scene.frame.name, track.id, *track.segment.box) for scene, tracks in found for track in tracks]
        yield score_rows("detections", DATA / "table_1" / "truth.csv", ("frame", "track", *BOX), rows)["track_switches"]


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


def crossings(seed: int) -> list[float]:
    shots = few_if_quick(crossing(seed), QUICK_FRAMES)
    scenes = list(map(Segmenter().segment, (shot.frame for shot in shots)))
    return [idf1(shots, scenes, tracked(scenes, method)) for method in METHODS]


def measure() -> Iterator[Part]:
    yield f"""Here the parades have no empty frames, so one object takes another's place at once. A mixed track covers
    two objects for {MIXED_FRAMES} frames or more each. IDF1 is 1 if each thing has one track throughout."""
    rows = [
        ["Simulated crossings and a hand", "IDF1", *np.mean([*map(crossings, few_if_quick(CROSSING_SEEDS))], axis=0)]
    ]
    rows.append(["Real: `table_1`", "Track switches", *map(int, switches())])
    rows += [[f"Real: parade of `{name}`", "Mixed tracks", *mixed_tracks(name)] for name in few_if_quick(PARADES[::-1])]
    yield Table(REAL | SIMULATED | LIVE | LEFT_OUT, ["Input", "Measure", "Default", "Published"], rows)
