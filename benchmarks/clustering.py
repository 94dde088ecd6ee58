"""Manifold growing against the clusterers that a user could pick instead, and the speed of CEMD."""

import csv
import sys
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from numba import njit
from scipy.sparse.csgraph import connected_components
from sklearn.cluster import HDBSCAN, AgglomerativeClustering, SpectralClustering
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score, pairwise_distances
from sklearn.neighbors import kneighbors_graph

from benchmarks.common import DATA, table, timed
from mgc_ros import CEMD, ManifoldGrowing
from mgc_ros.clustering.neighbour_graph import Space
from mgc_ros.features.describer import Describer
from mgc_ros.features.settings import FeatureSettings
from mgc_ros.records.scene import Crop
from mgc_ros.sources.crops import read_crops

sys.path.append(str(Path(__file__).parents[1] / "test" / "helpers"))
import literal_thesis
import shapes

LAST_SHARES = (0.004, 0.008, 0.015, 0.03, 0.045)  # fed one at a time; they span the shares that trigger reclustering
THESIS_VIEWS = 7019
UNSEEN_SEEDS = range(100, 103)  # used for no tuning
Labelled = tuple[str, np.ndarray, np.ndarray, float | None]  # name, points, truth, reach


def identities(folder: Path) -> dict[str, str]:
    with (folder / "truth.csv").open(newline="") as file:
        return {row["sample"]: row["identity"] for row in csv.DictReader(file)}


def describe(crops: list[Crop], method: str) -> np.ndarray:
    describer = Describer(FeatureSettings(method))
    return np.array([describer.signature(crop) for crop in crops])


def point_sets() -> Iterator[Labelled]:
    for file in [DATA / "coil20" / "pixels.npy", *sorted(DATA.glob("manifolds/*/points_100d.npy"))]:
        yield file.parent.name, np.load(file).astype(np.float32), np.array([*identities(file.parent).values()]), None


def mutual_components(points: np.ndarray) -> Iterator[np.ndarray]:
    rows = np.argsort(pairwise_distances(points), axis=1)
    for k in (2, 3, 4, 5, 7, 10, 15, 20, 30):
        graph = np.zeros(rows.shape, bool)
        np.put_along_axis(graph, rows[:, : k + 1], True, axis=1)
        yield connected_components(graph & graph.T, directed=False)[1]


def best(truth: np.ndarray, *found: np.ndarray) -> str:
    """Each noise point is a class of its own."""
    candidates = [np.where(labels < 0, -1 - np.arange(len(labels)), labels) for labels in found]
    labels = max(candidates, key=partial(adjusted_rand_score, truth))
    nmi, ari = normalized_mutual_info_score(truth, labels), adjusted_rand_score(truth, labels)
    return f"{nmi:.3f} / {ari:.2f} ({len(set(labels))})"


def spectral(classes: int) -> SpectralClustering:
    return SpectralClustering(classes, affinity="nearest_neighbors", random_state=0)


def accuracy(sets: list[Labelled]) -> None:
    rows = []
    for name, points, truth, reach in sets:
        classes = len(set(truth))
        found = [
            [ManifoldGrowing(reach=reach).fit_predict(points)],
            [ManifoldGrowing("published").fit_predict(points)],
            [HDBSCAN(size, algorithm="brute").fit_predict(points) for size in (5, 15)],
            mutual_components(points),
            [spectral(classes).fit_predict(points)],
            [AgglomerativeClustering(classes, linkage="average").fit_predict(points)],
        ]
        rows.append([f"`{name}` ({classes})", *(best(truth, *labels) for labels in found)])
    peers = ["HDBSCAN, best of 2", "Mutual k-NN, best k", "Spectral, told", "Average linkage, told"]
    table("NMI / ARI (classes)", ["Data", "Default", "Published", *peers], rows)


def generated() -> None:
    rows = []
    for name, family in (("Curves", shapes.CURVES), ("Surfaces", shapes.SURFACES)):
        sets = [shape(np.random.default_rng(seed)) for shape in family for seed in UNSEEN_SEEDS]
        scores = [adjusted_rand_score(truth, ManifoldGrowing().fit_predict(points)) for points, truth in sets]
        rows.append([name, len(scores), float(np.median(scores)), min(scores)])
    table("Fresh generated sets", ["Sets", "Count", "Median ARI", "Worst ARI"], rows)


def online(sets: list[Labelled]) -> None:
    rows = []
    for name, points, truth, reach in sets:
        row = [f"`{name}`", normalized_mutual_info_score(truth, ManifoldGrowing(reach=reach).fit_predict(points))]
        for order in (np.random.default_rng(0).permutation(len(points)), np.argsort(truth, kind="stable")):
            scores = []
            for share in LAST_SHARES:
                grown = len(points) - int(share * len(points))
                model = ManifoldGrowing(reach=reach).fit(points[order[:grown]])
                for point in points[order[grown:], None]:
                    model.partial_fit(point)
                scores.append(normalized_mutual_info_score(truth[order], model.labels_))
            row.append(min(scores))
        rows.append(row)
    table("Worst NMI, with the last views fed one at a time", ["Data", "Batch", "Shuffled", "Object by object"], rows)


