"""View clusters on the turntable, against k-means on pixels and on signatures with the same number of clusters."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans

from benchmarks.common import DATA, few_if_quick
from benchmarks.inputs.crops import in_turning_order, signatures_of, turntable_crops
from benchmarks.scoring import score_rows
from benchmarks.tables import FITTED, REAL, WITH_HINDSIGHT, Part, Table
from mgc_ros.ferns.patch import patch_of
from mgc_ros.ferns.view_clusters.model import ViewModel

SET, NEGATIVE_STRIDE = "turntable", 25
STRIDE = 3  # one frame in so many is learned from, and the others are held back


@dataclass(frozen=True, eq=False)
class TurntableObject:
    """One object's crops, by camera height and then in turning order."""

    identity: str
    samples: list[str]
    heights: np.ndarray
    patches: np.ndarray
    signatures: np.ndarray
    negatives: np.ndarray


# From the object, the rows to learn from and the number of clusters, to every row's view cluster.
Method = Callable[[TurntableObject, np.ndarray, int], np.ndarray]


def load() -> list[TurntableObject]:
    crops, identities, heights = turntable_crops(SET)
    patches, signatures = np.array([patch_of(crop) for crop in crops]), signatures_of(crops)
    samples = np.array([row["sample"] for row in in_turning_order(SET)])
    objects = []
    for identity in few_if_quick(np.unique(identities)):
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


def arcs(method: Method, counted: list[tuple[TurntableObject, int]]) -> list[object]:
    rows = [
        (sample, item.identity, view)
        for item, count in counted
        for sample, view in zip(item.samples, method(item, np.arange(len(item.samples)), count), strict=True)
    ]
    scores = score_rows("views", DATA / SET / "truth.csv", ("sample", "class", "view"), rows)
    return [scores["unbroken"], f"{scores['views_per_turn']:.1f}"]


def held_back(method: Method, item: TurntableObject, count: int) -> np.ndarray:
    """For each frame between two that were learned from: did it get the view cluster of the nearer?"""
    rows = np.arange(len(item.samples))
    views = method(item, rows[::STRIDE], count)
    rows = rows[(rows % STRIDE > 0) & (rows < rows[::STRIDE][-1])]
    before = rows - rows % STRIDE
    nearer = np.where(2 * (rows - before) <= STRIDE, before, before + STRIDE)
    return (views[rows] == views[nearer])[item.heights[before] == item.heights[before + STRIDE]]


def measure() -> Iterator[Part]:
    yield f"""Each object of `{SET}` with its true class. Every method is given the number of clusters that the default
    chose. "Unbroken" is 1 if every cluster is one arc of a turn. "Held back" learns from one frame in {STRIDE}, and is
    the share of the others that get the cluster of their nearest learned frame. A hundredth there is within chance."""
    counted = [(item, len(ViewModel.train(item.patches, item.negatives).ids)) for item in load()]
    rows = [
        [name, *arcs(method, counted), np.hstack([held_back(method, *pair) for pair in counted]).mean()]
        for name, method in {
            "Default": ferns("default"),
            "Published": ferns("published"),
            "k-means on pixels": k_means("patches"),
            "k-means on signatures": k_means("signatures"),
        }.items()
    ]
    yield Table(REAL | WITH_HINDSIGHT | FITTED, ["Method", "Unbroken", "Clusters a turn", "Held back"], rows)
