"""Train the detector: boost, collect the background that it mistakes for the object, and boost again."""

import math
from collections.abc import Iterator

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.ferns.boosting import FernClassifier, boosted_ferns, plain_ferns
from mgc_ros.ferns.detection.samples import INDISTINCT, Samples, box_in
from mgc_ros.ferns.detection.scanning import CHANNELS, STRIDE, SURROUND, Detector, Level, channels_of, levels
from mgc_ros.ferns.detection.settings import FEWEST_FERNS, LearnSettings
from mgc_ros.ferns.pools import pixel_ferns
from mgc_ros.ferns.tracking.boxes import overlap
from mgc_ros.ferns.tracking.pyramid import Pyramid, grid_for

WINDOW_SIDES = (16, 24)  # pixels: for a small object, and for any other
NARROWEST_WINDOW = 6
FEATURES = 8
REACH = 8  # pixels: the side of one fern's square
TRIES = 16  # ferns on offer in each round of boosting
SMOOTHING = 0.5  # more than boosting's default, as most of the 256 leaves see few samples
POSITIVES = 3000
JITTER = np.array([0.03, 0.03, 0.05, 0.04, 0.1])  # deviations: x, y, size and proportions as shares; angle in radians
NEGATIVES = 2000  # at first, and at most in each round of mining
MINING_ROUNDS = 3
BACKGROUND_OVERLAP = 0.3  # a window that overlaps the object less than this is a negative
SMALLEST_SHARES = (0.25, 0.6)  # of the size that was tracked: for a large object, and for a small one
CHEAP_BOX = 32.0  # pixels: a scan down to this size is quick
SMALLEST_BOX = 10.0  # pixels
MINING_SHARE = 0.7  # negatives come from finer scales than a scan reaches, where there are more of them
GIVEN_UP = 0.01  # the share of strongly jittered positives that may fall below any one floor
SLACK_PER_FERN = 0.07  # votes by which the floors sink: the first ferns cost the time, so only they are strict
MOST_SLACK = 8.0
THRESHOLD_RANGE = (0.15, 0.5)  # as shares of a typical positive's score
MOST_PASSING = 0.15  # of a frame's windows, once mistakes have been mined; a face in the dark lets 0.04 pass
PROBES = 5  # frames on which that is judged
FEWEST_JUDGES = 64  # ferns; fewer let much background pass whatever the object, and are quick anyway
BORDER = 2  # pixels that `channels_of` needs around a window
Scene = tuple[np.ndarray, np.ndarray]


