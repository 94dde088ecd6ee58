"""Assemble frames from a camera driver's messages, for both the bag reader and the segmentation node."""

import math
from typing import Any

import numpy as np

from mgc_ros.records.frame import Camera, Frame
from mgc_ros.sources.camera.approximate_sync import ApproximateSync, Pair
from mgc_ros.sources.camera.calibration import Calibration
from mgc_ros.sources.camera.registration import register
from mgc_ros.sources.camera.rgbd_rig import RgbdRig
from mgc_ros.sources.camera.tf_tree import Lookup, TransformTree, anchored
from mgc_ros.sources.camera_presets import NO_TOPIC
from mgc_ros.sources.decoding.image_messages import holds_integers
from mgc_ros.sources.decoding.rvl import decode_rvl
from mgc_ros.sources.projection.cloud import Cloud, Viewpoint
from mgc_ros.sources.projection.cloud_messages import frame_from_message
from mgc_ros.sources.projection.drawing import draw, fill_empty_pixels
from mgc_ros.sources.projection.projector import Projector
from mgc_ros.sources.settings import InputSettings
from mgc_ros.support.stamps import stamp_of


class FrameAssembler:
    """Pairs colour with depth messages, and turns each pair, or each point cloud, into a frame.

    The `add` methods are cheap and decode nothing. `frame` does the work, and may run on another thread. `received` is
    the time of arrival in nanoseconds, which is used where a message's stamp is zero. Frames from images are halved
    until they have at most `max_pixels`.
    """

    def __init__(self, settings: InputSettings, lookup: Lookup | None = None, max_pixels: float = math.inf) -> None:
        self._settings = settings
        self._depth_alone = settings.colour_topic == NO_TOPIC
        self._lookup = lookup or TransformTree().lookup
        self._rig = RgbdRig(settings, self._lookup, max_pixels)
        self._sync = ApproximateSync(settings.max_skew)
        self._projector = Projector(settings.depth_unit)

    def add_info(self, message: Any) -> None:
        self._rig.info = message

    def add_depth_info(self, message: Any) -> None:
        self._rig.depth_info = message

    def add_colour(self, message: Any, received: int) -> list[Pair]:
        return self._sync.add_colour(message, received)

    def add_depth(self, message: Any, received: int) -> list[Pair]:
        if self._depth_alone:
            return [Pair(None, message, stamp_of(message) or received)]
        return self._sync.add_depth(message, received)

    def flush(self) -> list[Pair]:
        return self._sync.flush()

    @property
    def unpaired(self) -> int:
        return self._sync.unpaired

    def why_unpaired(self) -> str:
        return self._sync.why_unpaired()

    def frame(self, pair: Pair) -> Frame:
        """Decode, rectify and register a pair, and give it its pose in the fixed frame if there is one."""
        rig = self._rig
        frame = rig.depth_frame(pair.depth) if pair.colour is None else rig.frame(pair.colour, pair.depth, pair.stamp)
        assumed = not self._settings.depth_unit and holds_integers(pair.depth)
        frame = frame.with_metadata(stamp=pair.stamp, unit_assumed=assumed)
        return anchored(frame, self._settings.fixed_frame, self._lookup)

    def cloud_frame(self, message: Any, received: int = 0) -> Frame:
        frame = frame_from_message(message, self._projector)
        return anchored(frame.with_metadata(stamp=frame.stamp or received), self._settings.fixed_frame, self._lookup)


def warm_up() -> None:
    """Compile the kernels that some inputs need, so that the first frame does not wait for them."""
    ones, lens = np.ones((2, 2), np.float32), Calibration(Camera(1, 1, 0.5, 0.5), (2, 2))
    register(ones, lens, np.eye(4), lens)
    decode_rvl(np.array([1, 1, 1 << 28], "<u4").view(np.uint8))
    fill_empty_pixels(np.ones((2, 2), np.uint32), ones)
    for exact in True, False:
        draw(Cloud(ones, ones, ones), Viewpoint(lens.camera, (2, 2), np.eye(4), exact))
