"""A bag's camera topics, calibration and TF are found, or the user is told what to give."""

from dataclasses import replace

import drivers
import numpy as np
import pytest
from recordings import PERIOD, SECOND, camera, read, record, same, small
from scipy.spatial.transform import Rotation

from mgc_ros.errors import InputError
from mgc_ros.sources.bags.message_types import TYPES
from mgc_ros.sources.camera.tf_tree import TransformTree
from mgc_ros.support.geometry import euler_matrix, pose_matrix

FRAMES = [small(index) for index in range(3)]


@pytest.fixture
def bag(tmp_path):
    return lambda publish, frames=FRAMES: record(tmp_path / "bag", frames, publish)


def cloud(frame):
    head = drivers.header(TYPES, frame.stamp, "camera")
    return [("/points", drivers.cloud(TYPES, head, drivers.points_of(frame.depth, frame.camera), frame.colour))]


def test_the_camera_is_found_among_everything_that_a_driver_publishes(bag):
    def everything(frame):
        head, other = (drivers.header(TYPES, frame.stamp, name) for name in ("camera", "camera_depth"))
        wrong = replace(frame, colour=255 - frame.colour, depth=2 * frame.depth)
        return [
            *drivers.stream(TYPES, "/camera/color/image_raw", head, frame.colour, "rgb8", frame.camera),
            *drivers.stream(TYPES, "/camera/depth_registered/image_raw", head, frame.depth, "16UC1", frame.camera),
            *drivers.stream(TYPES, "/camera/depth/image_raw", other, wrong.depth, "16UC1", frame.camera),
            ("/camera/ir/image_raw", drivers.image(TYPES, head, wrong.depth, "16UC1")),
            ("/camera/color/image_mono", drivers.image(TYPES, head, wrong.colour, "mono8")),
            ("/camera/color/image_raw/compressed", drivers.compressed(TYPES, head, wrong.colour, "rgb8", "jpeg")),
            ("/camera/color/image_raw/compressedDepth", TYPES.CompressedImage(header=head)),
            ("/webcam/image_raw", drivers.image(TYPES, other, wrong.colour, "rgb8")),
            *cloud(wrong),
        ]

    assert same(read(bag(everything)), FRAMES)


def test_two_cameras_are_listed_and_either_can_be_chosen(bag):
    path = bag(lambda frame: camera(frame, "/left") + camera(replace(small(9), stamp=frame.stamp), "/right"))
    with pytest.raises(InputError, match=r"--depth-topic.*/left/depth/image_raw, /right/depth/image_raw"):
        read(path)
    assert same(read(path, depth_topic="left/depth/image_raw"), FRAMES)
    assert same(read(path, colour_topic="/right/color/image_raw"), [small(9)] * 3)
    with pytest.raises(InputError, match=r"no Image on /kinect/depth/image_raw.*/left/color/image_raw"):
        read(path, camera="kinect")


def test_a_preset_finds_its_topics_compressed(bag):
    def compressed(frame):
        head = drivers.header(TYPES, frame.stamp, "camera")
        return [
            camera(frame)[0],
            ("/camera/color/image_raw/compressed", drivers.compressed(TYPES, head, frame.colour, "rgb8", "png")),
            (
                "/camera/depth/image_raw/compressedDepth",
                drivers.compressed_depth(TYPES, head, frame.depth, "16UC1", "rvl"),
            ),
        ]

    path = bag(compressed)
    assert same(read(path), FRAMES) and same(read(path, camera="orbbec"), FRAMES)


def test_a_cloud_serves_where_the_images_have_no_calibration(bag):
    assert same(read(bag(lambda frame: camera(frame)[1::2] + cloud(frame))), FRAMES)


def test_a_lidars_cloud_is_not_taken_for_the_camera(tmp_path):
    def lidar(frame):
        return [("/scan", drivers.cloud(TYPES, drivers.header(TYPES, frame.stamp, "lidar"), np.eye(3)))]

    assert same(read(record(tmp_path / "a", FRAMES, lambda frame: cloud(frame) + lidar(frame))), FRAMES)
    frames = read(record(tmp_path / "b", FRAMES, lambda frame: camera(frame)[2:] + lidar(frame)))
    assert np.allclose(frames[0].depth, FRAMES[0].depth)


