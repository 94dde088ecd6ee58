"""Boosted random ferns: Real AdaBoost over a pool of ferns (equations 1 and 2 of the fern paper)."""

from dataclasses import dataclass

import numpy as np

from mgc_ros.ferns.leaves import leaves_of
from mgc_ros.support.jit import helper, kernel

SMOOTHING = 0.1  # ε of equation 2, as a share of the weight that a leaf would hold if all were equally likely
FERNS_PER_BATCH = 256  # ferns coded at a time, so that the large matrix of leaves is held only once


@dataclass(frozen=True, eq=False)
class FernClassifier:
    """Ferns, each at its own place in the sample, and the vote of every leaf."""

    ferns: np.ndarray  # (ferns, features, 3) int32, as `leaves` describes them
    votes: np.ndarray  # (ferns, leaves) float32: equation 2

    def votes_on(self, samples: np.ndarray) -> np.ndarray:
        """The vote of each fern on each sample: (samples, ferns)."""
        return self.votes[np.arange(len(self.ferns)), leaves_of(samples, self.ferns)]

    def score(self, samples: np.ndarray) -> np.ndarray:
        """The sum in equation 1: high for the object, low for background."""
        return self.votes_on(samples).sum(1)


def boosted_ferns(
    positives: np.ndarray,
    negatives: np.ndarray,
    pool: np.ndarray,
    count: int,
    rng: np.random.Generator,
    tries: int | None = None,
    smoothing: float = SMOOTHING,
) -> FernClassifier:
    """Choose `count` ferns, each the best of `tries` drawn from the pool (by default, of the whole pool)."""
    tries = min(tries or len(pool), len(pool))
    # Cycling through a shuffled pool makes every fern a candidate once before any is a candidate twice.
    candidates = np.resize(rng.permutation(len(pool)), (count, tries))
    chosen, votes = boost(*leaf_matrix(positives, negatives, pool), candidates, 2 ** pool.shape[1], smoothing)
    return FernClassifier(pool[chosen], votes)


def plain_ferns(positives: np.ndarray, negatives: np.ndarray, ferns: np.ndarray) -> FernClassifier:
    """Random ferns with no boosting: all are kept, and each learns from samples of equal weight."""
    leaves, split = leaf_matrix(positives, negatives, ferns)
    alone = (boost(leaves, split, np.array([[fern]]), 2 ** ferns.shape[1], SMOOTHING) for fern in range(len(ferns)))
    return FernClassifier(ferns, np.concatenate([votes for _, votes in alone]))


def leaf_matrix(positives: np.ndarray, negatives: np.ndarray, pool: np.ndarray) -> tuple[np.ndarray, int]:
    """The leaves as (ferns, samples), and the column at which the negatives start."""
    samples = np.concatenate([positives, negatives])
    matrix = np.empty((len(pool), len(samples)), np.uint16)
    for start in range(0, len(pool), FERNS_PER_BATCH):
        matrix[start : start + FERNS_PER_BATCH] = leaves_of(samples, pool[start : start + FERNS_PER_BATCH]).T
    return matrix, len(positives)


@kernel(fastmath=True)
def boost(
    leaves: np.ndarray, split: int, candidates: np.ndarray, leaf_count: int, smoothing: float
) -> tuple[np.ndarray, np.ndarray]:
    """One round for each row of `candidates`: take the fern whose two weighted leaf histograms overlap least."""
    samples = leaves.shape[1]
    weights = np.ones(samples)
    chosen = np.zeros(len(candidates), np.int64)
    votes = np.zeros((len(candidates), leaf_count), np.float32)
    taken = np.zeros(len(leaves), np.bool_)
    shares = np.empty((2, leaf_count))
    epsilon = smoothing / leaf_count
    for round_index in range(len(candidates)):
        for start, stop in ((0, split), (split, samples)):
            total = 0.0
            for sample in range(start, stop):
                total += weights[sample]
            for sample in range(start, stop):
                weights[sample] /= total

        least = 2.0  # the Bhattacharyya overlap is at most 1
        chosen[round_index] = candidates[round_index, 0]
        for fern in candidates[round_index]:
            if taken[fern]:  # else a fern that separates the classes fully would win every round
                continue
            weigh_leaves(leaves[fern], weights, split, shares)
            overlap = 0.0
            for leaf in range(leaf_count):
                overlap += np.sqrt(shares[0, leaf] * shares[1, leaf])
            if overlap < least:
                least, chosen[round_index] = overlap, fern

        taken[chosen[round_index]] = True
        best = leaves[chosen[round_index]]
        weigh_leaves(best, weights, split, shares)
        for leaf in range(leaf_count):
            votes[round_index, leaf] = 0.5 * np.log((shares[0, leaf] + epsilon) / (shares[1, leaf] + epsilon))
        for sample in range(samples):
            weights[sample] *= np.exp(votes[round_index, best[sample]] * (-1.0 if sample < split else 1.0))
    return chosen, votes


@helper(inline="always")
def weigh_leaves(leaves: np.ndarray, weights: np.ndarray, split: int, shares: np.ndarray) -> None:
    """Fill `shares` with p(leaf | object) and p(leaf | background)."""
    shares[:] = 0.0
    for sample in range(np.uint64(split)):
        shares[0, leaves[sample]] += weights[sample]
    for sample in range(np.uint64(split), np.uint64(len(leaves))):
        shares[1, leaves[sample]] += weights[sample]


def pixel_ferns(
    shape: tuple[int, ...], count: int, features: int, side_pixels: int, rng: np.random.Generator, grey: bool = False
) -> np.ndarray:
    """Ferns at random places in an image (height, width, channels).

    Each compares pairs of pixels, of one channel a pair, inside its own square of `side_pixels` pixels. With `grey`, as
    in the paper, all read the first channel.
    """
    height, width, channels = shape
    pairs = (count, features, 2)
    y, x = (
        rng.integers(0, side - min(side_pixels, side) + 1, (count, 1, 1))
        + rng.integers(0, min(side_pixels, side), pairs)
        for side in (height, width)
    )
    offsets = (y * width + x) * channels + rng.integers(0, 1 if grey else channels, (count, features, 1))
    return np.dstack([offsets, np.zeros((count, features), int)]).astype(np.int32)


def with_sampled_margins(ferns: np.ndarray, samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The same ferns, with each margin halfway between the pixel differences of two random samples.

    Each comparison then splits the samples, instead of giving the same answer for all.
    """
    values = samples.reshape(len(samples), -1)
    drawn = rng.integers(0, len(samples), (2, *ferns.shape[:2]))
    differences = values[drawn, ferns[..., 0]].astype(int) - values[drawn, ferns[..., 1]]
    return np.dstack([ferns[..., :2], differences.sum(0) // 2]).astype(np.int32)
