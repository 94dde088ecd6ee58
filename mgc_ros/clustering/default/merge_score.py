"""The default continuity score: about the log odds that two pieces which meet are one manifold.

Every term is a ratio, so the score does not depend on the data's units. The weights were fitted together, on
generated clouds and curves and on pictures of turning objects, and then rounded.
"""

import numpy as np

from mgc_ros.clustering.neighbours.ivf_kernels import REORDERED
from mgc_ros.support.jit import helper, kernel

PATCH = 10  # points. A piece of this size is half mature: its shape and density count half
BIAS = 5.7
OPENING = 6.0  # the log of the gap in patch radii
MIN_OPENING = -1.2  # a narrower gap is no more convincing
FACING = 3.7  # the cosine between the directions in which the two pieces were growing
VALLEY = 4.7  # the log of the density inside the pieces over that where they meet
MIN_VALLEY = -0.5
RANK, YOUNG_RANK = 1.8, -0.7  # the log of the best link's rank. A stray point is nobody's near neighbour, and must join
SIZE = 0.45  # the log of the smaller piece's size: a large one has had many chances to link
STRETCH, YOUNG_STRETCH = 2.0, 3.7  # the log of the gap in spacings; the second is for each log dimension
STRAND = 2.3  # how much of both pieces is strand, which has all the branches that it needs
SHARE = 0.9  # the log of this frontier's share of all that a piece touches
MIN_SHARE = 0.02
DIMENSION = 1.2  # the log of the dimension: in many dimensions, everything is close to everything
BEST_SHAPE = FACING - OPENING * MIN_OPENING


def graph_score(
    size: np.ndarray,
    rank: np.ndarray,
    stretch: np.ndarray,
    dimension: np.ndarray,
    valley: np.ndarray,
    strand: np.ndarray,
    share: np.ndarray,
) -> np.ndarray:
    """The terms that the neighbour graph gives, for each frontier."""
    rank, stretch, dimension = np.log(rank), np.log(stretch.clip(1)), np.log(dimension)
    young = -YOUNG_RANK * rank - YOUNG_STRETCH * stretch * dimension
    mature = SHARE * np.log(share.clip(MIN_SHARE)) - VALLEY * valley.clip(MIN_VALLEY)
    mature -= RANK * rank + STRAND * strand + DIMENSION * dimension
    return BIAS - SIZE * np.log(size) - STRETCH * stretch + (PATCH * young + size * mature) / (PATCH + size)


@helper(fastmath=REORDERED)
def _patch(points: np.ndarray, rows: np.ndarray, labels: np.ndarray, point: int, inward: np.ndarray) -> float:
    """The squared radius of the point's patch in its own piece. `inward` is set to point at the patch's middle."""
    inward[:] = 0
    count, radius = 0, np.float32(0)
    for other in rows[point]:
        if labels[other] == labels[point] and count < PATCH:
            count += 1
            radius = np.float32(0)
            for axis in range(len(inward)):
                step = points[other, axis] - points[point, axis]
                inward[axis] += step
                radius += step * step
    return float(radius)


@helper(fastmath=REORDERED)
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
    opening = max(np.log(gap / radius) / 2, MIN_OPENING) if radius and gap else 0.0
    return FACING * facing / (np.sqrt(one_squared) * np.sqrt(other_squared) + 1e-300) - OPENING * opening


@kernel()
def take_best(
    points: np.ndarray,
    rows: np.ndarray,
    labels: np.ndarray,
    size: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    score: np.ndarray,
) -> np.ndarray:
    """Of frontiers in order of confidence, those that are continuous and the best of both their pieces.

    A piece may also take several much smaller ones in one round, or a dense core would take a round for each point.
    """
    taken, claimed = np.zeros(len(first), np.bool_), np.zeros(len(size), np.bool_)
    work = np.empty((2, points.shape[1]), np.float32)
    for frontier in range(len(first)):
        i, j = first[frontier], second[frontier]
        small, large = (labels[i], labels[j]) if size[labels[i]] < size[labels[j]] else (labels[j], labels[i])
        if not claimed[small] and (not claimed[large] or 4 * size[small] <= size[large]):
            maturity = size[small] / (size[small] + PATCH)
            if score[frontier] + maturity * _shape_score(points, rows, labels, i, j, work) <= 0:
                continue
            taken[frontier] = True
        claimed[small] = claimed[large] = True
    return taken
