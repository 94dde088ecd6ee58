import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from shapes import turning_objects

from mgc_ros.clustering.neighbours import cell_groups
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


@pytest.fixture
def small_groups(monkeypatch):
    """Thousands of vectors then make as many groups as hundreds of thousands would."""
    monkeypatch.setattr(cell_groups, "MAX_UNGROUPED_CELLS", 20)
    monkeypatch.setattr(cell_groups, "GROUP_SIZE", 6)


@pytest.mark.parametrize("batches", [1, 40])
def test_groups_of_cells_lead_to_each_member_of_a_tiny_class(small_groups, batches):
    rng = np.random.default_rng(5)
    labels = np.arange(20_000) // 5
    centres, index = rng.normal(size=(4000, 64)), NeighbourIndex(64)
    for batch in np.array_split(centres[labels] + rng.normal(0, 0.05, (20_000, 64)), batches):
        index.add(batch)
    assert (labels[index.neighbours(4)[0][:, 0]] == labels).mean() > 0.9995
    assert (labels[index.search(centres, 1)[0][:, 0]] == np.arange(4000)).mean() > 0.99
    index.remove(np.arange(0, 20_000, 2))
    assert len(index) == 10_000
    assert (index.search(centres[:100], 3)[0] % 2 == 1).all()


def test_a_long_search_among_grouped_duplicates_lists_no_row_twice(small_groups):
    index = NeighbourIndex(3)
    index.add(np.random.default_rng(0).integers(2, size=(5000, 3)))
    rows = index.search(np.zeros((1, 3)), 2000)[0][0]
    assert len(index) == 5000
    assert len(set(rows)) == 2000
    assert rows.min() >= 0
