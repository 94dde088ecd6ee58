"""Encode a view's crop, patch and thumbnail for the file, and read them back."""

import json
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.ferns.patch import PATCH_SIZE
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.records.frame import Camera
from mgc_ros.records.scene import Crop

MAX_CROP_PIXELS = 256  # pixels, margin included: bounds the file, and is more than signatures and embeddings read
THUMBNAIL_PIXELS = 96
COLOUR_QUALITY = 95
THUMBNAIL_QUALITY = 80
MM_PER_METRE = 1000


class Pictures(NamedTuple):
    patch: bytes
    thumbnail: bytes
    colour: bytes
    mask: bytes
    depth: bytes | None
    geometry: str

    @classmethod
    def of(cls, crop: Crop, patch: np.ndarray) -> "Pictures":
        crop = _bounded(crop)
        mask = crop.mask.astype(np.uint8)
        box = _box_of(mask)
        depth = None if crop.depth is None else np.rint(crop.depth[box] * MM_PER_METRE).clip(0, 2**16 - 1)
        geometry = {
            "camera": crop.camera and list(crop.camera.intrinsics),
            "plane": None if crop.plane is None else crop.plane.tolist(),
        }
        return cls(
            patch.tobytes(),
            _jpeg(_fitted(crop.colour[box], THUMBNAIL_PIXELS), THUMBNAIL_QUALITY),
            _jpeg(crop.colour, COLOUR_QUALITY),
            _png(mask * 255),
            None if depth is None else _png(depth.astype(np.uint16)),
            json.dumps(geometry),
        )

    def picture(self) -> Crop:
        """The crop with no depth."""
        return Crop(_decode(self.colour), _decode(self.mask) > 0)

    def crop(self) -> Crop:
        geometry = json.loads(self.geometry)
        picture, depth = self.picture(), None
        if self.depth is not None:
            depth = np.zeros(picture.mask.shape, np.float32)
            depth[_box_of(picture.mask)] = _decode(self.depth) / MM_PER_METRE
        return replace(
            picture,
            depth=depth,
            camera=geometry["camera"] and Camera(*geometry["camera"]),
            plane=geometry["plane"] and np.array(geometry["plane"]),
        )


def read_pictures(file: MemoryFile, view_ids: list[int]) -> dict[int, Pictures]:
    """By view id. Views that are no longer stored are left out."""
    query = f"SELECT view, {', '.join(Pictures._fields)} FROM pictures WHERE view IN (SELECT value FROM json_each(?))"
    return {view: Pictures(*rest) for view, *rest in file.rows(query, json.dumps(view_ids))}


def read_patches(file: MemoryFile, view_ids: list[int]) -> np.ndarray:
    """(views, 32, 32, 3) patches, by ascending view id."""
    query = "SELECT patch FROM pictures WHERE view IN (SELECT value FROM json_each(?)) ORDER BY view"
    data = b"".join(patch for (patch,) in file.rows(query, json.dumps(view_ids)))
    return np.frombuffer(data, np.uint8).reshape(-1, PATCH_SIZE, PATCH_SIZE, 3)


def read_thumbnails(file: MemoryFile, view_ids: list[int]) -> dict[int, bytes]:
    """JPEG images, by view id."""
    query = "SELECT view, thumbnail FROM pictures WHERE view IN (SELECT value FROM json_each(?))"
    return dict(file.rows(query, json.dumps(view_ids)))


def _box_of(mask: np.ndarray) -> tuple[slice, slice]:
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return slice(y, y + height), slice(x, x + width)


def _decode(data: bytes) -> np.ndarray:
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if image is None:
        raise InputError("the memory is damaged: one of its pictures cannot be read")
    return image


def _png(image: np.ndarray) -> bytes:
    return cv2.imencode(".png", image)[1].tobytes()


def _jpeg(image: np.ndarray, quality: int) -> bytes:
    return cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, quality))[1].tobytes()


def _fitted(image: np.ndarray, side: int) -> np.ndarray:
    height, width = image.shape[:2]
    if (factor := side / max(height, width)) >= 1:
        return image
    size = max(round(width * factor), 1), max(round(height * factor), 1)
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR if factor > 0.5 else cv2.INTER_AREA)


def _bounded(crop: Crop) -> Crop:
    colour = _fitted(crop.colour, MAX_CROP_PIXELS)
    if colour is crop.colour:
        return crop
    (height, width), (full_height, full_width) = colour.shape[:2], crop.mask.shape
    mask = cv2.resize(crop.mask.astype(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST_EXACT) > 0
    if not mask.any():  # thinner than the new pixels
        return crop
    if crop.depth is None or crop.camera is None:
        return Crop(colour, mask)
    depth = cv2.resize(crop.depth, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    return Crop(colour, mask, depth, crop.camera.scaled(width / full_width, height / full_height), crop.plane)
