"""Train the detector with hard-negative mining: boost, collect the background that it accepts, and boost again."""

import math
from collections.abc import Iterator

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.ferns.boosting import FernClassifier, boosted_ferns, pixel_ferns, plain_ferns
from mgc_ros.ferns.detection.samples import INDISTINCT_MESSAGE, TrackedSamples, box_in
from mgc_ros.ferns.detection.scanning import (
    CHANNELS,
    STRIDE_PIXELS,
    WINDOW_TO_BOX_RATIO,
    Detector,
    ScaleLevel,
    channels_of,
    levels,
)
from mgc_ros.ferns.detection.settings import MIN_DETECTOR_FERNS, LearnSettings
from mgc_ros.ferns.tracking.boxes import overlap
from mgc_ros.ferns.tracking.pyramid import Pyramid, grid_for

WINDOW_SIDES = (16, 24)  # pixels: for a small object, and for any other
MIN_WINDOW_PIXELS = 6
FERN_DEPTH = 8
FERN_SIDE_PIXELS = 8  # pixels: the side of one fern's square
CANDIDATES_PER_ROUND = 16  # of boosting
SMOOTHING = 0.5  # more than boosting's default, as most of the 256 leaves see few samples
POSITIVES = 3000
# Deviations: x, y, size and proportions as shares; angle in radians.
JITTER_SIGMAS = np.array([0.03, 0.03, 0.05, 0.04, 0.1])
NEGATIVES = 2000  # at first, and at most in each round of mining
MINING_ROUNDS = 3
MAX_NEGATIVE_IOU = 0.3  # a window that overlaps the object less than this is a negative
MIN_BOX_SHARES = (0.25, 0.6)  # of the size that was tracked: for a large object, and for a small one
QUICK_BOX_PIXELS = 32.0  # pixels: a scan down to this size is quick
MIN_BOX_PIXELS = 10.0  # pixels
MINING_SHARE = 0.7  # negatives come from finer scales than a scan reaches, where there are more of them
REJECTED_POSITIVE_SHARE = 0.01  # the share of strongly jittered positives that may fall below any one cascade threshold
# Lowers each later cascade threshold further; the first ferns take most time, so only they are strict.
SLACK_PER_FERN = 0.07
MAX_SLACK = 8.0
THRESHOLD_RANGE = (0.15, 0.5)  # as shares of a typical positive's score
# If more of the background passes after mining, the box is refused; a face in the dark gives 0.04.
MAX_PASSING_SHARE = 0.15
CHECK_FRAMES = 5  # frames on which the passing share is measured
MIN_FERNS_FOR_CHECK = 64  # fewer ferns let much background pass whatever the object, and are quick anyway
BORDER_PIXELS = 2  # pixels that `channels_of` needs around a window
BoxedFrame = tuple[np.ndarray, np.ndarray]


