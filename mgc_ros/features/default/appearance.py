"""Compute the default signature's colour and texture features."""

import math

import numpy as np

from mgc_ros.features.default.blur import blurred, gaussian_taps
from mgc_ros.features.default.cells import Cells
from mgc_ros.features.default.outline import Outline
from mgc_ros.features.histograms import angle_histogram, arcsinh, histogram_1d, histogram_2d, split_between_bins
from mgc_ros.support.jit import helper

HEIGHT_BANDS = 5
PATTERN_COLUMNS = 3  # of saturation
# Grey levels added before dividing and before the logarithm, to damp the noise of dark pixels.
CHROMA_OFFSET, LIGHTNESS_OFFSET = 20, 12
LOG_BLACK, LOG_WHITE = math.log(10 + LIGHTNESS_OFFSET), math.log(255 + LIGHTNESS_OFFSET)
PALE_SATURATION = 0.25  # up to this, a colour may be white under a colour cast
MIN_PALE_SHARE = 0.03  # of the object; with fewer pale cells, less of the cast is removed
GREY_SATURATION = 0.1  # under this, a hue means nothing
VIVID_SATURATION = 0.35  # over this, a cast hardly moves a hue, so finer bins can be used
NOISE_CONTRAST = 0.03  # the contrast, in log lightness, of sensor noise and gentle shading
MAX_CONTRAST = 3.3  # on the arcsinh scale of contrast: that of black print on white
LIGHTNESS_WEIGHT = 0.4  # brings log lightness to the spread that chroma has over an object
FINE_BLUR, BROAD_BLUR = gaussian_taps(2, 1.0), gaussian_taps(6, 2.5)  # the two scales of texture


@helper()
def add_appearance(record: np.void, cells: Cells, outline: Outline) -> None:
    weights = outline.weights
    value, light, chroma, saturation, lit_weights = _cell_colours(cells.colour, outline)
    mean_light, mean = 0.0, 0j
    for i in range(len(weights)):
        mean_light, mean = mean_light + weights[i] * light[i], mean + weights[i] * chroma[i]
    deviation = np.empty(len(weights), np.complex128)  # from the mean, which a cast does not change
    for i in range(len(weights)):
        deviation[i] = chroma[i] - mean
    strength = math.hypot(abs(mean), PALE_SATURATION)  # for a strong colour, the tint gives mostly its hue
    record["tint"][0], record["tint"][1] = mean.real / strength, mean.imag / strength
    record["lightness"][0] = (mean_light - LOG_BLACK) / (LOG_WHITE - LOG_BLACK)
    angle_histogram(record["hues"][:], _white_balanced(value, chroma, saturation, weights), weights, GREY_SATURATION)
    angle_histogram(record["vivid"][:], chroma, weights, VIVID_SATURATION)
    angle_histogram(record["accents"][:], deviation, lit_weights, 0.0)
    histogram_1d(record["saturation"][:], saturation, weights)
    histogram_2d(
        record["pattern"][:], _add_texture(record, cells, light, outline), saturation, lit_weights, PATTERN_COLUMNS
    )
    _add_layout(record, light, mean_light, deviation, outline)


@helper()
def _cell_colours(colour: np.ndarray, outline: Outline) -> tuple[np.ndarray, ...]:
    """Each cell's value, log lightness, chroma, saturation and lit weight.

    Chroma is complex: its angle is the hue. The lit weights discount shadows, which come and go with the light.
    """
    count = len(outline.weights)
    value, light, saturation, lit_weights = np.empty(count), np.empty(count), np.empty(count), np.empty(count)
    chroma, total = np.empty(count, np.complex128), 0.0
    for i in range(count):
        v, u = outline.rows[i], outline.columns[i]
        blue, green, red = float(colour[v, u, 0]), float(colour[v, u, 1]), float(colour[v, u, 2])
        value[i] = top = max(blue, green, red)
        x, y = (red - (green + blue) / 2) / (top + CHROMA_OFFSET), 0.866 * (green - blue) / (top + CHROMA_OFFSET)
        light[i], chroma[i], saturation[i] = math.log(top + LIGHTNESS_OFFSET), complex(x, y), math.sqrt(x * x + y * y)
        lit_weights[i] = outline.weights[i] * (top + 1)
        total += lit_weights[i]
    for i in range(count):
        lit_weights[i] /= total
    return value, light, chroma, saturation, lit_weights


@helper()
def _white_balanced(value: np.ndarray, chroma: np.ndarray, saturation: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each cell's chroma without the cast that the object's own bright, pale cells show."""
    cast, total = 0j, 0.0
    for i in range(len(weights)):
        bright = weights[i] * (value[i] + LIGHTNESS_OFFSET) ** 2
        pale = bright * math.exp(-((saturation[i] / PALE_SATURATION) ** 2))
        cast, total = cast + pale * chroma[i], total + pale + MIN_PALE_SHARE * bright
    balanced = np.empty(len(weights), np.complex128)
    for i in range(len(weights)):
        balanced[i] = chroma[i] - cast * ((1 - saturation[i]) / total)
    return balanced


@helper()
def _add_texture(record: np.void, cells: Cells, light: np.ndarray, outline: Outline) -> np.ndarray:
    """The mean contrast between neighbours, and the log ratio of fine to broad contrast. Gives each cell's contrast.

    Exposure changes neither. Dividing by the blurred mask keeps the background out of the means.
    """
    layers = np.zeros((cells.mask.shape[0], cells.mask.shape[1], 2), np.float32)
    for i in range(len(light)):
        layers[outline.rows[i], outline.columns[i], 0], layers[outline.rows[i], outline.columns[i], 1] = light[i], 1
    fine, broad, contrast = blurred(layers, FINE_BLUR), blurred(layers, BROAD_BLUR), np.empty(len(light))
    small = large = NOISE_CONTRAST / 6  # a plain surface has no grain
    for i in range(len(light)):
        v, u, weight = outline.rows[i], outline.columns[i], outline.weights[i]
        near, far = fine[v, u, 0] / fine[v, u, 1], broad[v, u, 0] / broad[v, u, 1]
        contrast[i] = arcsinh(abs(light[i] - near) / NOISE_CONTRAST) / MAX_CONTRAST
        record["contrast"][0] += weight * contrast[i]
        small, large = small + weight * abs(light[i] - near), large + weight * abs(near - far)
    record["grain"][0] = math.log(small / large)
    return contrast


@helper()
def _add_layout(record: np.void, light: np.ndarray, mean_light: float, chroma: np.ndarray, outline: Outline) -> None:
    """Where the colours lie: from top to bottom, which stays as the object turns, and sideways, which changes."""
    bands, sideways = record["bands"], record["layout"]
    for i in range(len(light)):
        band, lower = split_between_bins(outline.relative_y[i], HEIGHT_BANDS)
        x, y = outline.x[i], outline.y[i]
        for channel, colour in enumerate(((light[i] - mean_light) * LIGHTNESS_WEIGHT, chroma[i].real, chroma[i].imag)):
            mass = outline.weights[i] * colour
            bands[3 * band + channel] += mass * (1 - lower)
            bands[3 * band + 3 + channel] += mass * lower
            sideways[channel] += mass * x
            sideways[3 + channel] += mass * x * x
            sideways[6 + channel] += mass * x * y
