"""Find each frame's masks in a folder, and read them as SAM, YOLO, simulators and labelling tools save them."""

import io
import re
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from mgc_ros.errors import InputError
from mgc_ros.records.frame import Frame
from mgc_ros.sources.decoding.limits import MAX_MESSAGE_BYTES, read_limited
from mgc_ros.sources.decoding.pictures import decode_picture
from mgc_ros.sources.masks.labels import MAX_LABELS, with_masks

PICTURES, LOSSY = (".png", ".tif", ".tiff", ".bmp", ".pgm", ".ppm", ".webp"), (".jpg", ".jpeg")
SUFFIXES = (*PICTURES, ".npy", ".npz", ".txt")  # in order of preference
SUBPIXEL_BITS = 4  # of a polygon's corners


class MaskFolder:
    """The masks of frame NAME are in the file NAME.*, or in the files NAME_*.* or NAME/*.*, or in labels/NAME.txt."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder of masks")
        self._folder = folder
        self._whole: dict[str, Path] = {}
        self._parts: dict[str, list[Path]] = defaultdict(list)
        files = [path for pattern in ("[!.]*", "[!.]*/[!.]*") for path in sorted(folder.glob(pattern))]
        usable = [path for suffix in SUFFIXES for path in files if path.suffix.lower() == suffix]
        for path in usable:
            if path.parent == folder or path.suffix.lower() == ".txt":
                self._whole.setdefault(_key(path.stem), path)
                self._parts[_key(re.sub(r"[-_.]([a-zA-Z]+[-_]?)?\d*$", "", path.stem))].append(path)
            else:
                self._parts[_key(path.parent.name)].append(path)
        if not usable:
            lossy = any(path.suffix.lower() in LOSSY for path in files)
            cause = "JPEG blurs labels into each other; " if lossy else ""
            raise InputError(f"{folder} has no masks: {cause}save them as PNG, TIFF, .npy, .npz or YOLO's .txt")
        self._example = usable[0]

    def add_to(self, frame: Frame) -> Frame:
        key = _key(frame.name)
        paths = [self._whole[key]] if key in self._whole else self._parts.get(key, [])
        if not paths and self._example.suffix.lower() == ".txt":  # YOLO writes no file where it finds nothing
            return with_masks(frame, np.empty(0))
        if not paths:
            raise InputError(f"{self._folder} has no masks named {frame.name}, but files such as {self._example.name}")
        if len(paths) > MAX_LABELS:
            raise InputError(f"{len(paths)} masks are past the limit of {MAX_LABELS}")
        try:
            arrays = [_read(path, frame.depth.shape) for path in paths]
            one_for_each_object = len(paths) > 1 or paths[0].parent.name == frame.name
            return with_masks(frame, _stacked(arrays) if one_for_each_object else arrays[0])
        except InputError as error:
            raise InputError(f"{paths[0]}{' and those beside it' * (len(paths) > 1)}: {error}") from error

    def check_names(self, names: list[str]) -> None:
        """Refuse a folder that has nothing for any of these frames."""
        if names and not any(_key(name) in self._whole or _key(name) in self._parts for name in names):
            raise InputError(
                f"{self._folder}: masks must be named as the frames are, {names[0]}, not {self._example.name}"
            )


def _key(name: str) -> str:
    """A name without leading zeros, so that frame 7 of a bag finds 000007.png."""
    return re.sub(r"^0+(?=\d+$)", "", name)


def _stacked(arrays: list[np.ndarray]) -> np.ndarray:
    masks = [
        array[..., :3].max(axis=2) if array.ndim == 3 and array.shape[2] <= 4 else array.squeeze() for array in arrays
    ]
    if any(mask.shape != masks[0].shape or ((mask != 0) & (mask != mask.max())).any() for mask in masks):
        raise InputError("a frame with several files needs one object in each, and one size for all")
    return np.array(masks) != 0


def _read(path: Path, shape: tuple[int, ...]) -> np.ndarray:
    data, suffix = read_limited(path), path.suffix.lower()
    if suffix in PICTURES:
        return decode_labels(data)
    try:
        if suffix == ".txt":
            return _polygons(data.decode("utf-8-sig"), shape)
        loaded = np.load(io.BytesIO(data))
        if suffix == ".npy":
            return loaded
        if sum(entry.file_size for entry in loaded.zip.infolist()) > MAX_MESSAGE_BYTES:
            raise InputError(f"it is past the limit of {MAX_MESSAGE_BYTES:,} bytes for one frame")
        names = [name for name in loaded.files if re.search("mask|seg", name, re.IGNORECASE)] or loaded.files
        if len(names) != 1:
            raise InputError(f"of its arrays ({', '.join(loaded.files[:9])}), exactly one must be named `masks`")
        return loaded[names[0]]
    except InputError:
        raise
    except Exception as error:  # NumPy, zipfile and zlib each raise their own type
        raise InputError(f"it is damaged, or holds more than plain numbers ({error!r:.100})") from error


def decode_labels(data: bytes) -> np.ndarray:
    """An encoded picture's pixels. With a palette, they are its indices, since the colours are only for display."""
    picture = decode_picture(data)
    header = Image.open(io.BytesIO(data))
    if header.format == "JPEG":
        raise InputError("JPEG blurs labels into each other; use PNG")
    if header.mode != "P":
        return picture
    indices, black = np.asarray(header), ~picture[..., :3].any(axis=2) if picture.ndim == 3 else picture == 0
    # An optimiser may have reordered the palette, so that black is no longer first.
    return picture if black.any() and indices[black].all() else indices


def _polygons(text: str, shape: tuple[int, ...]) -> np.ndarray:
    """YOLO's rows, as a stack of masks: a class, then x y pairs as shares of the image, then perhaps a confidence."""
    rows = [np.array(line.split()[1:], float) for line in text.splitlines() if line.strip()]
    if len(rows) > MAX_LABELS:
        raise InputError(f"{len(rows)} masks are past the limit of {MAX_LABELS}")
    if rows and max(map(len, rows)) < 6:
        raise InputError("it holds boxes, not outlines; use a segmentation model, whose name ends in -seg")
    stack = np.zeros((len(rows), *shape), np.uint8)
    for mask, row in zip(stack, rows, strict=True):
        # A tracker's id may follow the confidence, and is the only number past 1.
        row = row[:-1] if len(row) and row[-1] > 1 else row
        corners = row[: len(row) // 2 * 2].reshape(-1, 2)
        if not (abs(corners - 0.5) < 0.6).all():
            raise InputError("its outlines must be given as shares of the image, from 0 to 1")
        if len(corners) > 2:
            fixed_point = np.rint(corners * shape[::-1] * 2**SUBPIXEL_BITS).astype(np.int32)
            cv2.fillPoly(mask, [fixed_point], (1,), shift=SUBPIXEL_BITS)
    return stack
