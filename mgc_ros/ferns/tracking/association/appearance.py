"""The appearance model: how likely a segment is to be a track's object, by its fern leaves, colours and size."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mgc_ros.ferns.patch import BACKDROP, PATCH_SIZE
from mgc_ros.ferns.tracking.association.weights import WEIGHTS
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
        self.colours = np.tile(descriptors.colours[row], (HISTOGRAMS_PER_TRACK, 1))
        self.size = descriptors.sizes[row]
        self._next = 0

    def learn(self, descriptors: Descriptors, row: int) -> None:
        self.counts.add(descriptors.leaves[row : row + 1])
        colours = descriptors.colours[row]
        if (self.colours @ colours).max() < 1 - NEW_HISTOGRAM_DISTANCE**2:
            self._next = (self._next + 1) % HISTOGRAMS_PER_TRACK
            self.colours[self._next] = colours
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
        return Descriptors(
            self._ferns.leaves_of_stack(planes), _colour_histograms(patches), np.log(extent + SIZE_OFFSET_METRES)
        )

    def cues(self, descriptors: Descriptors, known: Sequence[TrackAppearance]) -> np.ndarray:
        """(segments, tracks, 3): fern score, colour distance and size distance."""
        indices = descriptors.leaves + LEAVES * np.arange(self._ferns.count)
        shares = np.array([appearance.counts.shares.take(indices) for appearance in known])
        votes = np.log(shares / UNSEEN_LEAF_SHARE + 1).mean(axis=2).T
        similarity = (np.array([appearance.colours for appearance in known]) @ descriptors.colours.T).max(axis=1).T
        sizes = np.abs(descriptors.sizes[:, None] - np.array([appearance.size for appearance in known])).sum(axis=2)
        return np.stack([votes, np.sqrt(np.maximum(1 - similarity, 0)), sizes], axis=2)


def appearance_log_odds(cues: np.ndarray, partial: np.ndarray) -> np.ndarray:
    """Log odds (segments, tracks) of the same object against another. Partial segments have weights of their own."""
    weights = WEIGHTS["appearance"][partial.astype(int)]
    return np.minimum(np.einsum("stc,sc->st", cues, weights[:, :-1]) + weights[:, -1:], MAX_LOG_ODDS)


@kernel()
def _colour_histograms(patches: np.ndarray) -> np.ndarray:
    """Joint histograms of two colour ratios and lightness. Each pixel is shared between the nearest bins."""
    logarithm = np.log(np.arange(256) + DARK_OFFSET_GREY_LEVELS)
    light_scale = (LIGHT_BINS - 1.001) / (logarithm[255] - logarithm[0])
    hue_scale = (HUE_BINS - 1.001) / (2 * CHROMA_RANGE)
    bins = np.zeros((len(patches), HUE_BINS * HUE_BINS * LIGHT_BINS), np.float32)
    for index in range(len(patches)):
        count = 0
        for y in range(PATCH_SIZE):
            for x in range(y % 2, PATCH_SIZE, 2):
                blue, green, red = patches[index, y, x, 0], patches[index, y, x, 1], patches[index, y, x, 2]
                if blue == BACKDROP and green == BACKDROP and red == BACKDROP:
                    continue
                count += 1
                u = (
                    min(max(logarithm[red] - logarithm[green], -CHROMA_RANGE), CHROMA_RANGE) + CHROMA_RANGE
                ) * hue_scale
                v = (
                    min(max(logarithm[blue] - logarithm[green], -CHROMA_RANGE), CHROMA_RANGE) + CHROMA_RANGE
                ) * hue_scale
                w = (logarithm[max(blue, green, red)] - logarithm[0]) * light_scale
                for i in range(int(u), int(u) + 2):
                    for j in range(int(v), int(v) + 2):
                        for k in range(int(w), int(w) + 2):
                            share = (1 - abs(u - i)) * (1 - abs(v - j)) * (1 - abs(w - k))
                            bins[index, (i * HUE_BINS + j) * LIGHT_BINS + k] += share
        if count == 0:  # an object of the backdrop's own grey, as in a cloud with no colour
            bins[index, 0] = count = 1
        for i in range(bins.shape[1]):
            bins[index, i] = np.sqrt(bins[index, i] / count)
    return bins
