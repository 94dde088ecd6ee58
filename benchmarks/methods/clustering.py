"""Manifold growing beside the clusterers that a user could pick instead."""

import warnings
from collections.abc import Iterable, Iterator

import numpy as np
from scipy.sparse.csgraph import connected_components
from sklearn.cluster import HDBSCAN, AgglomerativeClustering, SpectralClustering
from sklearn.metrics import pairwise_distances

from benchmarks.common import DATA, QUICK, TEST_HELPERS, few_if_quick, module_in, read_rows
from benchmarks.inputs.crops import signatures_of, turntable_crops
from benchmarks.scoring import agreement
from benchmarks.tables import FITTED, LEFT_OUT, REAL, SIMULATED, WITH_HINDSIGHT, Part, Table
from mgc_ros import ManifoldGrowing
from mgc_ros.features.describer import Describer

UNSEEN_SEEDS = range(100, 103)  # used for no tuning


def point_sets() -> Iterator[tuple[str, np.ndarray, np.ndarray, float | None]]:
    """Each one's title, points, true classes, and the reach that growth is given."""
    for name in "turntable", "washington":
        crops, objects, _ = turntable_crops(name, 10 if QUICK else 1)
        yield f"Real `{name}`", signatures_of(crops), objects, Describer().reach
    for file in [DATA / "coil20" / "pixels.npy", *sorted(DATA.glob("manifolds/*/points_100d.npy"))]:
        truth = np.array([row["identity"] for row in read_rows(file.with_name("truth.csv"))])
        title = f"{'Real' if file.stem == 'pixels' else 'Simulated'} `{file.parent.name}`"
        yield title, np.load(file).astype(np.float32), truth, None


def mutual_components(points: np.ndarray) -> Iterator[np.ndarray]:
    rows = np.argsort(pairwise_distances(points), axis=1)
    for k in (2, 3, 4, 5, 7, 10, 15, 20, 30):
        graph = np.zeros(rows.shape, bool)
        np.put_along_axis(graph, rows[:, : k + 1], True, axis=1)
        yield connected_components(graph & graph.T, directed=False)[1]


def spectral(classes: int) -> SpectralClustering:
    return SpectralClustering(classes, affinity="nearest_neighbors", random_state=0)


def best_ari(truth: np.ndarray, found: Iterable[np.ndarray]) -> float:
    return max(agreement(truth, labels)["ari"] for labels in found)


def beside_peers() -> Table:
    rows = []
    for title, points, truth, reach in few_if_quick(point_sets()):
        classes = len(set(truth))
        found = [
            [ManifoldGrowing(reach=reach).fit_predict(points)],
            [ManifoldGrowing("published").fit_predict(points)],
            [HDBSCAN(size, algorithm="brute").fit_predict(points) for size in (5, 15)],
            mutual_components(points),
            [spectral(classes).fit_predict(points)],
            [AgglomerativeClustering(classes, linkage="average").fit_predict(points)],
        ]
        rows.append([title, *(f"{best_ari(truth, labels):.2f}".replace("-0.00", "0.00") for labels in found)])
    peers = ["HDBSCAN, best of 2", "Mutual k-NN, best k", "Spectral, told", "Average linkage, told"]
    return Table(REAL | SIMULATED | WITH_HINDSIGHT | FITTED, ["Set", "Default", "Published", *peers], rows)


def fresh_shapes() -> Table:
    shapes, rows = module_in(TEST_HELPERS, "shapes"), []
    for name, family in ("Curves", shapes.CURVES), ("Surfaces", shapes.SURFACES):
        sets = few_if_quick(shape(np.random.default_rng(seed)) for shape in family for seed in UNSEEN_SEEDS)
        scores = [best_ari(truth, [ManifoldGrowing().fit_predict(points)]) for points, truth in sets]
        rows.append([name, len(scores), np.median(scores), min(scores)])
    return Table(SIMULATED | WITH_HINDSIGHT | LEFT_OUT, ["Shapes", "Sets", "Median ARI", "Worst"], rows)


def measure() -> Iterator[Part]:
    warnings.simplefilter("ignore")  # the peers warn of graphs that are not connected
    yield """The ARI of `ManifoldGrowing` alone, without the same-object model. All methods get the same rows:
    signatures for the first two sets, where growth is also given their reach; pixels for `coil20`; and 100 dimensions
    for the rest. "Told" means told the number of classes."""
    yield beside_peers()
    yield "The default on other shapes, with seeds that no tuning used:"
    yield fresh_shapes()
