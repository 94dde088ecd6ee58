import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from literal_thesis import algorithm_3, sorted_edges
from scipy.optimize import linprog

from mgc_ros import CEMD
from mgc_ros.errors import InputError

seeds = st.integers(0, 10_000)


def histograms(seed, count=12, bins=20, whole=False):
    """Sparse, correlated, and of unequal totals. Whole numbers bring ties in cost and in mass."""
    rng = np.random.default_rng(seed)
    mixed = rng.random((count, 4)) ** 3 @ rng.random((4, bins)) + 0.3 * rng.random((count, bins))
    mixed *= rng.random((count, bins)) > 0.3
    return (3 * mixed).round() if whole else mixed


@given(seeds, st.integers(2, 90), st.integers(3, 9), st.booleans())
def test_greedy_is_algorithm_3_for_one_pair_and_for_many(seed, bins, count, whole):
    rows = histograms(seed, count, bins, whole)
    cemd = CEMD().fit(rows)
    edges, kept = sorted_edges(cemd.ground_), rows[:, cemd.bins_]
    matrix = cemd.pairwise(rows, rows.copy())
    for i in (1, count - 1):
        expected = algorithm_3(kept[0], kept[i], *edges)
        assert [cemd(rows[0], rows[i]), matrix[0, i], matrix[i, 0]] == pytest.approx([expected] * 3, abs=1e-12)


@given(seeds, st.integers(2, 60), st.booleans())
def test_exact_is_the_optimum_of_the_linear_program(seed, bins, whole):
    rows = histograms(seed, bins=bins, whole=whole)
    cemd = CEMD(exact=True).fit(rows)
    light, heavy = sorted(rows[:2, cemd.bins_], key=sum)
    identity, ones = np.eye(len(light)), np.ones(len(light))
    leaving, arriving = np.kron(identity, ones), np.kron(ones, identity)
    work = linprog(cemd.ground_.ravel(), A_ub=arriving, b_ub=heavy, A_eq=leaving, b_eq=light).fun
    assert cemd(rows[0], rows[1]) == pytest.approx(work / (light.sum() or 1), abs=1e-9)
    assert cemd(rows[0], rows[1]) <= CEMD().fit(rows)(rows[0], rows[1]) + 1e-12


@pytest.mark.parametrize("exact", [False, True])
def test_equal_empty_and_very_unequal_histograms(exact):
    rows = histograms(0)
    cemd = CEMD(exact).fit(rows)
    assert cemd(rows[0], rows[0]) == cemd(rows[0], 0 * rows[0]) == 0
    nearest = cemd.ground_[:, rows[1] > 0].min(axis=1)
    assert cemd(1e-20 * rows[0], rows[1]) == pytest.approx(np.average(nearest, weights=rows[0]), abs=1e-12)


def test_the_ground_distance_is_one_minus_correlation_however_the_rows_arrive():
    rows = histograms(0, 50)
    online = CEMD().fit(rows[:1]).partial_fit(rows[1:20]).partial_fit(rows[20:])
    assert online.ground_ == pytest.approx(1 - np.corrcoef(rows.T), abs=1e-12)


def test_wormholes_are_removed_and_a_constant_bin_is_uncorrelated():
    rows = histograms(1, bins=5)
    rows = np.c_[rows, 2 * rows[:, 1] + 1, np.full(len(rows), 0.1)]
    cemd = CEMD().fit(rows)
    assert cemd.bins_.tolist() == [0, 1, 2, 3, 4, 6]
    assert cemd.ground_[-1].tolist() == [1, 1, 1, 1, 1, 0]


def test_the_two_phase_search_finds_nearly_all_true_neighbours():
    rng = np.random.default_rng(0)
    rows = np.exp(-(((np.arange(60) - rng.uniform(10, 50, (300, 1))) / rng.uniform(3, 8, (300, 1))) ** 2))
    rows /= rows.sum(axis=1, keepdims=True)
    cemd = CEMD().fit(rows)
    found, distances = cemd.neighbours(rows, 5, shortlist=4)
    matrix = cemd.pairwise(rows)
    assert distances == pytest.approx(np.take_along_axis(matrix, found, 1), rel=1e-5)
    assert np.mean(distances <= np.sort(matrix, axis=1)[:, 5:6] * 1.0001) > 0.95


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        (lambda: CEMD().fit([[1, 2], [1, -1]]), "sample 1"),
        (lambda: CEMD().fit([[1, np.nan]]), "sample 0"),
        (lambda: CEMD().fit(np.ones((2, 5000))), "at most"),
        (lambda: CEMD().fit([[1, 2], [2, 1]])([1, 2, 3], [1, 2, 3]), "2 bins"),
        (lambda: CEMD()([1], [1]), "fit first"),
    ],
)
def test_bad_histograms_are_refused(job, cause):
    with pytest.raises(InputError, match=cause):
        job()
