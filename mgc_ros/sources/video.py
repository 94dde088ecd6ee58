"""Read colour images from a video file or a folder of pictures, and write a video file."""

import logging
import os
from collections.abc import Iterator
from itertools import repeat
from pathlib import Path

import cv2
import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.sources.decoding.limits import check_image_size
from mgc_ros.sources.decoding.pictures import read_picture
from mgc_ros.sources.files.listing import PICTURE_SUFFIXES, UNREAD_PICTURE_SUFFIXES, files_in, readable_pictures

FFMPEG_QUIET = "-8"
DEFAULT_RATE_HZ = 30.0
CODEC = "mp4v"  # the one MP4 codec that every build of OpenCV can write
TEXT_CODEC = cv2.VideoWriter.fourcc(*"ansi")  # FFmpeg plays a text file as a film of a terminal
MAX_FAILED_READS = 300  # this many in a row mean the end of the file, which OpenCV reports just as it does damage
MIN_DECODED_SHARE = 0.9  # of the header's frame count, which may be an estimate; fewer frames give a warning
log = logging.getLogger(__name__)


def read_video(path: Path | str) -> Iterator[np.ndarray]:
    """Read a video file, or a folder of pictures in natural order (2 before 10).

    Yields each image as (height, width, 3) uint8 BGR; a folder's pictures may differ in size. A video's damaged frames
    are replaced by the next good one, with a warning. Raises `InputError` if `path` cannot be read.
    """
    path = Path(path)
    if path.is_dir():
        return (read_picture(picture, cv2.IMREAD_COLOR) for picture in _pictures(path))
    return _decode(_open(path), path)


def frame_count(path: Path | str) -> int | None:
    """The number of frames, or None if it is unknown. For progress bars only: a video's header may be wrong."""
    path = Path(path)
    count = len(files_in(path, PICTURE_SUFFIXES)) if path.is_dir() else int(_open(path).get(cv2.CAP_PROP_FRAME_COUNT))
    return count if count > 0 else None


def frame_rate(path: Path | str) -> float:
    """Frames a second; 30 for a folder, or for a video that does not state its rate."""
    path = Path(path)
    rate = 0.0 if path.is_dir() else _open(path).get(cv2.CAP_PROP_FPS)
    return rate if rate > 0 else DEFAULT_RATE_HZ


def opencv_name(path: Path) -> str:
    """The path as text for OpenCV: absolute, so that it is never taken for a URL, and UTF-8, or OpenCV crashes."""
    try:
        return os.fsencode(path.resolve()).decode()
    except UnicodeDecodeError as error:
        raise InputError(f"the path {os.fsencode(path.resolve())!r} is not UTF-8 text: rename it") from error


class VideoWriter:
    """An MP4 file. It takes its size from the first image, and later ones are resized to that."""

    def __init__(self, path: Path, rate: float, first: np.ndarray) -> None:
        height, width = first.shape[:2]
        self._size = (width + width % 2, height + height % 2)  # the codec needs even sides
        path.parent.mkdir(parents=True, exist_ok=True)
        self._writer = cv2.VideoWriter(opencv_name(path), cv2.VideoWriter.fourcc(*CODEC), rate, self._size)
        if not self._writer.isOpened():
            raise InputError(f"{path} cannot be written as a video")

    def add(self, image: np.ndarray) -> None:
        self._writer.write(cv2.resize(image, self._size, interpolation=cv2.INTER_AREA))

    def close(self) -> None:
        self._writer.release()


def _pictures(folder: Path) -> list[Path]:
    paths = readable_pictures(files_in(folder, PICTURE_SUFFIXES + UNREAD_PICTURE_SUFFIXES))
    if not paths:
        raise InputError(f"{folder} holds no pictures ({', '.join(PICTURE_SUFFIXES)})")
    return paths


def _open(path: Path) -> cv2.VideoCapture:
    if not path.is_file():
        raise InputError(f"{path}: no such file or folder")
    # FFmpeg would print its own lines beside our one.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", FFMPEG_QUIET)
    capture = cv2.VideoCapture(opencv_name(path))
    if not capture.isOpened() or capture.get(cv2.CAP_PROP_FOURCC) == TEXT_CODEC:
        raise InputError(f"{path} cannot be read as a video")
    check_image_size(int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)))
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # a phone's video is upright, whatever this OpenCV's default
    return capture


def _decode(capture: cv2.VideoCapture, path: Path) -> Iterator[np.ndarray]:
    """The next good frame stands in for damaged ones, so that later frames keep their numbers."""
    declared, good, damaged, gap = int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0, 0, 0
    try:
        while gap < MAX_FAILED_READS:
            decoded, image = capture.read()
            if decoded:
                yield from repeat(image, gap + 1)
                good, damaged = good + 1, damaged + gap
            gap = 0 if decoded else gap + 1
    finally:
        capture.release()
    if not good:
        raise InputError(f"{path} holds no frame that can be decoded")
    if damaged or good < MIN_DECODED_SHARE * declared:
        log.warning("%s may be damaged or cut off: %d of its %d frames could be decoded", path, good, declared)
