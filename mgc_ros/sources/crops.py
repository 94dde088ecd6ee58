"""Read and write folders of crops (pictures of single objects), in the Washington RGB-D Object Dataset's layout.

Beside `NAME_crop.png` there may be `NAME_depthcrop.png` (16-bit millimetres), `NAME_maskcrop.png`, `NAME_loc.txt` (the
crop's corner `x,y` in a Kinect frame, counted from 1) and `NAME_camera.txt` (`fx,fy,cx,cy` in the crop's own pixels,
optionally followed by the support plane's `a,b,c,d`).
"""

import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.records.frame import Camera
from mgc_ros.records.scene import Crop
from mgc_ros.sources.decoding.depth import MILLIMETRE, metres
from mgc_ros.sources.decoding.pictures import read_picture
from mgc_ros.sources.files.foreground import foreground
from mgc_ros.sources.files.listing import readable_pictures

WASHINGTON_CAMERA = Camera(570.3, 570.3, 319.5, 239.5)  # a Kinect; the data set's files do not state it
COMPANION_ENDINGS = ("_depthcrop", "_maskcrop")

log = logging.getLogger(__name__)


def crop_paths(folder: Path | str) -> list[Path]:
    """The pictures below the folder, sorted. Hidden files and folders are left out."""
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder of images")
    paths = readable_pictures(_files_below(folder, ()))
    if not paths:
        raise InputError(f"{folder} holds no images")
    return sorted(paths)


def read_crops(folder: Path | str, paths: Iterable[Path] | None = None) -> Iterator[tuple[str, Crop]]:
    """Read the pictures in a folder and its subfolders as crops.

    folder: holds plain pictures, or crops in the layout that this module describes.
    paths: those of `crop_paths(folder)` to read; by default all of them, in sorted order.

    Yields each picture's path relative to `folder`, and its `Crop`: (height, width, 3) uint8 BGR colour, a (height,
    width) bool mask and, if there is a depth file, (height, width) float32 depth in metres. A picture that cannot be
    read is logged and skipped. Raises `InputError` if none can be read.
    """
    found = False
    faults: list[str] = []  # held back until a good picture shows that the folder as a whole is not at fault
    for path in crop_paths(folder) if paths is None else paths:
        try:
            crop = read_crop(path)
        except (InputError, OSError) as error:
            faults.append(str(error) if str(path) in str(error) else f"{path}: {error}")
        else:
            found = True
            yield path.relative_to(folder).as_posix(), crop
        while found and faults:
            log.warning("skipped %s", faults.pop(0))
    if not found:
        raise InputError("; ".join([f"none of the images in {folder} could be read", *faults[:1]]))


def read_crop(path: Path) -> Crop:
    """Read one picture and its companion files. With no mask file and no transparency, the mask is estimated."""
    colour, mask = _colour_and_opacity(path)
    depth = camera = plane = None
    if path.stem.endswith("_crop"):
        stem = path.with_name(path.stem.removesuffix("_crop"))
        if (stored := _companion(Path(f"{stem}_maskcrop.png"), colour)) is not None and stored.any():
            mask = stored > 0
        if (stored := _companion(Path(f"{stem}_depthcrop.png"), colour)) is not None and stored.any():
            if stored.dtype == np.uint8:
                raise InputError(f"{stem.name}_depthcrop.png has 8 bits, and depth needs 16, in millimetres")
            depth = metres(stored)
            camera, plane = _geometry(stem, colour)
    return Crop(colour, foreground(colour, depth, camera) if mask is None else mask, depth, camera, plane)


def write_crop(stem: Path | str, crop: Crop) -> None:
    """Write `<stem>_crop.png` and its companions, so that `read_crop` gives the crop back."""
    Path(stem).parent.mkdir(parents=True, exist_ok=True)
    images = {"crop": crop.colour, "maskcrop": crop.mask.astype(np.uint8) * 255}
    if crop.depth is not None and crop.camera is not None:
        images["depthcrop"] = np.rint(crop.depth / MILLIMETRE).clip(0, 2**16 - 1).astype(np.uint16)
        numbers = [*crop.camera.intrinsics, *(() if crop.plane is None else crop.plane)]
        Path(f"{stem}_camera.txt").write_text(",".join(str(float(number)) for number in numbers) + "\n")
    for name, image in images.items():
        cv2.imencode(".png", image)[1].tofile(f"{stem}_{name}.png")


def _files_below(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """Symbolic links are followed, since people select part of a data set by linking its folders. Loops are not."""
    if (real := folder.resolve()) in above:
        return
    for entry in os.scandir(folder):
        if entry.name.startswith("."):
            continue
        if entry.is_dir():
            yield from _files_below(folder / entry.name, (*above, real))
        elif not Path(entry.name).stem.endswith(COMPANION_ENDINGS):
            yield folder / entry.name


def _colour_and_opacity(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """The BGR picture, and the mask of its opaque pixels if it is partly transparent."""
    if path.suffix.lower() in (".jpg", ".jpeg"):  # never transparent, and only this flag turns a photograph upright
        return read_picture(path, cv2.IMREAD_COLOR), None
    image = np.atleast_3d(read_picture(path, cv2.IMREAD_UNCHANGED))
    if image.dtype != np.uint8:
        image = read_picture(path, cv2.IMREAD_COLOR) if image.dtype != np.uint16 else (image >> 8).astype(np.uint8)
    if image.shape[2] < 3:
        return np.repeat(image[..., :1], 3, axis=2), None
    opaque = image[..., 3] > 127 if image.shape[2] == 4 else None
    return image[..., :3], opaque if opaque is not None and opaque.any() and not opaque.all() else None


def _companion(path: Path, colour: np.ndarray) -> np.ndarray | None:
    if not path.exists():
        return None
    image = read_picture(path, cv2.IMREAD_ANYDEPTH)
    if image.shape != colour.shape[:2]:
        raise InputError(f"{path.name} is not the size of its picture")
    return image


def _geometry(stem: Path, colour: np.ndarray) -> tuple[Camera, np.ndarray | None]:
    """The crop's camera and plane. A crop that does not say where it was cut is taken to be from the middle."""
    if (path := Path(f"{stem}_camera.txt")).exists():
        numbers = _numbers(path, (4, 8))
        if min(numbers[:2]) <= 0:
            raise InputError(f"{path.name} needs focal lengths above 0")
        return Camera(*numbers[:4]), np.array(numbers[4:]) if numbers[4:] else None
    if (path := Path(f"{stem}_loc.txt")).exists():
        x, y = _numbers(path, (2,))
        return WASHINGTON_CAMERA.cropped(round(x) - 1, round(y) - 1), None
    return Camera(
        WASHINGTON_CAMERA.fx, WASHINGTON_CAMERA.fy, (colour.shape[1] - 1) / 2, (colour.shape[0] - 1) / 2
    ), None


def _numbers(path: Path, counts: tuple[int, ...]) -> list[float]:
    try:
        numbers = [float(word) for word in path.read_text("utf-8-sig").replace(",", " ").split()]
    except ValueError:
        numbers = []
    if len(numbers) not in counts or not np.isfinite(numbers).all():
        raise InputError(f"{path.name} should hold {' or '.join(map(str, counts))} numbers")
    return numbers
