import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from shapes import turning_objects

from mgc_ros.clustering.neighbours.ivf_index import NeighbourIndex

METRICS = {"euclidean": "euclidean", "l1": "cityblock"}


@given(st.integers(0, 999), st.integers(1, 250), st.sampled_from([1, 3, 100]), st.sampled_from(list(METRICS)))
def test_a_small_index_is_exact(seed, count, dimension, metric):
    rng = np.random.default_rng(seed)
    stored, queries = rng.normal(size=(count, dimension)), rng.normal(size=(5, dimension))
    index = NeighbourIndex(dimension, metric)
    index.add(stored)
    rows, distances = index.search(queries, 4)
    expected = np.sort(cdist(queries, stored, METRICS[metric]), axis=1)[:, :4]
    assert distances[:, :count] == pytest.approx(expected, abs=1e-4, rel=1e-5)
    assert (rows[:, count:] == -1).all()


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("batches", [1, 300])
def test_a_large_index_finds_nearly_every_neighbour(metric, batches):
    points, labels = turning_objects(np.random.default_rng(0), objects=60, noise=0.2)
    points = points[np.argsort(labels)]  # a robot meets one object after another
    index = NeighbourIndex(points.shape[1], metric)
    for batch in np.array_split(points, batches):
        index.add(batch)
    bound = np.sort(cdist(points[::20], points, METRICS[metric]), axis=1)[:, 10:11]
    assert np.mean(index.neighbours(10)[1][::20] <= bound * 1.0001) > 0.99


def test_no_member_of_a_tiny_class_is_lost_among_thousands():
    rng = np.random.default_rng(5)
    labels = np.arange(20_000) // 5
    index = NeighbourIndex(64)
    index.add(rng.normal(size=(4000, 64))[labels] + rng.normal(0, 0.05, (20_000, 64)))
    assert (labels[index.neighbours(4)[0][:, 0]] == labels).mean() > 0.9995


def test_removed_rows_stay_out_after_the_index_is_rebuilt():
    points = np.random.default_rng(0).normal(size=(1500, 8))
    index = NeighbourIndex(8)
    index.add(points[:300])
    index.remove(np.arange(0, 300, 2))
    assert index.add(points[300:])[0] == 300
    nearest = index.search(points[:300], 1)[0][:, 0]
    assert len(index) == 1350
    assert (nearest == np.arange(300)).tolist() == [False, True] * 150


def test_duplicates_overflow_no_cell():
    index = NeighbourIndex(70)
    index.add(np.ones((1000, 70)))
    rows, distances = index.neighbours(3)
    assert not distances.any()
    assert (rows != np.arange(1000)[:, None]).all()
