"""Subscribes to the camera driver's topics, assembles frames from them, and explains why when none come."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.messages.frames import MASKS_TOPIC, ROBOT_MASK_TOPIC
from mgc_ros.nodes.base.stage_node import SILENCE_SECONDS, StageNode
from mgc_ros.nodes.base.topics import Subscription
from mgc_ros.nodes.ros.message_types import TYPES
from mgc_ros.nodes.ros.tf import Transforms
from mgc_ros.nodes.segmentation.mask_input import MaskInput, OnFrame
from mgc_ros.nodes.segmentation.robot_input import RobotInput
from mgc_ros.nodes.settings import PARAMETERS, PLAYER
from mgc_ros.records.frame import Frame
from mgc_ros.sources.assembly import FrameAssembler
from mgc_ros.sources.camera.tf_tree import anchored
from mgc_ros.sources.camera_presets import (
    NO_TOPIC,
    TRANSPORTS,
    Preset,
    choices_of,
    info_beside,
    presets_for,
    topics_of,
)
from mgc_ros.sources.masks.messages import add_masks, add_robot_mask
from mgc_ros.sources.settings import InputSettings
from mgc_ros.support.stamps import stamp_of

Decode = Callable[[], tuple[Frame, Frame]]  # gives the frame in the fixed frame, and in the sensor's own TF frame
START_UP_SECONDS = 1.5  # after the first image, its camera_info and transforms may take this long to arrive
TF_WAIT_SECONDS = 0.25  # how long a frame waits for the transform at its stamp
CAMERA_TYPES = {"sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage", "sensor_msgs/msg/PointCloud2"}
MAX_LISTED_TOPICS = 12


class CameraInput:
    """Calls `on_frame` with a function that decodes the frame, so that a frame that is dropped costs nothing."""

    def __init__(
        self, node: StageNode, settings: InputSettings, max_pixels: int, on_frame: Callable[[Decode], None]
    ) -> None:
        self._node, self._settings, self._max_pixels = node, settings, max_pixels
        if settings.masks:
            raise InputError(f"masks is a folder for a recording; a node takes label images on the topic {MASKS_TOPIC}")
        self._robot = RobotInput(node, settings.robot_description, self._listener)
        self._masks: list[MaskInput] = []
        self._pass_on: OnFrame = lambda _, decode: on_frame(partial(self._decode, decode))
        self._wait_for(ROBOT_MASK_TOPIC, False, add_robot_mask)
        if settings.masks_topic != NO_TOPIC:
            self._wait_for(settings.masks_topic or MASKS_TOPIC, bool(settings.masks_topic), add_masks)
        self._transforms = Transforms(node, "fixed_frame") if settings.fixed_frame else None
        self._last_lookup_stamp = 0
        self._first_decoded: float | None = None  # like the next two, in seconds on the steady clock
        self._last_paired = -float("inf")
        self._waiting_since = 0.0
        self._inputs: list[Subscription] = []
        self._choices = choices_of(settings)
        self._subscribe(self._choices[0])

    @property
    def unpaired(self) -> int:
        return self._assembler.unpaired

    def prepare(self) -> None:
        self._robot.prepare()

    def tick(self) -> None:
        """Switch to those of a preset's topics that the driver publishes."""
        if len(self._choices) > 1:
            images = {topic for one in self._choices for topic in (one.colour, one.depth)}
            present = [topic for topic in images if any(map(self._node.count_publishers, _with_compressed(topic)))]
            if present and (offered := topics_of(self._settings, present)) != self._topics:
                self._node.get_logger().info(f"taking colour from {offered.colour}, and depth from {offered.depth}")
                self._subscribe(offered)

    def why_silent(self) -> Iterator[str]:
        for masks in self._masks:
            yield from masks.why_silent()
        now = time.monotonic()
        if not self._images or not all(
            now - subscription.last_message_time < SILENCE_SECONDS for subscription in self._images
        ):
            self._waiting_since = now
        if self._points and not self._node.is_silent(self._points):
            return
        used = self._images
        if self._points and (
            not used
            or (self._points.publisher_names and not any(subscription.publisher_names for subscription in used))
        ):
            used = [self._points]
        if all(subscription.publisher_names == {PLAYER} for subscription in used):
            return  # the player is paused, or waits for the nodes to be ready
        if quiet := [subscription for subscription in used if self._node.is_silent(subscription)]:
            advice = (
                ""
                if all(subscription.publisher_names for subscription in quiet)
                else f". {_suggest_topics(self._node)}"
            )
            yield "no frames: " + "; ".join(subscription.why_silent() for subscription in quiet) + advice
        elif now - max(self._last_paired, self._waiting_since) > SILENCE_SECONDS:
            yield self._assembler.why_unpaired()

    def _wait_for(self, topic: str, required: bool, add: Callable[[Frame, Any], Frame]) -> None:
        self._masks.append(MaskInput(self._node, topic, required, add, self._pass_on))
        self._pass_on = self._masks[-1].add_frame

    def _subscribe(self, topics: Preset) -> None:
        node, settings = self._node, self._settings
        node.unsubscribe(self._inputs)
        self._topics, self._images, self._points, self._inputs = topics, [], None, []
        colour = topics.colour if topics.colour == NO_TOPIC else node.resolve_topic_name(topics.colour or "rgb/image")
        depth = node.resolve_topic_name(topics.depth or "depth/image")
        # The assembler infers from the full topic names what is rectified. `_decode` applies the fixed frame.
        resolved = replace(settings, colour_topic=colour, depth_topic=depth, fixed_frame="")
        self._assembler = assembler = FrameAssembler(resolved, self._lookup, self._max_pixels)
        if settings.points_topic or not (topics.colour or topics.depth):
            self._points = node.subscribe(
                settings.points_topic or "points", [TYPES.PointCloud2], self._on_cloud, depth=2
            )
            self._inputs.append(self._points)
        if settings.points_topic:
            return
        image_types = [TYPES.Image, TYPES.CompressedImage]
        for topic, add in (colour, assembler.add_colour), (depth, assembler.add_depth):
            if topic != NO_TOPIC:
                self._images.append(
                    node.subscribe(
                        topic, image_types, partial(self._on_image, add), fallback_topics=_with_compressed(topic)[1:]
                    )
                )
        self._inputs += self._images
        for topic, beside, keep in (
            (topics.info or "camera_info", info_beside(colour), assembler.add_info),
            (topics.depth_info or "depth/camera_info", info_beside(depth), assembler.add_depth_info),
        ):
            fallbacks = [beside] if beside else []
            self._inputs.append(
                node.subscribe(topic, [TYPES.CameraInfo], keep, depth=1, fallback_topics=fallbacks, latched=True)
            )

    def _on_image(self, add: Callable[[Any, int], list[Any]], message: Any) -> None:
        for pair in add(message, self._node.now()):
            self._last_paired = time.monotonic()
            self._pass_on(pair.stamp, partial(self._assembler.frame, pair))

    def _on_cloud(self, message: Any) -> None:
        if time.monotonic() - self._last_paired > SILENCE_SECONDS:  # if images arrive too, they are used instead
            self._pass_on(stamp_of(message), partial(self._assembler.cloud_frame, message, self._node.now()))

    def _decode(self, decode: Callable[[], Frame]) -> tuple[Frame, Frame]:
        self._first_decoded = self._first_decoded or time.monotonic()
        while True:
            try:
                frame = decode()
                self._notice_jump_back(frame.stamp)
                frame = self._robot.mark(frame)
                lookup = partial(self._lookup, wait=TF_WAIT_SECONDS)
                return anchored(frame, self._settings.fixed_frame, lookup), frame
            except InputError:
                if time.monotonic() - self._first_decoded > START_UP_SECONDS:
                    raise
                time.sleep(START_UP_SECONDS / 10)

    def _notice_jump_back(self, stamp: int) -> None:
        if self._transforms and stamp < self._last_lookup_stamp:
            self._transforms.clear()
        self._last_lookup_stamp = stamp

    def _listener(self) -> Transforms:
        # A busy /tf is costly to listen to, so that starts only when a frame needs it.
        self._transforms = self._transforms or Transforms(self._node, "looking up a transform")
        return self._transforms

    def _lookup(self, target: str, source: str, stamp: int, wait: float = 0.0) -> np.ndarray:
        self._notice_jump_back(stamp)
        return self._listener().lookup(target, source, stamp, wait)


def _with_compressed(topic: str) -> list[str]:
    """An image topic, and the compressed ones that a bag may have in its place."""
    return [topic, *(topic + ending for ending in reversed(TRANSPORTS))]


def _suggest_topics(node: StageNode) -> str:
    """Advice for when the camera's topics have no publisher: the presets that fit, and the topics that exist."""
    topics = sorted(
        topic
        for topic, types in node.get_topic_names_and_types()
        if CAMERA_TYPES.intersection(types)
        and any(one.node_name not in PARAMETERS for one in node.get_publishers_info_by_topic(topic))
    )
    if not topics:
        return "No camera topics exist: start the driver or the bag, on the same ROS_DOMAIN_ID"
    presets = [f"camera:={name}" for name in presets_for(topics)]
    advice = " or ".join(presets) or "colour_topic:= and depth_topic:=, or points_topic:="
    return f"Try {advice}. These topics exist: {', '.join(topics[:MAX_LISTED_TOPICS])}"
