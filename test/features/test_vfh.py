import numpy as np
import pytest
from drawn_crops import ball
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from mgc_ros.features.published.vfh import FEATURE_BINS, pair_features, vfh
from mgc_ros.features.surface import surface_of


def oriented_points(seed):
    rng = np.random.default_rng(seed)
    normals = rng.normal(size=(200, 3)) + np.array([0, 0, -2])
    points = rng.normal(scale=0.03, size=(200, 3))
    return points - points.mean(0), normals / np.linalg.norm(normals, axis=1, keepdims=True)


def test_pair_features_give_pcls_histograms(data):
    cloud = np.loadtxt(data / "clouds" / "bun0.pcd", skiprows=11)
    expected = np.loadtxt(data / "clouds" / "bun0_vfh_pcl.txt")
    points, normals = cloud[:, :3].copy(), cloud[:, 3:6].copy()
    # PCL does not rescale the mean normal, and bins the two cosines over [-π, π] as well.
    features = pair_features(points.mean(0), normals.mean(0), points, normals)
    counts = [np.histogram(features[:, column], FEATURE_BINS, (-np.pi, np.pi))[0] for column in range(3)]
    np.testing.assert_allclose(np.concatenate(counts) * 100 / (len(points) - 1), expected[:135], atol=1e-3)


def test_pair_features_of_a_quarter_circle():
    features = pair_features(np.array([1.0, 0, 0]), np.array([1.0, 0, 0]), np.eye(3)[1:2], np.eye(3)[1:2])
    np.testing.assert_allclose(features, [[np.pi / 2, 0, -(0.5**0.5), 2**0.5]], atol=1e-12)


@given(st.integers(0, 1000))
def test_pair_features_ignore_rigid_motion(seed):
    points, normals = oriented_points(seed)
    moved, turned = (vectors @ Rotation.random(None, seed).as_matrix() for vectors in (points, normals))
    np.testing.assert_allclose(
        pair_features(moved[0] + 1, turned[0], moved + 1, turned),
        pair_features(points[0], normals[0], points, normals),
        atol=1e-8,
    )


@given(st.integers(0, 1000))
def test_every_part_is_filled_and_none_depends_on_range(seed):
    points, normals = oriented_points(seed)
    near, far = (vfh(points + np.array([0, 0, z]), normals) for z in (0.5, 3))
    np.testing.assert_array_equal(near, far)
    assert [part.sum() for part in np.split(near, FEATURE_BINS * np.arange(1, 5))] == [len(points)] * 5


@pytest.mark.parametrize("most", [500, 100_000])
def test_normals_of_a_ball_point_away_from_its_centre(most):
    points, normals = surface_of(ball(radius=0.05, distance=0.8), most)
    cosines = np.einsum("ij,ij->i", (points - (0, 0, 0.8)) / 0.05, normals)
    assert 250 < len(points) <= most
    assert np.median(cosines) > 0.999
    assert cosines.min() > 0.9
