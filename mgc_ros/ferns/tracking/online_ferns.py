"""Random ferns of pixel comparisons, and the classifier that counts their leaves online (fern paper, §2.1)."""

import numpy as np

from mgc_ros.ferns.leaves import leaves_at
from mgc_ros.support.jit import kernel

FERN_DEPTH = 8  # comparisons in a fern, so that a leaf is one byte and a row of windows is one vector operation
LEAVES = 2**FERN_DEPTH
SMOOTHING = np.float32(1 / LEAVES)  # the ε of equation 2
WINDOWS_PER_BATCH = 4096  # windows scanned at a time, to stay in the first-level cache


class Ferns:
    """Pixel pairs within a window of uint8 planes (planes, height, width)."""

    def __init__(
        self,
        rng: np.random.Generator,
        count: int,
        window: tuple[int, int],
        planes: tuple[tuple[int, int], ...],
        margin: int = 0,
    ) -> None:
        """`window` is (width, height). Each comparison is between the two planes of a random entry of `planes`.

        A pixel counts as the greater only by more than `margin`, so that noise does not decide on a plain surface.
        """
        self.count, self.window = count, window
        self._plane = np.array(planes)[rng.integers(len(planes), size=(count, FERN_DEPTH))]
        self._x, self._y = (rng.integers(side, size=(count, FERN_DEPTH, 2)) for side in window)
        self._margins = np.full((count, FERN_DEPTH, 1), margin)

    def leaves(self, planes: np.ndarray, corners: np.ndarray) -> np.ndarray:
        """The leaves (n, ferns) of the windows whose top left corners are the rows (x, y) of `corners`."""
        return leaves_at(planes.ravel(), corners @ (1, planes.shape[2]), self._offsets(planes))

    def leaves_of_stack(self, planes: np.ndarray) -> np.ndarray:
        """The leaves of windows that are stacked one below the other."""
        return self.leaves(planes, np.outer(np.arange(0, planes.shape[1], self.window[1]), (0, 1)))

    def scan(self, planes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The score of every window that fits, by the row and column of its corner."""
        _, height, width = planes.shape
        rows, columns = height - self.window[1] + 1, width - self.window[0] + 1
        scores = np.zeros((rows, width), np.float32)
        _scan(planes.ravel(), self._offsets(planes), weights, scores.ravel()[: (rows - 1) * width + columns])
        return scores[:, :columns]

    def _offsets(self, planes: np.ndarray) -> np.ndarray:
        pairs = (self._plane * planes.shape[1] + self._y) * planes.shape[2] + self._x
        return np.concatenate([pairs, self._margins], axis=2, dtype=np.int32)


class LeafCounts:
    """p(leaf | class) for each fern. Past `memory` samples the old ones fade, so that it never stops adapting."""

    def __init__(self, ferns: int, memory: float = np.inf) -> None:
        self.shares = np.zeros((ferns, LEAVES), np.float32)
        self._memory, self._seen = memory, 0.0

    def add(self, leaves: np.ndarray) -> None:
        if len(leaves):
            self._seen = min(self._seen + len(leaves), max(self._memory, len(leaves)))
            _blend(self.shares, leaves, 1 / self._seen)


def log_ratio(target: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Each leaf's vote for the target, from the two classes' shares. A window's score is the sum over its ferns."""
    return np.log((target + SMOOTHING) / (background + SMOOTHING)) / np.float32(len(target))


def at_leaves(matrix: np.ndarray, leaves: np.ndarray) -> np.ndarray:
    """The entries (n, ferns) of a matrix (ferns, LEAVES)."""
    return matrix[np.arange(len(matrix)), leaves]


@kernel()
def _blend(shares: np.ndarray, leaves: np.ndarray, rate: float) -> None:
    kept = np.float32(1 - rate * len(leaves))
    for fern in range(len(shares)):
        for leaf in range(LEAVES):
            # Left to fade for ever, a share would become a denormal number, which is many times slower.
            shares[fern, leaf] = shares[fern, leaf] * kept if shares[fern, leaf] > 1e-9 else 0
        for sample in range(len(leaves)):
            shares[fern, leaves[sample, fern]] += rate


@kernel()
def _scan(pixels: np.ndarray, offsets: np.ndarray, weights: np.ndarray, scores: np.ndarray) -> None:
    """Add up the votes for every window. The leaves are those of `leaves_at`, with the loops reordered for SIMD."""
    leaves = np.zeros(WINDOWS_PER_BATCH, np.uint8)
    for start in range(0, len(scores), WINDOWS_PER_BATCH):
        chunk = scores[start : start + WINDOWS_PER_BATCH]
        for fern in range(len(offsets)):
            for bit in range(FERN_DEPTH):  # eight shifts push the last fern's leaf out of the byte
                first, second = pixels[start + offsets[fern, bit, 0] :], pixels[start + offsets[fern, bit, 1] :]
                margin = np.int16(offsets[fern, bit, 2])
                for i in range(len(chunk)):
                    leaves[i] = np.uint8(leaves[i] + leaves[i]) | np.uint8(
                        np.int16(first[i]) - np.int16(second[i]) > margin
                    )
            votes = weights[fern]
            for i in range(len(chunk)):
                chunk[i] += votes[leaves[i]]
