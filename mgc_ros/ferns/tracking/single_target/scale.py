"""Estimate the target's change of size with a correlation filter along the scale axis, as in DSST."""

import cv2
import numpy as np
from scipy import fft

from mgc_ros.ferns.tracking.pyramid import Pyramid, grid_for
from mgc_ros.ferns.tracking.single_target.hog import CELL_PIXELS, hog_cells

SCALE_COUNT = 15
SCALE_RATIO = 1.04  # the ratio of neighbouring sizes
TARGET_AREA_CELLS = 36  # cells that the target is shrunk to
CONTEXT_RATIO = 1.15  # the sample's size over the box's, so that the outline is in it
PEAK_WIDTH_STEPS = 1.0
INITIAL_WEIGHT_FRAMES, MEMORY_FRAMES = 40, 200  # a model that learned faster would learn its own errors of size
SUBSTEPS = 8  # places in a step at which the response is searched


class ScaleFilter:
    def __init__(self, image: Pyramid, box: np.ndarray) -> None:
        width, height = (CELL_PIXELS * side for side in grid_for(box, TARGET_AREA_CELLS, 3))
        steps = np.arange(SCALE_COUNT) - SCALE_COUNT // 2
        # All sizes are cut, one below the other, from a single picture that holds the largest.
        self._sample_size = 2 * width, 2 * height
        zooms = 2 * SCALE_RATIO ** (steps - steps[-1])[:, None, None]
        y, x = np.mgrid[:height, :width]
        maps = ((at - (side - 1) / 2) * zooms + side - 0.5 for at, side in ((x, width), (y, height)))
        self._across, self._down = (place.reshape(-1, width).astype(np.float32) for place in maps)
        self._transform = fft.rfft(np.diag(np.hanning(SCALE_COUNT + 2)[1:-1]), axis=0).astype(np.complex64)
        self._desired_response = fft.rfft(np.exp(-0.5 * (fft.ifftshift(steps) / PEAK_WIDTH_STEPS) ** 2)).real
        self._model = self._spectrum(image, box)
        self._power = _power(self._model)
        self._seen = INITIAL_WEIGHT_FRAMES

    def resized(self, image: Pyramid, box: np.ndarray, trust: float = 1.0, learn: bool = False) -> np.ndarray:
        """The box, taken the share `trust` of the way to the size that fits best."""
        spectrum = self._spectrum(image, box)
        product = self._desired_response * np.einsum("ij,ij->i", spectrum, self._model.conj()) / (self._power + 0.01)
        best = int(fft.irfft(product, SCALE_COUNT * SUBSTEPS).argmax()) / SUBSTEPS
        steps = trust * ((best + SCALE_COUNT / 2) % SCALE_COUNT - SCALE_COUNT / 2)
        if learn:
            self._seen = min(self._seen + 1, MEMORY_FRAMES)
            centring = np.exp(2j * np.pi * steps * fft.rfftfreq(SCALE_COUNT)).astype(np.complex64)
            self._model += (spectrum * centring[:, None] - self._model) * (1 / self._seen)
            self._power += (_power(spectrum) - self._power) / self._seen
        return box * (1, 1, SCALE_RATIO**steps, SCALE_RATIO**steps)

    def _spectrum(self, image: Pyramid, box: np.ndarray) -> np.ndarray:
        widest = CONTEXT_RATIO * SCALE_RATIO ** (SCALE_COUNT // 2)
        grey = cv2.cvtColor(image.sample(box * (1, 1, widest, widest), self._sample_size), cv2.COLOR_BGR2GRAY)
        cells = hog_cells(cv2.remap(grey, self._across, self._down, cv2.INTER_LINEAR))
        samples = cells.reshape(len(cells), SCALE_COUNT, -1).transpose(1, 0, 2).reshape(SCALE_COUNT, -1)
        return self._transform @ samples


def _power(spectrum: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", spectrum, spectrum.conj()).real
