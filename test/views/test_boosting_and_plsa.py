import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from mgc_ros.ferns.boosting import SMOOTHING, boosted_ferns, pixel_ferns, plain_ferns, with_sampled_margins
from mgc_ros.ferns.leaves import leaves_of, reads_within
from mgc_ros.ferns.view_clusters import plsa

seeds = st.integers(0, 10_000)


def histogram(leaves, weights, count):
    return np.bincount(leaves, weights, count) / weights.sum()


@given(seeds, st.integers(1, 9))
def test_a_leaf_is_the_binary_number_of_its_comparisons(seed, features):
    rng = np.random.default_rng(seed)
    samples = rng.integers(0, 256, (7, 5, 6, 3), np.uint8)
    ferns = with_sampled_margins(pixel_ferns((5, 6, 3), 11, features, 8, rng), samples, rng)
    assert reads_within(ferns, 90)
    values = samples.reshape(7, -1).astype(int)
    bits = values[:, ferns[..., 0]] - values[:, ferns[..., 1]] > ferns[..., 2]
    assert (leaves_of(samples, ferns) == bits @ 2 ** np.arange(features)[::-1]).all()


@given(seeds)
def test_boosting_follows_equations_1_and_2(seed):
    rng = np.random.default_rng(seed)
    positives, negatives = (rng.integers(0, 256, (count, 4, 4, 1), np.uint8) for count in (70, 90))
    pool = pixel_ferns((4, 4, 1), 20, 3, 4, rng)
    classifier = boosted_ferns(positives, negatives, pool, 5, rng)

    on, off, left = np.ones(70), np.ones(90), list(range(20))
    for fern, votes in zip(classifier.ferns, classifier.votes, strict=True):
        shares = {
            index: [histogram(leaves_of(s, pool)[:, index], w, 8) for s, w in ((positives, on), (negatives, off))]
            for index in left
        }
        best = min(left, key=lambda index, shares=shares: np.sqrt(np.prod(shares[index], axis=0)).sum())
        left.remove(best)
        assert (fern == pool[best]).all()
        smoothed = np.array(shares[best]) + SMOOTHING / 8
        assert votes == pytest.approx(0.5 * np.log(smoothed[0] / smoothed[1]), abs=1e-4)
        on *= np.exp(-votes[leaves_of(positives, pool)[:, best]])
        off *= np.exp(votes[leaves_of(negatives, pool)[:, best]])
    assert classifier.score(positives) == pytest.approx(-np.log(on), abs=1e-4)


def test_boosting_finds_the_place_that_matters_and_plain_ferns_do_not():
    rng = np.random.default_rng(0)
    samples = rng.integers(60, 196, (4, 400, 16, 16, 1), np.uint8)
    samples[:2, :, 2:5, 9:12, 0] = rng.integers(0, 256, (3, 3))
    pool = pixel_ferns((16, 16, 1), 400, 4, 4, rng)

    def error(classifier):
        return np.mean([classifier.score(samples[1]) < 0, classifier.score(samples[3]) > 0])

    assert error(boosted_ferns(samples[0], samples[2], pool, 6, rng)) < 0.03
    assert error(plain_ferns(samples[0], samples[2], pool[:6])) > 0.1


def documents(rng, count):
    """Three topics with a favourite leaf in each of 30 ferns, and four words in ten at random."""
    truth = np.arange(count) % 3
    favourites = np.random.default_rng(0).integers(16, size=(3, 30))
    noise = rng.integers(16, size=(count, 30))
    return np.where(rng.random((count, 30)) < 0.4, noise, favourites[truth]).astype(np.uint16), truth


@pytest.mark.parametrize("seed", range(10))  # fixed, since now and then noise makes a sample ambiguous
def test_plsa_finds_the_topics_and_folds_new_samples_in(seed):
    rng = np.random.default_rng(seed)
    topics = plsa.fit(documents(rng, 60)[0], 16, 3, rng)
    before = topics.copy()
    leaves, truth = documents(rng, 30)
    mixtures = plsa.fold_in(leaves, topics)
    assert adjusted_rand_score(truth, mixtures.argmax(1)) == 1
    assert mixtures.sum(1) == pytest.approx(1, abs=1e-4)
    assert topics.sum(1) == pytest.approx(1, abs=1e-4)
    assert (topics == before).all()


@given(seeds)
def test_em_raises_the_likelihood(seed):
    rng = np.random.default_rng(seed)
    leaves = documents(rng, 60)[0]
    start = rng.dirichlet(np.ones(3), 60).astype(np.float32)
    likelihoods = [plsa.log_likelihood(leaves, *plsa.refine(leaves, 16, start, steps)) for steps in (1, 2, 4, 8)]
    assert likelihoods == sorted(likelihoods)
