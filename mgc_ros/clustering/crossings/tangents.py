"""Tangent patches: small quadratic curves or surfaces, fitted to many small sets of points at once."""

from dataclasses import dataclass

import numpy as np

from mgc_ros.support.jit import helper, kernel

RIDGE = 1e-6


@dataclass(frozen=True, eq=False)
class LocalBases:
    """Small sets of points, and the principal axes of each."""

    points: np.ndarray  # (sets, points, axes)
    used: np.ndarray  # (sets, points) bool
    centre: np.ndarray  # (sets, axes)
    axes: np.ndarray  # (sets, axes, axes): in the columns, the widest first
    spread: np.ndarray  # (sets, axes): the standard deviation along each

    @classmethod
    def of(cls, points: np.ndarray, used: np.ndarray | None = None) -> "LocalBases":
        points = np.ascontiguousarray(points)
        used = np.ones(points.shape[:2], bool) if used is None else np.ascontiguousarray(used)
        weight = (used / used.sum(axis=1, keepdims=True))[:, None]
        centre = weight @ points
        offsets = points - centre
        variance, axes = np.linalg.eigh((_transposed(offsets) * weight) @ offsets)
        return cls(points, used, centre[:, 0], axes[..., ::-1].copy(), np.sqrt(variance[:, ::-1].clip(1e-30)))

    def local(self, which: np.ndarray, points: np.ndarray) -> np.ndarray:
        """(len(which), points, axes) in the coordinates of those sets, with each one's widest spread as the unit."""
        return (points - self.centre[which, None]) @ (self.axes[which] / self.spread[which, :1, None])


@dataclass(frozen=True, eq=False)
class Patches:
    """Each patch gives the height above its tangent space as a quadratic function of the place in it."""

    bases: LocalBases
    dimension: int
    shape: np.ndarray  # (patches, terms, normal axes), in local coordinates
    thickness: np.ndarray  # (patches,): the root mean square distance of the points from the patch

    @classmethod
    def fit(cls, bases: LocalBases, dimension: int, cubic: bool = False, only: np.ndarray | None = None) -> "Patches":
        """A `cubic` patch can pass through an inflection. Patches outside the mask `only` are left infinitely thick."""
        count, axes = bases.spread.shape
        which = np.arange(count) if only is None else np.flatnonzero(only)
        terms = (dimension + 1) * (dimension + 2) // 2 + cubic
        local, used = bases.local(which, bases.points[which]), bases.used[which]
        shape, thickness = np.zeros((count, terms, axes - dimension)), np.full(count, np.inf)
        shape[which] = _least_squares(local, used, int(dimension), int(terms))
        squares = (_squared_errors(local, shape[which]) * used).sum(axis=1)
        thickness[which] = np.sqrt(squares / np.maximum(used.sum(axis=1) - terms, 1)) * bases.spread[which, 0]
        return cls(bases, dimension, shape, thickness)

    @property
    def tangent(self) -> np.ndarray:
        return self.bases.axes[..., : self.dimension]

    def error(self, which: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The embedding error of (len(which), points, axes): their distances from those patches."""
        squares = _squared_errors(self.bases.local(which, points), self.shape[which])
        return np.sqrt(squares) * self.bases.spread[which, :1]


def alignment(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The cosine of the angle between tangent spaces, each (..., axes, dimension)."""
    return np.sqrt((np.square(_transposed(one) @ other).sum(axis=(-2, -1)) - one.shape[-1] + 1).clip(0))


def _transposed(matrices: np.ndarray) -> np.ndarray:
    return matrices.swapaxes(-1, -2)


@helper(inline="always")
def _fill_terms(local: np.ndarray, patch: int, point: int, dimension: int, terms: np.ndarray) -> None:
    """Write a point's polynomial terms. The squared radius includes the height, so that spheres fit exactly."""
    first, place = local[patch, point, 0], dimension + 2
    terms[-1] = first * first * first  # overwritten, unless the patch has room for a cubic term
    terms[0], terms[1] = 1.0, 0.0
    for axis in range(local.shape[2]):
        terms[1] += local[patch, point, axis] * local[patch, point, axis]
    for axis in range(dimension):
        along = terms[2 + axis] = local[patch, point, axis]
        if axis:
            terms[place] = along * along - first * first
            place += 1
        for other in range(axis):
            terms[place] = along * local[patch, point, other]
            place += 1


@kernel()
def _least_squares(local: np.ndarray, used: np.ndarray, dimension: int, count: int) -> np.ndarray:
    """Each patch's `count` coefficients for each normal axis. The normal equations need no pivoting."""
    normals = local.shape[2] - dimension
    shape, row = np.empty((len(local), count, normals)), np.empty(count + normals)
    terms, system = row[:count], np.empty((count, count + normals))
    for patch in range(len(local)):
        for i in range(count):
            for j in range(len(row)):
                system[i, j] = RIDGE * (i == j)
        for point in range(local.shape[1]):
            if used[patch, point]:
                _fill_terms(local, patch, point, dimension, terms)
                for normal in range(normals):
                    row[count + normal] = local[patch, point, dimension + normal]
                for i in range(count):
                    for j in range(len(row)):
                        system[i, j] += row[i] * row[j]
        for pivot in range(count):
            for i in range(count):
                factor = system[i, pivot] / system[pivot, pivot] * (i != pivot)
                for j in range(pivot, len(row)):
                    system[i, j] -= factor * system[pivot, j]
        for i in range(count):
            for normal in range(normals):
                shape[patch, i, normal] = system[i, count + normal] / system[i, i]
    return shape


@kernel()
def _squared_errors(local: np.ndarray, shape: np.ndarray) -> np.ndarray:
    squares, terms = np.zeros(local.shape[:2]), np.empty(shape.shape[1])
    dimension = local.shape[2] - shape.shape[2]
    for patch in range(len(local)):
        for point in range(local.shape[1]):
            _fill_terms(local, patch, point, dimension, terms)
            for normal in range(shape.shape[2]):
                error = local[patch, point, dimension + normal]
                for term in range(len(terms)):
                    error -= terms[term] * shape[patch, term, normal]
                squares[patch, point] += error * error
    return squares
