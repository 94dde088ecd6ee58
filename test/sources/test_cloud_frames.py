"""A point cloud is drawn as the frame of the camera that took it."""

from dataclasses import astuple, replace

import cv2
import drivers
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from recordings import HEAD, points_in_frame_id, same, small, table
from scipy.spatial import cKDTree

from mgc_ros.errors import InputError
from mgc_ros.segmentation.segmenter import Segmenter
from mgc_ros.sources.bags.message_types import TYPES
from mgc_ros.sources.projection.cloud import AXIS_CONVENTIONS
from mgc_ros.sources.projection.cloud_messages import frame_from_message
from mgc_ros.sources.projection.projector import Projector
from mgc_ros.support.geometry import euler_matrix

SMALL = small()
GRID = drivers.points_of(SMALL.depth, SMALL.camera)
VALID = SMALL.depth > 0


def frame_of(points, colour=None, projector=None, **layout):
    return frame_from_message(drivers.cloud(TYPES, HEAD, points, colour, **layout), projector)


def moved(points, pose):
    return points @ pose[:3, :3].T + pose[:3, 3]


@pytest.mark.parametrize("layout", [{}, {"padding": 7}, {"big_endian": True}])
def test_an_organised_cloud_is_its_image_again(layout):
    frame = frame_of(GRID, SMALL.colour, **layout)
    assert same([frame], [SMALL]) and frame.camera == SMALL.camera and np.array_equal(frame.pose, np.eye(4))
    assert (frame.stamp, frame.frame_id) == (SMALL.stamp, "camera")


@given(st.tuples(*[st.floats(-3, 3)] * 6))
@example((0, 0, 0.25, 0, 0, 0))  # a camera at the origin nearly fits too
def test_an_organised_cloud_in_any_frame_gives_its_camera_and_pose(place):
    pose = euler_matrix(*place)
    frame = frame_of(moved(GRID, pose), SMALL.colour)
    assert np.allclose(astuple(frame.camera), astuple(SMALL.camera), atol=0.2)
    assert np.allclose(points_in_frame_id(frame), moved(GRID[VALID], pose), atol=2e-3)


def test_a_noiseless_plane_still_gives_the_camera():
    flat = drivers.points_of(np.full((30, 40), 1.5), SMALL.camera) @ drivers.OPTICAL_TO_LINK.T
    frame = frame_of(flat)
    assert frame.camera == SMALL.camera and np.allclose(frame.depth, 1.5)


def test_a_mirrored_grid_is_turned_the_right_way():
    frame = frame_of(GRID[:, ::-1], SMALL.colour[:, ::-1])
    assert np.allclose(frame.depth, SMALL.depth) and np.array_equal(frame.colour[VALID], SMALL.colour[VALID])


def test_zeros_are_invalid_points_too():
    assert same([frame_of(np.nan_to_num(GRID), SMALL.colour)], [SMALL])


@pytest.mark.parametrize("axes", AXIS_CONVENTIONS)
def test_a_shuffled_cloud_finds_its_pixels_whichever_way_it_points(axes):
    order = np.random.default_rng(1).permutation(VALID.sum())
    frame = frame_of(GRID[VALID][order] @ axes.T, SMALL.colour[VALID][order])
    assert np.allclose(points_in_frame_id(frame), GRID[VALID] @ axes.T, atol=1e-4)
    assert np.array_equal(frame.colour[frame.depth > 0], SMALL.colour[VALID])


@pytest.mark.parametrize("form", ["turned", "world", "thinned"])
def test_a_cloud_with_no_grid_left_gives_the_same_objects(form):
    original = table().frame
    pose = {"turned": euler_matrix(0, 0, 0, 0.7, -2.1, 0.4), "world": table().pose.copy(), "thinned": np.eye(4)}[form]
    pose[2, 3] += 0.72 * (form == "world")  # the origin is on the floor, under the table
    points, colour = moved(points_in_frame_id(original), pose), original.colour[original.depth > 0]
    if form == "thinned":
        kept = np.unique(np.floor(points / 0.004) @ (1, 1e4, 1e8), return_index=True)[1]
        points, colour = points[kept] + np.random.default_rng(0).normal(0, 5e-4, (len(kept), 3)), colour[kept]
    frame = frame_of(points, colour)
    assert np.median(cKDTree(points[::3]).query(points_in_frame_id(frame)[::50])[0]) < 0.006
    wanted, found = (
        moved(np.array([segment.centre for segment in Segmenter().segment(each).segments]), place)
        for each, place in ((original, pose), (frame, frame.pose))
    )
    assert len(found) == len(wanted) and cKDTree(found).query(wanted)[0].max() < 0.03


def test_a_cloud_through_a_distorting_lens_is_straightened():
    pixels = np.indices((30, 40), np.float32)[::-1].transpose(1, 2, 0).reshape(-1, 1, 2)
    rays = cv2.undistortPoints(pixels, drivers.matrix(SMALL.camera), np.array([-0.2, 0, 0, 0])).reshape(30, 40, 2)
    points = np.dstack([rays, np.ones((30, 40))]) / (1 - 0.3 * rays[..., 1:])
    found = points_in_frame_id(frame_of(points))
    assert len(found) > 1000 and np.abs(found[:, 2] - 0.3 * found[:, 1] - 1).mean() < 1e-3


def test_a_stream_keeps_its_pixels_until_the_camera_changes():
    projector = Projector()
    first = frame_of(GRID[VALID], projector=projector)
    assert frame_of(GRID[10:20, 5:30].reshape(-1, 3), projector=projector).camera == first.camera
    assert frame_of(np.full((5, 3), np.nan), projector=projector).depth.shape == first.depth.shape
    other = replace(SMALL.camera, fx=45.0)
    assert frame_of(drivers.points_of(SMALL.depth, other), projector=projector).camera == other


@pytest.mark.parametrize("points", [np.empty((0, 3)), np.full((4, 6, 3), np.nan), np.full((9, 3), np.inf)])
def test_a_cloud_with_no_valid_point_has_no_depth(points):
    frame = frame_of(points)
    assert not frame.depth.any() and (frame.colour == 128).all()


def test_a_cloud_in_millimetres_is_refused_until_an_option_is_given():
    with pytest.raises(InputError, match="--depth-unit"):
        frame_of(1000 * GRID)
    assert np.allclose(frame_of(1000 * GRID, projector=Projector(0.001)).depth, SMALL.depth)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"width": 10**5, "height": 10**5}, "past the limit"),
        ({"height": 31}, "does not agree"),
        ({"point_step": 64}, "does not agree"),
        ({"point_step": 16}, "outside its points"),
        ({"fields": []}, "no field x, y, z"),
    ],
)
def test_a_wrong_declaration_is_refused_with_its_cause(change, cause):
    with pytest.raises(InputError, match=cause):
        frame_from_message(replace(drivers.cloud(TYPES, HEAD, GRID, SMALL.colour), **change))


def test_a_sparse_first_cloud_does_not_leave_a_stream_coarse():
    points, projector = moved(GRID[VALID], euler_matrix(0, 0, 0, 0.3, 0.2, 0.4)), Projector()
    sparse, dense = (frame_of(points[::step], projector=projector) for step in (7, 1))
    assert dense.camera.fx > 2 * sparse.camera.fx


def test_pixels_with_no_point_take_the_nearest_colour():
    blanked = frame_of(GRID, SMALL.colour * VALID[..., None])
    assert np.abs(blanked.colour.astype(int) - SMALL.colour).max() <= 8
    assert frame_of(GRID[VALID], SMALL.colour[VALID]).colour.min() == SMALL.colour.min()
