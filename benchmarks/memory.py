"""The memory: the open set, what `score` means, and its speed and size under load."""

import csv
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise, product
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks import memory_load
from benchmarks.common import DATA, score, table
from benchmarks.identity import leave_out
from mgc_ros.cli.output import write_csv
from mgc_ros.features.describer import Describer
from mgc_ros.ferns.patch import patch_of
from mgc_ros.identity.views import Views
from mgc_ros.memory.discovery import CropBatch, discover
from mgc_ros.memory.memory import Memory
from mgc_ros.records.scene import Crop
from mgc_ros.sources.crops import read_crops

SCORE_BANDS = (0, 0.5, 0.7, 0.9, 1)
Sample = tuple[dict[str, str], Crop]  # a row of the truth, and its crop


def samples_of(name: str) -> list[Sample]:
    with (DATA / name / "truth.csv").open() as file:
        truth = {row["sample"]: row for row in csv.DictReader(file)}
    return [(truth[sample], crop) for sample, crop in read_crops(DATA / name)]


def written(path: Path, samples: list[Sample], classes: Iterable[int]) -> Path:
    write_csv(
        path, ("sample", "class"), ((row["sample"], item) for (row, _), item in zip(samples, classes, strict=True))
    )
    return path


def sort(memory: Memory, samples: list[Sample]) -> tuple[np.ndarray, list[int]]:
    """What `mgc discover` does: the signatures, and each sample's class."""
    batch = CropBatch.of(memory, (crop for _, crop in samples))
    return batch.signatures, [label.class_id for label in discover(memory, batch)]


def open_set(out: Path, name: str, samples: list[Sample]) -> list[tuple[float, bool]]:
    """Learn the lowest height but for each third object, and show height 2. Gives each lone view's score and truth."""
    leave_out(name, out)
    known = [(row, crop) for row, crop in samples if row["height"] == "1" and row["identity"][-1] != "3"]
    shown = [(row, crop) for row, crop in samples if row["height"] == "2"]
    with Memory() as memory:
        stored, learned = sort(memory, known)
        memory.learning = False
        signatures, frozen = sort(memory, shown)
        lone = (Views(row[None], patch_of(crop)[None]) for row, (_, crop) in zip(signatures, shown, strict=True))
        matches = [memory.identifier.identify(views) for views in lone]
    if name == "turntable":
        distances = cdist(signatures, stored)
        nearest = np.where(distances.min(axis=1) <= Describer().reach, np.array(learned)[distances.argmin(axis=1)], -1)
        first, rows = written(out / "learned.csv", known, learned), []
        for method, labels in {
            "`mgc discover --freeze`": frozen,
            "One view alone, as in a track's first frame": [found.recognised for found in matches],
            "Nearest neighbour within reach": nearest,
        }.items():
            found = score("openset", DATA / name / "truth.csv", first, written(out / "frozen.csv", shown, labels))
            rows.append([method, found["known_right"], found["unseen_unknown"]])
        table("Open set on `turntable`", ["Method", "Known right", "Unseen called unknown"], rows)
    objects: dict[int, Counter[str]] = defaultdict(Counter)
    for (row, _), class_id in zip(known, learned, strict=True):
        objects[class_id][row["identity"]] += 1
    return [
        (found.score(found.likeliest), objects[found.likeliest].most_common(1)[0][0] == row["identity"])
        for (row, _), found in zip(shown, matches, strict=True)
        if found.log_odds
    ]


def reliability(sets: dict[str, np.ndarray]) -> None:
    rows = []
    for (name, outcomes), (low, high) in product(sets.items(), pairwise(SCORE_BANDS)):
        if len(band := outcomes[(outcomes[:, 0] > low) & (outcomes[:, 0] <= high)]):
            rows.append([name, f"{low} to {high}", len(band), *band.mean(axis=0).tolist()])
    table(
        "`score` of the nearest class, for lone views from a new height",
        ["Set", "Score", "Labels", "Mean score", "Share right"],
        rows,
    )


def main() -> None:
    sets = {name: samples_of(name) for name in ("turntable", "washington")}
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder)
        reliability({name: np.array(open_set(out, name, samples)) for name, samples in sets.items()})
    memory_load.main()


if __name__ == "__main__":
    main()
