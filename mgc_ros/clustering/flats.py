"""Where the points lie densely along curves and surfaces, and at which scale that shows through the noise."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from mgc_ros.clustering.graphs import components
from mgc_ros.clustering.index import principal_axes
from mgc_ros.clustering.tangents import Patches, alignment

PATCH = 32  # points
MAX_AXES = 12
MAX_DIMENSION = 3
EXPLAINED = 0.9  # of the variance must lie in those axes, or the data winds too much to have tangent spaces
MIN_SAMPLE, MAX_SAMPLE = 4 * PATCH, 20_000
PROBES = 200
MIN_FLAT_SHARE = 0.4
THIN = 0.2  # a flat patch's thickness, against its least spread along the tangent
BENT = 0.4  # and its spread across
EVEN = 0.4  # of its radius: the widest empty shell. A few distant clumps are flat too, but are no manifold
CLEAN = 1.5  # times the usual thickness; a thicker patch holds a corner or two manifolds
NOISE_FLOOR = 0.02  # of a patch's spread, so that exact data leaves room for the fit's own error
TOLERANCE = 3.5  # thicknesses that a point may lie off its manifold
ALIGNED = np.cos(np.radians(30))


@dataclass(frozen=True, eq=False)
class Arms:
    """The smooth stretches of the data, which end at every crossing, corner and gap. Fields are per point."""

    labels: np.ndarray  # -1 off the arms
    dimension: np.ndarray
    frame: np.ndarray  # (points, axes, axes), the tangent space first
    noise: np.ndarray  # the usual thickness
    radius: np.ndarray  # of the patch


def main_axes(points: np.ndarray) -> np.ndarray | None:
    """The points in the few axes that rise above the noise, or None if they need many."""
    if points.shape[1] <= MAX_AXES:
        return points - points.mean(axis=0, dtype=float)
    sample = points[:: -(-len(points) // 1024)]
    axes = principal_axes(sample, MAX_AXES)
    variance, turn = np.linalg.eigh(np.cov(sample @ axes, rowvar=False, bias=True))
    if variance.sum() < EXPLAINED * sample.var(axis=0).sum():
        return None
    kept = variance > min(3 * variance[0], 1e-3 * variance[-1])
    kept[-2:] = True
    return (points - sample.mean(axis=0)) @ (axes @ turn[:, kept]).astype(np.float32).astype(float)


def flattest_sample(points: np.ndarray) -> np.ndarray | None:
    """Rows of the subsample in which most patches are flat. Thinning widens the patches until they outgrow the noise."""
    shuffled = np.random.default_rng(0).permutation(len(points))
    best, best_share, count = None, MIN_FLAT_SHARE, min(len(points), MAX_SAMPLE)
    while count >= MIN_SAMPLE:
        sample = points[shuffled[:count]]
        distances, rows = KDTree(sample).query(sample[:PROBES], PATCH)
        share = np.mean([flat for _, flat in _flat_patches(sample[rows], distances)] or [0]) * _dimensions(points)
        if share > best_share:
            best, best_share = shuffled[:count], share + 0.03  # a coarser sample must be clearly better
        elif best is not None and share < best_share - 0.1:
            break
        count = count * 2 // 3
    return best


def find_arms(points: np.ndarray, rows: np.ndarray, distances: np.ndarray) -> Arms:
    """Link each clean, flat patch to those of its neighbours that lie on it and share its tangent space."""
    count, axes = points.shape
    dimension, noise, frame = np.zeros(count, int), np.zeros(count), np.zeros((count, axes, axes))
    edges = [np.empty((2, 0), int)]
    for patches, flat in _flat_patches(points[rows], distances):
        if flat.sum() < PATCH:
            continue
        usual = np.maximum(np.median(patches.thickness[flat]), NOISE_FLOOR * patches.spread[:, 0])
        clean = flat & (patches.thickness < CLEAN * usual)
        clean &= patches.error(np.arange(count), points[:, None])[:, 0] < TOLERANCE * usual
        own = np.flatnonzero(clean)
        dimension[own], noise[own], frame[own] = patches.dimension, usual[own], patches.frame[own]
        linked = clean[rows[own]] & (patches.error(own, points[rows[own]]) < TOLERANCE * usual[own, None])
        linked &= alignment(patches.tangent[own, None], patches.tangent[rows[own]]) > ALIGNED
        edges.append(np.array([own[np.nonzero(linked)[0]], rows[own][linked]]))
    labels = components(count, *np.hstack(edges))
    large = np.bincount(labels)[labels] >= PATCH // 2
    labels[large], labels[~large] = np.unique(labels[large], return_inverse=True)[1], -1
    return Arms(labels, dimension, frame, noise, distances[:, -1])


def _dimensions(points: np.ndarray) -> int:
    return min(MAX_DIMENSION, points.shape[-1] - 1)


def _flat_patches(neighbourhoods: np.ndarray, distances: np.ndarray) -> list[tuple[Patches, np.ndarray]]:
    """For each dimension, the fitted patches, and which are flat in that dimension and in no lower one."""
    undecided = np.diff(distances, axis=1).max(axis=1) < EVEN * distances[:, -1]
    found = []
    for dimension in range(1, _dimensions(neighbourhoods) + 1):
        patches = Patches.fit(neighbourhoods, dimension)
        least, across = patches.spread[:, dimension - 1], patches.spread[:, dimension:]
        deepest = patches.thickness * across[:, 0] / np.linalg.norm(across, axis=1)
        flat = (
            undecided & (deepest < THIN * least) & (across[:, 0] < BENT * least) & (least > BENT * patches.spread[:, 0])
        )
        undecided = undecided & ~flat
        found.append((patches, flat))
    return found
