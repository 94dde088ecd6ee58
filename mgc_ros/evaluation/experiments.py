"""The experiments of the thesis's chapter 4. A figure is NaN if the set is too small to give it."""

import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import confusion_matrix, pairwise_distances_argmin

from mgc_ros.clustering.manifolds import Manifolds
from mgc_ros.clustering.settings import ClusteringSettings
from mgc_ros.evaluation import measures
from mgc_ros.evaluation.dataset import LabelledSet
from mgc_ros.evaluation.measures import Fold, agreement, neighbours, one_label_each, vote
from mgc_ros.features.describer import Describer
from mgc_ros.features.settings import FeatureSettings

STATIC_BRANCHES = 2  # as in table 4.3
SCORES = ("Clusters", "Purity", "NMI", "ARI")


@dataclass(frozen=True)
class ResultTable:
    """One experiment's figures. `str` formats them for a terminal."""

    title: str
    columns: tuple[str, ...]
    rows: dict[str, list[Any]]

    def as_dict(self) -> dict[str, dict[str, Any]]:
        """Row → column → value, with None for what could not be measured."""
        return {
            name: {column: None if math.isnan(cell) else cell for column, cell in zip(self.columns, row, strict=True)}
            for name, row in self.rows.items()
        }

    def __str__(self) -> str:
        first = max(map(len, self.rows))
        lines = [self.title, " " * first + "".join(f"  {column:>6}" for column in self.columns)]
        for name, row in self.as_dict().items():
            cells = {k: "n/a" if v is None else f"{v:.3f}" if isinstance(v, float) else str(v) for k, v in row.items()}
            lines.append(name.ljust(first) + "".join(f"  {text:>{max(len(k), 6)}}" for k, text in cells.items()))
        return "\n".join(lines)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What `evaluate` returns. `tables` has the keys that docs/cli.md lists."""

    tables: dict[str, ResultTable]
    objects: list[str]
    confusion: np.ndarray  # (objects, objects) view counts: rows are true, columns their class's commonest object


def evaluate(
    crops: LabelledSet | Path | str,
    features: FeatureSettings | None = None,
    clustering: ClusteringSettings | None = None,
    progress: Callable[[list[str]], Iterable[str]] = iter,
) -> Evaluation:
    """Run every experiment, and return the result tables and the confusion matrix.

    Parameters:
        crops: crops in folders named by object, or with Washington's file names; or a set that has been read.
        features: how to describe the crops of a folder.
        clustering: how to cluster them; by default, with the same method as the signatures.
        progress: wraps the list of experiment names, as `tqdm` does.
    """
    data = crops if isinstance(crops, LabelledSet) else LabelledSet.read(crops, features)
    settings = clustering or ClusteringSettings(method="published" if "vfh" in data.blocks else "default")
    classes = grow(data.vectors, settings)
    jobs: dict[str, Callable[[], ResultTable]] = {
        "blocks": lambda: block_accuracy(data, settings),
        "discovery": lambda: discovery(data, classes, settings),
        "branching": lambda: distance_and_branching(data, settings),
        "unseen_viewpoint": lambda: unseen_viewpoint(data, settings),
        "unseen_instance": lambda: unseen_instance(data, settings),
    }
    tables = {name: jobs[name]() for name in progress(list(jobs))}
    confusion = confusion_matrix(data.identities, one_label_each(classes, data.identities))
    return Evaluation(tables, np.unique(data.identities).tolist(), confusion)


def grow(vectors: np.ndarray, settings: ClusteringSettings) -> np.ndarray:
    """Each row's class, numbered from 0 with no gaps."""
    return Manifolds(vectors, settings, Describer(FeatureSettings(settings.method)).reach).labels


def block_accuracy(data: LabelledSet, settings: ClusteringSettings) -> ResultTable:
    """Table 4.1: what a supervised classifier makes of each block."""
    blocks = dict(data.blocks)
    if data.embeddings is not None:
        blocks["embedding"] = slice(data.signatures.shape[1], None)
    blocks["all"] = slice(None)
    rows: dict[str, list[Any]] = {name: [] for name in blocks}
    for folds, truth in ((measures.unseen_objects, "categories"), (measures.unseen_heights, "identities")):
        hits = defaultdict(list)
        for train, test in folds(data):
            for name, block in blocks.items():
                near = neighbours(train.vectors[:, block], test.vectors[:, block], _metric(settings))
                hits[name].append(vote(getattr(train, truth)[near]) == getattr(test, truth))
        for name in blocks:
            rows[name].append(_share(hits[name]))
    return ResultTable(
        "k-NN accuracy of each block", ("Category of an unseen object", "Object from an unseen height"), rows
    )


