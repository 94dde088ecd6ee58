"""Evidence from appearance that a segment is a known object: ferns, colours and size."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mgc_ros.ferns.patch import BACKDROP, PATCH_SIZE
from mgc_ros.ferns.tracking.online_ferns import LEAVES, Ferns, LeafCounts
from mgc_ros.support.jit import kernel

# Pairs within one of blue, green and red see shape and texture; pairs across them see hue.
CHANNEL_PAIRS = ((0, 0), (1, 1), (2, 2), (0, 1), (1, 2), (2, 0))
NOISE = 8  # grey levels
UNSEEN = 0.25 / LEAVES  # the share given to a leaf that a track has never shown
MEMORY = 60  # samples in a track's fern counts
KEPT_COLOURS = 8  # histograms of the different sides of one object
NEW_COLOURS = 0.15  # the distance at which a histogram counts as another side
SIZE_RATE = 0.3
SIZE_NOISE = 0.03  # metres added to each size, so that the ratios of thin things are not noise
HUE_BINS, LIGHT_BINS = 9, 4
CHROMA_RANGE = 1.2  # natural logarithm of the largest channel ratio that the histogram tells apart
DARK = 12.0  # added to each channel, so that the ratios of a black pixel are not noise
# Rounded from a logistic regression on real and simulated pairs. The size of a part says little of the whole.
BIAS, WEIGHTS, PARTIAL_WEIGHTS = 4.0, (1.1, -13.0, -4.0), (1.1, -12.0, -1.5)
MOST_EVIDENCE = 6.5  # twins exist, so a look is never proof


@dataclass(frozen=True, eq=False)
class Looks:
    """The segments of one frame, a row each."""

    leaves: np.ndarray
    colours: np.ndarray  # square roots of a histogram
    sizes: np.ndarray  # logarithms of the footprint's longer side and of the height


class Appearance:
    """What one track has looked like."""

    def __init__(self, ferns: int, looks: Looks, row: int) -> None:
        self.counts = LeafCounts(ferns, MEMORY)
        self.colours = np.tile(looks.colours[row], (KEPT_COLOURS, 1))
        self.size = looks.sizes[row]
        self._next = 0

    def learn(self, looks: Looks, row: int) -> None:
        self.counts.add(looks.leaves[row : row + 1])
        colours = looks.colours[row]
        if (self.colours @ colours).max() < 1 - NEW_COLOURS**2:
            self._next = (self._next + 1) % KEPT_COLOURS
            self.colours[self._next] = colours
        self.size = self.size + SIZE_RATE * (looks.sizes[row] - self.size)


class Eye:
    """Describes segments, and compares them with tracks. All tracks share its ferns."""

    def __init__(self, ferns: int, seed: int) -> None:
        self._ferns = Ferns(np.random.default_rng(seed), ferns, (PATCH_SIZE, PATCH_SIZE), CHANNEL_PAIRS, NOISE)

    def describe(self, patches: np.ndarray, sizes: np.ndarray) -> Looks:
        planes = np.ascontiguousarray(patches.reshape(-1, PATCH_SIZE, 3).transpose(2, 0, 1))
        extent = np.column_stack([sizes[:, :2].max(axis=1), sizes[:, 2]])
        return Looks(self._ferns.leaves_of_stack(planes), _colours(patches), np.log(extent + SIZE_NOISE))

    def cues(self, looks: Looks, known: Sequence[Appearance]) -> np.ndarray:
        """(segments, tracks, 3): fern score, colour distance and size distance."""
        places = looks.leaves + LEAVES * np.arange(self._ferns.count)
        shares = np.array([appearance.counts.shares.take(places) for appearance in known])
        votes = np.log(shares / UNSEEN + 1).mean(axis=2).T
        alike = (np.array([appearance.colours for appearance in known]) @ looks.colours.T).max(axis=1).T
        sizes = np.abs(looks.sizes[:, None] - np.array([appearance.size for appearance in known])).sum(axis=2)
        return np.stack([votes, np.sqrt(np.maximum(1 - alike, 0)), sizes], axis=2)

    def evidence(self, looks: Looks, known: Sequence[Appearance], partial: np.ndarray) -> np.ndarray:
        """Log odds (segments, tracks) of the same object against another."""
        weights = np.where(partial[:, None], PARTIAL_WEIGHTS, WEIGHTS)
        return np.minimum(BIAS + np.einsum("stc,sc->st", self.cues(looks, known), weights), MOST_EVIDENCE)


@kernel()
def _colours(patches: np.ndarray) -> np.ndarray:
    """Joint histograms of two colour ratios and lightness. Each pixel is shared between the nearest bins."""
    logarithm = np.log(np.arange(256) + DARK)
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
