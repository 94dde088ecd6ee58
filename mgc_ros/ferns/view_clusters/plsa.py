"""Probabilistic latent semantic analysis of fern leaves (equation 3 of the fern paper).

A document is a sample and a word is a (fern, leaf) pair, so a document is a row of `leaves`: one word for each fern.
Topics are float32 (ferns, leaves, topics): the chance of each leaf of a fern under each topic. Mixtures are float32
(samples, topics): the share of each topic in each sample.
"""

import numpy as np

from mgc_ros.support.jit import kernel

PRIOR_SAMPLES = 0.5  # a pseudo-count spread over a fern's leaves, so that a leaf never seen is not impossible
EM_STEPS = 25
FOLD_IN_STEPS = 4
EM_RESTARTS = 4  # EM has local optima


def fit(leaves: np.ndarray, leaf_count: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` topics: the likeliest outcome of EM from several starts."""
    starts = (nearest_seed(leaves, count, rng) for _ in range(EM_RESTARTS))
    outcomes = [refine(leaves, leaf_count, initial_mixtures(start, count), EM_STEPS) for start in starts]
    return max(outcomes, key=lambda outcome: log_likelihood(leaves, *outcome))[0]


def nearest_seed(leaves: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw samples that share few words, as k-means++ does, and give each sample the number of the nearest."""
    distances: list[np.ndarray] = []
    chances = np.ones(len(leaves))
    for _ in range(count):
        distances.append((leaves != leaves[rng.choice(len(leaves), p=chances / chances.sum())]).mean(1))
        chances = np.min(distances, axis=0) ** 4 + 1e-12
    return np.argmin(distances, axis=0)


def initial_mixtures(labels: np.ndarray, count: int) -> np.ndarray:
    """Mixtures that favour one topic each. None is zero, as EM could never raise it."""
    return (0.99 * np.eye(count)[labels] + 0.01 / count).astype(np.float32)


def refine(leaves: np.ndarray, leaf_count: int, mixtures: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """Run EM from these mixtures. Gives the topics and the new mixtures."""
    topics = np.ones((leaves.shape[1], leaf_count, mixtures.shape[1]), np.float32)
    mixtures = mixtures.copy()
    for _ in range(steps):
        counts = np.full_like(topics, PRIOR_SAMPLES / leaf_count)
        em_step(leaves, topics, mixtures, counts)
        topics = counts / counts.sum(1, keepdims=True)
    return topics, mixtures


def fold_in(leaves: np.ndarray, topics: np.ndarray) -> np.ndarray:
    """The mixtures of new samples: EM with the topics fixed."""
    mixtures = np.full((len(leaves), topics.shape[2]), 1 / topics.shape[2], np.float32)
    for _ in range(FOLD_IN_STEPS):
        em_step(leaves, topics, mixtures, topics[:0])
    return mixtures


def log_likelihood(leaves: np.ndarray, topics: np.ndarray, mixtures: np.ndarray) -> float:
    chances = topics[np.arange(len(topics)), leaves] @ mixtures[:, :, None]
    return float(np.log(chances).sum(dtype=float))


@kernel(fastmath=True)
def em_step(leaves: np.ndarray, topics: np.ndarray, mixtures: np.ndarray, counts: np.ndarray) -> None:
    """Share each word among the topics. Updates `mixtures`, and adds the shares to `counts` unless that is empty."""
    ferns, _, topic_count = topics.shape
    totals = np.empty(topic_count, np.float32)
    for sample in range(len(leaves)):
        totals[:] = 0
        for fern in range(ferns):
            leaf = leaves[sample, fern]
            chance = np.float32(1e-30)
            for topic in range(topic_count):
                chance += topics[fern, leaf, topic] * mixtures[sample, topic]
            scale = np.float32(1) / chance
            for topic in range(topic_count):
                share = topics[fern, leaf, topic] * mixtures[sample, topic] * scale
                totals[topic] += share
                if len(counts):
                    counts[fern, leaf, topic] += share
        for topic in range(topic_count):
            mixtures[sample, topic] = max(totals[topic] / ferns, 1e-9)  # denormal numbers are slow
