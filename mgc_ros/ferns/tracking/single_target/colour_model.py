"""The colours of a target and of its surroundings, which outlast a change of its shape."""

import cv2
import numpy as np

from mgc_ros.support.jit import kernel

LEVELS = 16  # of each channel
RATE = 0.04
RARE = 1e-3  # a colour with a smaller share of the target counts for little
# Lightness, two colour differences and the likeness to the target, each scaled to weigh like a few gradient channels.
GAINS = np.array([1 / 50, 1 / 10, 1 / 10, 7], np.float32)[:, None, None]


def halved(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


class Palette:
    """It reads square BGR pictures in which the target has a fixed size, `reach` pixels each way from its centre."""

    def __init__(self, picture: np.ndarray, reach: np.ndarray) -> None:
        self._reach = reach
        self._shares = np.zeros((2, LEVELS**3), np.float32)  # of the surroundings, and of the target
        self.learn(picture, np.zeros(2), 1.0)

    def learn(self, picture: np.ndarray, shift: np.ndarray, rate: float = RATE) -> None:
        """`shift` is from the picture's centre to the target's, in x and y."""
        _count(self._shares, picture, (len(picture) - 1) / 2 + shift, self._reach, rate)

    def cells(self, picture: np.ndarray) -> np.ndarray:
        """Four float32 planes of half the picture's size, each about its mean."""
        colour = cv2.cvtColor(halved(picture), cv2.COLOR_BGR2YCrCb)
        planes = np.array([*cv2.split(colour), halved(_likeness(self._shares, picture))], np.float32)
        return (planes - planes.mean(axis=(1, 2), keepdims=True)) * GAINS


@kernel()
def _bin(picture: np.ndarray, y: int, x: int) -> int:
    width = 256 // LEVELS
    return (picture[y, x, 0] // width * LEVELS + picture[y, x, 1] // width) * LEVELS + picture[y, x, 2] // width


@kernel()
def _count(shares: np.ndarray, picture: np.ndarray, centre: np.ndarray, reach: np.ndarray, rate: float) -> None:
    counts = np.zeros(shares.shape, np.float32)
    for y in range(len(picture)):
        for x in range(len(picture)):
            counts[int(abs(x - centre[0]) <= reach[0] and abs(y - centre[1]) <= reach[1]), _bin(picture, y, x)] += 1
    for side in range(2):
        total = max(counts[side].sum(), 1)
        for i in range(shares.shape[1]):
            kept = shares[side, i] * (1 - rate) if shares[side, i] > 1e-9 else 0  # denormal numbers are slow
            shares[side, i] = kept + rate / total * counts[side, i]


@kernel()
def _likeness(shares: np.ndarray, picture: np.ndarray) -> np.ndarray:
    likeness = np.empty(picture.shape[:2], np.float32)
    for y in range(len(picture)):
        for x in range(len(picture)):
            i = _bin(picture, y, x)
            likeness[y, x] = shares[1, i] / (shares[0, i] + shares[1, i] + np.float32(RARE))
    return likeness
