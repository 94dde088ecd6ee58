"""Boosted random ferns: Real AdaBoost over a pool of ferns (equations 1 and 2 of the fern paper)."""

from dataclasses import dataclass

import numpy as np

from mgc_ros.ferns.leaves import leaves_of
from mgc_ros.support.jit import helper, kernel

SMOOTHING = 0.1  # ε of equation 2, as a share of the weight that a leaf would hold if all were equally likely
CHUNK = 256  # ferns coded at a time, so that the large table of leaves is held only once


@dataclass(frozen=True, eq=False)
class FernClassifier:
    """Ferns, each at its own place in the sample, and the vote of every leaf."""

    ferns: np.ndarray  # (ferns, features, 3) int32, as `leaves` describes them
    votes: np.ndarray  # (ferns, leaves) float32: equation 2

    def votes_on(self, samples: np.ndarray) -> np.ndarray:
        """(samples, ferns)."""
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
    # A shuffled pool, dealt round after round, offers every fern before it offers one twice.
    offers = np.resize(rng.permutation(len(pool)), (count, tries))
    chosen, votes = boost(*leaf_table(positives, negatives, pool), offers, 2 ** pool.shape[1], smoothing)
    return FernClassifier(pool[chosen], votes)


def plain_ferns(positives: np.ndarray, negatives: np.ndarray, ferns: np.ndarray) -> FernClassifier:
    """Random ferns with no boosting: all are kept, and each learns from samples of equal weight."""
    leaves, split = leaf_table(positives, negatives, ferns)
    alone = (boost(leaves, split, np.array([[fern]]), 2 ** ferns.shape[1], SMOOTHING) for fern in range(len(ferns)))
    return FernClassifier(ferns, np.concatenate([votes for _, votes in alone]))


def leaf_table(positives: np.ndarray, negatives: np.ndarray, pool: np.ndarray) -> tuple[np.ndarray, int]:
    """The leaves as (ferns, samples), and the column at which the negatives start."""
    samples = np.concatenate([positives, negatives])
    table = np.empty((len(pool), len(samples)), np.uint16)
    for start in range(0, len(pool), CHUNK):
        table[start : start + CHUNK] = leaves_of(samples, pool[start : start + CHUNK]).T
    return table, len(positives)


@kernel(fastmath=True)
def boost(
    leaves: np.ndarray, split: int, offers: np.ndarray, leaf_count: int, smoothing: float
) -> tuple[np.ndarray, np.ndarray]:
    """One round for each row of `offers`: take the fern whose two weighted leaf histograms overlap least."""
    samples = leaves.shape[1]
    weights = np.ones(samples)
    chosen = np.zeros(len(offers), np.int64)
    votes = np.zeros((len(offers), leaf_count), np.float32)
    taken = np.zeros(len(leaves), np.bool_)
    shares = np.empty((2, leaf_count))
    epsilon = smoothing / leaf_count
    for turn in range(len(offers)):
        for start, stop in ((0, split), (split, samples)):
            total = 0.0
            for sample in range(start, stop):
                total += weights[sample]
            for sample in range(start, stop):
                weights[sample] /= total

        least = 2.0  # the Bhattacharyya overlap is at most 1
        chosen[turn] = offers[turn, 0]
        for fern in offers[turn]:
            if taken[fern]:  # one that parts the classes fully would else win every round, and give pLSA no words
                continue
            weigh_leaves(leaves[fern], weights, split, shares)
            overlap = 0.0
            for leaf in range(leaf_count):
                overlap += np.sqrt(shares[0, leaf] * shares[1, leaf])
            if overlap < least:
                least, chosen[turn] = overlap, fern

        taken[chosen[turn]] = True
        best = leaves[chosen[turn]]
        weigh_leaves(best, weights, split, shares)
        for leaf in range(leaf_count):
            votes[turn, leaf] = 0.5 * np.log((shares[0, leaf] + epsilon) / (shares[1, leaf] + epsilon))
        for sample in range(samples):
            weights[sample] *= np.exp(votes[turn, best[sample]] * (-1.0 if sample < split else 1.0))
    return chosen, votes


@helper(inline="always")
def weigh_leaves(leaves: np.ndarray, weights: np.ndarray, split: int, shares: np.ndarray) -> None:
    """Fill `shares` with p(leaf | object) and p(leaf | background)."""
    shares[:] = 0.0
    for sample in range(np.uint64(split)):
        shares[0, leaves[sample]] += weights[sample]
    for sample in range(np.uint64(split), np.uint64(len(leaves))):
        shares[1, leaves[sample]] += weights[sample]
