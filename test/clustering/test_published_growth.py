import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from literal_thesis import algorithm_1, algorithm_2
from scipy.spatial.distance import cdist
from shapes import sheet, turning_objects

from mgc_ros import ManifoldGrowing
from mgc_ros.clustering import published
from mgc_ros.clustering.neighbour_graph import Space


@given(st.integers(0, 999), st.integers(2, 12), st.integers(2, 20), st.floats(0, 1))
def test_the_continuity_score_is_algorithm_1(seed, size, dimension, alpha):
    rng = np.random.default_rng(seed)
    patch, candidates = rng.normal(size=(size, dimension)), rng.normal(size=(4, dimension))
    scores = published.continuity(cdist(patch, patch) ** 2, cdist(candidates, patch) ** 2, alpha)
    assert scores == pytest.approx([algorithm_1(patch, candidate, alpha) for candidate in candidates], abs=1e-5)


@pytest.mark.parametrize("k_min", [1, 2])
@pytest.mark.parametrize("precomputed", [False, True])
def test_growth_is_algorithm_2(k_min, precomputed):
    rng = np.random.default_rng(k_min)
    points, seeds = rng.normal(size=(120, 12)).astype(np.float32), rng.permutation(120)
    rows = np.argsort(cdist(points, points), axis=1)[:, :9].astype(np.int32)
    given_as = cdist(points, points).astype(np.float32) if precomputed else points
    labels = published.grow(given_as, precomputed, rows, np.full(120, k_min), seeds, 6, 0.5)
    assert labels.tolist() == algorithm_2(points.astype(float), seeds, k_min, 8, 6, 0.5).tolist()


def test_dynamic_branching_leaves_fewer_fragments_than_static():
    points, _ = turning_objects(np.random.default_rng(0), objects=4, noise=1.0)
    static, dynamic = (ManifoldGrowing("published", branching=b).fit_predict(points) for b in ("static", "dynamic"))
    assert dynamic.max() < static.max() / 3


def test_the_local_dimension_sets_more_branches_on_a_surface():
    rng = np.random.default_rng(0)
    line, plane = np.c_[rng.random(500), np.zeros((500, 2))], sheet(rng, 1000, lambda x, y: 0 * x)
    near = [Space(points.astype(np.float32), "euclidean").neighbours(10) for points in (line, plane)]
    assert [np.median(each.local_dimension(10)).round() for each in near] == [1, 2]
    one, two = (
        ManifoldGrowing("published", branching=b, k_max=12).fit_predict(plane) for b in ("dynamic", "dimension")
    )
    assert two.max() < one.max() / 3