def more_objects(signatures: np.ndarray, count: int) -> np.ndarray:
    """Each copy of the real signatures has its columns shuffled, and so stands for other objects."""
    rng = np.random.default_rng(0)
    copies = [signatures[:, rng.permutation(signatures.shape[1])] for _ in range(-(-count // len(signatures)))]
    return np.vstack(copies)[:count]


def seconds(job: Callable[[], object], repeats: int = 1) -> float:
    return min(timed(job)[1] for _ in range(repeats))


def label_one_more(model: ManifoldGrowing, point: np.ndarray) -> int:
    return model.partial_fit(point).labels_[-1]


def speed(signatures: np.ndarray) -> None:
    points = more_objects(signatures, 7000)
    peers = {
        "Manifold growing": (ManifoldGrowing(reach=1.0), 3),
        "Spectral clustering": (spectral(60), 3),
        "HDBSCAN, brute force": (HDBSCAN(algorithm="brute"), 1),
        "A 10-NN graph alone": (None, 3),
    }
    rows = [
        [name, seconds(partial(model.fit, points) if model else partial(kneighbors_graph, points, 10), repeats)]
        for name, (model, repeats) in peers.items()
    ]
    table("7,000 signatures", ["Method", "Seconds"], rows)
    rows = []
    for count in (1000, 7000, 70_000):
        points, model = more_objects(signatures, count + 9), ManifoldGrowing(reach=1.0)
        fit = seconds(partial(model.fit, points[:count]), 2)
        adding = np.median([seconds(partial(label_one_more, model, point)) for point in points[count:, None]])
        tracemalloc.start()
        model.fit(points)
        rows.append([f"{count:,}", fit, tracemalloc.get_traced_memory()[1] >> 20, 1000 * float(adding)])
        tracemalloc.stop()
    table("Growth with size", ["Signatures", "`fit`, seconds", "Peak MB", "`partial_fit`, ms a view"], rows)


def cemd(crops: list[Crop], identity: np.ndarray) -> None:
    swapped = [replace(crop, colour=np.ascontiguousarray(crop.colour[..., ::-1])) for crop in crops]
    signatures, describing = timed(partial(describe, list(islice(cycle(crops + swapped), THESIS_VIEWS)), "published"))
    greedy, exact = CEMD().fit(signatures), CEMD(exact=True).fit(signatures)
    ones, others = signatures[:3200:80], signatures[7:3200:80]
    scan, edges = njit(literal_thesis.algorithm_3), literal_thesis.sorted_edges(greedy.ground_)
    kept = [rows.take(greedy.bins_, axis=1).astype(float) for rows in (ones, others)]
    jobs = {
        "Scan of presorted edges": (lambda: [scan(*pair, *edges) for pair in zip(*kept, strict=True)], 40, 5),
        "Greedy, a pair at a time": (lambda: list(map(greedy, ones, others)), 40, 5),
        "Greedy, many pairs": (lambda: greedy.pairwise(ones, others).diagonal(), 1600, 5),
        "Exact": (lambda: list(map(exact, ones[:5], others)), 5, 2),
    }
    values = [np.array(job()) for job, _, _ in jobs.values()]
    rows = [
        [name, f"{1e6 * seconds(job, repeats) / pairs:,.0f}", f"{np.mean(value / values[0][: len(value)]):.6f}"]
        for (name, (job, pairs, repeats)), value in zip(jobs.items(), values, strict=True)
    ]
    table(f"CEMD at {len(greedy.bins_):,} bins", ["Method", "µs a pair", "Value against the scan's"], rows)

    sample = signatures[: len(crops)]
    found = {metric: Space(sample, metric).neighbours(10).rows for metric in ("euclidean", "l1", "cemd")}
    precision = [float(np.mean(identity[rows] == identity[:, None])) for rows in found.values()]
    table("Share of the 10 nearest published signatures that are the same object", list(found), [precision])
    truth = np.sort(greedy.pairwise(sample[::200], sample), axis=1)[:, 10:11]
    recall = float(np.mean(greedy.neighbours(sample, 10)[1][::200] <= truth * 1.0001))
    ManifoldGrowing("published", metric="cemd").fit(sample[:50])  # compilation is not timed
    growing = seconds(partial(ManifoldGrowing("published", metric="cemd").fit, signatures))
    header = ["Features, s", "CEMD and growth, s", "Total, s", "Shortlist's recall of the 10 nearest"]
    table(f"The thesis's job: {THESIS_VIEWS:,} views", header, [[describing, growing, describing + growing, recall]])


def main() -> None:
    warnings.simplefilter("ignore")  # the peers warn of graphs that are not connected
    sets, crops = [], []
    for name in ("turntable", "washington"):
        truth, found = identities(DATA / name), dict(read_crops(DATA / name))
        signatures = describe(list(found.values()), "default")
        sets.append(
            (name, signatures, np.array([truth[sample] for sample in found]), Describer(FeatureSettings()).reach)
        )
        crops += found.values()
    sets += point_sets()
    accuracy(sets)
    generated()
    online(sets[:4])
    speed(np.vstack([points for _, points, _, _ in sets[:2]]))
    describe(crops[:1], "published")  # compilation is not timed
    cemd(crops, np.concatenate([np.char.add(name, truth) for name, _, truth, _ in sets[:2]]))


if __name__ == "__main__":
    main()
