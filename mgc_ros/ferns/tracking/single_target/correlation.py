"""A discriminative correlation filter (DCF), which finds the target near its last position to a fraction of a pixel.

As in STRCF, the filter is confined to the target's box and held close to its last value, so it searches widely without
learning the background. The long-term filter is its mean over the confident frames, and resists drift.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import fft

from mgc_ros.ferns.tracking.pyramid import Pyramid
from mgc_ros.ferns.tracking.single_target.colour_model import ColourModel, halved
from mgc_ros.ferns.tracking.single_target.hog import CELL_PIXELS, hog_cells
from mgc_ros.support.jit import kernel

WINDOW_CELLS = 40  # cells across the search window
WINDOW_TO_TARGET_RATIO = 4.5  # the window's side, in sides of a square of the target's area
MAX_TARGET_SHARE = 0.6  # of the window, that a thin target may take up
HALF_WEIGHT_DISTANCE = 2.5  # the distance, in sides of the target, at which a response counts half
PEAK_WIDTH = 1 / 16  # of the desired response, as a share of the target's side
HOG_RMS = 1.3  # the root mean square that the gradient channels are scaled to
TEMPORAL_WEIGHT = 15.0  # the weight of the last filter against a new sample
ADMM_PENALTIES = (1.0, 7.0)  # one for each iteration of an update: how strongly the filter is confined to the box
INITIAL_ADMM_PENALTIES = (1.0, 3.0, 10.0, 10.0)
LONG_TERM_FRAMES = 300  # frames in the long-term filter's mean

Y_FREQUENCIES, X_FREQUENCIES = fft.fftfreq(WINDOW_CELLS)[:, None], fft.rfftfreq(WINDOW_CELLS)  # cycles per cell
HANN_WINDOW = np.outer(*[np.hanning(WINDOW_CELLS + 2)[1:-1]] * 2).astype(np.float32)
# A real FFT omits the mirrored columns, so the others count twice.
HALF_SPECTRUM_WEIGHTS = (np.where((X_FREQUENCIES > 0) & (X_FREQUENCIES < 0.5), 2, 1) / WINDOW_CELLS**2).astype(
    np.float32
)
SUBCELL_OFFSETS = np.linspace(-2 / 3, 2 / 3, 9)  # cells from the best one, at which the response is searched
NEIGHBOUR_OFFSETS = np.arange(-1, 2)


@dataclass(frozen=True, eq=False)
class FilterResponse:
    """The best position in one search window, and what is needed to learn from it."""

    box: np.ndarray
    peak: float  # the filter's response there
    long_term_peak: float  # the long-term filter's
    window_image: np.ndarray  # the window, at two pixels a cell
    spectrum: np.ndarray  # of its cells
    shift: np.ndarray  # cells from its centre to the box's, in x and y


class CorrelationFilter:
    def __init__(self, image: Pyramid, box: np.ndarray) -> None:
        proportions = box[2:] / math.sqrt(box[2] * box[3])
        self._window_ratio = max(WINDOW_TO_TARGET_RATIO, max(proportions) / MAX_TARGET_SHARE)
        half_sides = np.maximum(proportions / self._window_ratio * WINDOW_CELLS / 2, 1)
        across, down = np.clip(
            half_sides[:, None] + 0.5 - np.abs(np.arange(WINDOW_CELLS) - (WINDOW_CELLS - 1) / 2), 0, 1
        )
        self._support = np.outer(down, across).astype(np.float32)
        distance = np.hypot(Y_FREQUENCIES, Y_FREQUENCIES.T) * self._window_ratio
        self._distance_weights = 1 / (1 + (distance / HALF_WEIGHT_DISTANCE) ** 2)
        self._desired_response = fft.rfft2(np.exp(-0.5 * (distance / PEAK_WIDTH) ** 2)).real.astype(np.float32)
        window = self._window(image, box)
        self._colour_model = ColourModel(halved(window), 2 * half_sides)
        spectrum = self._spectrum(window, halved(window))
        self._weights = np.zeros_like(spectrum)
        self._train(spectrum, 0.0, INITIAL_ADMM_PENALTIES)
        self._long_term, self._kept = self._weights.copy(), 1

    def find(self, image: Pyramid, box: np.ndarray, long_term: bool = False) -> FilterResponse:
        """Search round the box. With `long_term`, it is the long-term filter that chooses the position."""
        window, chooser = self._window(image, box), int(long_term)
        window_image = halved(window)
        spectrum = self._spectrum(window, window_image)
        products = np.array([_correlate(spectrum, weights) for weights in (self._weights, self._long_term)])
        responses = fft.irfft2(products, (WINDOW_CELLS, WINDOW_CELLS))
        row, column = divmod(int((responses[chooser] * self._distance_weights).argmax()), WINDOW_CELLS)
        peaks = responses[
            :, (row + NEIGHBOUR_OFFSETS[:, None]) % WINDOW_CELLS, (column + NEIGHBOUR_OFFSETS) % WINDOW_CELLS
        ].max(axis=(1, 2))
        peaks[chooser], shift = _subpixel_peak(products[chooser], column, row)
        found = np.array([*(box[:2] + shift * self._side(box) / WINDOW_CELLS), *box[2:]])
        return FilterResponse(found, float(peaks[0]), float(peaks[1]), window_image, spectrum, shift)

    def learn(self, match: FilterResponse) -> None:
        centring = _phasors(Y_FREQUENCIES * match.shift[1]) * _phasors(X_FREQUENCIES * match.shift[0])
        self._train(match.spectrum * centring, TEMPORAL_WEIGHT, ADMM_PENALTIES)
        self._colour_model.learn(match.window_image, 2 * match.shift)

    def update_long_term(self) -> None:
        """Add the filter to the lasting one."""
        self._kept = min(self._kept + 1, LONG_TERM_FRAMES)
        self._long_term += (self._weights - self._long_term) * (1 / self._kept)

    def revert_to_long_term(self) -> None:
        """Take the filter halfway back to the lasting one, after it has followed the wrong thing."""
        self._weights = (self._weights + self._long_term) * 0.5

    def _side(self, box: np.ndarray) -> float:
        return self._window_ratio * math.sqrt(box[2] * box[3])

    def _window(self, image: Pyramid, box: np.ndarray) -> np.ndarray:
        side = self._side(box)
        return image.sample((box[0], box[1], side, side), (WINDOW_CELLS * CELL_PIXELS, WINDOW_CELLS * CELL_PIXELS))

    def _spectrum(self, window: np.ndarray, window_image: np.ndarray) -> np.ndarray:
        gradients = hog_cells(cv2.cvtColor(window, cv2.COLOR_BGR2GRAY))
        gradients *= HOG_RMS / (math.sqrt(np.vdot(gradients, gradients) / gradients.size) + 0.01)
        cells = np.concatenate([gradients, self._colour_model.cells(window_image)])
        cells *= HANN_WINDOW
        return fft.rfft2(cells)

    def _train(self, spectrum: np.ndarray, temporal_weight: float, penalties: tuple[float, ...]) -> None:
        """Alternate between fitting the sample and cutting the filter to the box (ADMM)."""
        last = temporal_weight * self._weights
        weights, dual = (
            _fit(spectrum, self._desired_response, last, temporal_weight + penalties[0]),
            np.zeros(1, np.float32),
        )
        for penalty in penalties[1:]:
            free = weights + dual
            cut = fft.rfft2(fft.irfft2(free, (WINDOW_CELLS, WINDOW_CELLS)) * self._support)
            dual = free - cut
            weights = _fit(spectrum, self._desired_response, last + penalty * (cut - dual), temporal_weight + penalty)
        self._weights = weights


def _subpixel_peak(product: np.ndarray, column: int, row: int) -> tuple[float, np.ndarray]:
    """The height and position of the peak near a cell, by Fourier interpolation of the response."""
    xs, ys = ((cell + WINDOW_CELLS // 2) % WINDOW_CELLS - WINDOW_CELLS // 2 + SUBCELL_OFFSETS for cell in (column, row))
    fine = (
        _phasors(ys[:, None] * Y_FREQUENCIES.T)
        @ (product * HALF_SPECTRUM_WEIGHTS)
        @ _phasors(X_FREQUENCIES[:, None] * xs)
    ).real
    row, column = divmod(int(fine.argmax()), len(SUBCELL_OFFSETS))
    return float(fine[row, column]), np.array([xs[column], ys[row]])


def _phasors(cycles: np.ndarray) -> np.ndarray:
    return np.exp(2j * np.pi * cycles).astype(np.complex64)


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
def _fit(spectrum: np.ndarray, desired_response: np.ndarray, weighted_prior: np.ndarray, penalty: float) -> np.ndarray:
    """At each frequency, the filter that best gives the desired response while staying near the prior."""
    share = np.float32(1 / penalty)
    step, power = _correlate(spectrum, weighted_prior).ravel(), _correlate(spectrum, spectrum).ravel()
    for i, value in enumerate(desired_response.ravel()):
        step[i] = (value - step[i] * share).conjugate() * np.float32(1 / (power[i].real + WINDOW_CELLS**2 * penalty))
    weights = np.empty_like(spectrum)
    for channel in range(len(spectrum)):
        values, near, result = spectrum[channel].ravel(), weighted_prior[channel].ravel(), weights[channel].ravel()
        for i in range(len(step)):
            result[i] = near[i] * share + values[i] * step[i]
    return weights
