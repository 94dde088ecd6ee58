"""The merge score: positive where two pieces that meet seem to belong to one manifold.

Every term is a ratio, so the score does not depend on the data's units. The weights are hand-set constants, tuned on
generated clouds and curves and on pictures of turning objects. No script reproduces them.
"""

import numpy as np

from mgc_ros.clustering.neighbours.ivf_kernels import VECTORISED_SUMS
from mgc_ros.support.jit import helper, kernel

PATCH_POINTS = 10  # in a piece of this size, the terms for small pieces and those for large ones each count half
BIAS = 5.7
# The comment beside each weight names what it multiplies.
GAP_WEIGHT = 6.0  # the log of the gap in patch radii
MIN_LOG_GAP = -1.2  # a narrower gap earns no more
FACING_WEIGHT = 3.7  # the cosine that is 1 where the two pieces grow straight towards each other
DENSITY_DROP_WEIGHT = 4.7  # the log of the density inside the pieces over that where they meet
MIN_DENSITY_DROP = -0.5
RANK_WEIGHT = 1.8  # the log of the best link's rank
SMALL_PIECE_RANK_WEIGHT = -0.7  # the same; negative, since an outlier is no point's near neighbour and must still join
SIZE_WEIGHT = 0.45  # the log of the smaller piece's size: a large one has had many chances to link
STRETCH_WEIGHT = 2.0  # the log of the gap in local spacings
SMALL_PIECE_STRETCH_WEIGHT = 3.7  # the same, times the log of the local dimension
CHAIN_WEIGHT = 2.3  # the lesser of the two pieces' shares of points on chains, which need no further links
BOUNDARY_SHARE_WEIGHT = 0.9  # the log of this boundary's share of the weight of all a piece's boundaries
MIN_BOUNDARY_SHARE = 0.02
DIMENSION_WEIGHT = 1.2  # the log of the local dimension: in many dimensions, everything is close to everything
MAX_SHAPE_SCORE = FACING_WEIGHT - GAP_WEIGHT * MIN_LOG_GAP


def graph_score(
    size: np.ndarray,
    rank: np.ndarray,
    stretch: np.ndarray,
    dimension: np.ndarray,
    density_drop: np.ndarray,
    chain: np.ndarray,
    share: np.ndarray,
) -> np.ndarray:
    """The terms that the neighbour graph gives, for each boundary."""
    rank, stretch, dimension = np.log(rank), np.log(stretch.clip(1)), np.log(dimension)
    if_small = -SMALL_PIECE_RANK_WEIGHT * rank - SMALL_PIECE_STRETCH_WEIGHT * stretch * dimension
    if_large = BOUNDARY_SHARE_WEIGHT * np.log(share.clip(MIN_BOUNDARY_SHARE)) - DENSITY_DROP_WEIGHT * density_drop.clip(
        MIN_DENSITY_DROP
    )
    if_large -= RANK_WEIGHT * rank + CHAIN_WEIGHT * chain + DIMENSION_WEIGHT * dimension
    return (
        BIAS
        - SIZE_WEIGHT * np.log(size)
        - STRETCH_WEIGHT * stretch
        + (PATCH_POINTS * if_small + size * if_large) / (PATCH_POINTS + size)
    )


@helper(fastmath=VECTORISED_SUMS)
def _patch(points: np.ndarray, rows: np.ndarray, labels: np.ndarray, point: int, inward: np.ndarray) -> float:
    """The squared radius of the point's patch in its own piece. `inward` is set to point at the patch's middle."""
    inward[:] = 0
    count, radius = 0, np.float32(0)
    for other in rows[point]:
        if labels[other] == labels[point] and count < PATCH_POINTS:
            count += 1
            radius = np.float32(0)
            for axis in range(len(inward)):
                step = points[other, axis] - points[point, axis]
                inward[axis] += step
                radius += step * step
    return float(radius)


@helper(fastmath=VECTORISED_SUMS)
def _shape_score(points: np.ndarray, rows: np.ndarray, labels: np.ndarray, i: int, j: int, work: np.ndarray) -> float:
    """The terms that the patches at the two ends of a link give."""
    one, other = work[0], work[1]
    radius = max(_patch(points, rows, labels, i, one), _patch(points, rows, labels, j, other))
    gap = facing = one_squared = other_squared = np.float32(0)
    for axis in range(len(one)):
        gap += (points[i, axis] - points[j, axis]) ** 2
        facing -= one[axis] * other[axis]
        one_squared += one[axis] * one[axis]
        other_squared += other[axis] * other[axis]
    log_gap = max(np.log(gap / radius) / 2, MIN_LOG_GAP) if radius and gap else 0.0
    return FACING_WEIGHT * facing / (np.sqrt(one_squared) * np.sqrt(other_squared) + 1e-300) - GAP_WEIGHT * log_gap


@kernel()
def select_merges(
    points: np.ndarray,
    rows: np.ndarray,
    labels: np.ndarray,
    size: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    score: np.ndarray,
) -> np.ndarray:
    """Of boundaries in order of confidence, mark those that score above 0 and come first for both their pieces.

    A piece may also take several much smaller ones in one round; otherwise a dense core would gain one point a round.
    """
    taken, claimed = np.zeros(len(first), np.bool_), np.zeros(len(size), np.bool_)
    work = np.empty((2, points.shape[1]), np.float32)
    for boundary in range(len(first)):
        i, j = first[boundary], second[boundary]
        small, large = (labels[i], labels[j]) if size[labels[i]] < size[labels[j]] else (labels[j], labels[i])
        if not claimed[small] and (not claimed[large] or 4 * size[small] <= size[large]):
            shape_weight = size[small] / (size[small] + PATCH_POINTS)
            if score[boundary] + shape_weight * _shape_score(points, rows, labels, i, j, work) <= 0:
                continue
            taken[boundary] = True
        claimed[small] = claimed[large] = True
    return taken
