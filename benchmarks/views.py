"""View clusters on the turntable, against k-means on pixels and on signatures with the same number of clusters."""

import csv
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans

from benchmarks.common import DATA, mgc, score, table
from mgc_ros.cli.output import write_csv
from mgc_ros.features.describer import Describer
from mgc_ros.features.settings import FeatureSettings
from mgc_ros.ferns.patch import patch_of
from mgc_ros.ferns.view_clusters.model import ViewModel, warm_up
from mgc_ros.sources.crops import read_crop

GROWTH = 1.2  # of a class between two trainings
NEGATIVE_STRIDE = 25


@dataclass(frozen=True, eq=False)
class TurntableObject:
    """One object's crops, by camera height and then in turning order."""

    identity: str
    samples: list[str]
    heights: np.ndarray
    patches: np.ndarray
    signatures: np.ndarray
    negatives: np.ndarray


Method = Callable[
    [TurntableObject, np.ndarray, int], np.ndarray
]  # the object, the rows to learn from, K → every row's view


def load(folder: Path) -> list[TurntableObject]:
    with (folder / "truth.csv").open() as file:
        rows = sorted(csv.DictReader(file), key=lambda row: (row["identity"], row["height"], int(row["step"])))
    describer = Describer(FeatureSettings())
    crops = (read_crop(folder / row["sample"]) for row in rows)
    patches, signatures = map(np.array, zip(*((patch_of(c), describer.signature(c)) for c in crops), strict=True))
    identities, samples, heights = (np.array([row[key] for row in rows]) for key in ("identity", "sample", "height"))
    objects = []
    for identity in np.unique(identities):
        own = identities == identity
        negatives = patches[~own][::NEGATIVE_STRIDE]
        objects.append(
            TurntableObject(identity, samples[own].tolist(), heights[own], patches[own], signatures[own], negatives)
        )
    return objects


def ferns(method: str) -> Method:
    def views(item: TurntableObject, rows: np.ndarray, count: int) -> np.ndarray:
        return ViewModel.train(item.patches[rows], item.negatives, method=method, clusters=count).assign(item.patches)

    return views


def k_means(field: str) -> Method:
    def views(item: TurntableObject, rows: np.ndarray, count: int) -> np.ndarray:
        points = getattr(item, field).reshape(len(item.samples), -1).astype(np.float32)
        return KMeans(count, n_init=10, random_state=0).fit(points[rows]).predict(points)

    return views


def scored(folder: Path, objects: list[TurntableObject], views: list[np.ndarray], scratch: Path) -> list[float]:
    rows = [
        (sample, item.identity, view)
        for item, own in zip(objects, views, strict=True)
        for sample, view in zip(item.samples, own, strict=True)
    ]
    write_csv(scratch / "views.csv", ("sample", "class", "view"), rows)
    return list(score("views", folder / "truth.csv", scratch / "views.csv").values())


def left_out(method: Method, item: TurntableObject, count: int, stride: int) -> tuple[np.ndarray, np.ndarray]:
    """Learn from one frame in `stride`.

    For each frame left out between two that were kept: did it get the view of either, and that of the nearer?
    """
    rows = np.arange(len(item.samples))
    views = method(item, rows[::stride], count)
    rows = rows[(rows % stride > 0) & (rows < rows[::stride][-1])]
    before = rows - rows % stride
    same_turn = item.heights[before] == item.heights[before + stride]
    rows, before = rows[same_turn], before[same_turn]
    after = before + stride
    nearer = np.where(rows - before <= after - rows, before, after)
    return (views[rows] == views[before]) | (views[rows] == views[after]), views[rows] == views[nearer]


def compare(folder: Path, objects: list[TurntableObject], scratch: Path) -> None:
    methods = {
        "ferns and pLSA": ferns("default"),
        "as published": ferns("published"),
        "k-means on pixels": k_means("patches"),
        "k-means on signatures": k_means("signatures"),
    }
    chosen = [len(ViewModel.train(item.patches, item.negatives).ids) for item in objects]
    rows = []
    for title, counts in {"4": [4] * len(objects), "8": [8] * len(objects), "chosen": chosen}.items():
        pairs = list(zip(objects, counts, strict=True))
        for name, method in methods.items():
            views = [method(item, np.arange(len(item.samples)), count) for item, count in pairs]
            halves, thirds = ([left_out(method, *pair, stride) for pair in pairs] for stride in (2, 3))
            agreement = [np.hstack(halves)[0].mean(), *np.hstack(thirds).mean(1)]
            rows.append([title, name, *scored(folder, objects, views, scratch), *agreement])
    header = ["K", "method", "unbroken", "views a turn", "left out 1/2", "left out 2/3", "2/3, nearer"]
    table(f"View clusters on {folder.name}, with the true classes", header, rows)


def grow(folder: Path, objects: list[TurntableObject], scratch: Path) -> None:
    """Retrain as a robot would while the object turns, and see what becomes of the frames already labelled."""
    same, refined, views = [], [], []
    for item in objects:
        seen = 4
        model = ViewModel.train(item.patches[:seen], item.negatives)
        while seen < len(item.patches):
            old, known, seen = model, item.patches[:seen], int(GROWTH * seen) + 1
            model = ViewModel.train(item.patches[:seen], item.negatives, previous=old, seed=seen)
            same += (model.assign(known) == old.assign(known)).tolist()
            refined += (model.assign(known) >= old.next_id).tolist()
        views.append(model.assign(item.patches))
    shares = [np.mean(same), np.mean(refined), 1 - np.mean(same) - np.mean(refined)]
    header = ["keep their id", "move to a new id", "move to another old id", "unbroken", "views a turn"]
    table(f"Retraining on {folder.name}", header, [[*shares, *scored(folder, objects, views, scratch)]])


def speed(objects: list[TurntableObject]) -> None:
    def cpu(job: Callable[[], object], repeats: int) -> float:
        start = time.process_time()
        for _ in range(repeats):
            job()
        return (time.process_time() - start) / repeats

    item = objects[3]
    many = np.concatenate([other.patches for other in objects[3:13]])
    model = ViewModel.train(item.patches, item.negatives)
    rows = [
        [f"train on {len(patches)} patches", 1e3 * cpu(lambda own=patches: ViewModel.train(own, item.negatives), 10)]
        for patches in (item.patches[::4], item.patches, many)
    ]
    rows.append(["assign one patch", 1e3 * cpu(lambda: model.assign(item.patches[:1], [0]), 2000)])
    table("Speed of view clusters", ["job", "CPU ms"], rows)


def main() -> None:
    warm_up()
    folder = DATA / "turntable"
    objects = load(folder)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        compare(folder, objects, scratch)
        grow(folder, objects, scratch)
        mgc("discover", folder, "--out", scratch)
        found = score("views", folder / "truth.csv", scratch / "labels.csv")
        table("Views through `mgc discover`, with its own classes", ["unbroken", "views a turn"], [[*found.values()]])
    speed(objects)


if __name__ == "__main__":
    main()
