import pickle

import numpy as np
import pytest
import shapes
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from mgc_ros import ManifoldGrowing
from mgc_ros.clustering.default import growth
from mgc_ros.errors import InputError

POINTS, TRUTH = shapes.turning_objects(np.random.default_rng(0), objects=8, views=50, dimension=40)


@parametrize_with_checks([ManifoldGrowing(), ManifoldGrowing("published")])
def test_scikit_learn_conventions(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # or the array API check is skipped
    check(estimator)


@pytest.mark.parametrize("metric", ["euclidean", "l1", "cemd", "precomputed"])
def test_every_distance_finds_the_objects(metric):
    histograms = np.exp(POINTS) / np.exp(POINTS).sum(axis=1, keepdims=True)
    rows = cdist(POINTS, POINTS) if metric == "precomputed" else histograms
    model = ManifoldGrowing(metric=metric).fit(rows)
    assert adjusted_rand_score(TRUTH, model.labels_) == 1
    assert (model.predict(rows[:20]) == model.labels_[:20]).all()


def test_exact_cemd_and_static_branching():
    labels = ManifoldGrowing(metric="cemd-exact", branching="static", k_min=2).fit_predict(np.exp(POINTS[TRUTH < 2]))
    assert adjusted_rand_score(TRUTH[TRUTH < 2], labels) == 1


@pytest.mark.parametrize("method", ["default", "published"])
def test_order_and_duplicates_change_nothing(method):
    rng = np.random.default_rng(0)
    points, _ = shapes.rings(rng, count=300)
    rows = rng.permutation(np.r_[np.arange(len(points)), rng.integers(0, 50, 500)])
    model = ManifoldGrowing(method)
    assert adjusted_rand_score(model.fit_predict(points)[rows], model.fit_predict(points[rows])) == 1


@pytest.mark.parametrize(
    "change", [lambda x: x * 1e200, lambda x: x * 1e-200, lambda x: x + 1e10, lambda x: np.c_[x, np.full(len(x), 1e30)]]
)
def test_units_offsets_and_constant_columns_change_nothing(change):
    assert adjusted_rand_score(TRUTH, ManifoldGrowing().fit_predict(change(POINTS))) == 1


@given(
    arrays(
        float, st.tuples(st.integers(1, 40), st.integers(1, 4)), elements=st.sampled_from([0, 1e-30, 1, 2, 3.5, 1e3])
    ),
    st.sampled_from(["default", "published"]),
    st.sampled_from(["euclidean", "l1", "cemd"]),
    st.sampled_from([None, 1.0]),
)
@pytest.mark.filterwarnings("error")
def test_degenerate_inputs_just_work(points, method, metric, reach):
    model = ManifoldGrowing(method, metric=metric, reach=reach).fit(points)
    assert np.unique(model.labels_).tolist() == list(range(model.labels_.max() + 1))
    assert (model.labels_[(points == points[0]).all(axis=1)] == model.labels_[0]).all()
    assert model.second_labels().shape == (len(points),)
    assert np.isfinite(model.embedding()[1]).all()


@pytest.mark.parametrize("order", [np.arange(len(POINTS)), np.argsort(TRUTH)], ids=["shuffled", "object by object"])
def test_partial_fit_ends_where_fit_does(order):
    model = ManifoldGrowing()
    for count, point in enumerate(POINTS[order], 1):
        model.partial_fit([point])
        if count % 37 == 0 or count > 390:
            assert len(model.labels_) == count
    assert normalized_mutual_info_score(ManifoldGrowing().fit_predict(POINTS)[order], model.labels_) > 0.98


def test_partial_fit_places_a_view_without_regrowing(monkeypatch):
    model = pickle.loads(pickle.dumps(ManifoldGrowing().fit(POINTS[1:])))
    before = model.labels_.copy()
    monkeypatch.delattr("mgc_ros.clustering.default.growth.grow")
    stranger = np.full(40, 5.0)
    model.partial_fit([POINTS[0], stranger, stranger + 0.001])
    assert model.labels_.tolist() == [*before, before[TRUTH[1:] == TRUTH[0]][0], 8, 8]


def test_a_new_point_at_a_crossing_goes_with_the_line_that_it_lies_on():
    along = np.linspace(-1, 1, 400)
    model = ManifoldGrowing().fit(np.r_[np.c_[along, 0 * along], np.c_[0 * along, along][np.abs(along) > 0.01]])
    labels = model.partial_fit([[0, 0.005]]).labels_
    assert labels[0] != labels[400] == labels[-1]


def test_views_inside_a_manifold_delay_reclustering_and_outliers_hasten_it(monkeypatch):
    model, regrown, grow = ManifoldGrowing().fit(POINTS), [], growth.grow
    monkeypatch.setattr(growth, "grow", lambda *arguments: regrown.append(1) or grow(*arguments))
    assert (model.partial_fit(POINTS[:12] + 1e-3).labels_[-12:] == model.labels_[:12]).all()
    assert not regrown
    assert model.partial_fit(5 + np.eye(3, 40)).labels_[-1] >= 8
    assert regrown


def test_a_first_row_far_from_the_origin_costs_later_rows_no_detail():
    model = ManifoldGrowing().partial_fit(POINTS[:1] + 1e10).partial_fit(POINTS[1:] + 1e10)
    assert adjusted_rand_score(TRUTH, model.labels_) == 1


def test_classes_keep_their_numbers_as_more_arrive():
    model = ManifoldGrowing().fit(POINTS[TRUTH < 4])
    before = model.labels_.copy()
    assert (model.partial_fit(POINTS[TRUTH >= 4]).labels_[: len(before)] == before).all()
    assert model.labels_.max() == 7


@pytest.mark.parametrize(
    "parameters",
    [{"method": "best"}, {"metric": "cosine"}, {"k_max": 0}, {"k_min": 1.5}, {"reach": -1}, {"metric": "precomputed"}],
)
def test_bad_parameters_are_refused_by_name(parameters):
    with pytest.raises(InputError, match=r"method|metric|k_m|reach|precomputed"):
        ManifoldGrowing(**parameters).fit(np.abs(POINTS))
