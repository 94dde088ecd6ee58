"""Every imitated camera driver gives the same frame after rectification and registration."""

from dataclasses import replace
from functools import cache

import cv2
import drivers
import numpy as np
import pytest
from recordings import HEAD, SECOND, read, record, small, table

from mgc_ros.errors import InputError
from mgc_ros.segmentation.segmenter import Segmenter
from mgc_ros.sources.assembly import FrameAssembler
from mgc_ros.sources.bags.message_types import TYPES
from mgc_ros.sources.camera.alignment import EdgeAlignment
from mgc_ros.sources.camera.calibration import Calibration
from mgc_ros.sources.camera_presets import PRESETS, is_rectified, topics_of
from mgc_ros.sources.masks.labels import with_masks
from mgc_ros.sources.settings import InputSettings

SMALL = small()


def frame_through_bag(tmp_path, messages, **settings):
    (frame,) = read(record(tmp_path / "bag", [table().frame], lambda _: messages), **settings)
    return frame


def expected(frame, picture):
    """A picture of the original table, as the frame's camera sees it."""
    rays = drivers.points_of(np.ones_like(frame.depth), frame.camera)
    return cv2.remap(picture, table().frame.camera.project(rays).astype(np.float32), None, cv2.INTER_NEAREST)


def misplaced(frame):
    """The share of the objects' pixels whose depth belongs to something else."""
    depth = expected(frame, table().frame.depth)
    both = (expected(frame, table().truth) > 0) & (depth > 0) & (frame.depth > 0)
    return np.mean(np.abs(frame.depth - depth)[both] > 0.015)


@cache
def centres():
    return np.array([segment.centre for segment in Segmenter().segment(table().frame).segments])


@pytest.mark.parametrize("name", drivers.DRIVERS)
def test_every_driver_gives_the_same_scene_and_objects(name, tmp_path):
    frame = frame_through_bag(tmp_path, drivers.publish(name, table().frame, TYPES))
    seen = (frame.depth > 0) & (expected(frame, table().frame.depth) > 0)
    assert seen.sum() > 0.7 * np.count_nonzero(expected(frame, table().frame.depth))
    assert misplaced(frame) < 0.02
    assert cv2.absdiff(frame.colour, expected(frame, table().frame.colour))[seen].mean() < 3
    assert frame.stamp == table().frame.stamp
    found = np.array([segment.centre for segment in Segmenter().segment(frame).segments])
    assert len(found) == len(centres()) == 5
    assert np.linalg.norm(found[:, None] - centres(), axis=2).min(axis=0).max() < 0.02


@pytest.mark.parametrize("name", [*PRESETS, "realsense_unaligned", "realsense_d405", "zed_before_5_1"])
def test_each_preset_names_its_drivers_topics(name):
    topics = {topic for topic, _ in drivers.publish(name, SMALL, TYPES)} - {"/tf_static"}
    preset = topics_of(InputSettings(camera=name if name in PRESETS else name.split("_")[0]), topics)
    assert topics == {preset.colour, preset.depth, preset.info, preset.depth_info}


def test_a_users_topic_replaces_the_presets_and_brings_its_own_info():
    topics = topics_of(InputSettings(camera="orbbec", depth_topic="/left/depth/image/compressedDepth"))
    assert (topics.colour, topics.depth_info) == ("/camera/color/image_raw", "/left/depth/camera_info")
    assert is_rectified("/a/image_rect_color") and not is_rectified("/direct/image_raw")


def test_a_kinect_that_differs_from_its_drivers_calibration_is_aligned(tmp_path):
    messages = drivers.kinect(TYPES, table().frame, turn=(0.015, -0.02, 0))
    assert misplaced(frame_through_bag(tmp_path / "a", messages)) < 0.03
    assert misplaced(frame_through_bag(tmp_path / "b", messages, depth_to_colour=(-0.025, 0, 0, 0, 0, 0))) > 0.1
    assert (
        misplaced(frame_through_bag(tmp_path / "c", messages, depth_to_colour=(-0.025, 0, 0, 0.015, -0.02, 0))) < 0.02
    )


