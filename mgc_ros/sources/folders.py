"""Frames folders (`rgb/`, `depth/`, `camera.yaml`) and TUM folders (`rgb.txt`, `depth.txt`)."""

import re
from bisect import bisect_left
from decimal import Decimal
from functools import partial
from pathlib import Path

from mgc_ros.errors import InputError
from mgc_ros.records.frame import Frame
from mgc_ros.sources.calibration import CURE, Calibration
from mgc_ros.sources.pictures import COLOUR, decode_picture, metres
from mgc_ros.sources.settings import InputSettings

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".ppm", ".pgm", ".webp")
FRAME_PERIOD = 33_333_333  # nanoseconds; frames with no stamps are taken at 30 Hz
TUM_DEPTH_UNIT = 1 / 5000
TUM_PAIRING = 20_000_000  # nanoseconds, as the data set's own association tool allows


def files_in(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """The visible files with these suffixes, in natural order: 2 comes before 10."""
    files = [path for path in folder.iterdir() if path.suffix.lower() in suffixes and not path.name.startswith(".")]
    return sorted(files, key=lambda path: (re.sub(r"\d+", lambda run: run[0].zfill(24), path.stem), path.name))


def frames_folder(folder: Path, settings: InputSettings) -> list:
    calibration = Calibration.from_settings(settings) or _own_calibration(folder)
    depths = {path.stem: path for path in files_in(folder / "depth", PICTURE_SUFFIXES)}
    return [
        (path.stem, partial(_read, path, depths.get(path.stem), index * FRAME_PERIOD, calibration, settings.depth_unit))
        for index, path in enumerate(files_in(folder / "rgb", PICTURE_SUFFIXES))
    ]


def tum_folder(folder: Path, settings: InputSettings) -> list:
    calibration = Calibration.from_settings(settings) or _own_calibration(folder)
    depths = _listing(folder / "depth.txt")
    unit = settings.depth_unit or TUM_DEPTH_UNIT
    return [
        (path.stem, partial(_read, path, _nearest(depths, stamp), stamp, calibration, unit))
        for stamp, path in _listing(folder / "rgb.txt")
    ]


def _own_calibration(folder: Path) -> Calibration:
    if not (folder / "camera.yaml").is_file():
        raise InputError(f"{folder} has no camera.yaml, so its calibration is unknown; {CURE}")
    return Calibration.from_file(folder / "camera.yaml")


def _listing(path: Path) -> list[tuple[int, Path]]:
    rows = [line.split(maxsplit=1) for line in path.read_text().splitlines() if line.strip() and line[0] != "#"]
    return sorted((int(Decimal(stamp) * 10**9), path.parent / name.strip()) for stamp, name in rows)


def _nearest(listing: list[tuple[int, Path]], stamp: int) -> Path | None:
    after = bisect_left(listing, stamp, key=lambda row: row[0])
    near = [(abs(other - stamp), path) for other, path in listing[max(after - 1, 0) : after + 1]]
    return min(near)[1] if near and min(near)[0] <= TUM_PAIRING else None


def _read(colour_path: Path, depth_path: Path | None, stamp: int, calibration: Calibration, unit: float) -> Frame:
    if depth_path is None:
        raise InputError(f"{colour_path.name} has no depth image to go with it")
    colour = decode_picture(colour_path.read_bytes(), COLOUR)
    depth = metres(decode_picture(depth_path.read_bytes()), unit)
    return Frame(colour, depth, calibration.sized(*colour.shape[1::-1]).camera, stamp, colour_path.stem)
