"""The appearance model: how likely a segment is to be a track's object, by its fern leaves, colours and size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mgc_ros.ferns.patch import BACKDROP, PATCH_SIZE
from mgc_ros.ferns.tracking.association.weights import WEIGHTS
from mgc_ros.ferns.tracking.gallery import Gallery
from mgc_ros.ferns.tracking.online_ferns import LEAVES, Ferns, LeafCounts
from mgc_ros.support.jit import kernel

# Pairs within one of blue, green and red see shape and texture; pairs across them see hue.
CHANNEL_PAIRS = ((0, 0), (1, 1), (2, 2), (0, 1), (1, 2), (2, 0))
NOISE_GREY_LEVELS = 8
UNSEEN_LEAF_SHARE = 0.25 / LEAVES  # the share given to a leaf that a track has never shown
FERN_MEMORY_SAMPLES = 60  # samples in a track's fern counts
HISTOGRAMS_PER_TRACK = 8  # histograms of the different sides of one object
NEW_HISTOGRAM_DISTANCE = 0.15  # the distance at which a histogram counts as another side
SIZE_LEARNING_RATE = 0.3
SIZE_OFFSET_METRES = 0.03  # metres added to each size, so that the ratios of thin things are not noise
HUE_BINS, LIGHT_BINS = 9, 4
CHROMA_RANGE = 1.2  # natural logarithm of the largest channel ratio that the histogram tells apart
DARK_OFFSET_GREY_LEVELS = 12.0  # added to each channel, so that the ratios of a black pixel are not noise
LOG_LEVELS = np.log(np.arange(256) + DARK_OFFSET_GREY_LEVELS).astype(np.float32)
MAX_LOG_ODDS = 6.5  # identical objects exist, so appearance is never proof


@dataclass(frozen=True, eq=False)
class Descriptors:
    """The appearance of one frame's segments, with a row for each."""

    leaves: np.ndarray
    colours: np.ndarray  # square roots of a histogram
    sizes: np.ndarray  # logarithms of the footprint's longer side and of the height


class TrackAppearance:
    """What one track has looked like."""

    def __init__(self, ferns: int, descriptors: Descriptors, row: int) -> None:
        self.counts = LeafCounts(ferns, FERN_MEMORY_SAMPLES)
        self.colours = Gallery(HISTOGRAMS_PER_TRACK, descriptors.colours.shape[1], NEW_HISTOGRAM_DISTANCE * 2**0.5)
        self.size = descriptors.sizes[row]

    def learn(self, descriptors: Descriptors, row: int) -> None:
        self.counts.add(descriptors.leaves[row : row + 1])
        self.colours.add(descriptors.colours[row])
        self.size = self.size + SIZE_LEARNING_RATE * (descriptors.sizes[row] - self.size)


class AppearanceModel:
    """Describes segments, and compares them with tracks. All tracks share its ferns."""

    def __init__(self, ferns: int, seed: int) -> None:
        self._ferns = Ferns(
            np.random.default_rng(seed), ferns, (PATCH_SIZE, PATCH_SIZE), CHANNEL_PAIRS, NOISE_GREY_LEVELS
        )

    def describe(self, patches: np.ndarray, sizes: np.ndarray) -> Descriptors:
        planes = np.ascontiguousarray(patches.reshape(-1, PATCH_SIZE, 3).transpose(2, 0, 1))
        extent = np.column_stack([sizes[:, :2].max(axis=1), sizes[:, 2]])
        colours = np.zeros((len(patches), HUE_BINS * HUE_BINS * LIGHT_BINS), np.float32)
        _count_colours(patches, colours)
        return Descriptors(self._ferns.leaves_of_stack(planes), np.sqrt(colours), np.log(extent + SIZE_OFFSET_METRES))

    def cues(self, descriptors: Descriptors, known: Sequence[TrackAppearance]) -> np.ndarray:
        """(segments, tracks, 3): fern score, colour distance and size distance."""
        cues = np.empty((len(descriptors.leaves), len(known), 3))
        segments = descriptors.leaves, descriptors.colours, descriptors.sizes
        for column, track in enumerate(known):
            _compare(*segments, track.counts.shares, track.colours.vectors, track.size, cues, column)
        return cues


