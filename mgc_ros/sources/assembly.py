"""A driver's messages → frames. The bag reader and the segmentation node both work through this."""

from dataclasses import replace
from typing import Any

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.records.frame import Camera, Frame
from mgc_ros.sources.calibration import CURE, Calibration
from mgc_ros.sources.cameras import NO_TOPIC, is_rectified, topics_of
from mgc_ros.sources.clouds import frame_from_message
from mgc_ros.sources.images import decode_colour, decode_depth
from mgc_ros.sources.limits import check_depth_plausible
from mgc_ros.sources.pairing import Pair, Pairer
from mgc_ros.sources.pictures import grey
from mgc_ros.sources.projection.projector import Projector
from mgc_ros.sources.rectification import pinhole, rectify_colour, rectify_depth
from mgc_ros.sources.settings import InputSettings
from mgc_ros.sources.stamps import frame_id_of, stamp_of
from mgc_ros.sources.transforms import Lookup, TransformTree, anchored, euler_matrix

KINECT_DEPTH_FRAME = "kinect_depth"  # kinect_ros2 gives its colour no frame, and publishes no TF
KINECT_DEPTH_TO_COLOUR = euler_matrix(-0.025, 0, 0, 0, 0, 0)
ALREADY_REGISTERED = "or --registered if the driver has registered it"


