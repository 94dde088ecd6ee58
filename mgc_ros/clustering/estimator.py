"""Manifold growing as a scikit-learn clusterer."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state, validation
from sklearn.utils.metaestimators import available_if

from mgc_ros.clustering import geodesic, growth, overlap, published
from mgc_ros.clustering.graphs import components, groups
from mgc_ros.clustering.neighbours import Space
from mgc_ros.clustering.online import Samples
from mgc_ros.clustering.settings import DISTANCES, ClusteringSettings
from mgc_ros.errors import InputError

AS_IN_SETTINGS = ("method", "branching", "k_min", "k_max", "k_patch", "alpha")
FAR_OFFSET = 1e3  # ranges: a column that starts this far from 0 would lose its detail in single precision
SAFE_EXPONENT = 20  # of 2: squares and their products stay well inside single precision

_validate = getattr(validation, "validate_data", None) or BaseEstimator._validate_data  # moved in scikit-learn 1.6


class ManifoldGrowing(ClusterMixin, BaseEstimator):
    """Finds the manifolds that samples lie on, without being told their number or dimension.

    Parameters:
        method: "default", or "published" for the thesis's Algorithm 2.
        metric: what ranks neighbours: "euclidean", "l1", "cemd", "cemd-exact" or "precomputed".
        branching: "dynamic"; "static", which links each point to its `k_min` nearest and no others; or "dimension",
            which takes the published `k_min` from the local dimension. The default method does so of itself.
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

    @classmethod
    def from_settings(cls, settings: ClusteringSettings) -> "ManifoldGrowing":
        """The estimator for signatures that these settings describe."""
        usual = "cemd" if settings.method == "published" else "euclidean"
        metric = usual if settings.distance == "auto" else settings.distance
        return cls(metric=metric, random_state=settings.seed, **{key: getattr(settings, key) for key in AS_IN_SETTINGS})

    def fit(self, X: ArrayLike, y: None = None, tracks: ArrayLike | None = None) -> "ManifoldGrowing":
        """Cluster the rows of `X`.

        `tracks` gives each row an integer, or -1. Rows of one track are likelier to be one class. It needs `reach`.
        """
        self._check_parameters()
        points = self._points(X, first=True)
        self._samples = Samples(points, self._tracks(tracks, len(points)), self.metric, self._grow)
        return self

    @available_if(lambda self: self.metric != "precomputed")
    def partial_fit(self, X: ArrayLike, y: None = None, tracks: ArrayLike | None = None) -> "ManifoldGrowing":
        """Add rows without reclustering: each extends the nearest manifold, or starts one.

        Once over 1% of the samples are new, the next use of the labels regrows the manifolds, to what `fit` would give.
        """
        if not hasattr(self, "_samples"):
            return self.fit(X, tracks=tracks)
        points = self._points(X, first=False)
        self._samples.add(points, self._tracks(tracks, len(points)), self._reach())
        return self

    @property
    def labels_(self) -> np.ndarray:
        return self._settled().labels

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class of each row's nearest sample."""
        return self._settled().nearest_labels(self._points(X, first=False))

    def second_labels(self) -> np.ndarray:
        """For each sample at a crossing, the other manifold that it belongs to; -1 for the rest."""
        samples = self._settled()
        return overlap.second_labels(samples.space.neighbours(self.k_max), samples.row_labels)[samples.rows]

    def embedding(self, dimensions: int = 2) -> tuple[np.ndarray, np.ndarray]:
        """Each sample's place in its manifold's turning order, and its position in the geodesic embedding."""
        samples = self._settled()
        points = samples.space.coordinates()
        place, layout = np.empty(len(points), int), np.empty((len(points), dimensions))
        for rows in groups(samples.row_labels):
            flat = geodesic.embed(points[rows], dimensions)
            place[rows[flat.order]], layout[rows] = np.arange(len(rows)), flat.layout * self._unit
        return place[samples.rows], layout[samples.rows]

    def _settled(self) -> Samples:
        validation.check_is_fitted(self, "_samples")
        if self._samples.stale:
            self._samples.regrow(self._grow)
        return self._samples

    def _grow(self, space: Space, tracks: np.ndarray) -> np.ndarray:
        near = space.neighbours(self.k_min if self.branching == "static" else self.k_max)
        count, k = near.rows.shape
        if self.method == "published":
            branches = np.full(count, self.k_min)
            if self.branching == "dimension":
                branches = near.local_dimension(self.k_patch).round().astype(int)
            rows = np.column_stack([np.arange(count, dtype=np.int32), near.rows])
            seeds = check_random_state(self.random_state).permutation(count)
            return published.grow(
                space.points, space.precomputed, rows, branches, seeds, self.k_patch, 1.0 * self.alpha
            )
        if self.branching == "static":
            return components(count, np.arange(count).repeat(k), near.rows.ravel())
        return growth.grow(space.coordinates(), near, tracks, self._reach())

    def _reach(self) -> float | None:
        return self.reach / self._unit if self.reach and self.method == "default" else None

    def _check_parameters(self) -> None:
        for name in ("k_min", "k_max", "k_patch"):
            if not isinstance(getattr(self, name), Integral):
                raise InputError(f"{name} must be a whole number, not {getattr(self, name)!r}")
        ClusteringSettings(**{key: getattr(self, key) for key in AS_IN_SETTINGS})
        if self.metric not in DISTANCES:
            raise InputError(f"metric must be one of {', '.join(DISTANCES)}, not {self.metric!r}")
        if self.reach is not None and not 0 < self.reach < np.inf:
            raise InputError(f"reach must be a positive distance, not {self.reach}")

    def _points(self, X: ArrayLike, first: bool) -> np.ndarray:
        """`X` in single precision, shifted and scaled where it would not survive that."""
        points = _validate(self, X, reset=first, dtype=[np.float64, np.float32], order="C")
        if self.metric not in ("euclidean", "l1") and points.min() < 0:
            row = points.min(axis=1).argmin()
            raise InputError(f"Negative values in data, as in sample {row}, do not suit the distance {self.metric}")
        if first:
            if self.metric == "precomputed" and (len(points) != points.shape[1] or not _is_distance_table(points)):
                raise InputError(
                    f"precomputed distances must be a symmetric table with 0 on its diagonal, not {points.shape}"
                )
            low, high = points.min(axis=0), points.max(axis=0)
            far = (np.abs(low) > FAR_OFFSET * (high - low).max()) & (high > low).any()
            self._origin = low * (far & (self.metric in ("euclidean", "l1")))
            exponent = np.frexp(np.abs([low - self._origin, high - self._origin]).max())[1]
            self._unit = 2.0 ** (int(exponent) - 1) if abs(exponent) > SAFE_EXPONENT else 1.0
        if self._unit != 1 or self._origin.any():
            points = (points - self._origin.astype(float)) / self._unit
        return points.astype(np.float32, copy=False)

    def _tracks(self, tracks: ArrayLike | None, count: int) -> np.ndarray:
        if tracks is None:
            return np.full(count, -1)
        if np.shape(tracks) != (count,):
            raise InputError(f"tracks must hold one integer for each of the {count} samples")
        if self.method == "default" and not self.reach:
            raise InputError("tracks shorten distances against the reach, so give a reach too")
        return np.array(tracks, np.int64)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        tags.input_tags.positive_only = self.metric not in ("euclidean", "l1")
        return tags


def _is_distance_table(table: np.ndarray) -> bool:
    tolerance = 1e-3 * table.max()  # tables made by the dot-product shortcut are only this exact
    return bool(table.diagonal().max() <= tolerance and np.abs(table[:256] - table[:, :256].T).max() <= tolerance)
