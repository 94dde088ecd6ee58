"""Find the classes nearest to a signature, and the probability that a class is the right one."""

import math
from collections import Counter
from dataclasses import dataclass
from statistics import median

import numpy as np

from mgc_ros.clustering.distances import pairwise_distances
from mgc_ros.features.embedding import append_embeddings
from mgc_ros.memory.storage.store import Store
from mgc_ros.memory.thresholds import SAME_CLASS_DISTANCE
from mgc_ros.records import UNKNOWN

SEARCHED_VIEWS = 32  # views looked at; a class with none among them is no competitor
MAX_SCORED_DISTANCE = 2.0  # beyond this, distance says no more
MAX_SCORED_LEAD = 0.8  # likewise for the lead over the next class
# The log-odds that a lone view's class is right, fitted on real and simulated sets with some objects unseen.
ODDS, PER_SQUARED_DISTANCE, PER_LEAD = 1.3, -2.1, 3.4


@dataclass(frozen=True, eq=False)
class ClassMatch:
    """The distance from one signature to each class near it, nearest first."""

    distances: dict[int, float]

    @classmethod
    def of(cls, distances: dict[int, float]) -> "ClassMatch":
        return cls(dict(sorted(distances.items(), key=lambda pair: pair[1])))

    @classmethod
    def median(cls, matches: list["ClassMatch"]) -> "ClassMatch":
        """Of a whole manifold's signatures."""
        near = Counter(item for found in matches for item in found.distances)
        common = [item for item, count in near.items() if 2 * count > len(matches)]
        return cls.of({item: median(found.distance(item) for found in matches) for item in common})

    @property
    def nearest(self) -> int:
        return next(iter(self.distances), UNKNOWN)

    @property
    def recognised(self) -> int:
        return self.nearest if self.distance(self.nearest) <= SAME_CLASS_DISTANCE else UNKNOWN

    def distance(self, class_id: int) -> float:
        return self.distances.get(class_id, math.inf)

    def score(self, class_id: int, namesakes: list[int]) -> float:
        """The chance that the signature is of this class, or of one that shares its name."""
        own = min(MAX_SCORED_DISTANCE, *map(self.distance, (class_id, *namesakes)))
        competing_class = min(
            [MAX_SCORED_DISTANCE, *(far for item, far in self.distances.items() if item not in namesakes)]
        )
        return 1 / (
            1
            + math.exp(-(ODDS + PER_SQUARED_DISTANCE * own**2 + PER_LEAD * min(competing_class - own, MAX_SCORED_LEAD)))
        )


def match(store: Store, signatures: np.ndarray) -> list[ClassMatch]:
    hits = store.index.search(signatures, SEARCHED_VIEWS)
    matches = []
    for classes, distances in zip(hits.classes.tolist(), (hits.distances / store.scale.unit).tolist(), strict=True):
        nearest: dict[int, float] = {}
        for class_id, distance in zip(classes, distances, strict=True):
            if class_id not in nearest and class_id != UNKNOWN and distance < math.inf:
                nearest[class_id] = distance
        matches.append(ClassMatch(nearest))
    return matches


def match_embedded(store: Store, signatures: np.ndarray, embeddings: np.ndarray) -> list[ClassMatch]:
    """Rank the classes that the signatures find by signature and embedding together."""
    views_by_class, matches = store.snapshot.views_by_class, match(store, signatures)
    queries = append_embeddings(signatures, embeddings)
    for class_id in {item for found in matches for item in found.distances}:
        if class_id in views_by_class and views_by_class[class_id].embeddings is not None:
            rows = [row for row, found in enumerate(matches) if class_id in found.distances]
            distances = (
                pairwise_distances(queries[rows], views_by_class[class_id].vectors(embedded=True)).min(axis=1)
                / store.scale.unit
            )
            for row, distance in zip(rows, distances.tolist(), strict=True):
                matches[row].distances[class_id] = distance
    return [ClassMatch.of(found.distances) for found in matches]