def discovery(data: LabelledSet, classes: np.ndarray, settings: ClusteringSettings) -> ResultTable:
    """Table 4.2, on every object."""
    rows = {"Manifold growing": agreement(data.identities, classes)}
    counts = {"as many clusters": classes.max() + 1, "told the true count": len(np.unique(data.identities))}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # identical views: the table shows the clusters found
        for name, count in counts.items():
            found = KMeans(count, n_init=3, random_state=settings.seed).fit_predict(data.vectors)
            rows[f"k-means, {name}"] = agreement(data.identities, found)
    rows["Kinds, against categories"] = agreement(data.categories, measures.kinds_of(data, classes))
    return ResultTable("Discovery, against the objects", SCORES, rows)


def distance_and_branching(data: LabelledSet, settings: ClusteringSettings) -> ResultTable:
    """Tables 4.3 and 4.4: the thesis's signature and growth, on one turn of each object."""
    turns = data[measures.ranks(data.identities, data.heights)[0] == 0]
    rows = {}
    for distance in ("euclidean", "l1", "cemd"):
        for branching, k_min in (("static", STATIC_BRANCHES), ("dynamic", 1)):
            variant = replace(settings, method="published", distance=distance, branching=branching, k_min=k_min)
            rows[f"{distance}, {branching}"] = agreement(turns.identities, grow(turns.histograms, variant))
    return ResultTable("Distance and branching in the published method, one turn of each object", SCORES, rows)


def unseen_viewpoint(data: LabelledSet, settings: ClusteringSettings) -> ResultTable:
    """§4.4.2.2: accuracy on a held-out camera height, for the category as in the thesis, and for the object."""
    hits = defaultdict(list)
    for fold in measures.unseen_heights(data):
        classes = grow(fold[0].vectors, settings)
        for truth in ("categories", "identities"):
            for name, right in _by_neighbours(fold, classes, truth, settings).items():
                hits[name, truth].append(right)
    rows = {
        name: [_share(hits[name, truth]) for truth in ("categories", "identities")]
        for name in ("Supervised k-NN", "One label per class")
    }
    return ResultTable("Accuracy from an unseen height", ("Category", "Object"), rows)


def unseen_instance(data: LabelledSet, settings: ClusteringSettings) -> ResultTable:
    """§4.4.2.2: the category of a held-out object. With one label per kind, a view gets its nearest class's kind."""
    hits, labels = defaultdict(list), defaultdict(list)
    for train, test in measures.unseen_objects(data):
        classes = grow(train.vectors, settings)
        kinds = measures.kinds_of(train, classes)
        named = np.empty(classes.max() + 1, train.categories.dtype)
        named[classes] = one_label_each(kinds, train.categories)
        views = measures.profiles(test, np.arange(len(test)))
        like = pairwise_distances_argmin(views, measures.profiles(train, classes))
        results = _by_neighbours((train, test), classes, "categories", settings)
        results["One label per kind"] = named[like] == test.categories
        for (name, right), count in zip(results.items(), (len(train), classes.max() + 1, kinds.max() + 1), strict=True):
            hits[name].append(right)
            labels[name].append(count)
    rows = {
        name: [round(np.mean(labels[name])) if labels else math.nan, _share(hits[name])]
        for name in ("Supervised k-NN", "One label per class", "One label per kind")
    }
    return ResultTable("Category of an unseen object", ("Labels given", "Accuracy"), rows)


def _by_neighbours(fold: Fold, classes: np.ndarray, truth: str, settings: ClusteringSettings) -> dict[str, np.ndarray]:
    train, test = fold
    near = neighbours(train.vectors, test.vectors, _metric(settings))
    labels, wanted = getattr(train, truth), getattr(test, truth)
    return {
        "Supervised k-NN": vote(labels[near]) == wanted,
        "One label per class": vote(one_label_each(classes, labels)[near]) == wanted,
    }


def _metric(settings: ClusteringSettings) -> str:
    return "l1" if settings.method == "published" else "euclidean"


def _share(hits: list[np.ndarray]) -> float:
    return float(np.concatenate(hits).mean()) if hits else math.nan
