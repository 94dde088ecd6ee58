"""Find the flat regions, where points lie densely along a curve or surface, and the scale that shows them best."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from mgc_ros.clustering.crossings.tangents import LocalBases, Patches, alignment
from mgc_ros.clustering.labels import components
from mgc_ros.clustering.neighbours.ivf_index import principal_axes

PATCH_SIZES = (14, 21, 32)  # points
MAX_AXES = 12
MAX_DIMENSION = 3
NOISE_VARIANCE_RATIO = 2.5  # axes within this factor of the least variance are noise
SIGNAL_VARIANCE_RATIO = 5.0  # provided that the other axes have this many times more
MIN_EXPLAINED_VARIANCE = 0.985  # failing that, the share of the variance that MAX_AXES axes must hold
NEGLIGIBLE_VARIANCE_SHARE = 1e-6
MIN_SAMPLE, MAX_SAMPLE = 128, 20_000  # points
TRIAL_PATCHES = 200  # fitted at each scale
MIN_FLAT_SHARE = 0.4  # of those
COARSER_SCALE_MARGIN = 0.08  # a coarser scale loses detail at crossings, so its flat share must be this much higher
MAX_THICKNESS_RATIO = 0.2  # a flat patch's thickness over its least spread along the tangent
SPREAD_RATIO = 0.4  # in a flat patch, tangent spreads are within this ratio, and normal spreads are below it
MAX_EMPTY_SHELL_SHARE = 0.4  # the widest gap in a patch, over its radius: distant clumps are flat too, but no manifold
MAX_CLEAN_THICKNESSES = 1.5  # times the usual thickness; a thicker patch holds a corner or two manifolds
NOISE_FLOOR_SHARE = 0.02  # of a patch's spread, so that noiseless data leaves room for the fit's own error
JUNCTION_SHARE = 0.7  # a region with this share of its points beside regions of lower dimension is only their crossing
MAX_ERROR_THICKNESSES = 3.5  # how far a point may lie off its manifold
MIN_ALIGNMENT_COSINE = np.cos(np.radians(30))


@dataclass(frozen=True, eq=False)
class FlatRegions:
    """The smooth stretches of the data, which end at every crossing, corner and gap. Fields are per point."""

    labels: np.ndarray  # -1 off the regions
    dimension: np.ndarray
    basis: np.ndarray  # (points, axes, axes), the tangent space first
    noise: np.ndarray  # the usual thickness
    radius: np.ndarray  # of a patch of the largest size: the unit of gaps
    patch: int  # points in a patch


def main_axes(points: np.ndarray) -> np.ndarray | None:
    """The points in the few axes that rise above the noise, or None if they need many."""
    if points.shape[1] <= MAX_AXES:
        return points - points.mean(axis=0, dtype=float)
    sample = points[:: -(-len(points) // 1024)]
    axes = principal_axes(sample, MAX_AXES)
    variance, turn = np.linalg.eigh(np.cov(sample @ axes, rowvar=False, bias=True))
    kept = variance > NOISE_VARIANCE_RATIO * variance[0]
    kept[-1] = True
    if variance[kept][0] < SIGNAL_VARIANCE_RATIO * variance[~kept].max(initial=0):
        if variance.sum() < MIN_EXPLAINED_VARIANCE * sample.var(axis=0).sum():
            return None
        kept = variance > NEGLIGIBLE_VARIANCE_SHARE * variance[-1]
    kept[-2:] = True
    return (points - sample.mean(axis=0)) @ (axes @ turn[:, kept]).astype(np.float32).astype(float)


def flattest_scale(points: np.ndarray) -> tuple[np.ndarray, int] | None:
    """The rows of a subsample, and the patch size, with which most patches are flat.

    Patches must be wide enough to outgrow the noise, and narrow enough to miss the next manifold. Past the largest
    patch size, thinning the points widens them at no cost.
    """
    shuffled = np.random.default_rng(0).permutation(len(points))[:MAX_SAMPLE]
    scales = [(len(shuffled), patch) for patch in PATCH_SIZES]
    while (count := scales[-1][0] * 2 // 3) >= MIN_SAMPLE:
        scales.append((count, PATCH_SIZES[-1]))
    best, best_share, best_dimension = None, MIN_FLAT_SHARE, MAX_DIMENSION
    for count, patch in scales:
        sample = points[shuffled[:count]]
        distances, rows = KDTree(sample).query(sample[:TRIAL_PATCHES], patch)
        shares = [0.0, *(flat.mean() for _, flat in _flat_patches(sample[rows], distances))]
        dimension = int(np.argmax(shares))
        share = sum(shares[: dimension + 1])
        # Curves that lie in a plane are flat in two dimensions at any scale, so the lower dimension wins.
        lower = dimension < best_dimension and shares[dimension] > 0.5
        if lower or (dimension <= best_dimension and share > best_share):
            best, best_dimension = (shuffled[:count], patch), dimension
            best_share = share + COARSER_SCALE_MARGIN * (patch > PATCH_SIZES[0])
        elif best and share < best_share - 2 * COARSER_SCALE_MARGIN:
            break
    return best


def find_flat_regions(points: np.ndarray, wide: np.ndarray, distances: np.ndarray) -> FlatRegions:
    """Link each clean, flat patch to those of its neighbours that lie on it and share its tangent space.

    `distances` go to the points of each patch; `wide` lists those and several times as many.
    """
    (count, axes), patch = points.shape, distances.shape[1]
    rows = wide[:, :patch]
    dimension, noise, basis = np.zeros(count, int), np.zeros(count), np.zeros((count, axes, axes))
    edges = [np.empty((2, 0), int)]
    for patches, flat in _flat_patches(points[rows], distances):
        if flat.sum() < patch:
            continue
        usual = np.maximum(
            _usual_thickness(patches.thickness, flat, wide), NOISE_FLOOR_SHARE * patches.bases.spread[:, 0]
        )
        clean = flat & (patches.thickness < MAX_CLEAN_THICKNESSES * usual)
        clean &= patches.error(np.arange(count), points[:, None])[:, 0] < MAX_ERROR_THICKNESSES * usual
        own = np.flatnonzero(clean)
        dimension[own], noise[own], basis[own] = patches.dimension, usual[own], patches.bases.axes[own]
        linked = clean[rows[own]] & (patches.error(own, points[rows[own]]) < MAX_ERROR_THICKNESSES * usual[own, None])
        linked &= alignment(patches.tangent[own, None], patches.tangent[rows[own]]) > MIN_ALIGNMENT_COSINE
        edges.append(np.array([own[np.nonzero(linked)[0]], rows[own][linked]]))
    labels = components(count, *np.hstack(edges))
    size = np.bincount(labels)
    by_lower = ((dimension[wide] > 0) & (dimension[wide] < dimension[:, None])).any(axis=1)
    large = ((size >= patch / 2) & (np.bincount(labels, by_lower) < JUNCTION_SHARE * size))[labels]
    labels[large], labels[~large] = np.unique(labels[large], return_inverse=True)[1], -1
    radius = distances[:, -1] * (PATCH_SIZES[-1] / patch) ** (1 / dimension.clip(1))
    return FlatRegions(labels, dimension, basis, noise, radius, patch)


def _usual_thickness(thickness: np.ndarray, flat: np.ndarray, wide: np.ndarray) -> np.ndarray:
    """Each point's expected thickness: the median, or the local lower quartile where the data is much noisier."""
    overall, quarter = np.median(thickness[flat]), wide.shape[1] // 4
    nearby = np.partition(np.where(flat, thickness, np.inf)[wide], quarter, axis=1)[:, quarter]
    return np.where(np.isfinite(nearby) & (nearby > MAX_CLEAN_THICKNESSES * overall), nearby, overall)


def _flat_patches(neighbourhoods: np.ndarray, distances: np.ndarray) -> list[tuple[Patches, np.ndarray]]:
    """For each dimension, the fitted patches, and which are flat in that dimension and in no lower one."""
    undecided = np.diff(distances, axis=1).max(axis=1) < MAX_EMPTY_SHELL_SHARE * distances[:, -1]
    bases, found = LocalBases.of(neighbourhoods), []
    for dimension in range(1, min(MAX_DIMENSION + 1, neighbourhoods.shape[2])):
        least, across = bases.spread[:, dimension - 1], bases.spread[:, dimension:]
        shaped = undecided & (across[:, 0] < SPREAD_RATIO * least) & (least > SPREAD_RATIO * bases.spread[:, 0])
        patches = Patches.fit(bases, dimension, only=shaped)
        flat = patches.thickness * across[:, 0] / np.linalg.norm(across, axis=1) < MAX_THICKNESS_RATIO * least
        undecided = undecided & ~flat
        found.append((patches, flat))
    return found
