"""Compute the default signature's colour and texture features."""

import math
from typing import NamedTuple

import numpy as np

from mgc_ros.features.default.blur import LAYERS, blurred, gaussian_taps
from mgc_ros.features.default.cells import Cells
from mgc_ros.features.default.outline import Outline
from mgc_ros.features.fast_math import arcsinh, log
from mgc_ros.features.histograms import angle_histogram, histogram_1d, histogram_2d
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


class Colours(NamedTuple):
    """Each array has an entry for each cell of the mask."""

    value: np.ndarray  # the greatest channel
    light: np.ndarray  # its logarithm
    red: np.ndarray  # chroma, from cyan to red
    green: np.ndarray  # and at right angles to that, so that the angle of the two is the hue
    saturation: np.ndarray
    lit_weights: np.ndarray  # they discount shadows, which come and go with the light


@helper()
def add_appearance(record: np.void, cells: Cells, outline: Outline) -> None:
    weights, colours = outline.weights, _cell_colours(cells.colour, outline)
    # Differences from the mean are not changed by a cast.
    mean_light, lighter = _centred(colours.light, weights)
    (red, redder), (green, greener) = _centred(colours.red, weights), _centred(colours.green, weights)
    strength = math.sqrt(red**2 + green**2 + PALE_SATURATION**2)  # for a strong colour, the tint gives mostly its hue
    record["tint"][0], record["tint"][1] = red / strength, green / strength
    record["lightness"][0] = (mean_light - LOG_BLACK) / (LOG_WHITE - LOG_BLACK)
    balanced_red, balanced_green = _white_balanced(colours, weights)
    angle_histogram(record["hues"][:], balanced_red, balanced_green, weights, GREY_SATURATION)
    angle_histogram(record["vivid"][:], colours.red, colours.green, weights, VIVID_SATURATION)
    angle_histogram(record["accents"][:], redder, greener, colours.lit_weights, 0.0)
    histogram_1d(record["saturation"][:], colours.saturation, weights)
    contrast = _add_texture(record, cells, colours.light, outline)
    histogram_2d(record["pattern"][:], contrast, colours.saturation, colours.lit_weights, PATTERN_COLUMNS)
    for channel, deviations in enumerate((lighter, redder, greener)):
        _add_layout(record, channel, deviations, outline)


@helper(fastmath=True)
def _cell_colours(colour: np.ndarray, outline: Outline) -> Colours:
    count, total = len(outline.weights), 0.0
    value, red, green = np.empty(count), np.empty(count), np.empty(count)
    light, saturation, lit_weights = np.empty(count), np.empty(count), np.empty(count)
    for i in range(count):
        v, u = outline.rows[i], outline.columns[i]
        b, g, r = np.float64(colour[v, u, 0]), np.float64(colour[v, u, 1]), np.float64(colour[v, u, 2])
        value[i] = top = max(max(b, g), r)
        red[i], green[i] = (r - (g + b) / 2) / (top + CHROMA_OFFSET), 0.866 * (g - b) / (top + CHROMA_OFFSET)
        total += outline.weights[i] * (top + 1)
    for i in range(count):
        light[i], saturation[i] = log(value[i] + LIGHTNESS_OFFSET), math.sqrt(red[i] * red[i] + green[i] * green[i])
        lit_weights[i] = outline.weights[i] * (value[i] + 1) / total
    return Colours(value, light, red, green, saturation, lit_weights)


@helper(fastmath=True)
def _centred(values: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """The weighted mean, and each value's difference from it."""
    mean, deviations = 0.0, np.empty(len(values))
    for i in range(len(values)):
        mean += weights[i] * values[i]
    for i in range(len(values)):
        deviations[i] = values[i] - mean
    return mean, deviations


@helper(fastmath=True)
def _white_balanced(colours: Colours, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's chroma without the cast that the object's own bright, pale cells show."""
    red, green, saturation = colours.red, colours.green, colours.saturation
    red_cast = green_cast = total = 0.0
    for i in range(len(weights)):
        bright = weights[i] * (colours.value[i] + LIGHTNESS_OFFSET) ** 2
        pale = bright * math.exp(np.float32(-((saturation[i] / PALE_SATURATION) ** 2)))
        red_cast, green_cast = red_cast + pale * red[i], green_cast + pale * green[i]
        total += pale + MIN_PALE_SHARE * bright
    balanced_red, balanced_green = np.empty(len(weights)), np.empty(len(weights))
    for i in range(len(weights)):
        share = (1 - saturation[i]) / total
        balanced_red[i], balanced_green[i] = red[i] - red_cast * share, green[i] - green_cast * share
    return balanced_red, balanced_green


@helper(fastmath=True)
def _add_texture(record: np.void, cells: Cells, light: np.ndarray, outline: Outline) -> np.ndarray:
    """The mean contrast between neighbours, and the log ratio of fine to broad contrast. Gives each cell's contrast.

    Exposure changes neither. Dividing by the blurred mask keeps the background out of the means.
    """
    layers = np.zeros((cells.mask.shape[0], cells.mask.shape[1], LAYERS), np.float32)
    for i in range(len(light)):
        layers[outline.rows[i], outline.columns[i], 0], layers[outline.rows[i], outline.columns[i], 1] = light[i], 1
    fine, broad, contrast = blurred(layers, FINE_BLUR), blurred(layers, BROAD_BLUR), np.empty(len(light))
    small = large = NOISE_CONTRAST / 6  # a plain surface has no grain
    for i in range(len(light)):
        v, u, weight = outline.rows[i], outline.columns[i], outline.weights[i]
        near, far = fine[v, u, 0] / fine[v, u, 1], broad[v, u, 0] / broad[v, u, 1]
        contrast[i] = abs(light[i] - near)
        small, large = small + weight * contrast[i], large + weight * abs(near - far)
    for i in range(len(light)):
        contrast[i] = arcsinh(contrast[i] / NOISE_CONTRAST) / MAX_CONTRAST
    record["contrast"][0] = _centred(contrast, outline.weights)[0]
    record["grain"][0] = math.log(small / large)
    return contrast


@helper(fastmath=True)
def _add_layout(record: np.void, channel: int, deviations: np.ndarray, outline: Outline) -> None:
    """Where a channel's colour lies: from top to bottom, which stays as the object turns, and sideways."""
    x, y, weights, scale = outline.x, outline.y, outline.weights, 1.0 if channel else LIGHTNESS_WEIGHT
    for band in range(HEIGHT_BANDS):
        total = 0.0
        for i in range(len(weights)):
            place = min(max(outline.relative_y[i], 0.0), 1.0) * (HEIGHT_BANDS - 1)
            total += weights[i] * deviations[i] * max(1 - abs(place - band), 0.0)
        record["bands"][3 * band + channel] = scale * total
    aside = outwards = askew = 0.0
    for i in range(len(weights)):
        moment = scale * weights[i] * deviations[i] * x[i]
        aside, outwards, askew = aside + moment, outwards + moment * x[i], askew + moment * y[i]
    record["layout"][channel], record["layout"][3 + channel], record["layout"][6 + channel] = aside, outwards, askew
