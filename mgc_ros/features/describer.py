"""The features stage's entry point: `Describer` turns the picture of an object into its signature."""

from itertools import accumulate

import cv2
import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.features.default import signature as default
from mgc_ros.features.published import signature as published
from mgc_ros.features.settings import FeatureSettings
from mgc_ros.records.frame import Camera
from mgc_ros.records.scene import Crop, Scene
from mgc_ros.records.tracks import Observation

REVISION = 1  # raise it with any change to a signature's values, so that old memories are refused
PUBLISHED_UNIT = 0.1  # the thesis's signature has no stated scale; this is where its objects begin to meet
NO_CAMERA = Camera(1, 1, 0, 0)  # a placeholder for a crop with no depth, whose camera is never used


class Describer:
    """Computes signatures, by the method that `settings` names. They default to `FeatureSettings()`.

    `size` is a signature's length, and `blocks` maps the name of each block to its slice. `reach` is the Euclidean
    distance beyond which two signatures are more likely two objects than one; it is None for the published method.
    `identity` names the layout: signatures can be compared only if their describers' identities are equal.
    """

    def __init__(self, settings: FeatureSettings | None = None) -> None:
        self.settings = settings or FeatureSettings()
        self._published = is_published = self.settings.method == "published"
        sizes = published.SIZES if is_published else default.SIZES
        ends = accumulate(sizes.values())
        self.blocks = {name: slice(end - size, end) for (name, size), end in zip(sizes.items(), ends, strict=True)}
        self.reach = None if is_published else default.SAME_OBJECT_DISTANCE  # for `ManifoldGrowing`
        self.unit = self.reach or PUBLISHED_UNIT  # the distance that the memory counts as 1
        self.size = sum(sizes.values())
        self.identity = f"{self.settings.method} {REVISION}: " + ", ".join(
            f"{name} {size}" for name, size in sizes.items()
        )

    def signature(self, crop: Crop) -> np.ndarray:
        """The signature of one crop, (size,) float32. Nothing outside the box of the crop's mask affects it.

        The crop's colour is (height, width, 3) uint8 BGR, its mask (height, width) bool, and its depth, if any,
        (height, width) float metres. Raises `InputError` if they are not, or if the mask is empty.
        """
        crop = trimmed(crop)
        if self._published:
            return published.published_signature(crop)
        depth = np.zeros(crop.mask.shape, np.float32) if crop.depth is None else crop.depth
        whole = 1, (0, 0, crop.mask.shape[1], crop.mask.shape[0])
        return default.default_signatures(crop.colour, depth, crop.mask, crop.camera or NO_CAMERA, [whole])[0]

    def observe(self, scene: Scene) -> tuple[Observation, ...]:
        """Each of the scene's segments with its signature, in the order of `scene.segments`."""
        frame, segments = scene.frame, scene.segments
        if self._published:
            signatures = [self.signature(scene.crop(segment)) for segment in segments]
        else:
            objects = [(segment.label, segment.box) for segment in segments]
            signatures = list(
                default.default_signatures(frame.colour, frame.depth, scene.labels, frame.camera, objects)
            )
        return tuple(map(Observation, segments, signatures))


def trimmed(crop: Crop) -> Crop:
    """The crop cut to its mask's box, in the one memory layout that the kernels are compiled for."""
    shape = crop.mask.shape
    if crop.colour.shape != (*shape, 3) or (crop.depth is not None and crop.depth.shape != shape):
        raise InputError("a crop's three-channel colour, its mask and its depth must be of the same size")
    if crop.colour.dtype != np.uint8:
        raise InputError(f"a crop's colour must be uint8, not {crop.colour.dtype}")
    if crop.depth is not None and crop.depth.dtype.kind != "f":
        raise InputError(f"a crop's depth must be floating-point metres, not {crop.depth.dtype}")
    x, y, width, height = cv2.boundingRect(np.ascontiguousarray(crop.mask, dtype=bool).view(np.uint8))
    if not width:
        raise InputError("the crop's mask is empty")
    box = np.s_[y : y + height, x : x + width]
    colour, mask = np.array(crop.colour[box], np.uint8, order="C"), np.array(crop.mask[box], bool, order="C")
    if crop.depth is None or crop.camera is None:
        return Crop(colour, mask)
    return Crop(colour, mask, np.array(crop.depth[box], np.float32, order="C"), crop.camera.cropped(x, y), crop.plane)
