"""Combine the images of a colour camera and a depth camera into one rectified, registered frame."""

import math
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

import numpy as np

from mgc_ros.errors import InputError, option
from mgc_ros.records.frame import Camera, Frame
from mgc_ros.sources.camera.alignment import EdgeAlignment
from mgc_ros.sources.camera.calibration import Calibration, calibration_advice
from mgc_ros.sources.camera.calibration_files import given_calibration
from mgc_ros.sources.camera.rectification import pinhole, raw_pixels, rectify_colour, rectify_depth
from mgc_ros.sources.camera.registration import register
from mgc_ros.sources.camera.tf_tree import Lookup
from mgc_ros.sources.camera_presets import is_rectified, topics_of
from mgc_ros.sources.decoding.depth import check_depth_plausible
from mgc_ros.sources.decoding.image_messages import decode_colour, decode_depth
from mgc_ros.sources.decoding.pictures import grey
from mgc_ros.sources.settings import InputSettings
from mgc_ros.support.geometry import euler_matrix
from mgc_ros.support.stamps import frame_id_of

# kinect_ros2 neither registers depth nor publishes TF. Its depth camera is 25 mm to the left of its colour camera.
KINECT_DEPTH_FRAME = "kinect_depth"
KINECT_DEPTH = Calibration(Camera(587.046, 587.046, 317.39, 234.301), (640, 480))
KINECT_DEPTH_TO_COLOUR = euler_matrix(-0.025, 0, 0, 0, 0, 0)
MAX_MISALIGNMENT_PIXELS = 6  # a driver's own registration is off by up to four


class Registration(Enum):
    """How depth is brought into the colour camera."""

    SAME_VIEWPOINT = auto()  # depth is only resampled
    PRESUMED_SAME_VIEWPOINT = auto()  # two frame ids, one calibration, no TF: resampled, and refused if edges disagree
    EXTRINSICS = auto()  # reprojected with the transform from TF or from the settings
    NOMINAL_KINECT = auto()  # reprojected with a Kinect's nominal transform, then shifted to match the colour edges


@dataclass(frozen=True, eq=False)
class DepthCamera:
    """How the depth camera relates to the colour camera."""

    registration: Registration
    calibration: Calibration | None = None  # None if depth shares the colour camera's
    to_colour: np.ndarray = field(default_factory=lambda: np.eye(4))