def appearance_log_odds(cues: np.ndarray, partial: np.ndarray) -> np.ndarray:
    """Log odds (segments, tracks) of the same object against another. Partial segments have weights of their own."""
    weights = WEIGHTS["appearance"][partial.astype(int)]
    return np.minimum(np.einsum("stc,sc->st", cues, weights[:, :-1]) + weights[:, -1:], MAX_LOG_ODDS)


@kernel(fastmath=True)
def _compare(
    leaves: np.ndarray,
    colours: np.ndarray,
    sizes: np.ndarray,
    shares: np.ndarray,
    histograms: np.ndarray,
    size: np.ndarray,
    cues: np.ndarray,
    column: int,
) -> None:
    """Write one track's cues. A fern score is the mean log ratio of a segment's leaves' shares to a new leaf's."""
    for row in range(len(leaves)):
        total, product = 0.0, 1.0
        for fern in range(len(shares)):
            product *= shares[fern, leaves[row, fern]] * (1 / UNSEEN_LEAF_SHARE) + 1
            if product > 1e300:
                total, product = total + math.log(product), 1.0
        least = 1.0
        for histogram in range(len(histograms)):
            similarity = np.float32(0)
            for index in range(colours.shape[1]):
                similarity += colours[row, index] * histograms[histogram, index]
            least = min(least, 1.0 - float(similarity))
        cues[row, column, 0] = (total + math.log(product)) / len(shares)
        cues[row, column, 1] = math.sqrt(max(least, 0.0))
        cues[row, column, 2] = abs(sizes[row, 0] - size[0]) + abs(sizes[row, 1] - size[1])


@kernel(fastmath=True)
def _count_colours(patches: np.ndarray, bins: np.ndarray) -> None:
    """Fill joint histograms of two colour ratios and lightness. Each pixel is shared between the nearest bins."""
    light_scale = (LIGHT_BINS - 1.001) / (LOG_LEVELS[255] - LOG_LEVELS[0])
    hue_scale, last_hue = (HUE_BINS - 1.001) / (2 * CHROMA_RANGE), HUE_BINS - 1.001
    for index in range(len(patches)):
        count = 0
        for y in range(PATCH_SIZE):
            for half in range(PATCH_SIZE // 2):
                x = 2 * half + y % 2
                if patches[index, y, x, 0] == patches[index, y, x, 1] == patches[index, y, x, 2] == BACKDROP:
                    continue
                count += 1
                blue, green = float(LOG_LEVELS[patches[index, y, x, 0]]), float(LOG_LEVELS[patches[index, y, x, 1]])
                red = float(LOG_LEVELS[patches[index, y, x, 2]])
                u = min(max((red - green + CHROMA_RANGE) * hue_scale, 0.0), last_hue)
                v = min(max((blue - green + CHROMA_RANGE) * hue_scale, 0.0), last_hue)
                w = (max(max(blue, green), red) - LOG_LEVELS[0]) * light_scale
                i, j, k = int(u), int(v), int(w)
                for corner in range(4):
                    share = (u - i if corner // 2 else 1 + i - u) * (v - j if corner % 2 else 1 + j - v)
                    at = ((i + corner // 2) * HUE_BINS + j + corner % 2) * LIGHT_BINS + k
                    bins[index, np.uint64(at)] += share * (1 + k - w)
                    bins[index, np.uint64(at + 1)] += share * (w - k)
        if count == 0:  # an object of the backdrop's own grey, as in a cloud with no colour
            bins[index, 0] = count = 1
        for i in range(bins.shape[1]):
            bins[index, i] *= np.float32(1 / count)
