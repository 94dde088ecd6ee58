"""What training keeps of a tracked video. It stays the same size however long the video is."""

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
SURE = 0.5  # the tracker's confidence from which a box is safe to learn from
CONTEXT = 1.6  # a portrait's size over its box's: room to shift and turn the window
PORTRAIT_AREA = 112**2
MOST_PORTRAITS = 600
MOST_SCENES = 64
SCENE_AREA = 640 * 480
INDISTINCT = "the object cannot be told from its background; draw the box closely round something distinct"


@dataclass(frozen=True, eq=False)
class Samples:
    portraits: list[np.ndarray]  # the object in the middle of its surroundings, in the order of the video
    sizes: np.ndarray  # (portraits, 2): the width and height of each one's box in the video
    scenes: list[tuple[np.ndarray, np.ndarray]]  # whole images for negatives, each with the object's centred box
    frames: int
    tracked: int  # frames in which the tracker was sure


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


def collect(tracked: Iterable[tuple[np.ndarray, Sighting]]) -> Samples:
    """Frames in which the object is lost or doubtful give no negatives either, since it may well be in them."""
    portraits: EvenSample[tuple[np.ndarray, np.ndarray]] = EvenSample(MOST_PORTRAITS)
    scenes: EvenSample[tuple[np.ndarray, np.ndarray]] = EvenSample(MOST_SCENES)
    frames = sure = 0
    for image, sighting in tracked:
        frames += 1
        if sighting.box is None or sighting.confidence < SURE or min(sighting.box[2:]) < 1:
            continue
        box = centred(sighting.box)
        if not sure and is_bare(image, box):
            raise InputError(INDISTINCT)
        if portraits.wants(sure):
            portrait = Pyramid(image).sample(box * (1, 1, CONTEXT, CONTEXT), grid_for(box, PORTRAIT_AREA, 16))
            portraits.add((portrait, box[2:]))
        if scenes.wants(sure):
            factor = min(math.sqrt(SCENE_AREA / (image.shape[0] * image.shape[1])), 1.0)
            scenes.add((cv2.resize(image, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA), box * factor))
        sure += 1
    if not sure:
        raise InputError("the object was not tracked in any frame, so there is nothing to learn from")
    pictures, sizes = zip(*portraits.items, strict=True)
    return Samples(list(pictures), np.array(sizes), scenes.items, frames, sure)


def box_in(portrait: np.ndarray) -> np.ndarray:
    """The object's centred box in its portrait."""
    height, width = portrait.shape[:2]
    return np.array([width / 2, height / 2, width / CONTEXT, height / CONTEXT])
