"""Manifold growing by either method. It needs no scikit-learn, so the memory and the commands start without it."""

import numpy as np
from numpy.typing import ArrayLike

from mgc_ros.clustering import isomap, overlap, published
from mgc_ros.clustering.default import growth
from mgc_ros.clustering.incremental.samples import SampleSet
from mgc_ros.clustering.labels import components, rows_by_label
from mgc_ros.clustering.neighbour_graph import Space
from mgc_ros.clustering.normalisation import Normalisation
from mgc_ros.clustering.settings import ClusteringSettings
from mgc_ros.errors import InputError


class Manifolds:
    """The manifolds that the rows of a finite matrix lie on. `ManifoldGrowing` describes the arguments."""

    def __init__(
        self,
        points: np.ndarray,
        settings: ClusteringSettings,
        reach: float | None = None,
        tracks: ArrayLike | None = None,
    ) -> None:
        if reach is not None and not 0 < reach < np.inf:
            raise InputError(f"reach must be a positive distance, not {reach}")
        self._settings = settings
        self._normalisation = Normalisation.of(points, settings.metric)
        self._reach = reach / self._normalisation.unit if reach and settings.method == "default" else None
        points = self._normalisation.convert(points)
        self._samples = SampleSet(points, self._tracks(tracks, len(points)), settings.metric, self._grow)

    def add(self, points: np.ndarray, tracks: ArrayLike | None = None) -> None:
        self._samples.add(self._normalisation.convert(points), self._tracks(tracks, len(points)))

    @property
    def labels(self) -> np.ndarray:
        return self._labelled_samples().labels

    def nearest_labels(self, points: np.ndarray) -> np.ndarray:
        return self._labelled_samples().nearest_labels(self._normalisation.convert(points))

    def second_labels(self) -> np.ndarray:
        samples = self._labelled_samples()
        return overlap.second_labels(samples.space.neighbours(self._settings.k_max), samples.row_labels)[samples.rows]

    def embedding(self, dimensions: int = 2) -> tuple[np.ndarray, np.ndarray]:
        samples = self._labelled_samples()
        points = samples.space.coordinates()
        place, layout = np.empty(len(points), int), np.empty((len(points), dimensions))
        for rows in rows_by_label(samples.row_labels):
            flat = isomap.embed(points[rows], dimensions)
            place[rows[flat.order]], layout[rows] = np.arange(len(rows)), flat.layout * self._normalisation.unit
        return place[samples.rows], layout[samples.rows]

    def _labelled_samples(self) -> SampleSet:
        self._samples.label_pending(self._grow, self._reach)
        return self._samples

    def _grow(self, space: Space, tracks: np.ndarray, copies: np.ndarray) -> np.ndarray:
        settings = self._settings
        near = space.neighbours(settings.k_min if settings.branching == "static" else settings.k_max)
        count, k = near.rows.shape
        if settings.method == "published":
            branches = np.full(count, settings.k_min)
            if settings.branching == "dimension":
                branches = near.local_dimension(settings.k_patch).round().astype(int)
            rows = np.column_stack([np.arange(count, dtype=np.int32), near.rows])
            seeds = np.random.RandomState(settings.seed).permutation(count)
            return published.grow(
                space.points, space.precomputed, rows, branches, seeds, settings.k_patch, float(settings.alpha)
            )
        if settings.branching == "static":
            return components(count, np.arange(count).repeat(k), near.rows.ravel())
        return growth.grow(space.coordinates(), near, tracks, copies, self._reach)

    def _tracks(self, tracks: ArrayLike | None, count: int) -> np.ndarray:
        if tracks is None:
            return np.full(count, -1)
        if np.shape(tracks) != (count,):
            raise InputError(f"tracks must hold one integer for each of the {count} samples")
        if self._settings.method == "default" and not self._reach:
            raise InputError("tracks are used only together with a reach, so give a reach too")
        return np.array(tracks, np.int64)
