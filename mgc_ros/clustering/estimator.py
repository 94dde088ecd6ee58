"""Manifold growing as a scikit-learn clusterer."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state, validation
from sklearn.utils.metaestimators import available_if

from mgc_ros.clustering.manifolds import Manifolds
from mgc_ros.clustering.settings import DISTANCES, SIGNED_DISTANCES, ClusteringSettings
from mgc_ros.errors import InputError

SHARED_WITH_SETTINGS = ("method", "branching", "k_min", "k_max", "k_patch", "alpha")
SEED_COUNT = 2**31

_validate = getattr(validation, "validate_data", None) or BaseEstimator._validate_data  # moved in scikit-learn 1.6


class ManifoldGrowing(ClusterMixin, BaseEstimator):
    """Finds the manifolds that samples lie on, without being told their number or dimension.

    Parameters:
        method: "default", or "published" for the thesis's Algorithm 2.
        metric: what ranks neighbours: "euclidean", "l1", "cemd", "cemd-exact" or "precomputed".
        branching: "dynamic"; "static", which links each point to its `k_min` nearest and no others; or "dimension",
            which takes the published `k_min` from the local dimension. The default method always adapts to it.
        k_min: branches from each point, in published or static growth.
        k_max: neighbours that a point may grow into.
        k_patch, alpha: size of the tangent patch, and weight of distance against embedding error, in published growth.
        reach: the Euclidean distance at which two samples are as likely to be of one class as of two, where that is
            known; for the default signature it is 1. The default method then joins separate manifolds that lie within
            reach, needs only a few samples of each class, and does not look for crossings.
        random_state: seeds published growth. The default method has no random start.

    Attributes:
        labels_: each sample's class, from 0. No sample is left out as noise.
    """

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

    def fit(self, X: ArrayLike, y: None = None, tracks: ArrayLike | None = None) -> "ManifoldGrowing":
        """Cluster the samples, and return self. `y` is ignored.

        Parameters:
            X: (samples, features) finite numbers, or with the "precomputed" metric (samples, samples) distances.
            tracks: (samples,) integers, -1 for none. Samples of one track are likelier to be one class. Needs `reach`.
        """
        settings = self._settings()
        self._manifolds = Manifolds(self._points(X, first=True), settings, self.reach, tracks)
        return self

    @available_if(lambda self: self.metric != "precomputed")
    def partial_fit(self, X: ArrayLike, y: None = None, tracks: ArrayLike | None = None) -> "ManifoldGrowing":
        """Add samples, given as for `fit`, and return self. They are labelled when the labels are next used.

        Usually each one just extends the nearest manifold, or starts a new one. Once 1% to 5% of all samples have been
        added that way, everything is reclustered, with the result that `fit` would give.
        """
        if not hasattr(self, "_manifolds"):
            return self.fit(X, tracks=tracks)
        self._manifolds.add(self._points(X), tracks)
        return self

    @property
    def labels_(self) -> np.ndarray:
        return self._fitted().labels

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The (n,) classes of the samples nearest to the rows of `X`, which is (n, features).

        With the "precomputed" metric, `X` holds (n, samples) distances.
        """
        return self._fitted().nearest_labels(self._points(X))

    def second_labels(self) -> np.ndarray:
        """(samples,) integers: for a sample at a crossing, the other class that it belongs to; -1 for the rest."""
        return self._fitted().second_labels()

    def embedding(self, dimensions: int = 2) -> tuple[np.ndarray, np.ndarray]:
        """Lay out each class separately.

        Returns each sample's place in its class's turning order, (samples,) from 0, and its Isomap coordinates,
        (samples, dimensions) in the units of the data.
        """
        return self._fitted().embedding(dimensions)

    def _fitted(self) -> Manifolds:
        validation.check_is_fitted(self, "_manifolds")
        return self._manifolds

    def _settings(self) -> ClusteringSettings:
        for name in ("k_min", "k_max", "k_patch"):
            if not isinstance(getattr(self, name), Integral):
                raise InputError(f"{name} must be a whole number, not {getattr(self, name)!r}")
        if self.metric not in DISTANCES:
            raise InputError(f"metric must be one of {', '.join(DISTANCES)}, not {self.metric!r}")
        seed = self.random_state
        if not (isinstance(seed, Integral) and 0 <= int(seed) < SEED_COUNT):
            seed = check_random_state(seed).randint(SEED_COUNT)
        shared = {name: getattr(self, name) for name in SHARED_WITH_SETTINGS}
        return ClusteringSettings(distance=self.metric, seed=seed, **shared)

    def _points(self, X: ArrayLike, first: bool = False) -> np.ndarray:
        return _validate(self, X, reset=first, dtype=[np.float64, np.float32, np.uint8])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        tags.input_tags.positive_only = self.metric not in SIGNED_DISTANCES
        return tags