def test_depth_alone_gives_grey_frames(bag):
    assert same(read(bag(lambda frame: camera(frame)[2:])), [replace(f, colour=0 * f.colour + 128) for f in FRAMES])


def test_a_bag_with_no_depth_lists_its_topics(bag):
    with pytest.raises(InputError, match=r"no depth image.*/camera/color/image_raw"):
        read(bag(lambda frame: camera(frame)[:2]))


def test_one_late_calibration_serves_the_first_frames_too(bag):
    assert same(read(bag(lambda frame: camera(frame) if frame is FRAMES[-1] else camera(frame)[1::2])), FRAMES)


def test_stamps_from_two_clocks_are_explained(bag):
    with pytest.raises(InputError, match=r"never pair.*one clock"):
        read(bag(lambda frame: camera(frame)[:2] + camera(replace(frame, stamp=frame.stamp + 99 * SECOND))[2:]))


def test_time_may_go_backwards(bag):
    assert [frame.stamp for frame in read(bag(camera, FRAMES * 2))] == [frame.stamp for frame in FRAMES * 2]


@pytest.mark.parametrize("publish", [camera, cloud])
def test_a_fixed_frame_anchors_each_frame_at_its_own_stamp(bag, publish):
    def with_tf(frame):
        stamps = frame.stamp - PERIOD // 4, frame.stamp + PERIOD // 2
        return [
            *publish(frame),
            ("/tf_static", drivers.transforms(TYPES, 0, "base", "/camera", (0, 0, 1), (-0.5, 0.5, -0.5, 0.5))),
            *(("/tf", drivers.transforms(TYPES, stamp, "map", "base", (stamp / SECOND, 0, 0))) for stamp in stamps),
        ]

    path = bag(with_tf)
    for frame in read(path, fixed_frame="map"):
        assert frame.frame_id == "map" and np.allclose(frame.up, (0, -1, 0))
        assert np.allclose(frame.pose @ (0, 0, 1, 1), (frame.stamp / SECOND + 1, 0, 1, 1))
    with pytest.raises(InputError, match=r"no transform from 'camera' to 'odom'.*base, camera, map"):
        read(path, fixed_frame="odom")


def test_the_tree_interpolates_the_short_way_and_does_not_extrapolate():
    tree = TransformTree()
    for stamp, sign, angle in (SECOND, 1, 0.2), (2 * SECOND, -1, 0.4):
        tree.link("map", "arm", (0, 0, 0, *sign * Rotation.from_euler("z", angle).as_quat()), stamp)
    tree.link("map", "dock", (1, 0, 0, 0, 0, 0, 1))
    assert np.allclose(tree.lookup("dock", "arm", 3 * SECOND // 2), euler_matrix(-1, 0, 0, 0, 0, 0.3))
    with pytest.raises(InputError, match=r"within 1\.00 s"):
        tree.lookup("dock", "arm", 3 * SECOND)


def test_rotations_agree_with_scipy():
    turn = Rotation.from_euler("xyz", (0.3, -1.1, 2.0))
    assert np.allclose(euler_matrix(0, 0, 0, 0.3, -1.1, 2.0)[:3, :3], turn.as_matrix())
    assert np.allclose(pose_matrix((0, 0, 0, *turn.as_quat()))[:3, :3], turn.as_matrix())


def test_the_real_kinect_and_realsense_bags_need_no_option(data):
    (kinect,), (realsense,) = (
        read(data / "bags" / name) for name in ("kinect_cloud.bag", "realsense_unregistered.bag")
    )
    assert kinect.camera.fx == 525 and kinect.frame_id == "camera_rgb_optical_frame"
    assert round(realsense.camera.fx) == 613 and np.mean(realsense.depth > 0) > 0.9


def test_the_real_bags_with_no_calibration_are_refused_until_an_option_is_given(data):
    frames = []
    for name in "spot_raw.bag", "spot_compressed.bag", "spot_compressed_depth.bag":
        with pytest.raises(InputError, match=r"no camera_info.*--intrinsics"):
            read(data / "bags" / name)
        frames += read(data / "bags" / name, intrinsics=(215, 215, 212, 120))
    assert same(frames, frames[:1] * 3) and frames[0].depth.any()
