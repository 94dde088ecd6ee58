"""The boosted detector: a cascade of ferns, run as a sliding window over every position and scale."""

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
WINDOW_TO_BOX_RATIO = 1.2  # a window's size over its box's, so that the ferns see the object's outline
SCALE_STEP = 2**0.25
STRIDE_PIXELS = 2  # pixels of a level between windows
OVERHANG_PIXELS = 4  # pixels by which a window may stick out of a level
SAME_OBJECT_IOU = 0.25  # boxes that overlap more than this, or lie mostly one inside the other, are one detection
VOTING_IOU = 0.5  # boxes that overlap the best one more than this vote on where it is
MAX_VOTING_WINDOWS = 2000  # windows of one image that take part in the vote
MAX_DETECTIONS = 50
VOTE_SHARPNESS = 4.0  # a window that scores a quarter less than the best has 1/e of its weight


def channels_of(colour: np.ndarray) -> np.ndarray:
    """What the ferns read: uint8 (height, width, 4). A pixel depends on those up to two away."""
    smooth = cv2.cvtColor(cv2.GaussianBlur(colour, (3, 3), 0), cv2.COLOR_BGR2YCrCb)
    edges = cv2.morphologyEx(cv2.extractChannel(smooth, 0), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    channels = cv2.cvtColor(smooth, cv2.COLOR_BGR2BGRA)
    cv2.insertChannel(edges, channels, 3)
    return channels


@dataclass(frozen=True, eq=False)
class ScaleLevel:
    """An image at the scale at which an object of one size fills the window."""

    channels: np.ndarray
    step: float  # image pixels to one of the level's
    window: tuple[int, int]

    def boxes(self, corners: np.ndarray) -> np.ndarray:
        """The centred boxes, in the image, of the windows with these corners (x, y)."""
        size = np.broadcast_to(self.window, corners.shape)
        return np.hstack([corners - OVERHANG_PIXELS + size / 2, size / WINDOW_TO_BOX_RATIO]) * self.step

    def windows(self, corners: np.ndarray) -> np.ndarray:
        width, height = self.window
        every = np.lib.stride_tricks.sliding_window_view(self.channels, (height, width, CHANNELS))
        return every[corners[:, 1], corners[:, 0], 0]


def levels(image: np.ndarray, window: tuple[int, int], smallest: float) -> Iterator[ScaleLevel]:
    """From objects whose boxes have the area `smallest`², up to those that fill the image."""
    pyramid, (height, width) = Pyramid(image), image.shape[:2]
    step = smallest * WINDOW_TO_BOX_RATIO / math.sqrt(window[0] * window[1])
    while True:
        columns, rows = (round(side / step) + 2 * OVERHANG_PIXELS for side in (width, height))
        if columns < window[0] or rows < window[1]:
            return
        region = np.array([columns / 2 - OVERHANG_PIXELS, rows / 2 - OVERHANG_PIXELS, columns, rows]) * step
        yield ScaleLevel(channels_of(pyramid.sample(region, (columns, rows))), step, window)
        step *= SCALE_STEP


@dataclass(frozen=True, eq=False)
class Detector:
    """Scores are scaled so that 0 is the threshold β of equation 1, and 1 is a typical training sample."""

    classifier: FernClassifier
    cascade_thresholds: np.ndarray  # (ferns,) float32: a window whose running sum falls below these is rejected
    threshold: float
    typical: float
    window: tuple[int, int]  # width, height
    smallest: float  # pixels: the square root of the area of the smallest box that is looked for

    def scan(self, level: ScaleLevel) -> tuple[np.ndarray, np.ndarray]:
        """The corners (x, y) and summed votes of the windows that pass the whole cascade."""
        height, width, _ = level.channels.shape
        ferns = self.classifier.ferns.copy()
        ferns[..., :2] += ferns[..., :2] // (self.window[0] * CHANNELS) * (width - self.window[0]) * CHANNELS
        rows, columns = (
            np.arange(0, height - self.window[1] + 1, STRIDE_PIXELS),
            np.arange(0, width - self.window[0] + 1, STRIDE_PIXELS),
        )
        origins = (rows[:, None] * width + columns).ravel() * CHANNELS
        passed, sums = cascade(level.channels.ravel(), origins, ferns, self.classifier.votes, self.cascade_thresholds)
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
        """The arrays of the model file, in which the cascade thresholds have the key `floors`."""
        own = {name: np.asarray(getattr(self, name)) for name in ("threshold", "typical", "window", "smallest")}
        return {**vars(self.classifier), "floors": self.cascade_thresholds, **own}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Detector":
        """The inverse of `to_arrays`. Arrays that do not fit together are refused, as the kernel trusts them."""
        ferns = np.array(arrays["ferns"], np.int32)
        votes, cascade_thresholds = (np.array(arrays[name], np.float32) for name in ("votes", "floors"))
        threshold, typical, smallest = (float(arrays[name].item()) for name in ("threshold", "typical", "smallest"))
        width, height = map(int, arrays["window"])
        if not (
            min(width, height) > 0
            and reads_within(ferns, width * height * CHANNELS)
            and (votes.shape, cascade_thresholds.shape) == ((len(ferns), 2 ** ferns.shape[1]), (len(ferns),))
            and threshold < typical
            and 1 <= smallest < math.inf
        ):
            raise InputError("the detector's arrays do not fit together")
        return cls(FernClassifier(ferns, votes), cascade_thresholds, threshold, typical, (width, height), smallest)


def vote(boxes: np.ndarray, scores: np.ndarray, min_score: float) -> tuple[np.ndarray, np.ndarray]:
    """Non-maximum suppression with box voting: each group of windows gives its mean box, weighted by score."""
    order = np.argsort(-scores, kind="stable")[:MAX_VOTING_WINDOWS]
    boxes, scores = boxes[order], scores[order]
    found: list[np.ndarray] = []
    best = []
    while len(scores) and scores[0] >= min_score and len(found) < MAX_DETECTIONS:
        iou = overlap(boxes, boxes[0])
        weights = np.exp(VOTE_SHARPNESS * (scores - scores[0])) * (iou > VOTING_IOU)
        found.append(np.average(boxes, axis=0, weights=weights))
        best.append(scores[0])
        areas = boxes[:, 2] * boxes[:, 3]
        nested = iou / (1 + iou) * (areas + areas[0]) / np.minimum(areas, areas[0])
        apart = (iou <= SAME_OBJECT_IOU) & (nested <= VOTING_IOU)
        boxes, scores = boxes[apart], scores[apart]
    return np.array(found).reshape(-1, 4), np.array(best)


@kernel()
def cascade(
    pixels: np.ndarray, origins: np.ndarray, ferns: np.ndarray, votes: np.ndarray, cascade_thresholds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Sum the votes fern by fern, over the windows not yet rejected. Overwrites `origins`."""
    sums = np.zeros(len(origins), np.float32)
    alive = len(origins)
    for fern in range(len(ferns)):
        kept = 0
        for window in range(alive):
            origin = origins[window]
            total = sums[window] + votes[fern, leaf_at(pixels, origin, ferns, fern)]
            # Always written, and kept by counting: a branch here could not be predicted.
            origins[kept], sums[kept] = origin, total
            kept += total >= cascade_thresholds[fern]
        alive = kept
    return origins[:alive], sums[:alive]
