"""Read frames folders (`rgb/`, `depth/`, `camera.yaml`) and TUM folders (`rgb.txt`, `depth.txt`)."""

import re
from bisect import bisect_left
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from pathlib import Path

from mgc_ros.errors import InputError
from mgc_ros.records.frame import Camera, Frame
from mgc_ros.sources.camera.calibration import CALIBRATION_ADVICE, Calibration
from mgc_ros.sources.camera.rectification import pinhole, rectify_colour, rectify_depth
from mgc_ros.sources.camera.tf_tree import TransformTree, anchored
from mgc_ros.sources.camera_presets import NO_TOPIC
from mgc_ros.sources.decoding.depth import check_depth_plausible, metres
from mgc_ros.sources.decoding.pictures import READ_COLOUR, grey, read_picture
from mgc_ros.sources.jobs import FrameJob
from mgc_ros.sources.settings import InputSettings
from mgc_ros.support.stamps import FRAME_PERIOD, SECOND

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".ppm", ".pgm", ".webp")
TUM_DEPTH_UNIT_M = 1 / 5000
TUM_MAX_SKEW_S = 0.02  # as the data set's own association tool allows
TUM_CALIBRATION = Calibration(Camera(525.0, 525.0, 319.5, 239.5), (640, 480))  # what its authors advise


def files_in(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """The visible files with these suffixes, in natural order: 2 comes before 10."""
    files = [path for path in folder.iterdir() if path.suffix.lower() in suffixes and not path.name.startswith(".")]
    return sorted(files, key=lambda path: (_natural(path.stem), path.name))


def _natural(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(24), name)


@dataclass(frozen=True)
class PairReader:
    """Makes a frame of two picture files that are registered to each other."""

    settings: InputSettings
    calibration: Calibration
    unit: float
    poses: TransformTree

    def read(self, colour_path: Path | None, depth_path: Path | None, stamp: int) -> Frame:
        if depth_path is None:
            raise InputError("no depth image goes with its colour image")
        if colour_path is None and self.settings.colour_topic != NO_TOPIC:
            raise InputError(f"no colour image goes with its depth image; --colour-topic {NO_TOPIC} does without")
        depth = metres(read_picture(depth_path), self.unit)
        check_depth_plausible(depth)
        colour = read_picture(colour_path, READ_COLOUR) if colour_path else grey(depth.shape)
        calibration = self.calibration.rectified() if self.settings.rectified == "yes" else self.calibration
        lens = calibration.sized(*colour.shape[1::-1])
        depth = rectify_depth(depth, lens.sized(*depth.shape[::-1]), pinhole(lens))
        frame = Frame(rectify_colour(colour, lens), depth, lens.camera, stamp)
        return anchored(frame, self.settings.fixed_frame, self.poses.lookup)


def frames_folder(folder: Path, settings: InputSettings) -> list[FrameJob]:
    reader = PairReader(settings, _calibration(folder, settings), settings.depth_unit, TransformTree())
    coloured = (folder / "rgb").is_dir() and settings.colour_topic != NO_TOPIC
    colours = {path.stem: path for path in files_in(folder / "rgb", PICTURE_SUFFIXES)} if coloured else {}
    depths = {path.stem: path for path in files_in(folder / "depth", PICTURE_SUFFIXES)}
    if colours and depths and not colours.keys() & depths.keys():
        raise InputError(
            f"{folder}: rgb/ and depth/ must use the same names, "
            f"but hold {min(colours.values()).name} and {min(depths.values()).name}"
        )
    return [
        FrameJob(name, partial(reader.read, colours.get(name), depths.get(name), index * FRAME_PERIOD))
        for index, name in enumerate(sorted(colours | depths, key=_natural))
    ]


def tum_folder(folder: Path, settings: InputSettings) -> list[FrameJob]:
    """One job for each colour image. If `fixed_frame` is set, to any name, groundtruth.txt gives the poses in it."""
    poses = TransformTree()
    if settings.fixed_frame and (folder / "groundtruth.txt").is_file():
        for stamp, pose in _listing(folder / "groundtruth.txt", r"(\s+[-+]?\d*\.?\d+(e[-+]?\d+)?){7}"):
            poses.link(settings.fixed_frame.lstrip("/"), Frame.frame_id, tuple(map(float, pose.split())), stamp)
    original = b"rgbd_dataset_freiburg" in (folder / "rgb.txt").read_bytes()
    calibration = _calibration(folder, settings, TUM_CALIBRATION if original else None)
    reader = PairReader(settings, calibration, settings.depth_unit or TUM_DEPTH_UNIT_M, poses)
    depths, skew = _listing(folder / "depth.txt"), (settings.max_skew or TUM_MAX_SKEW_S) * SECOND
    jobs = []
    for stamp, name in _listing(folder / "rgb.txt"):
        after = bisect_left(depths, (stamp,))
        near = [(abs(other - stamp), folder / partner) for other, partner in depths[max(after - 1, 0) : after + 1]]
        depth = min(near)[1] if near and min(near)[0] <= skew else None
        jobs.append(FrameJob(Path(name).stem, partial(reader.read, folder / name, depth, stamp)))
    return jobs


def _calibration(folder: Path, settings: InputSettings, otherwise: Calibration | None = None) -> Calibration:
    own = folder / "camera.yaml"
    calibration = Calibration.from_settings(settings) or (Calibration.from_file(own) if own.is_file() else otherwise)
    if calibration is None:
        raise InputError(f"{folder} has no camera.yaml; {CALIBRATION_ADVICE}")
    return calibration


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
