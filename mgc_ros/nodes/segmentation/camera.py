"""The segmentation node's side of the driver: its topics in, frames out, and the reason when there are none."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.messages.frames import optical_frame
from mgc_ros.nodes.base.stage_node import SILENCE_SECONDS, StageNode
from mgc_ros.nodes.base.topics import Subscription
from mgc_ros.nodes.ros.message_types import TYPES
from mgc_ros.nodes.ros.tf import Transforms
from mgc_ros.nodes.segmentation.suggestions import suggestion
from mgc_ros.nodes.settings import PLAYER
from mgc_ros.records.frame import Frame
from mgc_ros.sources.assembly import FrameAssembler
from mgc_ros.sources.camera.tf_tree import anchored
from mgc_ros.sources.camera_presets import NO_TOPIC, TRANSPORTS, Preset, info_beside, topics_of
from mgc_ros.sources.settings import InputSettings

Decode = Callable[[], tuple[Frame, str]]  # gives the frame, and the name of its optical frame
SETTLING = 1.5  # seconds from the first image in which its camera_info and transforms may still be on their way
TF_LAG = 0.25  # seconds that a frame waits for the transform at its stamp


class CameraInput:
    """Calls `on_frame` with a function that decodes the frame, so that a frame that is dropped costs nothing."""

    def __init__(self, node: StageNode, settings: InputSettings, on_frame: Callable[[Decode], None]) -> None:
        self._node, self._settings, self._on_frame = node, settings, on_frame
        self._transforms = Transforms(node, "fixed_frame") if settings.fixed_frame else None
        self._looked_up = 0
        self._first: float | None = None  # when the first frame was decoded; like the next two, on the steady clock
        self._paired = -float("inf")
        self._waiting_since = 0.0
        self._inputs: list[Subscription] = []
        named = topics_of(settings)
        self._choices = [named, *([named.unaligned] if named.unaligned else [])]
        self._subscribe(named)

    @property
    def unpaired(self) -> int:
        return self._assembler.unpaired

    def tick(self) -> None:
        if len(self._choices) > 1:
            offered = [one for one in self._choices if any(map(self._node.count_publishers, _forms(one.depth)))]
            if offered and offered[0] is not self._topics:
                self._node.get_logger().info(f"taking depth from {offered[0].depth}")
                self._subscribe(offered[0])

    def why_silent(self) -> Iterator[str]:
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
            return  # it is paused, or waits for the nodes to be ready
        if quiet := [subscription for subscription in used if self._node.is_silent(subscription)]:
            advice = (
                "" if all(subscription.publisher_names for subscription in quiet) else f". {suggestion(self._node)}"
            )
            yield "no frames: " + "; ".join(subscription.why_silent() for subscription in quiet) + advice
        elif now - max(self._paired, self._waiting_since) > SILENCE_SECONDS:
            yield self._assembler.why_unpaired()

    def _subscribe(self, topics: Preset) -> None:
        node, settings = self._node, self._settings
        node.unsubscribe(self._inputs)
        self._topics, self._images, self._points, self._inputs = topics, [], None, []
        colour = topics.colour if topics.colour == NO_TOPIC else node.resolve_topic_name(topics.colour or "rgb/image")
        depth = node.resolve_topic_name(topics.depth or "depth/image")
        # The assembler tells by the topics' names what is rectified. The fixed frame is applied here.
        resolved = replace(settings, colour_topic=colour, depth_topic=depth, fixed_frame="")
        self._assembler = assembler = FrameAssembler(resolved, self._lookup)
        if settings.points_topic or not (topics.colour or topics.depth):
            self._points = node.subscribe(
                settings.points_topic or "points", [TYPES.PointCloud2], self._on_cloud, depth=2
            )
            self._inputs.append(self._points)
        if settings.points_topic:
            return
        kinds = [TYPES.Image, TYPES.CompressedImage]
        for topic, add in (colour, assembler.add_colour), (depth, assembler.add_depth):
            if topic != NO_TOPIC:
                self._images.append(
                    node.subscribe(topic, kinds, partial(self._on_image, add), others=_forms(topic)[1:])
                )
        self._inputs += self._images
        for topic, beside, keep in (
            (topics.info or "camera_info", info_beside(colour), assembler.add_info),
            (topics.depth_info or "depth/camera_info", info_beside(depth), assembler.add_depth_info),
        ):
            others = [beside] if beside else []
            self._inputs.append(node.subscribe(topic, [TYPES.CameraInfo], keep, depth=1, others=others, latched=True))

    def _on_image(self, add: Callable[[Any, int], list[Any]], message: Any) -> None:
        for pair in add(message, self._node.now()):
            self._paired = time.monotonic()
            self._on_frame(partial(self._decode, partial(self._assembler.frame, pair)))

    def _on_cloud(self, message: Any) -> None:
        if (
            time.monotonic() - self._paired > SILENCE_SECONDS
        ):  # given both, take the images, or each frame would come twice
            self._on_frame(partial(self._decode, partial(self._assembler.cloud_frame, message, self._node.now())))

    def _decode(self, decode: Callable[[], Frame]) -> tuple[Frame, str]:
        self._first = self._first or time.monotonic()
        while True:
            try:
                frame = decode()
                lookup = partial(self._lookup, wait=TF_LAG)
                return anchored(frame, self._settings.fixed_frame, lookup), optical_frame(frame)
            except InputError:
                if time.monotonic() - self._first > SETTLING:
                    raise
                time.sleep(SETTLING / 10)

    def _lookup(self, target: str, source: str, stamp: int, wait: float = 0.0) -> np.ndarray:
        # A busy /tf is costly to listen to, so that starts only when a frame needs it.
        self._transforms = self._transforms or Transforms(self._node, "looking up a transform")
        if stamp < self._looked_up:
            self._transforms.clear()
        self._looked_up = stamp
        return self._transforms.lookup(target, source, stamp, wait)


def _forms(topic: str) -> list[str]:
    """An image topic, and the compressed ones that a bag may have in its place."""
    return [topic, *(topic + ending for ending in reversed(TRANSPORTS))]
