"""When nothing comes out, the log says why and what to do. All the cases run at once, each in its own namespace."""

from contextlib import ExitStack
from dataclasses import replace

import drivers
import numpy as np
import pytest

pytest.importorskip("rclpy")

from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from ros_rig import probing, running, table, until

from mgc_ros.messages.frames import camera_messages
from mgc_ros.nodes.features.node import FeaturesNode
from mgc_ros.nodes.ros.message_types import TYPES
from mgc_ros.nodes.segmentation.node import SegmentationNode
from mgc_ros.support.stamps import SECOND


def small():
    frame = table()[0].frame
    return replace(
        frame, colour=frame.colour[::4, ::4], depth=frame.depth[::4, ::4], camera=frame.camera.scaled(0.25, 0.25)
    )


def send(probe, info=True, skew=0, depth_frame="camera"):
    probe.stamp += SECOND // 5
    colour, _, camera_info = camera_messages(TYPES, replace(small(), stamp=probe.stamp, frame_id="camera"))
    _, depth, depth_info = camera_messages(TYPES, replace(small(), stamp=probe.stamp + skew, frame_id=depth_frame))
    if info:
        probe.send("camera_info", camera_info)
    if depth_frame != "camera":
        depth_info.k[0] = depth_info.p[0] = 1.2 * depth_info.k[0]
        probe.send("depth/camera_info", depth_info)
    probe.send("rgb/image", colour)
    probe.send("depth/image", depth)


def fifths_of_a_millimetre(probe):
    frame = table()[0].frame
    probe.stamp += SECOND // 5
    colour, depth, info = camera_messages(TYPES, replace(frame, stamp=probe.stamp, frame_id="camera"))
    probe.send("camera_info", info)
    probe.send("rgb/image", colour)
    probe.send("depth/image", drivers.image(TYPES, depth.header, 5 * frame.depth, "16UC1"))


def wrong_preset(probe):
    for topic in "/kinect/image_raw", "/kinect/depth/image_raw":
        probe.publisher(topic, TYPES.Image)


def lost_on_the_way(probe):
    for topic in "rgb/image", "depth/image":
        probe.publisher(topic, TYPES.Image, qos_profile_sensor_data)


def deaf_listener(probe):
    probe.listen("segments", qos=QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL))


# What the other side does, and what the log must then say.
CASES = {
    "no_publisher": (wrong_preset, ["rgb/image has no publisher", "camera:=kinect", "/kinect/depth/image_raw"]),
    "best_effort": (lost_on_the_way, ["no messages arrive", "best effort", "fastdds.xml"]),
    "qos_mismatch": (deaf_listener, ["QoS mismatch", "segments"]),
    "no_camera_info": (lambda probe: send(probe, info=False), ["no camera_info", "info_topic:="]),
    "unpaired": (lambda probe: send(probe, skew=500 * SECOND), ["never pair", "one clock"]),
    "no_transform": (lambda probe: send(probe, depth_frame="elsewhere"), ["not registered", "depth_to_colour:="]),
    "implausible": (lambda probe: probe.show(replace(small(), depth=1000 * small().depth)), ["depth_unit"]),
    "wrong_unit": (fifths_of_a_millimetre, ["not seem to be in millimetres", "depth_unit:=0.0001"]),
    "first_report": (lambda probe: probe.show(small()), ["m away", "cm long"]),
    "no_plane": (lambda probe: probe.show(replace(small(), depth=np.zeros_like(small().depth))), ["no objects: "]),
    "no_segmentation": (lambda probe: None, ["frame/image has no publisher", "start the segmentation node"]),
}


@pytest.fixture(scope="module")
def probes(ros):
    with ExitStack() as stack:
        probes = {name: stack.enter_context(probing(f"/{name}")) for name in CASES}
        nodes = [(FeaturesNode if name == "no_segmentation" else SegmentationNode)({}, f"/{name}") for name in CASES]
        stack.enter_context(running(*nodes))
        yield probes


@pytest.mark.parametrize("case", CASES)
def test_the_log_says_why(probes, case):
    def act():
        for name, (behaviour, _) in CASES.items():
            behaviour(probes[name])

    until(lambda: all(words in probes[case].log() for words in CASES[case][1]), act, period=0.2)
