"""The parts of the experiments: cross-validation folds, classifiers and scores."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

from mgc_ros.clustering.kind_graph import kinds_of_classes
from mgc_ros.clustering.kinds import profile
from mgc_ros.clustering.labels import rows_by_label
from mgc_ros.clustering.neighbours.ivf_index import NeighbourIndex
from mgc_ros.evaluation.dataset import LabelledSet

VOTING_NEIGHBOURS = 5
MAX_FOLDS = 5  # the Washington set has up to 14 objects in a category, and each fold is a clustering
Fold = tuple[LabelledSet, LabelledSet]  # the training set and the test set


def unseen_objects(data: LabelledSet) -> Iterator[Fold]:
    """Each fold holds out one object of every category that has another."""
    return _folds(data, data.categories, data.identities)


def unseen_heights(data: LabelledSet) -> Iterator[Fold]:
    """Each fold holds out one camera height of every object that has another."""
    return _folds(data, data.identities, data.heights)


def ranks(groups: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the rank of its member (such as a height) within its group (such as an object).

    Also returns the number of distinct members in the row's group.
    """
    rank, count = np.zeros((2, len(groups)), int)
    for group in np.unique(groups):
        rows = groups == group
        distinct, rank[rows] = np.unique(members[rows], return_inverse=True)
        count[rows] = len(distinct)
    return rank, count


def _folds(data: LabelledSet, groups: np.ndarray, members: np.ndarray) -> Iterator[Fold]:
    rank, count = ranks(groups, members)
    for fold in range(min(count.max(), MAX_FOLDS)):
        held = (rank == fold) & (count > 1)
        if held.any():
            yield data[~held], data[held]


def one_label_each(clusters: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Each row's label when every cluster is named after its commonest true label."""
    names = np.unique(truth)[contingency_matrix(truth, clusters).argmax(0)]
    return names[np.unique(clusters, return_inverse=True)[1]]


def neighbours(known: np.ndarray, queries: np.ndarray, metric: str) -> np.ndarray:
    index = NeighbourIndex(known.shape[1], metric)
    index.add(known)
    return index.search(queries, min(VOTING_NEIGHBOURS, len(known)))[0]


def vote(labels: np.ndarray) -> np.ndarray:
    """The commonest of each row's labels; of equals, the nearest."""
    support = (labels[:, :, None] == labels[:, None, :]).sum(2)
    return labels[np.arange(len(labels)), support.argmax(1)]


def profiles(data: LabelledSet, groups: np.ndarray) -> np.ndarray:
    """The profile of each group of rows. Groups are numbered from 0."""
    members = rows_by_label(groups)
    embeddings = data.embeddings
    return np.array(
        [profile(data.signatures[m], data.blocks, None if embeddings is None else embeddings[m]) for m in members]
    )


def kinds_of(data: LabelledSet, classes: np.ndarray) -> np.ndarray:
    """Each row's kind."""
    members = rows_by_label(classes)
    embeddings = None if data.embeddings is None else [data.embeddings[m] for m in members]
    return kinds_of_classes([data.signatures[m] for m in members], data.blocks, embeddings)[classes]


def agreement(truth: np.ndarray, found: np.ndarray) -> list[int | float]:
    """The number of clusters, purity, NMI and ARI."""
    purity = np.mean(one_label_each(found, truth) == truth)
    scores = purity, normalized_mutual_info_score(truth, found), adjusted_rand_score(truth, found)
    return [len(np.unique(found)), *map(float, scores)]
