"""Collect the detector's training samples from a tracked video, in bounded memory however long the video is."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

import cv2
import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.ferns.detection.texture_check import is_bare
from mgc_ros.ferns.tracking.boxes import Sighting, centred
from mgc_ros.ferns.tracking.pyramid import Pyramid, grid_for

Item = TypeVar("Item")
MIN_CONFIDENCE = 0.5  # the tracker's confidence from which a box is safe to learn from
CONTEXT_RATIO = 1.6  # a positive crop's size over its box's: room to shift and turn the window
CROP_AREA_PIXELS = 112**2
MAX_POSITIVE_CROPS = 600
MAX_NEGATIVE_FRAMES = 64
MAX_FRAME_AREA_PIXELS = 640 * 480
INDISTINCT_MESSAGE = "the object cannot be told from its background; draw the box closely round something distinct"


@dataclass(frozen=True, eq=False)
class TrackedSamples:
    positive_crops: list[np.ndarray]  # the object in the middle of its surroundings, in the order of the video
    sizes: np.ndarray  # (crops, 2): the width and height of each one's box in the video
    # Whole images for negatives, each with the object's centred box.
    negative_frames: list[tuple[np.ndarray, np.ndarray]]
    frames: int
    tracked: int  # frames in which the tracker was confident


class EvenSample(Generic[Item]):
    """At most `most` items, evenly spaced over a stream of unknown length."""

    def __init__(self, most: int) -> None:
        self.items: list[Item] = []
        self._most, self._stride = most, 1

    def wants(self, index: int) -> bool:
        return index % self._stride == 0

    def add(self, item: Item) -> None:
        self.items.append(item)
        if len(self.items) > self._most:
            self.items, self._stride = self.items[::2], 2 * self._stride


def collect(tracked: Iterable[tuple[np.ndarray, Sighting]]) -> TrackedSamples:
    """Sample the confident frames. The others give no negatives either, since the object may be anywhere in them."""
    positive_crops: EvenSample[tuple[np.ndarray, np.ndarray]] = EvenSample(MAX_POSITIVE_CROPS)
    negative_frames: EvenSample[tuple[np.ndarray, np.ndarray]] = EvenSample(MAX_NEGATIVE_FRAMES)
    frames = confident = 0
    for image, sighting in tracked:
        frames += 1
        if sighting.box is None or sighting.confidence < MIN_CONFIDENCE or min(sighting.box[2:]) < 1:
            continue
        box = centred(sighting.box)
        if not confident and is_bare(image, box):
            raise InputError(INDISTINCT_MESSAGE)
        if positive_crops.wants(confident):
            crop = Pyramid(image).sample(
                box * (1, 1, CONTEXT_RATIO, CONTEXT_RATIO), grid_for(box, CROP_AREA_PIXELS, 16)
            )
            positive_crops.add((crop, box[2:]))
        if negative_frames.wants(confident):
            factor = min(math.sqrt(MAX_FRAME_AREA_PIXELS / (image.shape[0] * image.shape[1])), 1.0)
            negative_frames.add(
                (cv2.resize(image, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA), box * factor)
            )
        confident += 1
    if not confident:
        raise InputError("the object was not tracked in any frame, so there is nothing to learn from")
    crops, sizes = zip(*positive_crops.items, strict=True)
    return TrackedSamples(list(crops), np.array(sizes), negative_frames.items, frames, confident)


def box_in(crop: np.ndarray) -> np.ndarray:
    """The object's centred box in its positive crop."""
    height, width = crop.shape[:2]
    return np.array([width / 2, height / 2, width / CONTEXT_RATIO, height / CONTEXT_RATIO])