def test_the_lag_of_a_turning_kinect_is_not_kept_as_its_shift():
    frame, alignment = table().frame, EdgeAlignment()
    for step in range(4):
        alignment.update(np.roll(frame.colour, 12 * step + 8, 1), np.roll(frame.depth, 12 * step, 1))
    assert alignment.shift == (0, 0)


def test_unregistered_depth_with_no_transform_is_refused_until_an_option_is_given(tmp_path):
    messages = drivers.orbbec(TYPES, table().frame)[1:]
    with pytest.raises(InputError, match=r"not registered.*camera_depth_optical_frame.*--depth-to-colour"):
        frame_through_bag(tmp_path / "a", messages)
    assert (
        misplaced(frame_through_bag(tmp_path / "b", messages, depth_to_colour=(-0.025, 0, 0.001, 0, 0.01, 0.004)))
        < 0.02
    )


def test_one_calibration_under_two_frame_names_is_not_believed_against_the_images(tmp_path):
    frame = table().frame
    messages = drivers.unregistered(TYPES, frame, "/c/image", "/d/image", frame.camera, (480, 640), (-0.035, 0, 0))
    assert misplaced(frame_through_bag(tmp_path / "a", messages)) < 0.02
    with pytest.raises(InputError, match=r"pixels off from colour.*--depth-to-colour"):
        frame_through_bag(tmp_path / "b", messages[1:])


def assemble(depth=SMALL.depth, depth_frame="camera", info=True, depth_info=None, **settings):
    assembler = FrameAssembler(InputSettings(**settings))
    if info:
        assembler.add_info(drivers.camera_info(TYPES, HEAD, SMALL.camera, SMALL.depth.shape) if info is True else info)
    if depth_info:
        assembler.add_depth_info(drivers.camera_info(TYPES, HEAD, depth_info, depth.shape))
    assembler.add_colour(drivers.image(TYPES, HEAD, SMALL.colour, "bgr8"), 0)
    (pair,) = assembler.add_depth(drivers.image(TYPES, drivers.header(TYPES, SECOND, depth_frame), depth, "32FC1"), 0)
    return assembler.frame(pair)


def test_two_names_for_one_optical_frame():
    assert np.array_equal(assemble(depth_frame="/camera").depth, SMALL.depth)
    assert np.array_equal(assemble(depth_frame="other", depth_info=SMALL.camera).depth, SMALL.depth)
    with pytest.raises(InputError, match=r"'other'.*'camera'.*--registered"):
        assemble(depth_frame="other")
    assert np.array_equal(assemble(depth_frame="other", registered=True).depth, SMALL.depth)


def test_depth_of_half_the_size_is_enlarged_with_no_flying_pixels():
    half = np.where(np.indices((15, 20))[1] < 10, 1, 2).astype(np.float32)
    depth = assemble(half).depth
    assert np.array_equal(depth, half.repeat(2, 0).repeat(2, 1))


def test_depth_of_another_shape_needs_its_own_calibration():
    with pytest.raises(InputError, match="40×20 but its calibration is for 40×30"):
        assemble(SMALL.depth[5:25])
    depth = assemble(SMALL.depth[5:25], depth_info=SMALL.camera.cropped(0, 5)).depth
    assert np.allclose(depth[5:25], SMALL.depth[5:25]) and not depth[:5].any()


def test_a_missing_or_empty_calibration_is_refused_until_an_option_is_given():
    for info, cause in (None, "no camera_info"), (TYPES.CameraInfo(), "uncalibrated"):
        with pytest.raises(InputError, match=f"{cause}.*--intrinsics"):
            assemble(info=info)
        assert assemble(info=info, intrinsics=(42, 43, 19, 14.25)).camera == SMALL.camera


def test_depth_in_the_wrong_unit_is_refused_until_an_option_is_given():
    with pytest.raises(InputError, match=r"implausible depth.*--depth-unit"):
        assemble(SMALL.depth * 1000)
    assert np.allclose(assemble(SMALL.depth * 1000, depth_unit=0.001).depth, SMALL.depth)


