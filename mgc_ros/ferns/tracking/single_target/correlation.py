"""A correlation filter that finds the target near where it was, to a fraction of a pixel.

The filter is confined to the target's box and held close to its last value, as in STRCF, so it searches widely without
learning the background. Its mean over the frames that were sure is kept too: that lasting filter does not drift.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import fft

from mgc_ros.ferns.tracking.pyramid import Pyramid
from mgc_ros.ferns.tracking.single_target.colour_model import Palette, halved
from mgc_ros.ferns.tracking.single_target.hog import CELL, gradient_cells
from mgc_ros.support.jit import kernel

SIDE = 40  # cells across the search window
REACH = 4.5  # the window's side, in sides of a square of the target's area
LONGEST = 0.6  # of the window, that a thin target may take up
NEARBY = 2.5  # the distance, in sides of the target, at which a response counts half
PEAK_WIDTH = 1 / 16  # of the wanted response, as a share of the target's side
CONTRAST = 1.3  # the root mean square that the gradient channels are scaled to
INERTIA = 15.0  # the weight of the last filter against a new sample
PULLS = (1.0, 7.0)  # towards the box, in the rounds of one update
FIRST_PULLS = (1.0, 3.0, 10.0, 10.0)
LASTING = 300  # frames in the lasting filter's mean

DOWN, ACROSS = fft.fftfreq(SIDE)[:, None], fft.rfftfreq(SIDE)  # turns a cell
TAPER = np.outer(*[np.hanning(SIDE + 2)[1:-1]] * 2).astype(np.float32)
MIRRORED = (np.where((ACROSS > 0) & (ACROSS < 0.5), 2, 1) / SIDE**2).astype(np.float32)  # for half a spectrum
BETWEEN = np.linspace(-2 / 3, 2 / 3, 9)  # cells from the best one, at which the response is searched
AROUND = np.arange(-1, 2)


@dataclass(frozen=True, eq=False)
class Match:
    """The best place in one search window."""

    box: np.ndarray
    peak: float  # the filter's response there
    lasting_peak: float  # the lasting filter's
    picture: np.ndarray  # the window, at two pixels a cell
    spectrum: np.ndarray  # of its cells
    shift: np.ndarray  # cells from its centre to the box's, in x and y


class CorrelationFilter:
    def __init__(self, image: Pyramid, box: np.ndarray) -> None:
        proportions = box[2:] / math.sqrt(box[2] * box[3])
        self._reach = max(REACH, max(proportions) / LONGEST)
        half_sides = np.maximum(proportions / self._reach * SIDE / 2, 1)
        across, down = np.clip(half_sides[:, None] + 0.5 - np.abs(np.arange(SIDE) - (SIDE - 1) / 2), 0, 1)
        self._support = np.outer(down, across).astype(np.float32)
        distance = np.hypot(DOWN, DOWN.T) * self._reach
        self._nearby = 1 / (1 + (distance / NEARBY) ** 2)
        self._wanted = fft.rfft2(np.exp(-0.5 * (distance / PEAK_WIDTH) ** 2)).real.astype(np.float32)
        window = self._window(image, box)
        self._palette = Palette(halved(window), 2 * half_sides)
        spectrum = self._spectrum(window, halved(window))
        self._weights = np.zeros_like(spectrum)
        self._train(spectrum, 0.0, FIRST_PULLS)
        self._lasting, self._kept = self._weights.copy(), 1

    def find(self, image: Pyramid, box: np.ndarray, lasting: bool = False) -> Match:
        """Search round the box. With `lasting`, it is the lasting filter that chooses the place."""
        window, chooser = self._window(image, box), int(lasting)
        picture = halved(window)
        spectrum = self._spectrum(window, picture)
        products = np.array([_correlate(spectrum, weights) for weights in (self._weights, self._lasting)])
        responses = fft.irfft2(products, (SIDE, SIDE))
        row, column = divmod(int((responses[chooser] * self._nearby).argmax()), SIDE)
        peaks = responses[:, (row + AROUND[:, None]) % SIDE, (column + AROUND) % SIDE].max(axis=(1, 2))
        peaks[chooser], shift = _summit(products[chooser], column, row)
        found = np.array([*(box[:2] + shift * self._side(box) / SIDE), *box[2:]])
        return Match(found, float(peaks[0]), float(peaks[1]), picture, spectrum, shift)

    def learn(self, match: Match) -> None:
        centring = _waves(DOWN * match.shift[1]) * _waves(ACROSS * match.shift[0])
        self._train(match.spectrum * centring, INERTIA, PULLS)
        self._palette.learn(match.picture, 2 * match.shift)

    def keep(self) -> None:
        """Add the filter to the lasting one."""
        self._kept = min(self._kept + 1, LASTING)
        self._lasting += (self._weights - self._lasting) * (1 / self._kept)

    def recall(self) -> None:
        """Take the filter halfway back to the lasting one, after it has followed the wrong thing."""
        self._weights = (self._weights + self._lasting) * 0.5

    def _side(self, box: np.ndarray) -> float:
        return self._reach * math.sqrt(box[2] * box[3])

    def _window(self, image: Pyramid, box: np.ndarray) -> np.ndarray:
        side = self._side(box)
        return image.sample((box[0], box[1], side, side), (SIDE * CELL, SIDE * CELL))

    def _spectrum(self, window: np.ndarray, picture: np.ndarray) -> np.ndarray:
        gradients = gradient_cells(cv2.cvtColor(window, cv2.COLOR_BGR2GRAY))
        gradients *= CONTRAST / (math.sqrt(np.vdot(gradients, gradients) / gradients.size) + 0.01)
        cells = np.concatenate([gradients, self._palette.cells(picture)])
        cells *= TAPER
        return fft.rfft2(cells)

    def _train(self, spectrum: np.ndarray, inertia: float, pulls: tuple[float, ...]) -> None:
        """Alternate between fitting the sample and cutting the filter to the box (ADMM)."""
        last = inertia * self._weights
        weights, excess = _fit(spectrum, self._wanted, last, inertia + pulls[0]), np.zeros(1, np.float32)
        for pull in pulls[1:]:
            free = weights + excess
            cut = fft.rfft2(fft.irfft2(free, (SIDE, SIDE)) * self._support)
            excess = free - cut
            weights = _fit(spectrum, self._wanted, last + pull * (cut - excess), inertia + pull)
        self._weights = weights


def _summit(product: np.ndarray, column: int, row: int) -> tuple[float, np.ndarray]:
    """The height and the place of the peak near a cell. Between cells, a response is the sum of its Fourier series."""
    xs, ys = ((cell + SIDE // 2) % SIDE - SIDE // 2 + BETWEEN for cell in (column, row))
    fine = (_waves(ys[:, None] * DOWN.T) @ (product * MIRRORED) @ _waves(ACROSS[:, None] * xs)).real
    row, column = divmod(int(fine.argmax()), len(BETWEEN))
    return float(fine[row, column]), np.array([xs[column], ys[row]])


def _waves(turns: np.ndarray) -> np.ndarray:
    return np.exp(2j * np.pi * turns).astype(np.complex64)


@kernel(fastmath=True)
def _correlate(spectrum: np.ndarray, weights: np.ndarray) -> np.ndarray:
    product = np.zeros(spectrum.shape[1:], np.complex64)
    total = product.ravel()
    for channel in range(len(spectrum)):
        values, factors = spectrum[channel].ravel(), weights[channel].ravel()
        for i in range(len(total)):
            total[i] += values[i] * factors[i].conjugate()
    return product


@kernel(fastmath=True)
def _fit(spectrum: np.ndarray, wanted: np.ndarray, pulled: np.ndarray, pull: float) -> np.ndarray:
    """At each frequency, the filter that best gives the wanted response while staying near `pulled / pull`."""
    share = np.float32(1 / pull)
    step, power = _correlate(spectrum, pulled).ravel(), _correlate(spectrum, spectrum).ravel()
    for i, value in enumerate(wanted.ravel()):
        step[i] = (value - step[i] * share).conjugate() * np.float32(1 / (power[i].real + SIDE**2 * pull))
    weights = np.empty_like(spectrum)
    for channel in range(len(spectrum)):
        values, near, result = spectrum[channel].ravel(), pulled[channel].ravel(), weights[channel].ravel()
        for i in range(len(step)):
            result[i] = near[i] * share + values[i] * step[i]
    return weights
