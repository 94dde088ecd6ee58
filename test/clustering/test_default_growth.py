import numpy as np
import pytest
import shapes
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from mgc_ros import ManifoldGrowing


def agreement(points, truth, **parameters):
    return adjusted_rand_score(truth, ManifoldGrowing(**parameters).fit_predict(points))


@pytest.mark.parametrize(
    "shape", [*shapes.CURVES, *shapes.SURFACES, shapes.moons, shapes.blobs, shapes.turning_objects]
)
def test_generated_manifolds_are_found(shape):
    assert agreement(*shape(np.random.default_rng(0))) > 0.95


def test_crossings_are_resolved_in_100_dimensions():
    rng = np.random.default_rng(1)
    points, truth = shapes.rings(rng)
    assert agreement(shapes.lifted(rng, points), truth) > 0.95


def test_circles_that_only_touch_stay_apart():
    rng = np.random.default_rng(0)
    assert agreement(*shapes.stack(rng, [shapes.ellipse(rng, 600, (x, 0)) for x in (0, 2)], 0.006)) > 0.9


@pytest.mark.parametrize("views", [3, 8, 20])
def test_distant_clumps_are_not_taken_for_a_manifold(views):
    assert agreement(*make_blobs(30 * views, 8, centers=30, cluster_std=0.3, random_state=0)) > 0.98


@pytest.mark.parametrize(("seed", "decimals"), [(0, 9), (1, 9), (2, 9), (3, 2)])
def test_noisy_moons_are_parted_at_their_valley(seed, decimals):
    points, truth = make_moons(10_000, noise=0.12, random_state=seed)
    assert agreement(points.round(decimals), truth) > 0.95


@pytest.mark.parametrize("rows", [np.eye(2), np.eye(12), np.random.default_rng(0).normal(size=(40, 3))], ids=len)
def test_a_few_rows_that_are_repeated_many_times_are_a_class_each(rows):
    truth = np.arange(len(rows)).repeat(60)
    assert agreement(rows[truth], truth) == 1


def test_rounded_measurements_stay_whole_although_they_repeat():
    points, truth = make_blobs(20_000, centers=[[0, 0], [14, 0]], random_state=0)
    assert agreement(points.round(), truth) > 0.99


def test_one_cloud_is_one_class():
    assert not ManifoldGrowing().fit_predict(np.random.default_rng(0).random((1000, 2))).any()


def test_reach_joins_the_turns_of_one_object_at_two_heights():
    rng = np.random.default_rng(0)
    points, truth = shapes.turning_objects(rng, objects=6)
    higher = points + rng.normal(0, 0.6 / np.sqrt(200), (6, 200))[truth]
    points, truth = np.vstack([points, higher]), np.tile(truth, 2)
    assert ManifoldGrowing().fit_predict(points).max() == 11
    assert agreement(points, truth, reach=1.0) == 1


def test_turns_far_closer_to_each_other_than_to_the_rest_join_with_no_reach():
    rng = np.random.default_rng(0)
    points, truth = shapes.turning_objects(rng, objects=12)
    assert agreement(points + rng.normal(0, 0.5, (6, 200))[truth // 2], truth // 2) == 1


def test_the_outliers_of_a_cloud_are_no_classes():
    assert ManifoldGrowing().fit_predict(np.random.default_rng(0).normal(size=(2000, 50))).max() < 4


def test_a_cloud_of_many_dimensions_is_not_cut_into_fragments():
    assert not ManifoldGrowing().fit_predict(np.random.default_rng(0).normal(size=(3000, 200))).any()


def test_reach_settles_what_a_few_samples_cannot():
    points = [[0.0], [0.3], [5.0]]
    found = [ManifoldGrowing(reach=reach).fit_predict(points).tolist() for reach in (0.1, 1, 10)]
    assert found == [[0, 1, 2], [0, 0, 1], [0, 0, 0]]


@pytest.mark.parametrize(
    ("distance", "shared", "classes"), [(1.6, 0, 2), (1.6, 10, 1), (1.6, 1, 2), (3.0, 10, 2)], ids=str
)
def test_a_track_is_soft_evidence(distance, shared, classes):
    points = np.random.default_rng(0).normal(0, 0.05, (20, 3))
    points[10:, 0] += distance
    tracks = np.where(np.arange(20) < 10 + shared, 2**40, 7)
    assert ManifoldGrowing(reach=1.0).fit_predict(points, tracks=tracks).max() + 1 == classes


def test_points_at_a_crossing_belong_to_both_manifolds():
    rng = np.random.default_rng(0)
    lines = [shapes.segment(rng, 500, (-1, 0), (1, 0)), shapes.segment(rng, 500, (0, -1), (0, 1))]
    points, _ = shapes.stack(rng, lines, 0.004)
    model = ManifoldGrowing().fit(points)
    shared = model.second_labels() >= 0
    assert shared.sum() >= 2
    assert np.abs(points[shared]).max() < 0.03
    assert (model.second_labels()[shared] == 1 - model.labels_[shared]).all()


def test_coil20(data):
    labels, truth = ManifoldGrowing().fit_predict(np.load(data / "coil20/pixels.npy")), np.arange(1440) // 72
    assert normalized_mutual_info_score(truth, labels) >= 0.985
    assert adjusted_rand_score(truth, labels) >= 0.95


@pytest.mark.parametrize("name", ["circles", "gaps", "lines", "spirals", "surfaces"])
def test_the_manifolds_sets(data, name):
    folder = data / "manifolds" / name
    truth = np.loadtxt(folder / "truth.csv", delimiter=",", skiprows=1)[:, 1]
    assert min(agreement(np.load(folder / file), truth) for file in ("points.npy", "points_100d.npy")) >= 0.95


def test_rings_that_cross_twice_are_followed_through_both_crossings(data):
    folder = data / "manifolds" / "circles"
    points, truth = np.load(folder / "points_100d.npy"), np.loadtxt(folder / "truth.csv", delimiter=",", skiprows=1)
    for seed in range(12):
        kept = np.random.default_rng(seed).permutation(len(points))[:-36]
        assert agreement(points[kept], truth[kept, 1]) >= 0.95
