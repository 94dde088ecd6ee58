"""Read folders of colour and depth images, with the calibration, depth unit and poses that they state."""

import re
from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from pathlib import Path

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.records.frame import Camera, Frame
from mgc_ros.sources.camera import calibration_files
from mgc_ros.sources.camera.calibration import Calibration, calibration_advice
from mgc_ros.sources.camera.calibration_files import given_calibration, naming, read_calibration
from mgc_ros.sources.camera.rectification import pinhole, raw_pixels, rectify_colour, rectify_depth
from mgc_ros.sources.camera.tf_tree import Lookup, TransformTree, anchored
from mgc_ros.sources.camera_presets import NO_TOPIC
from mgc_ros.sources.decoding.arrays import map_array
from mgc_ros.sources.decoding.depth import check_depth_plausible, metres
from mgc_ros.sources.decoding.limits import check_image_size
from mgc_ros.sources.decoding.pictures import READ_COLOUR, grey, read_picture
from mgc_ros.sources.files import poses
from mgc_ros.sources.files.layouts import paired_images
from mgc_ros.sources.jobs import FrameJob
from mgc_ros.sources.settings import InputSettings
from mgc_ros.support.stamps import FRAME_PERIOD, SECOND

CALIBRATION_FILES = (
    "camera.yaml",
    *("intrinsic.json", "camera_intrinsic.json"),  # Open3D
    *("intrinsic/intrinsic_color.txt", "intrinsics_color.txt", "_info.txt"),  # ScanNet's three exports
    "cam_K.txt",  # FoundationPose
    "camera.json",  # BOP, where there is none for each frame
)
OPEN3D_SETTINGS = "config.json"
BOP_CAMERAS = "scene_camera.json"
TUM_DEPTH_UNIT_M = 1 / 5000
TUM_MAX_SKEW_S = 0.02  # as the data set's own association tool allows
TUM_CALIBRATION = Calibration(Camera(525.0, 525.0, 319.5, 239.5), (640, 480))  # what its authors advise


@dataclass(frozen=True)
class PairReader:
    """Makes a frame of two image files that are seen from the same place."""

    settings: InputSettings
    calibration: Calibration
    unit: float
    lookup: Lookup
    depth_calibration: Calibration | None = None  # None if depth shares the colour camera's

    def read(self, colour_path: Path | None, depth_path: Path | None, stamp: int) -> Frame:
        if depth_path is None:
            raise InputError("no depth image goes with its colour image")
        if colour_path is None and self.settings.colour_topic != NO_TOPIC:
            raise InputError(f"no colour image goes with its depth image; --colour-topic {NO_TOPIC} does without")
        stored = _read_depth(depth_path)
        depth = metres(stored, self.unit)
        check_depth_plausible(depth)
        colour = read_picture(colour_path, READ_COLOUR) if colour_path else grey(depth.shape)
        calibration = self.calibration if colour_path else self.depth_calibration or self.calibration
        lens = (calibration.rectified() if self.settings.rectified == "yes" else calibration).sized(
            *colour.shape[1::-1]
        )
        depth = rectify_depth(depth, (self.depth_calibration or lens).sized(*depth.shape[::-1]), pinhole(lens))
        assumed = not self.unit and stored.dtype.kind != "f"
        frame = Frame(
            rectify_colour(colour, lens), depth, lens.camera, stamp, unit_assumed=assumed, raw_pixels=raw_pixels(lens)
        )
        return anchored(frame, self.settings.fixed_frame, self.lookup)


def _read_depth(path: Path) -> np.ndarray:
    if path.suffix.lower() != ".npy":
        return read_picture(path)
    with naming(path):
        array = map_array(path)
        array = array.squeeze() if array.ndim > 2 else array
        if array.ndim != 2:
            raise InputError(f"depth must be one image of one channel, not an array of shape {array.shape}")
        check_image_size(*array.shape[::-1])
        return np.array(array)


def frames_folder(folder: Path, settings: InputSettings) -> list[FrameJob]:
    """One job for each pair of images. If `fixed_frame` is set, to any name, the folder gives the poses in it."""
    images = paired_images(folder, settings.colour_topic != NO_TOPIC)
    trajectory = poses.open3d_trajectory(folder) if settings.fixed_frame else []
    if trajectory and len(trajectory) != len(images):
        raise InputError(f"{folder} has {len(images)} frames, but its trajectory has {len(trajectory)} poses")
    reader_of = (_bop_readers if (folder / BOP_CAMERAS).is_file() else _readers)(folder, settings)

    def read(index: int, name: str, colour: Path | None, depth: Path | None) -> Frame:
        reader = reader_of(name)
        if trajectory:
            reader = replace(reader, lookup=lambda *_: poses.checked(trajectory[index]))
        return reader.read(colour, depth, index * FRAME_PERIOD)

    return [FrameJob(frame[0], partial(read, index, *frame)) for index, frame in enumerate(images)]


