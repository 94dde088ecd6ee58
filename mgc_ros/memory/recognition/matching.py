"""Which class a look belongs to, and how likely that is to be right."""

import math
from collections import Counter
from dataclasses import dataclass
from statistics import median

import numpy as np

from mgc_ros.clustering.distances import pairwise_distances
from mgc_ros.features.embedding import joined
from mgc_ros.memory.storage.registry import LOOSE, NONE
from mgc_ros.memory.storage.store import Store
from mgc_ros.memory.thresholds import SAME_CLASS

NEIGHBOURS = 32  # views looked at; a class with none among them is no rival
FAR = 2.0  # beyond this, distance says no more
LONGEST_LEAD = 0.8  # likewise for the lead over the next class
# The log-odds that a lone view's class is right, fitted on real and simulated sets with some objects unseen.
ODDS, PER_SQUARED_DISTANCE, PER_LEAD = 1.3, -2.1, 3.4


@dataclass(frozen=True, eq=False)
class Match:
    """The distance from one look to each class near it, nearest first."""

    distances: dict[int, float]

    @classmethod
    def of(cls, distances: dict[int, float]) -> "Match":
        return cls(dict(sorted(distances.items(), key=lambda pair: pair[1])))

    @classmethod
    def median(cls, matches: list["Match"]) -> "Match":
        """Of a whole manifold's looks."""
        near = Counter(item for found in matches for item in found.distances)
        common = [item for item, count in near.items() if 2 * count > len(matches)]
        return cls.of({item: median(found.distance(item) for found in matches) for item in common})

    @property
    def nearest(self) -> int:
        return next(iter(self.distances), NONE)

    @property
    def recognised(self) -> int:
        return self.nearest if self.distance(self.nearest) <= SAME_CLASS else NONE

    def distance(self, class_id: int) -> float:
        return self.distances.get(class_id, math.inf)

    def score(self, class_id: int, namesakes: list[int]) -> float:
        """The chance that the look is of this class, or of one that shares its name."""
        own = min(FAR, *map(self.distance, (class_id, *namesakes)))
        rival = min([FAR, *(far for item, far in self.distances.items() if item not in namesakes)])
        return 1 / (1 + math.exp(-(ODDS + PER_SQUARED_DISTANCE * own**2 + PER_LEAD * min(rival - own, LONGEST_LEAD))))


def match(store: Store, signatures: np.ndarray) -> list[Match]:
    hits = store.finder.search(signatures, NEIGHBOURS)
    matches = []
    for classes, distances in zip(hits.classes.tolist(), (hits.distances / store.scale.unit).tolist(), strict=True):
        nearest: dict[int, float] = {}
        for class_id, distance in zip(classes, distances, strict=True):
            if class_id not in nearest and class_id != LOOSE and distance < math.inf:
                nearest[class_id] = distance
        matches.append(Match(nearest))
    return matches


def match_embedded(store: Store, signatures: np.ndarray, embeddings: np.ndarray) -> list[Match]:
    """Rank the classes that the signatures find by signature and embedding together."""
    manifolds, matches = store.catalogue.manifolds, match(store, signatures)
    queries = joined(signatures, embeddings)
    for class_id in {item for found in matches for item in found.distances}:
        if class_id in manifolds and manifolds[class_id].embeddings is not None:
            rows = [row for row, found in enumerate(matches) if class_id in found.distances]
            distances = (
                pairwise_distances(queries[rows], manifolds[class_id].vectors(embedded=True)).min(axis=1)
                / store.scale.unit
            )
            for row, distance in zip(rows, distances.tolist(), strict=True):
                matches[row].distances[class_id] = distance
    return [Match.of(found.distances) for found in matches]