class RgbdRig:
    """A colour camera and a depth camera. Keep `info` and `depth_info` set to their latest `CameraInfo` messages.

    Frames are halved until they have at most `max_pixels`, before the costly resampling.
    """

    def __init__(self, settings: InputSettings, lookup: Lookup, max_pixels: float = math.inf) -> None:
        self.info: Any = None
        self.depth_info: Any = None
        self._settings, self._lookup, self._max_pixels = settings, lookup, max_pixels
        self._topics = topics_of(settings)
        self._given = given_calibration(settings)
        self._extrinsics: dict[tuple[str, str], np.ndarray] = {}  # a camera is rigid, so TF is asked only once
        self._alignment = EdgeAlignment()

    def depth_frame(self, message: Any) -> Frame:
        """A frame of depth alone."""
        calibration, depth = self._calibration(self.depth_info or self.info), self._depth(message)
        lens = self._as_published(calibration, self._topics.depth, depth)
        target = pinhole(lens).halved_to(self._max_pixels)
        depth = rectify_depth(depth, lens, target)
        return Frame(grey(depth.shape), depth, target.camera, frame_id=frame_id_of(message) or Frame.frame_id)

    def frame(self, colour_message: Any, depth_message: Any, stamp: int) -> Frame:
        """A frame seen from the colour camera."""
        calibration = self._calibration(self.info)
        colour_frame = frame_id_of(colour_message) or (frame_id_of(self.info) if self.info else "")
        depth_frame = frame_id_of(depth_message)
        depth_camera = self._depth_camera(calibration, colour_frame, depth_frame, stamp)
        colour, depth = decode_colour(colour_message), self._depth(depth_message)
        lens = self._as_published(calibration, self._topics.colour, colour)
        # Depth that is registered to rectified colour is rectified too, whatever its topic is called.
        rectified_with_colour = depth_camera.calibration is None and is_rectified(self._topics.colour)
        depth_calibration = depth_camera.calibration or calibration
        depth_calibration = replace(depth_calibration, size=depth_calibration.size or lens.size)
        depth_lens = self._as_published(
            depth_calibration, self._topics.colour if rectified_with_colour else self._topics.depth, depth
        )
        lens = lens.halved_to(self._max_pixels)
        colour = rectify_colour(colour, lens)
        if depth_camera.registration is Registration.EXTRINSICS:
            depth = register(depth, depth_lens, depth_camera.to_colour, pinhole(lens))
        elif depth_camera.registration is Registration.NOMINAL_KINECT:
            depth = self._register_by_edges(depth, depth_lens, depth_camera.to_colour, colour, lens)
        else:
            depth = rectify_depth(depth, depth_lens, pinhole(lens))
        if depth_camera.registration is Registration.PRESUMED_SAME_VIEWPOINT:
            self._check_aligned(colour, depth, f"from {depth_frame!r} to {colour_frame!r}")
        return Frame(
            colour,
            depth,
            lens.camera,
            frame_id=colour_frame or depth_frame or Frame.frame_id,
            raw_pixels=raw_pixels(lens),
        )

    def _register_by_edges(
        self, depth: np.ndarray, lens: Calibration, to_colour: np.ndarray, colour: np.ndarray, target: Calibration
    ) -> np.ndarray:
        """Register with a transform that is only approximate, and correct it by the shift between the edges."""

        def shifted() -> np.ndarray:
            right, down = self._alignment.shift
            return register(depth, lens, to_colour, Calibration(target.camera.cropped(-right, -down), target.size))

        registered = shifted()
        return shifted() if self._alignment.update(colour, registered, self._alignment.shift) else registered

    def _check_aligned(self, colour: np.ndarray, depth: np.ndarray, direction: str) -> None:
        self._alignment.update(colour, depth)
        if (distance := math.hypot(*self._alignment.shift)) > MAX_MISALIGNMENT_PIXELS:
            raise InputError(
                f"depth is {distance:.0f} pixels off from colour, with no transform {direction}; "
                f"{_registration_advice()}"
            )

    def _depth(self, message: Any) -> np.ndarray:
        depth = decode_depth(message, self._settings.depth_unit)
        check_depth_plausible(depth)
        return depth

    def _calibration(self, info: Any) -> Calibration:
        if self._given is None and info is None:
            raise InputError(
                f"no camera_info has come with the images; name its topic with {option('info_topic')}, "
                f"or {calibration_advice()}"
            )
        return self._given or Calibration.from_message(info)

    def _as_published(self, calibration: Calibration, topic: str, image: np.ndarray) -> Calibration:
        rectified = is_rectified(topic) if self._settings.rectified == "auto" else self._settings.rectified == "yes"
        return (calibration.rectified() if rectified else calibration).sized(*image.shape[1::-1])

    def _depth_camera(self, colour: Calibration, colour_frame: str, depth_frame: str, stamp: int) -> DepthCamera:
        """Choose how to register depth, from the settings, the frame ids, the two calibrations and TF."""
        own = Calibration.from_message(self.depth_info) if is_calibrated(self.depth_info) else None
        published = Calibration.from_message(self.info) if own and is_calibrated(self.info) else colour
        same_intrinsics = own is not None and own.matches(published)
        # A driver may register depth to the colour camera's intrinsics without its distortion, as the OAK's does.
        aligned = None
        if own and same_intrinsics and own.distortion != published.distortion:
            aligned = replace(colour, distortion=own.distortion, fisheye=own.fisheye) if self._given else own
        if self._settings.registered:
            return DepthCamera(Registration.SAME_VIEWPOINT, aligned)
        given = euler_matrix(*self._settings.depth_to_colour) if any(self._settings.depth_to_colour) else None
        same_frame_id = depth_frame == colour_frame != ""
        kinect = not same_frame_id and (depth_frame == KINECT_DEPTH_FRAME or self._settings.camera == "kinect")
        if given is None and not kinect:
            unnamed = not (depth_frame and colour_frame)
            if (same_frame_id or unnamed) and (same_intrinsics or own is None):
                return DepthCamera(Registration.SAME_VIEWPOINT, aligned)
            if same_frame_id and own:
                return DepthCamera(Registration.SAME_VIEWPOINT, own)  # two lenses at one place, as in simulators
        own = own or (KINECT_DEPTH if kinect else None)
        if own is None:
            raise InputError(
                f"depth is in frame {depth_frame!r} and colour in {colour_frame!r}, and no camera_info has come for "
                f"depth; {_registration_advice('depth_info_topic')}"
            )
        extrinsics = (
            self._look_up_extrinsics(colour_frame, depth_frame, stamp, optional=same_intrinsics or kinect)
            if given is None
            else given
        )
        if extrinsics is None and same_intrinsics:
            return DepthCamera(Registration.PRESUMED_SAME_VIEWPOINT, aligned)
        if extrinsics is None:
            return DepthCamera(Registration.NOMINAL_KINECT, own, KINECT_DEPTH_TO_COLOUR)
        if np.allclose(extrinsics, np.eye(4), atol=1e-5):
            return DepthCamera(Registration.SAME_VIEWPOINT, own)
        return DepthCamera(Registration.EXTRINSICS, own, extrinsics)

    def _look_up_extrinsics(self, colour_frame: str, depth_frame: str, stamp: int, optional: bool) -> np.ndarray | None:
        frames = colour_frame, depth_frame
        if frames not in self._extrinsics:
            try:
                self._extrinsics[frames] = self._lookup(*frames, stamp)
            except InputError as error:
                if not optional:
                    raise InputError(f"depth is not registered to colour: {error}; {_registration_advice()}") from error
        return self._extrinsics.get(frames)


def is_calibrated(info: Any) -> bool:
    return info is not None and (info.k if hasattr(info, "k") else info.K)[0] != 0


def _registration_advice(missing: str = "depth_to_colour") -> str:
    return f"give {option(missing)}, or {option('registered', True)} if the driver has registered it"
