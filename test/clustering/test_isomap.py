import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import pdist
from shapes import turning_objects

from mgc_ros.clustering.isomap import embed


def test_a_turn_is_put_in_order_and_laid_out_as_a_ring():
    rng = np.random.default_rng(0)
    steps = rng.permutation(60)
    angles = steps[:, None] * 2 * np.pi / 60 * np.arange(1, 4)
    flat = embed(np.hstack([np.cos(angles), np.sin(angles)]) + rng.normal(0, 0.01, (60, 6)))
    assert set(np.diff(steps[flat.order]) % 60) in ({1}, {59})
    radii = np.linalg.norm(flat.layout - flat.layout.mean(axis=0), axis=1)
    assert radii.std() < 0.05 * radii.mean()


@pytest.mark.parametrize("count", [200, 2500])
def test_a_spiral_is_unrolled_from_end_to_end(count):
    turn = np.random.default_rng(0).permutation(np.sqrt(np.linspace(3**2, 14**2, count)))
    flat = embed(np.c_[turn * np.cos(turn), turn * np.sin(turn)])
    assert abs(np.sign(np.diff(turn[flat.order])).mean()) > 0.99
    assert np.corrcoef(pdist(flat.layout[:200]), pdist(turn[:200, None] ** 2))[0, 1] > 0.999


@pytest.mark.parametrize("count", [1, 2, 3, 100])
def test_any_points_give_a_connected_graph(count):
    points = turning_objects(np.random.default_rng(0), objects=3)[0][:count]
    points[-1] = points[0]
    flat = embed(points)
    graph = coo_array((np.ones(len(flat.edges)), flat.edges.T.astype(np.int32)), shape=(count, count))
    assert connected_components(graph, directed=False)[0] == 1
    assert sorted(flat.order) == list(range(count))
    assert np.isfinite(flat.layout).all()