def _readers(folder: Path, settings: InputSettings) -> Callable[[str], PairReader]:
    """Each frame's reader by the frame's name, where all frames have one calibration."""
    calibration, unit = _calibration(folder, settings), _depth_unit(folder, settings)
    depth_calibration = None if given_calibration(settings) else _scannet_depth_calibration(folder)

    def pose(name: str) -> np.ndarray:
        for path in folder / "pose" / f"{name}.txt", folder / f"frame-{name}.pose.txt":
            if path.is_file():
                return poses.scannet_pose(path)
        raise InputError(f"no transform to the fixed frame: {folder} has no pose/{name}.txt, nor a trajectory.log")

    return lambda name: PairReader(settings, calibration, unit, lambda *_: pose(name), depth_calibration)


def _bop_readers(folder: Path, settings: InputSettings) -> Callable[[str], PairReader]:
    """The same for a BOP scene, which gives each frame its own calibration, depth unit and pose."""
    path, given = folder / BOP_CAMERAS, given_calibration(settings)
    with naming(path):
        cameras = {name.lstrip("0"): dict(camera) for name, camera in calibration_files.read_fields(path).items()}

    def pose(camera: calibration_files.Fields) -> np.ndarray:
        with naming(path):
            if "cam_R_w2c" not in camera:
                raise InputError("it has no cam_R_w2c, so there is no transform to the fixed frame")
            return poses.bop_pose(camera)

    def reader(name: str) -> PairReader:
        with naming(path):
            if (camera := cameras.get(name.lstrip("0"))) is None:
                raise InputError("it does not list this frame")
            unit = settings.depth_unit or calibration_files.depth_unit_in(camera)
            return PairReader(
                settings, given or calibration_files.calibration_in(camera), unit, lambda *_: pose(camera)
            )

    return reader


def tum_folder(folder: Path, settings: InputSettings) -> list[FrameJob]:
    """One job for each colour image. If `fixed_frame` is set, to any name, groundtruth.txt gives the poses in it."""
    tree = TransformTree()
    if settings.fixed_frame and (folder / "groundtruth.txt").is_file():
        for stamp, pose in _listing(folder / "groundtruth.txt", r"(\s+[-+]?\d*\.?\d+(e[-+]?\d+)?){7}"):
            tree.link(settings.fixed_frame.lstrip("/"), Frame.frame_id, tuple(map(float, pose.split())), stamp)
    original = b"rgbd_dataset_freiburg" in (folder / "rgb.txt").read_bytes()
    calibration = _calibration(folder, settings, TUM_CALIBRATION if original else None)
    reader = PairReader(settings, calibration, _depth_unit(folder, settings) or TUM_DEPTH_UNIT_M, tree.lookup)
    depths, skew = _listing(folder / "depth.txt"), (settings.max_skew or TUM_MAX_SKEW_S) * SECOND
    jobs = []
    for stamp, name in _listing(folder / "rgb.txt"):
        after = bisect_left(depths, (stamp,))
        near = [(abs(other - stamp), folder / partner) for other, partner in depths[max(after - 1, 0) : after + 1]]
        depth = min(near)[1] if near and min(near)[0] <= skew else None
        jobs.append(FrameJob(Path(name).stem, partial(reader.read, folder / name, depth, stamp)))
    return jobs


def _existing(folder: Path, *names: str) -> list[Path]:
    return [folder / name for name in names if (folder / name).is_file()]


def _calibration(folder: Path, settings: InputSettings, otherwise: Calibration | None = None) -> Calibration:
    own = _existing(folder, *CALIBRATION_FILES)
    calibration = given_calibration(settings) or (read_calibration(own[0]) if own else otherwise)
    if calibration is None:
        raise InputError(f"{folder} has no camera.yaml; {calibration_advice()}")
    return calibration


def _scannet_depth_calibration(folder: Path) -> Calibration | None:
    for path in _existing(folder, "intrinsic/intrinsic_depth.txt", "intrinsics_depth.txt"):
        return read_calibration(path)
    for path in _existing(folder, "_info.txt"):
        with naming(path):
            matrix = calibration_files.read_fields(path)["m_calibrationDepthIntrinsic"]
            return calibration_files.calibration_in({"k": matrix})
    return None


def _depth_unit(folder: Path, settings: InputSettings) -> float:
    """The unit that the settings give, or else their calibration file, or else one of the folder's files; or 0."""
    unit = settings.depth_unit
    given = [Path(settings.calibration)] if settings.calibration else []
    for path in given + _existing(folder, *CALIBRATION_FILES, OPEN3D_SETTINGS):
        with suppress(InputError):  # a file that is not in use may be broken, or another program's
            unit = unit or calibration_files.read_depth_unit(path)
    return unit


def _listing(path: Path, rest: str = r"\s+\S.*") -> list[tuple[int, str]]:
    """The rows of a TUM text file in order of time: each one's stamp, and the rest of it."""
    rows = []
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        if row := re.fullmatch(rf"(\d{{1,10}}(?:\.\d*)?)({rest})", line.strip()):
            rows.append((int(Decimal(row[1]) * SECOND), row[2].strip()))
        elif line.strip() and not line.lstrip().startswith("#"):
            raise InputError(
                f"{path}, line {number}: not a row of the TUM format, which starts with seconds: {line[:60]!r}"
            )
    return sorted(rows)
