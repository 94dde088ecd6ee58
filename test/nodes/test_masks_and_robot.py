import threading
from dataclasses import replace
from itertools import count

import numpy as np
import pytest

pytest.importorskip("rclpy")

from rclpy.qos import DurabilityPolicy, QoSProfile
from ros_rig import OBJECTS, running, spinning, table, until

from mgc_ros.messages.basic import header, image, pixels_of, rows_of
from mgc_ros.nodes.player import Player
from mgc_ros.nodes.ros.message_types import TYPES
from mgc_ros.nodes.segmentation.node import SegmentationNode
from mgc_ros.nodes.settings import PlaybackSettings
from mgc_ros.segmentation.segmenter import Segmenter
from mgc_ros.support.stamps import FRAME_PERIOD, SECOND


def objects_become(number, probe, frame, meanwhile=lambda stamp: None):
    heard = probe.listen("frame/objects")
    heard.clear()
    until(lambda: heard and len(rows_of(heard[-1])) == number, lambda: meanwhile(probe.show(frame)), 0.2)


def test_late_masks_take_the_place_of_ours_while_they_are_published(probe):
    shot = table()[0]
    labels = np.where(shot.truth == shot.truth.max(), 0, shot.truth)

    def send_masks(stamp):
        probe.send("masks", image(TYPES, header(TYPES, stamp - 2 * FRAME_PERIOD, "camera"), labels, "mono16"))

    with running(SegmentationNode({}, probe.namespace)):
        objects_become(OBJECTS, probe, shot.frame)
        objects_become(OBJECTS - 1, probe, shot.frame, send_masks)
        until(lambda: "frames wait for their masks" in probe.log(), lambda: probe.show(shot.frame), 0.3)
        probe.unplug()
        objects_become(OBJECTS, probe, shot.frame)


def test_a_latched_description_takes_the_robot_out(probe):
    frame = replace(table()[0].frame, frame_id="camera", pose=np.eye(4))
    thing = Segmenter().segment(frame).segments[0]
    # A link that is fixed to the camera needs no tf2, which the wheels of ROS lack.
    description = (
        f'<robot name="r"><link name="camera"><visual><origin xyz="{" ".join(map(str, thing.centre))}"/><geometry>'
        f'<sphere radius="{np.linalg.norm(thing.size) / 2}"/></geometry></visual></link></robot>'
    )
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    probe.send("robot_description", TYPES.String(data=description), latched)
    robot = probe.listen("frame/robot", TYPES.Image)
    with running(SegmentationNode({}, probe.namespace)):
        objects_become(OBJECTS - 1, probe, frame)
        x, y, width, height = thing.box
        until(lambda: robot and pixels_of(robot[-1])[y + height // 2, x + width // 2] == 255)
    assert pixels_of(robot[-1]).mean() < 50


def test_the_player_passes_a_recordings_masks_and_robot_on(probe):
    shot = table()[0]
    frame = replace(shot.frame, masks=np.where(shot.truth == 1, 0, shot.truth), robot=shot.truth == 2)
    player, stamps = Player(threading.Event(), PlaybackSettings(), probe.namespace), count(SECOND, FRAME_PERIOD)
    heard = probe.listen("frame/objects")
    with spinning(player), running(SegmentationNode({}, probe.namespace)):
        until(lambda: len(heard) > 2, lambda: player.publish(replace(frame, stamp=next(stamps))), 0.2)
    assert {len(rows_of(message)) for message in heard} == {OBJECTS - 2}