def train_detector(samples: TrackedSamples, settings: LearnSettings, boosted: bool = True) -> Detector:
    """With `boosted` off, plain random ferns learn from the same samples in the same way, for comparison."""
    rng = np.random.default_rng(settings.seed)
    smallest = smallest_for(float(np.quantile(np.sqrt(samples.sizes.prod(1)), 0.05)))
    # Enlarging an image for the scan costs time and shows nothing new, so a small object gets a small window.
    side = float(np.clip(WINDOW_TO_BOX_RATIO * smallest, *WINDOW_SIDES))
    window = grid_for(np.r_[0, 0, np.median(samples.sizes, axis=0)], side**2, MIN_WINDOW_PIXELS)
    positives = jittered(samples.positive_crops, window, POSITIVES, 1.0, rng)
    held_out = jittered(samples.positive_crops, window, POSITIVES // 3, 1.5, rng)
    frames = augmented(samples.negative_frames, rng)
    batches = [frames[start :: MINING_ROUNDS + 1] for start in range(MINING_ROUNDS + 1)]
    check_frames = samples.negative_frames[:: math.ceil(len(samples.negative_frames) / CHECK_FRAMES)]
    negatives = random_negatives(batches[-1], window, rng)
    for round_index, batch in enumerate(batches):
        # Early rounds only guide mining.
        count = max(settings.detector_ferns >> (MINING_ROUNDS - round_index), MIN_DETECTOR_FERNS)
        pool = pixel_ferns(
            positives.shape[1:],
            count * CANDIDATES_PER_ROUND,
            FERN_DEPTH,
            FERN_SIDE_PIXELS,
            rng,
            settings.method == "published",
        )
        if boosted:
            classifier = boosted_ferns(positives, negatives, pool, count, rng, CANDIDATES_PER_ROUND, SMOOTHING)
        else:
            classifier = plain_ferns(positives, negatives, pool[:count])
        cascade_thresholds, typical = fit_cascade_thresholds(classifier, held_out)
        detector = Detector(classifier, cascade_thresholds, 0.0, typical, window, smallest)
        # Refuse an indistinct object early: later rounds would be slow, as each passing window costs every fern.
        # The published method is exempt, since its tracker's drift lets as much pass even with a real object.
        checked = round_index == 1 and count >= MIN_FERNS_FOR_CHECK and settings.method != "published"
        if checked and np.median([passing_share(detector, frame) for frame in check_frames]) > MAX_PASSING_SHARE:
            raise InputError(INDISTINCT_MESSAGE)
        hard_negatives, worst = mine(detector, batch, rng)
        negatives = np.concatenate([negatives, hard_negatives])
    if typical <= 0:
        raise InputError(INDISTINCT_MESSAGE)
    # The classifier has not learned from the last batch's mistakes, so they say what new images will bring.
    threshold = float(np.clip(np.quantile(worst, 0.95), *np.multiply(THRESHOLD_RANGE, typical)))
    return Detector(classifier, cascade_thresholds, threshold, typical, window, smallest)


def smallest_for(size: float) -> float:
    """The least box to look for, given a size that was tracked. Both are the square root of an area in pixels."""
    return max(float(np.clip(QUICK_BOX_PIXELS, *np.multiply(MIN_BOX_SHARES, size))), MIN_BOX_PIXELS)


def jittered(
    positive_crops: list[np.ndarray], window: tuple[int, int], count: int, strength: float, rng: np.random.Generator
) -> np.ndarray:
    """Windows on the object, shifted, scaled and turned a little, as a scan will meet it."""
    padded = (window[0] + 2 * BORDER_PIXELS, window[1] + 2 * BORDER_PIXELS)
    pyramids = [Pyramid(crop) for crop in positive_crops]
    windows = []
    for index, (x, y, size, ratio, angle) in enumerate(strength * JITTER_SIGMAS * rng.normal(size=(count, 5))):
        which = index * len(positive_crops) // count
        box = box_in(positive_crops[which])
        # A scan keeps the window's proportions, whatever those of the tracked box were.
        step = WINDOW_TO_BOX_RATIO * math.sqrt(box[2] * box[3] / (window[0] * window[1])) * math.exp(size)
        region = (
            box[0] + x * box[2],
            box[1] + y * box[3],
            step * padded[0] * (1 + ratio),
            step * padded[1] * (1 - ratio),
        )
        windows.append(pyramids[which].sample(region, padded, angle))
    stack = channels_of(np.vstack(windows)).reshape(count, padded[1], padded[0], CHANNELS)
    return stack[:, BORDER_PIXELS:-BORDER_PIXELS, BORDER_PIXELS:-BORDER_PIXELS].copy()


def augmented(frames: list[BoxedFrame], rng: np.random.Generator) -> list[BoxedFrame]:
    """The frames, plus rotated and recoloured copies, since one video shows few backgrounds."""
    others = []
    for index in range(max(len(frames), 4 * (MINING_ROUNDS + 1))):
        image, box = frames[index % len(frames)]
        image = image[..., rng.permutation(3)] ^ np.uint8(rng.choice([0, 255]))
        for _ in range(rng.integers(1, 4)):
            image, box = np.rot90(image), np.array([box[1], image.shape[1] - box[0], box[3], box[2]])
        others.append((np.ascontiguousarray(image), box))
    return frames + others


def levels_of(frame: BoxedFrame, window: tuple[int, int]) -> Iterator[ScaleLevel]:
    image, box = frame
    return levels(image, window, smallest_for(MINING_SHARE * math.sqrt(box[2] * box[3])))


def random_negatives(frames: list[BoxedFrame], window: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    found = [np.empty((0, window[1], window[0], CHANNELS), np.uint8)]
    for frame in frames:
        every = list(levels_of(frame, window))
        for level in every:
            places = np.subtract(level.channels.shape[1::-1], window) + 1
            corners = rng.integers(places, size=(math.ceil(NEGATIVES / len(frames) / len(every)), 2))
            found.append(level.windows(corners[overlap(level.boxes(corners), frame[1]) < MAX_NEGATIVE_IOU]))
    if not sum(map(len, found)):
        raise InputError("the video shows no background to learn from: its images are too small for this box")
    return np.concatenate(found)


def fit_cascade_thresholds(classifier: FernClassifier, positives: np.ndarray) -> tuple[np.ndarray, float]:
    """Thresholds on the running sum of votes that nearly all held-out `positives` pass, and their median score."""
    sums = classifier.votes_on(positives).cumsum(1)
    typical = float(np.median(sums[:, -1]))
    low = np.quantile(sums, REJECTED_POSITIVE_SHARE, axis=0)
    slack = np.minimum(SLACK_PER_FERN * np.arange(1, len(low) + 1), MAX_SLACK)
    return (np.minimum(low, 0) - slack).astype(np.float32), typical


def passing_share(detector: Detector, frame: BoxedFrame) -> float:
    """The share of the frame's windows, at the finest scale, that are background and pass the whole cascade."""
    for level in levels_of(frame, detector.window):
        corners, _ = detector.scan(level)
        wrong = overlap(level.boxes(corners), frame[1]) < MAX_NEGATIVE_IOU
        return wrong.sum() / level.channels[::STRIDE_PIXELS, ::STRIDE_PIXELS, 0].size
    return 0.0


def mine(detector: Detector, frames: list[BoxedFrame], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The background windows that score highest, and the highest score in each frame."""
    hard_negatives, worst = [], []
    share = NEGATIVES // len(frames)
    for frame in frames:
        windows, sums = [np.empty((0, *detector.window[::-1], CHANNELS), np.uint8)], [np.empty(0)]
        for level in levels_of(frame, detector.window):
            corners, found = detector.scan(level)
            wrong = np.flatnonzero(overlap(level.boxes(corners), frame[1]) < MAX_NEGATIVE_IOU)
            wrong = wrong[np.argsort(-found[wrong])[:share]]
            windows.append(level.windows(corners[wrong]))
            sums.append(found[wrong])
        scores = np.concatenate(sums)
        hard_negatives.append(np.concatenate(windows)[np.argsort(-scores)[:share]])
        worst.append(scores.max(initial=detector.cascade_thresholds[-1]))
    return np.concatenate(hard_negatives), np.array(worst)
