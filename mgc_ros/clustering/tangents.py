"""Tangent patches: smooth pieces of curve or surface, fitted to many small sets of points at once."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np


@dataclass(frozen=True, eq=False)
class Patches:
    """Each patch gives the height above its tangent space as a quadratic function of the place in it."""

    dimension: int
    centre: np.ndarray  # (patches, axes)
    frame: np.ndarray  # (patches, axes, axes): the columns are principal axes, the first `dimension` the tangent space
    spread: np.ndarray  # (patches, axes): the standard deviation along each
    shape: np.ndarray  # (patches, terms, normal axes)
    thickness: np.ndarray  # (patches,): the root mean square distance of the points from the patch
    cubic: bool

    @classmethod
    def fit(cls, points: np.ndarray, dimension: int, used: np.ndarray | None = None, cubic: bool = False) -> "Patches":
        """Fit to (patches, points, axes), or to the `used` points. A `cubic` patch can pass through an inflection."""
        weight = np.ones((*points.shape[:2], 1)) if used is None else used[..., None].astype(float)
        count = weight.sum(axis=1)
        centre = (points * weight).sum(axis=1) / count
        offsets = (points - centre[:, None]) * weight
        variance, frame = np.linalg.eigh(_transposed(offsets) @ offsets / count[..., None])
        spread, frame = np.sqrt(variance[:, ::-1].clip(1e-30)), frame[..., ::-1]
        local = offsets @ frame
        terms = _terms(local / spread[:, :1, None], dimension, cubic) * weight
        normal = _transposed(terms) @ terms + 1e-6 * np.eye(terms.shape[2])
        shape = np.linalg.solve(normal, _transposed(terms) @ local[..., dimension:])
        squares = np.square(local[..., dimension:] - terms @ shape).sum(axis=(1, 2))
        thickness = np.sqrt(squares / (count[:, 0] - terms.shape[2]).clip(1))
        return cls(dimension, centre, frame, spread, shape, thickness, cubic)

    @property
    def tangent(self) -> np.ndarray:
        return self.frame[..., : self.dimension]

    def error(self, which: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The embedding error of (len(which), points, axes): their distances from those patches."""
        local = (points - self.centre[which, None]) @ self.frame[which]
        terms = _terms(local / self.spread[which, :1, None], self.dimension, self.cubic)
        return np.linalg.norm(local[..., self.dimension :] - terms @ self.shape[which], axis=2)


def alignment(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The cosine of the angle between tangent spaces, each (..., axes, dimension)."""
    return np.sqrt((np.square(_transposed(one) @ other).sum(axis=(-2, -1)) - one.shape[-1] + 1).clip(0))


def _transposed(matrices: np.ndarray) -> np.ndarray:
    return matrices.swapaxes(-1, -2)


def _terms(local: np.ndarray, dimension: int, cubic: bool) -> np.ndarray:
    """The squared radius counts the height too, so that circles and spheres fit exactly, however much of them."""
    along = [local[..., axis] for axis in range(dimension)]
    terms = [np.ones(local.shape[:2]), *along, np.square(local).sum(axis=2)]
    terms += [axis**2 - along[0] ** 2 for axis in along[1:]] + [a * b for a, b in combinations(along, 2)]
    return np.stack(terms + [along[0] ** 3] * cubic, axis=2)