def train_detector(samples: Samples, settings: LearnSettings, boosted: bool = True) -> Detector:
    """With `boosted` off, plain random ferns learn from the same samples in the same way, for comparison."""
    rng = np.random.default_rng(settings.seed)
    smallest = smallest_for(float(np.quantile(np.sqrt(samples.sizes.prod(1)), 0.05)))
    # Enlarging an image for the scan costs time and shows nothing new, so a small object gets a small window.
    side = float(np.clip(SURROUND * smallest, *WINDOW_SIDES))
    window = grid_for(np.r_[0, 0, np.median(samples.sizes, axis=0)], side**2, NARROWEST_WINDOW)
    positives = jittered(samples.portraits, window, POSITIVES, 1.0, rng)
    unseen = jittered(samples.portraits, window, POSITIVES // 3, 1.5, rng)
    scenes = varied(samples.scenes, rng)
    batches = [scenes[start :: MINING_ROUNDS + 1] for start in range(MINING_ROUNDS + 1)]
    probes = samples.scenes[:: math.ceil(len(samples.scenes) / PROBES)]
    negatives = random_negatives(batches[-1], window, rng)
    for turn, batch in enumerate(batches):
        count = max(settings.detector_ferns >> (MINING_ROUNDS - turn), FEWEST_FERNS)  # early rounds only guide mining
        pool = pixel_ferns(positives.shape[1:], count * TRIES, FEATURES, REACH, rng, settings.method == "published")
        if boosted:
            classifier = boosted_ferns(positives, negatives, pool, count, rng, TRIES, SMOOTHING)
        else:
            classifier = plain_ferns(positives, negatives, pool[:count])
        floors, typical = floors_for(classifier, unseen)
        detector = Detector(classifier, floors, 0.0, typical, window, smallest)
        # The later rounds would be slow as well as useless, since a window that passes has met every fern.
        # The published tracker drifts, and so lets as much pass with a real object.
        judged = turn == 1 and count >= FEWEST_JUDGES and settings.method != "published"
        if judged and np.median([passing_share(detector, scene) for scene in probes]) > MOST_PASSING:
            raise InputError(INDISTINCT)
        mistakes, worst = mine(detector, batch, rng)
        negatives = np.concatenate([negatives, mistakes])
    if typical <= 0:
        raise InputError(INDISTINCT)
    # The classifier has not learned from the last batch's mistakes, so they say what new images will bring.
    threshold = float(np.clip(np.quantile(worst, 0.95), *np.multiply(THRESHOLD_RANGE, typical)))
    return Detector(classifier, floors, threshold, typical, window, smallest)


def smallest_for(size: float) -> float:
    """The least box to look for, given a size that was tracked. Both are the square root of an area in pixels."""
    return max(float(np.clip(CHEAP_BOX, *np.multiply(SMALLEST_SHARES, size))), SMALLEST_BOX)


def jittered(
    portraits: list[np.ndarray], window: tuple[int, int], count: int, strength: float, rng: np.random.Generator
) -> np.ndarray:
    """Windows on the object, shifted, scaled and turned a little, as a scan will meet it."""
    padded = (window[0] + 2 * BORDER, window[1] + 2 * BORDER)
    pyramids = [Pyramid(portrait) for portrait in portraits]
    windows = []
    for index, (x, y, size, ratio, angle) in enumerate(strength * JITTER * rng.normal(size=(count, 5))):
        which = index * len(portraits) // count
        box = box_in(portraits[which])
        # A scan keeps the window's proportions, whatever those of the tracked box were.
        step = SURROUND * math.sqrt(box[2] * box[3] / (window[0] * window[1])) * math.exp(size)
        region = (
            box[0] + x * box[2],
            box[1] + y * box[3],
            step * padded[0] * (1 + ratio),
            step * padded[1] * (1 - ratio),
        )
        windows.append(pyramids[which].sample(region, padded, angle))
    stack = channels_of(np.vstack(windows)).reshape(count, padded[1], padded[0], CHANNELS)
    return stack[:, BORDER:-BORDER, BORDER:-BORDER].copy()


def varied(scenes: list[Scene], rng: np.random.Generator) -> list[Scene]:
    """The scenes, and each also on its side or head in other colours: one video shows little of the world."""
    others = []
    for index in range(max(len(scenes), 4 * (MINING_ROUNDS + 1))):
        image, box = scenes[index % len(scenes)]
        image = image[..., rng.permutation(3)] ^ np.uint8(rng.choice([0, 255]))
        for _ in range(rng.integers(1, 4)):
            image, box = np.rot90(image), np.array([box[1], image.shape[1] - box[0], box[3], box[2]])
        others.append((np.ascontiguousarray(image), box))
    return scenes + others


def levels_of(scene: Scene, window: tuple[int, int]) -> Iterator[Level]:
    image, box = scene
    return levels(image, window, smallest_for(MINING_SHARE * math.sqrt(box[2] * box[3])))


def random_negatives(scenes: list[Scene], window: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    found = [np.empty((0, window[1], window[0], CHANNELS), np.uint8)]
    for scene in scenes:
        every = list(levels_of(scene, window))
        for level in every:
            places = np.subtract(level.channels.shape[1::-1], window) + 1
            corners = rng.integers(places, size=(math.ceil(NEGATIVES / len(scenes) / len(every)), 2))
            found.append(level.windows(corners[overlap(level.boxes(corners), scene[1]) < BACKGROUND_OVERLAP]))
    if not sum(map(len, found)):
        raise InputError("the video shows no background to learn from: its images are too small for this box")
    return np.concatenate(found)


def floors_for(classifier: FernClassifier, positives: np.ndarray) -> tuple[np.ndarray, float]:
    """Floors that positives which training has not seen stay above, and their median score."""
    sums = classifier.votes_on(positives).cumsum(1)
    typical = float(np.median(sums[:, -1]))
    low = np.quantile(sums, GIVEN_UP, axis=0)
    slack = np.minimum(SLACK_PER_FERN * np.arange(1, len(low) + 1), MOST_SLACK)
    return (np.minimum(low, 0) - slack).astype(np.float32), typical


def passing_share(detector: Detector, scene: Scene) -> float:
    """The share of the scene's background windows, at the finest scale, that the scan never gives up."""
    for level in levels_of(scene, detector.window):
        corners, _ = detector.scan(level)
        wrong = overlap(level.boxes(corners), scene[1]) < BACKGROUND_OVERLAP
        return wrong.sum() / level.channels[::STRIDE, ::STRIDE, 0].size
    return 0.0


def mine(detector: Detector, scenes: list[Scene], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The background windows that score highest, and the highest score in each scene."""
    mistakes, worst = [], []
    share = NEGATIVES // len(scenes)
    for scene in scenes:
        windows, sums = [np.empty((0, *detector.window[::-1], CHANNELS), np.uint8)], [np.empty(0)]
        for level in levels_of(scene, detector.window):
            corners, found = detector.scan(level)
            wrong = np.flatnonzero(overlap(level.boxes(corners), scene[1]) < BACKGROUND_OVERLAP)
            wrong = wrong[np.argsort(-found[wrong])[:share]]
            windows.append(level.windows(corners[wrong]))
            sums.append(found[wrong])
        scores = np.concatenate(sums)
        mistakes.append(np.concatenate(windows)[np.argsort(-scores)[:share]])
        worst.append(scores.max(initial=detector.floors[-1]))
    return np.concatenate(mistakes), np.array(worst)
