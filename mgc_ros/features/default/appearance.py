"""The parts of the default signature that come from colour."""

import math

import numpy as np

from mgc_ros.features.default.blur import blurred, gaussian
from mgc_ros.features.default.cells import Cells
from mgc_ros.features.default.outline import Outline
from mgc_ros.features.histograms import arcsinh, between, line, table, wheel
from mgc_ros.support.jit import helper

BANDS = 5
PATTERN_COLUMNS = 3  # of saturation
DARK_CHROMA, DARK_LIGHT = 20, 12  # grey levels added before dividing and before the logarithm, to quieten dark noise
BLACK, WHITE = math.log(10 + DARK_LIGHT), math.log(255 + DARK_LIGHT)
PALE = 0.25  # the saturation up to which a colour may be white under a cast
FEW_PALE = 0.03  # of the object; with less, the cast is not trusted
GREY = 0.1  # the saturation under which a hue means nothing
VIVID = 0.35  # the saturation over which a cast hardly moves a hue, so that finer bins hold
FAINT = 0.03  # the contrast, in log lightness, of sensor noise and gentle shading
STRONGEST = 3.3  # on the arcsinh scale of contrast: that of black print on white
LIGHT_AS_CHROMA = 0.4  # brings log lightness to the spread that chroma has over an object
FINE, BROAD = gaussian(2, 1.0), gaussian(6, 2.5)  # texture's scales


@helper()
def add_appearance(parts: np.void, cells: Cells, outline: Outline) -> None:
    weights = outline.weights
    value, light, chroma, saturation, lit = _read(cells.colour, outline)
    mean_light, mean = 0.0, 0j
    for i in range(len(weights)):
        mean_light, mean = mean_light + weights[i] * light[i], mean + weights[i] * chroma[i]
    departure = np.empty(len(weights), np.complex128)  # a cast shifts all colours alike, so it leaves this
    for i in range(len(weights)):
        departure[i] = chroma[i] - mean
    strength = math.hypot(abs(mean), PALE)  # the stronger the colour, the more its hue counts over its strength
    parts["tint"][0], parts["tint"][1] = mean.real / strength, mean.imag / strength
    parts["lightness"][0] = (mean_light - BLACK) / (WHITE - BLACK)
    wheel(parts["hues"][:], _balanced(value, chroma, saturation, weights), weights, GREY)
    wheel(parts["vivid"][:], chroma, weights, VIVID)
    wheel(parts["accents"][:], departure, lit, 0.0)
    line(parts["saturation"][:], saturation, weights)
    table(parts["pattern"][:], _add_texture(parts, cells, light, outline), saturation, lit, PATTERN_COLUMNS)
    _add_layout(parts, light, mean_light, departure, outline)


@helper()
def _read(colour: np.ndarray, outline: Outline) -> tuple[np.ndarray, ...]:
    """Each cell's value, log lightness, chroma, saturation and lit weight.

    Chroma is complex: its angle is the hue. The lit weights discount shadows, which come and go with the light.
    """
    count = len(outline.weights)
    value, light, saturation, lit = np.empty(count), np.empty(count), np.empty(count), np.empty(count)
    chroma, total = np.empty(count, np.complex128), 0.0
    for i in range(count):
        v, u = outline.rows[i], outline.columns[i]
        blue, green, red = float(colour[v, u, 0]), float(colour[v, u, 1]), float(colour[v, u, 2])
        value[i] = top = max(blue, green, red)
        x, y = (red - (green + blue) / 2) / (top + DARK_CHROMA), 0.866 * (green - blue) / (top + DARK_CHROMA)
        light[i], chroma[i], saturation[i] = math.log(top + DARK_LIGHT), complex(x, y), math.sqrt(x * x + y * y)
        lit[i] = outline.weights[i] * (top + 1)
        total += lit[i]
    for i in range(count):
        lit[i] /= total
    return value, light, chroma, saturation, lit


@helper()
def _balanced(value: np.ndarray, chroma: np.ndarray, saturation: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each cell's chroma without the cast that the object's own bright, pale cells show."""
    cast, trust = 0j, 0.0
    for i in range(len(weights)):
        bright = weights[i] * (value[i] + DARK_LIGHT) ** 2
        pale = bright * math.exp(-((saturation[i] / PALE) ** 2))
        cast, trust = cast + pale * chroma[i], trust + pale + FEW_PALE * bright
    balanced = np.empty(len(weights), np.complex128)
    for i in range(len(weights)):
        balanced[i] = chroma[i] - cast * ((1 - saturation[i]) / trust)
    return balanced


@helper()
def _add_texture(parts: np.void, cells: Cells, light: np.ndarray, outline: Outline) -> np.ndarray:
    """The mean contrast between neighbours, and the log ratio of fine to broad contrast. Gives each cell's contrast.

    Exposure changes neither. Dividing by the blurred mask keeps the background out of the means.
    """
    layers = np.zeros((cells.mask.shape[0], cells.mask.shape[1], 2), np.float32)
    for i in range(len(light)):
        layers[outline.rows[i], outline.columns[i], 0], layers[outline.rows[i], outline.columns[i], 1] = light[i], 1
    fine, broad, contrast = blurred(layers, FINE), blurred(layers, BROAD), np.empty(len(light))
    small = large = FAINT / 6  # a plain surface has no grain
    for i in range(len(light)):
        v, u, weight = outline.rows[i], outline.columns[i], outline.weights[i]
        near, far = fine[v, u, 0] / fine[v, u, 1], broad[v, u, 0] / broad[v, u, 1]
        contrast[i] = arcsinh(abs(light[i] - near) / FAINT) / STRONGEST
        parts["contrast"][0] += weight * contrast[i]
        small, large = small + weight * abs(light[i] - near), large + weight * abs(near - far)
    parts["grain"][0] = math.log(small / large)
    return contrast


@helper()
def _add_layout(parts: np.void, light: np.ndarray, mean_light: float, chroma: np.ndarray, outline: Outline) -> None:
    """Where the colours lie: from top to bottom, which a turn leaves alone, and sideways, which it does not."""
    bands, sideways = parts["bands"], parts["layout"]
    for i in range(len(light)):
        band, lower = between(outline.level[i], BANDS)
        x, y = outline.x[i], outline.y[i]
        for channel, colour in enumerate(((light[i] - mean_light) * LIGHT_AS_CHROMA, chroma[i].real, chroma[i].imag)):
            mass = outline.weights[i] * colour
            bands[3 * band + channel] += mass * (1 - lower)
            bands[3 * band + 3 + channel] += mass * lower
            sideways[channel] += mass * x
            sideways[3 + channel] += mass * x * x
            sideways[6 + channel] += mass * x * y
