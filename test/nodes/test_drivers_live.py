"""The segmentation node on imitations of the real drivers."""

from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("rclpy")

import drivers
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from ros_rig import OBJECTS, running, table, until

from mgc_ros.messages.basic import header, rows_of
from mgc_ros.messages.frames import camera_messages
from mgc_ros.messages.rows import POSITION
from mgc_ros.nodes.ros.message_types import TYPES
from mgc_ros.nodes.segmentation.node import SegmentationNode
from mgc_ros.segmentation.segmenter import Segmenter
from mgc_ros.sources.camera_presets import PRESETS
from mgc_ros.support.stamps import SECOND

NEED_TF = {"orbbec": "-0.025,0,0.001,0,0.01,0.004", "realsense_unaligned": "0.015,0,0,0,0.01,0.004"}
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def frame():
    return replace(table()[0].frame, stamp=SECOND)


def objects_from(probe, settings, messages, qos=10):
    """Send one frame's messages again and again, with later stamps, until objects come out."""
    found = probe.listen("frame/objects")

    def send():
        probe.stamp += SECOND
        for topic, message in messages:
            message.header.stamp.sec = message.header.stamp.sec and probe.stamp // SECOND
            probe.send(topic, message, qos)

    with running(SegmentationNode(settings, probe.namespace)):
        until(lambda: found, send, period=0.2)
    return found[-1]


def check(message, turn=None):
    """The same objects, at the same places, as in the clean frame."""
    expected = np.array([segment.centre for segment in Segmenter().segment(frame()).segments])
    centres = np.array(rows_of(message)[POSITION].tolist()) @ (np.eye(3) if turn is None else turn)
    assert len(centres) == len(expected) == OBJECTS
    assert np.linalg.norm(centres[:, None] - expected, axis=2).min(0).max() < 0.015


@pytest.mark.parametrize("driver", [name for name in drivers.DRIVERS if not name.endswith("cloud")])
def test_a_preset_is_all_that_a_driver_needs(probe, driver):
    settings = {"camera": driver if driver in PRESETS else driver.split("_")[0]}
    # The PyPI wheels have no tf2, so the transform that these two drivers publish is given as a parameter.
    if driver in NEED_TF:
        settings["depth_to_colour"] = tuple(map(float, NEED_TF[driver].split(",")))
    types = type(TYPES)(**vars(TYPES), TFMessage=dict)
    check(
        objects_from(
            probe, settings, [one for one in drivers.publish(driver, frame(), types) if one[0] != "/tf_static"]
        )
    )


@pytest.mark.parametrize("driver", ["gazebo_cloud", "realsense_cloud"])
def test_clouds(probe, driver):
    ((_, cloud),) = drivers.publish(driver, frame(), TYPES)
    found = objects_from(probe, {}, [("points", cloud)])
    check(found, drivers.OPTICAL_TO_LINK if driver == "gazebo_cloud" else None)
    assert found.header.frame_id == cloud.header.frame_id


def test_a_best_effort_driver_is_matched(probe):
    messages = zip(("rgb/image", "depth/image", "camera_info"), camera_messages(TYPES, frame()), strict=True)
    check(objects_from(probe, {}, list(messages), qos_profile_sensor_data))


def test_compressed_topics_and_a_latched_camera_info_are_found(probe):
    head = header(TYPES, SECOND, "camera")
    probe.send("rgb/camera_info", camera_messages(TYPES, frame())[2], LATCHED)
    colour = drivers.compressed(TYPES, head, frame().colour, "rgb8", "png")
    depth = drivers.compressed_depth(TYPES, head, frame().depth, "16UC1", "png")
    check(objects_from(probe, {}, [("rgb/image/compressed", colour), ("depth/image/compressedDepth", depth)]))


def test_depth_alone(probe):
    _, depth, info = camera_messages(TYPES, frame())
    check(objects_from(probe, {"colour_topic": "none"}, [("depth/image", depth), ("camera_info", info)]))
