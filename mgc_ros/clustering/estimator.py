"""Manifold growing as a scikit-learn clusterer."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_array

from mgc_ros.clustering import growth, published
from mgc_ros.clustering.neighbours import Space
from mgc_ros.clustering.settings import ClusteringSettings


class ManifoldGrowing(ClusterMixin, BaseEstimator):
    """Finds the manifolds that samples lie on, without being told their number or dimension."""

    def __init__(
        self,
        method: str = "default",
        *,
        metric: str = "euclidean",
        branching: str = "dynamic",
        k_min: int = 1,
        k_max: int = 30,
        k_patch: int = 10,
        alpha: float = 0.5,
        reach: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.method = method
        self.metric = metric
        self.branching = branching
        self.k_min = k_min
        self.k_max = k_max
        self.k_patch = k_patch
        self.alpha = alpha
        self.reach = reach
        self.random_state = random_state

    @classmethod
    def from_settings(cls, settings: ClusteringSettings) -> "ManifoldGrowing":
        """The estimator for signatures that these settings describe."""
        usual = "cemd" if settings.method == "published" else "euclidean"
        shared = {
            name: getattr(settings, name) for name in ("method", "branching", "k_min", "k_max", "k_patch", "alpha")
        }
        return cls(
            metric=usual if settings.distance == "auto" else settings.distance, random_state=settings.seed, **shared
        )

    def fit(self, X: Any, y: Any = None, tracks: Any = None) -> "ManifoldGrowing":
        points = check_array(X, dtype=np.float32, order="C", copy=True)
        self._space = Space(points, self.metric)
        near = self._space.neighbours(self.k_min if self.branching == "static" else self.k_max)
        if len(points) == 1:
            self.labels_ = np.zeros(1, int)
        elif self.method == "published":
            rows = np.column_stack([np.arange(len(points), dtype=np.int32), near.rows])
            seeds = np.random.default_rng(self.random_state).permutation(len(points))
            branches = np.full(len(points), self.k_min)
            self.labels_ = published.grow(
                points, self._space.precomputed, rows, branches, seeds, self.k_patch, self.alpha
            )
        else:
            self.labels_ = growth.grow(points, near, None if tracks is None else np.asarray(tracks), self.reach)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.labels_[self._space.search(check_array(X, dtype=np.float32), 1)[0][:, 0]]
