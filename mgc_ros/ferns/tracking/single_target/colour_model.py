"""Colour histograms of a target and its surroundings: features that still work when the target changes shape."""

import cv2
import numpy as np

from mgc_ros.support.jit import kernel

BINS_PER_CHANNEL = 16  # of each channel
LEARNING_RATE = 0.04
RARE_COLOUR_SHARE = 1e-3  # a colour with a smaller share of the target counts for little
# Lightness, two colour differences and the target probability, each scaled to weigh as much as a few HOG channels.
CHANNEL_GAINS = np.array([1 / 50, 1 / 10, 1 / 10, 7], np.float32)[:, None, None]


def halved(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


class ColourModel:
    """Reads square BGR windows, in which the target extends `half_size` (x, y) pixels from its centre."""

    def __init__(self, window: np.ndarray, half_size: np.ndarray) -> None:
        self._half_size = half_size
        self._shares = np.zeros((2, BINS_PER_CHANNEL**3), np.float32)  # of the surroundings, and of the target
        self.learn(window, np.zeros(2), 1.0)

    def learn(self, window: np.ndarray, shift: np.ndarray, rate: float = LEARNING_RATE) -> None:
        """`shift` is from the window's centre to the target's, in x and y."""
        _count(self._shares, window, (len(window) - 1) / 2 + shift, self._half_size, rate)

    def cells(self, window: np.ndarray) -> np.ndarray:
        """Four float32 planes of half the window's size, each with its mean subtracted."""
        colour = cv2.cvtColor(halved(window), cv2.COLOR_BGR2YCrCb)
        planes = np.array([*cv2.split(colour), halved(_target_probability(self._shares, window))], np.float32)
        return (planes - planes.mean(axis=(1, 2), keepdims=True)) * CHANNEL_GAINS


@kernel()
def _bin(window: np.ndarray, y: int, x: int) -> int:
    width = 256 // BINS_PER_CHANNEL
    return (window[y, x, 0] // width * BINS_PER_CHANNEL + window[y, x, 1] // width) * BINS_PER_CHANNEL + window[
        y, x, 2
    ] // width


@kernel()
def _count(shares: np.ndarray, window: np.ndarray, centre: np.ndarray, half_size: np.ndarray, rate: float) -> None:
    counts = np.zeros(shares.shape, np.float32)
    for y in range(len(window)):
        for x in range(len(window)):
            counts[
                int(abs(x - centre[0]) <= half_size[0] and abs(y - centre[1]) <= half_size[1]), _bin(window, y, x)
            ] += 1
    for side in range(2):
        total = max(counts[side].sum(), 1)
        for i in range(shares.shape[1]):
            kept = shares[side, i] * (1 - rate) if shares[side, i] > 1e-9 else 0  # denormal numbers are slow
            shares[side, i] = kept + rate / total * counts[side, i]


@kernel()
def _target_probability(shares: np.ndarray, window: np.ndarray) -> np.ndarray:
    probability = np.empty(window.shape[:2], np.float32)
    for y in range(len(window)):
        for x in range(len(window)):
            i = _bin(window, y, x)
            probability[y, x] = shares[1, i] / (shares[0, i] + shares[1, i] + np.float32(RARE_COLOUR_SHARE))
    return probability