class FrameAssembler:
    """The `add` methods are cheap and decode nothing. `frame` does the work, and may run on another thread.

    `received` is the time of arrival in nanoseconds, which stands in for a stamp of zero.
    """

    def __init__(self, settings: InputSettings, lookup: Lookup | None = None) -> None:
        self._settings = settings
        self._topics = topics_of(settings)
        self._lookup = lookup or TransformTree().lookup
        self._given = Calibration.from_settings(settings)
        self._info: Any = None
        self._depth_info: Any = None
        self._pairer = Pairer(settings.max_skew)
        self._projector = Projector(settings.depth_unit)

    def add_info(self, message: Any) -> None:
        self._info = message

    def add_depth_info(self, message: Any) -> None:
        self._depth_info = message

    def add_colour(self, message: Any, received: int) -> list[Pair]:
        return self._pairer.add_colour(message, received)

    def add_depth(self, message: Any, received: int) -> list[Pair]:
        if self._topics.colour == NO_TOPIC:
            return [Pair(None, message, stamp_of(message) or received)]
        return self._pairer.add_depth(message, received)

    def flush(self) -> list[Pair]:
        return self._pairer.flush()

    @property
    def unpaired(self) -> int:
        return self._pairer.unpaired

    def why_unpaired(self) -> str:
        return self._pairer.why_unpaired()

    def frame(self, pair: Pair) -> Frame:
        """Decode, rectify and register."""
        frame = self._from_depth(pair.depth) if pair.colour is None else self._from_both(pair)
        return anchored(replace(frame, stamp=pair.stamp), self._settings.fixed_frame, self._lookup)

    def cloud_frame(self, message: Any, received: int = 0) -> Frame:
        frame = frame_from_message(message, self._projector)
        return anchored(replace(frame, stamp=frame.stamp or received), self._settings.fixed_frame, self._lookup)

    def _from_depth(self, message: Any) -> Frame:
        depth = self._depth(message)
        lens = self._as_published(self._calibration(self._depth_info or self._info), self._topics.depth, depth)
        depth = rectify_depth(depth, lens, pinhole(lens))
        return Frame(grey(depth.shape), depth, lens.camera, frame_id=frame_id_of(message) or Frame.frame_id)

    def _from_both(self, pair: Pair) -> Frame:
        calibration = self._calibration(self._info)
        colour_frame = frame_id_of(pair.colour) or (frame_id_of(self._info) if self._info else "")
        depth_calibration, to_colour = self._depth_camera(
            calibration, colour_frame, frame_id_of(pair.depth), pair.stamp
        )
        colour, depth = decode_colour(pair.colour), self._depth(pair.depth)
        lens = self._as_published(calibration, self._topics.colour, colour)
        if depth_calibration.size is None:
            depth_calibration = replace(depth_calibration, size=lens.size)
        depth_lens = self._as_published(depth_calibration, self._topics.depth, depth)
        colour = rectify_colour(colour, lens)
        if to_colour is None:
            depth = rectify_depth(depth, depth_lens, pinhole(lens))
        else:
            from mgc_ros.sources.registration import register  # Numba is slow to import

            depth = register(depth, depth_lens, to_colour, pinhole(lens))
        return Frame(colour, depth, lens.camera, frame_id=colour_frame or frame_id_of(pair.depth) or Frame.frame_id)

    def _depth(self, message: Any) -> np.ndarray:
        depth = decode_depth(message, self._settings.depth_unit)
        check_depth_plausible(depth)
        return depth

    def _calibration(self, info: Any) -> Calibration:
        if self._given is None and info is None:
            raise InputError(f"no camera_info has come with the images; name its topic with --info-topic, or {CURE}")
        return self._given or Calibration.from_message(info)

    def _as_published(self, calibration: Calibration, topic: str, image: np.ndarray) -> Calibration:
        rectified = is_rectified(topic) if self._settings.rectified == "auto" else self._settings.rectified == "yes"
        return (calibration.rectified() if rectified else calibration).sized(*image.shape[1::-1])

    def _depth_camera(
        self, colour: Calibration, colour_frame: str, depth_frame: str, stamp: int
    ) -> tuple[Calibration, np.ndarray | None]:
        """The depth image's calibration, and its transform to the colour camera unless it was taken from there."""
        if self._settings.registered:
            return colour, None
        given = self._settings.depth_to_colour
        one_frame = (
            not any(given)
            and depth_frame != KINECT_DEPTH_FRAME
            and (depth_frame == colour_frame or not (depth_frame and colour_frame))
        )
        own, alike = self._depth_calibration(colour, needed=not one_frame)
        if own is None:
            if one_frame:
                return colour, None
            raise InputError(
                f"depth is in frame {depth_frame!r} and colour in {colour_frame!r}, and no camera_info has come for "
                f"depth; name its topic with --depth-info-topic, {ALREADY_REGISTERED}"
            )
        if any(given):
            return own, euler_matrix(*given)
        if one_frame and (alike or depth_frame == colour_frame != ""):
            return colour if alike else own, None
        try:
            to_colour = self._lookup(colour_frame, depth_frame, stamp)
        except InputError as error:
            if alike:
                return colour, None  # two names for one optical frame
            if depth_frame == KINECT_DEPTH_FRAME or self._settings.camera == "kinect":
                return own, KINECT_DEPTH_TO_COLOUR
            raise InputError(
                f"depth is not registered to colour: {error}; give --depth-to-colour, {ALREADY_REGISTERED}"
            ) from error
        return own, None if np.allclose(to_colour, np.eye(4), atol=1e-5) else to_colour

    def _depth_calibration(self, colour: Calibration, needed: bool) -> tuple[Calibration | None, bool]:
        """What the driver says of depth, and whether that is the same as it says of colour."""
        if self._depth_info is None:
            return None, False
        try:
            own = Calibration.from_message(self._depth_info)
            return own, own.matches(colour if self._info is None else Calibration.from_message(self._info))
        except InputError:
            if needed:
                raise
            return None, False


def warm_up() -> None:
    """Compile the kernels that some inputs need, so that the first frame does not wait for them."""
    from mgc_ros.sources.projection.drawing import draw
    from mgc_ros.sources.projection.view import Cloud, Viewpoint
    from mgc_ros.sources.registration import register
    from mgc_ros.sources.rvl import decode_rvl

    ones, lens = np.ones((2, 2), np.float32), Calibration(Camera(1, 1, 0.5, 0.5), (2, 2))
    register(ones, lens, np.eye(4), lens)
    decode_rvl(np.array([1, 1, 1 << 28], "<u4").view(np.uint8))
    for exact in True, False:
        draw(Cloud(ones, ones, ones), Viewpoint(lens.camera, (2, 2), np.eye(4), exact))
