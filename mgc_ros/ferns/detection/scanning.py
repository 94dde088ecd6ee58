"""The boosted ferns as a sliding window over every place and scale."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.ferns.boosting import FernClassifier
from mgc_ros.ferns.leaves import leaf_at, reads_within
from mgc_ros.ferns.tracking.boxes import overlap
from mgc_ros.ferns.tracking.pyramid import Pyramid
from mgc_ros.support.jit import kernel

CHANNELS = 4  # brightness, two of colour, and edge strength
SURROUND = 1.2  # a window's size over its box's, so that the ferns see the object's outline
SCALE_STEP = 2**0.25
STRIDE = 2  # pixels of a level between windows
OVERHANG = 4  # pixels by which a window may stick out of a level
SAME_OBJECT = 0.25  # boxes that overlap more than this, or lie mostly one inside the other, are one detection
SAME_PLACE = 0.5  # and those that overlap the best one more than this vote on where it is
MOST_HITS = 2000  # windows of one image that take part in the vote
MOST_BOXES = 50
VOTE_SHARPNESS = 4.0  # a window that scores a quarter less than the best has 1/e of its say


def channels_of(colour: np.ndarray) -> np.ndarray:
    """What the ferns read: uint8 (height, width, 4). A pixel depends on those up to two away."""
    smooth = cv2.cvtColor(cv2.GaussianBlur(colour, (3, 3), 0), cv2.COLOR_BGR2YCrCb)
    edges = cv2.morphologyEx(cv2.extractChannel(smooth, 0), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    channels = cv2.cvtColor(smooth, cv2.COLOR_BGR2BGRA)
    cv2.insertChannel(edges, channels, 3)
    return channels


@dataclass(frozen=True, eq=False)
class Level:
    """An image at the scale at which an object of one size fills the window."""

    channels: np.ndarray
    step: float  # image pixels to one of the level's
    window: tuple[int, int]

    def boxes(self, corners: np.ndarray) -> np.ndarray:
        """The centred boxes, in the image, of the windows with these corners (x, y)."""
        size = np.broadcast_to(self.window, corners.shape)
        return np.hstack([corners - OVERHANG + size / 2, size / SURROUND]) * self.step

    def windows(self, corners: np.ndarray) -> np.ndarray:
        width, height = self.window
        every = np.lib.stride_tricks.sliding_window_view(self.channels, (height, width, CHANNELS))
        return every[corners[:, 1], corners[:, 0], 0]


def levels(image: np.ndarray, window: tuple[int, int], smallest: float) -> Iterator[Level]:
    """From objects whose boxes have the area `smallest`², up to those that fill the image."""
    pyramid, (height, width) = Pyramid(image), image.shape[:2]
    step = smallest * SURROUND / math.sqrt(window[0] * window[1])
    while True:
        columns, rows = (round(side / step) + 2 * OVERHANG for side in (width, height))
        if columns < window[0] or rows < window[1]:
            return
        region = np.array([columns / 2 - OVERHANG, rows / 2 - OVERHANG, columns, rows]) * step
        yield Level(channels_of(pyramid.sample(region, (columns, rows))), step, window)
        step *= SCALE_STEP


@dataclass(frozen=True, eq=False)
class Detector:
    """Scores are scaled so that 0 is the threshold β of equation 1, and 1 is a typical training sample."""

    classifier: FernClassifier
    floors: np.ndarray  # (ferns,) float32: a window whose running sum falls below these is given up
    threshold: float
    typical: float
    window: tuple[int, int]  # width, height
    smallest: float  # pixels: the square root of the area of the smallest box that is looked for

    def scan(self, level: Level) -> tuple[np.ndarray, np.ndarray]:
        """The corners (x, y) and summed votes of the windows that pass every floor."""
        height, width, _ = level.channels.shape
        ferns = self.classifier.ferns.copy()
        ferns[..., :2] += ferns[..., :2] // (self.window[0] * CHANNELS) * (width - self.window[0]) * CHANNELS
        rows, columns = (
            np.arange(0, height - self.window[1] + 1, STRIDE),
            np.arange(0, width - self.window[0] + 1, STRIDE),
        )
        origins = (rows[:, None] * width + columns).ravel() * CHANNELS
        passed, sums = cascade(level.channels.ravel(), origins, ferns, self.classifier.votes, self.floors)
        return np.column_stack(np.divmod(passed // CHANNELS, width)[::-1]), sums

    def detect(self, image: np.ndarray, min_score: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """Centred boxes (n, 4) and their scores, best first."""
        boxes, sums = [np.empty((0, 4))], [np.empty(0)]
        for level in levels(image, self.window, self.smallest):
            corners, found = self.scan(level)
            if len(found):
                boxes.append(level.boxes(corners))
                sums.append(found)
        scores = (np.concatenate(sums) - self.threshold) / (self.typical - self.threshold)
        return vote(np.concatenate(boxes), scores, min_score)

    def to_arrays(self) -> dict[str, np.ndarray]:
        own = {name: np.asarray(value) for name, value in vars(self).items() if name != "classifier"}
        return {**vars(self.classifier), **own}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Detector":
        """The inverse of `to_arrays`. Arrays that do not fit together are refused, as the kernel trusts them."""
        ferns = np.array(arrays["ferns"], np.int32)
        votes, floors = (np.array(arrays[name], np.float32) for name in ("votes", "floors"))
        threshold, typical, smallest = (float(arrays[name].item()) for name in ("threshold", "typical", "smallest"))
        width, height = map(int, arrays["window"])
        if not (
            min(width, height) > 0
            and reads_within(ferns, width * height * CHANNELS)
            and (votes.shape, floors.shape) == ((len(ferns), 2 ** ferns.shape[1]), (len(ferns),))
            and threshold < typical
            and 1 <= smallest < math.inf
        ):
            raise InputError("the detector's arrays do not fit together")
        return cls(FernClassifier(ferns, votes), floors, threshold, typical, (width, height), smallest)


def vote(boxes: np.ndarray, scores: np.ndarray, min_score: float) -> tuple[np.ndarray, np.ndarray]:
    """One box for each heap of windows: their mean, weighted towards the best. It is finer than the scan's steps."""
    order = np.argsort(-scores, kind="stable")[:MOST_HITS]
    boxes, scores = boxes[order], scores[order]
    found: list[np.ndarray] = []
    best = []
    while len(scores) and scores[0] >= min_score and len(found) < MOST_BOXES:
        shared = overlap(boxes, boxes[0])
        weights = np.exp(VOTE_SHARPNESS * (scores - scores[0])) * (shared > SAME_PLACE)
        found.append(np.average(boxes, axis=0, weights=weights))
        best.append(scores[0])
        areas = boxes[:, 2] * boxes[:, 3]
        nested = shared / (1 + shared) * (areas + areas[0]) / np.minimum(areas, areas[0])
        apart = (shared <= SAME_OBJECT) & (nested <= SAME_PLACE)
        boxes, scores = boxes[apart], scores[apart]
    return np.array(found).reshape(-1, 4), np.array(best)


@kernel()
def cascade(
    pixels: np.ndarray, origins: np.ndarray, ferns: np.ndarray, votes: np.ndarray, floors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Sum the votes fern by fern, over the windows that are still in. Overwrites `origins`."""
    sums = np.zeros(len(origins), np.float32)
    alive = len(origins)
    for fern in range(len(ferns)):
        kept = 0
        for window in range(alive):
            origin = origins[window]
            total = sums[window] + votes[fern, leaf_at(pixels, origin, ferns, fern)]
            # Always written, and kept by counting: a branch here could not be predicted.
            origins[kept], sums[kept] = origin, total
            kept += total >= floors[fern]
        alive = kept
    return origins[:alive], sums[:alive]
