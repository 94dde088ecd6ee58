"""The parts of the default signature that come from colour."""

import math

import cv2
import numpy as np
from numba import njit

from mgc_ros.features.histograms import between, line, table, wheel
from mgc_ros.features.outline import Outline, Parts
from mgc_ros.records.scene import Crop

BANDS = 5
DARK_CHROMA, DARK_LIGHT = 20, 12  # grey levels added before dividing and before the logarithm, to quieten dark noise
BLACK, WHITE = math.log(10 + DARK_LIGHT), math.log(255 + DARK_LIGHT)
PALE = 0.25  # the saturation up to which a colour may be white under a cast
FEW_PALE = 0.03  # of the object; with less, the cast is not trusted
GREY = 0.1  # the saturation under which a hue means nothing
VIVID = 0.35  # the saturation over which a cast hardly moves a hue, so that finer bins hold
FAINT = 0.03  # the contrast, in log lightness, of sensor noise and gentle shading
STRONGEST = 3.3  # on the arcsinh scale of contrast: that of black print on white
LIGHT_AS_CHROMA = 0.4  # brings log lightness to the spread that chroma has over an object
FINE, BROAD = cv2.getGaussianKernel(5, 1, cv2.CV_32F), cv2.getGaussianKernel(13, 2.5, cv2.CV_32F)  # texture's scales


def appearance(cells: Crop, outline: Outline) -> Parts:
    weights = outline.weights
    layers, light, chroma, saturation, lit = _read(cells.colour, outline.rows, outline.columns, weights)
    mean, balanced = _balance(light, chroma, saturation, weights)
    tint = mean / math.hypot(abs(mean), PALE)  # the stronger the colour, the more its hue counts over its strength
    fine, broad = (cv2.sepFilter2D(layers, -1, kernel, kernel) for kernel in (FINE, BROAD))
    detail, grain = _detail(light, fine, broad, outline.rows, outline.columns, weights)
    contrast = np.arcsinh(detail) / STRONGEST
    mean_light, departure = weights @ light, chroma - mean  # a cast shifts all colours alike, so it leaves `departure`
    bands, layout = _layout(light - mean_light, departure, outline)
    return {
        "tint": (tint.real, tint.imag),
        "hues": wheel(balanced, weights, GREY, 16),
        "vivid": wheel(chroma, weights, VIVID, 24),
        "accents": wheel(departure, lit, 0.0, 8),
        "saturation": line(saturation, weights, 6),
        "lightness": ((mean_light - BLACK) / (WHITE - BLACK),),
        "bands": bands,
        "pattern": table(contrast, saturation, lit, 4, 3),
        "contrast": (weights @ contrast,),
        "grain": (grain,),
        "layout": layout,
    }


@njit(cache=True, nogil=True, error_model="numpy")
def _read(colour: np.ndarray, rows: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """Log lightness beside the mask, as a picture; then each cell's log lightness, chroma, saturation and lit weight.

    Chroma is complex: its angle is the hue. The lit weights discount shadows, which come and go with the light.
    """
    count = len(weights)
    layers = np.zeros((colour.shape[0], colour.shape[1], 2), np.float32)
    light, chroma, saturation, lit = np.empty(count), np.empty(count, np.complex128), np.empty(count), np.empty(count)
    total = 0.0
    for i in range(count):
        v, u = rows[i], columns[i]
        blue, green, red = float(colour[v, u, 0]), float(colour[v, u, 1]), float(colour[v, u, 2])
        value = max(blue, green, red)
        x, y = (red - (green + blue) / 2) / (value + DARK_CHROMA), 0.866 * (green - blue) / (value + DARK_CHROMA)
        light[i], chroma[i], saturation[i] = math.log(value + DARK_LIGHT), complex(x, y), math.sqrt(x * x + y * y)
        layers[v, u, 0], layers[v, u, 1] = light[i], 1
        lit[i] = weights[i] * (value + 1)
        total += lit[i]
    for i in range(count):
        lit[i] /= total
    return layers, light, chroma, saturation, lit


@njit(cache=True, nogil=True, error_model="numpy")
def _balance(
    light: np.ndarray, chroma: np.ndarray, saturation: np.ndarray, weights: np.ndarray
) -> tuple[complex, np.ndarray]:
    """The mean chroma, and each cell's without the cast that the object's own bright, pale cells show."""
    mean, cast, trust = 0j, 0j, 0.0
    for i in range(len(weights)):
        bright = weights[i] * math.exp(2 * light[i])
        pale = bright * math.exp(-((saturation[i] / PALE) ** 2))
        mean, cast, trust = mean + weights[i] * chroma[i], cast + pale * chroma[i], trust + pale + FEW_PALE * bright
    balanced = np.empty(len(weights), np.complex128)
    for i in range(len(weights)):
        balanced[i] = chroma[i] - cast * ((1 - saturation[i]) / trust)
    return mean, balanced


@njit(cache=True, nogil=True, error_model="numpy")
def _detail(
    light: np.ndarray, fine: np.ndarray, broad: np.ndarray, rows: np.ndarray, columns: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, float]:
    """Each cell's contrast with its neighbours in units of `FAINT`, and the log ratio of fine to broad contrast.

    Exposure does not change either. Dividing by the blurred mask keeps the background out of the means.
    """
    detail = np.empty(len(light))
    small = large = FAINT / 6  # a plain surface has no grain
    for i in range(len(light)):
        v, u = rows[i], columns[i]
        near, far = fine[v, u, 0] / fine[v, u, 1], broad[v, u, 0] / broad[v, u, 1]
        detail[i] = abs(light[i] - near) / FAINT
        small, large = small + weights[i] * abs(light[i] - near), large + weights[i] * abs(near - far)
    return detail, math.log(small / large)


@njit(cache=True, nogil=True, error_model="numpy")
def _layout(light: np.ndarray, chroma: np.ndarray, outline: Outline) -> tuple[np.ndarray, np.ndarray]:
    """Where the colours lie: from top to bottom, which a turn leaves alone, and sideways, which it does not."""
    bands, sideways = np.zeros(3 * BANDS), np.zeros(9)
    for i in range(len(light)):
        band, lower = between(outline.level[i], BANDS)
        x, y = outline.x[i], outline.y[i]
        for channel, colour in enumerate((light[i] * LIGHT_AS_CHROMA, chroma[i].real, chroma[i].imag)):
            mass = outline.weights[i] * colour
            bands[3 * band + channel] += mass * (1 - lower)
            bands[3 * band + 3 + channel] += mass * lower
            sideways[channel] += mass * x
            sideways[3 + channel] += mass * x * x
            sideways[6 + channel] += mass * x * y
    return bands, sideways