def test_a_covered_lens_is_a_frame_with_no_depth():
    assert not assemble(0 * SMALL.depth).depth.any()


def test_rectified_images_take_the_projection_matrix():
    info = drivers.camera_info(TYPES, HEAD, SMALL.camera, SMALL.depth.shape, (0.3, 0, 0, 0, 0))
    info.p[0] = 39
    frame = assemble(info=info, rectified="yes")
    assert frame.camera == replace(SMALL.camera, fx=39) and np.array_equal(frame.colour, SMALL.colour)
    assert not np.array_equal(assemble(info=info).colour, SMALL.colour)


def test_a_region_of_interest_and_binning_move_the_principal_point():
    info = drivers.camera_info(TYPES, HEAD, SMALL.camera, (30, 40))
    info.roi = TYPES.RegionOfInterest(x_offset=4, y_offset=2, width=32, height=24)
    assert Calibration.from_message(info).sized(16, 12).camera == SMALL.camera.cropped(4, 2).scaled(0.5, 0.5)


@pytest.mark.parametrize("distorted_too", [False, True])
@pytest.mark.parametrize(("depth_frame", "settings"), [("camera", {}), ("other", {}), ("other", {"registered": True})])
def test_registered_depth_is_undistorted_by_its_own_camera_info(distorted_too, depth_frame, settings):
    frame, lens = table().frame, (0.3, 0.0, 0.0, 0.0, 0.0)
    colour, depth, camera = drivers.through_lens(frame, distortion=lens)
    depth, depth_lens = (depth, lens) if distorted_too else (frame.depth, (0.0,) * 5)
    heads = [drivers.header(TYPES, frame.stamp, name) for name in ("camera", depth_frame)]
    assembler = FrameAssembler(InputSettings(**settings))
    assembler.add_info(drivers.camera_info(TYPES, heads[0], camera, depth.shape, lens))
    assembler.add_depth_info(drivers.camera_info(TYPES, heads[1], camera, depth.shape, depth_lens))
    assembler.add_colour(drivers.image(TYPES, heads[0], colour, "rgb8"), 0)
    found = assembler.frame(*assembler.add_depth(drivers.image(TYPES, heads[1], depth, "16UC1"), 0))
    known = (found.depth > 0) & (frame.depth > 0)
    assert np.mean(np.abs(found.depth - frame.depth)[known] > 0.02) < 0.02 and found.unit_assumed


def assembled(messages, max_pixels, **settings):
    assembler, pairs = FrameAssembler(InputSettings(**settings), max_pixels=max_pixels), []
    (_, _), (_, depth), (_, info), (_, colour) = messages
    assembler.add_info(info)
    if settings.get("colour_topic") != "none":
        pairs += assembler.add_colour(colour, 0)
    (pair,) = pairs + assembler.add_depth(depth, 0) + assembler.flush()
    return assembler.frame(pair)


def test_a_large_frame_is_halved_with_its_camera_and_its_masks():
    messages = drivers.azure_kinect(TYPES, replace(table().frame, stamp=SECOND))
    whole, half = (assembled(messages, limit) for limit in (2048 * 1536, 2_500_000))
    assert (whole.depth.shape, half.depth.shape) == ((1536, 2048), (768, 1024))
    assert half.camera.intrinsics == pytest.approx(whole.camera.scaled(0.5, 0.5).intrinsics)
    assert np.abs(half.colour - cv2.resize(whole.colour, (1024, 768)).astype(int)).mean() < 1
    assert misplaced(half) < misplaced(whole) + 0.005
    alone = assembled(messages, 2_500_000, colour_topic="none")
    assert alone.camera == half.camera
    assert np.array_equal(alone.depth, half.depth)

    # Another segmenter draws on the driver's own large, distorted image.
    truth = replace(table().frame, depth=table().truth.astype(np.float32))
    drawn = drivers.through_lens(truth, (2048, 1536), drivers.AZURE_DISTORTION)[1].round()
    masks, wanted = with_masks(half, drawn).masks > 0, expected(half, table().truth) > 0
    assert (masks & wanted).sum() > 0.97 * (masks | wanted).sum()
