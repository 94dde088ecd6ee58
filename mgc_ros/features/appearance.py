"""The parts of the default signature that come from colour."""

import math

import cv2
import numpy as np

from mgc_ros.features.geometry import Outline, Parts
from mgc_ros.features.histograms import line, table, wheel
from mgc_ros.records.scene import Crop

BANDS = 5
DARK_CHROMA, DARK_LIGHT = 20, 12  # grey levels added before dividing and before the logarithm, to quieten dark noise
BLACK, WHITE = math.log(10 + DARK_LIGHT), math.log(255 + DARK_LIGHT)
OPPONENTS = np.array([-0.5 - 0.866j, -0.5 + 0.866j, 1])  # blue, green and red on the colour wheel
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
    blue, green, red = bgr = cells.colour.reshape(-1, 3).take(outline.where, 0).T.astype(float, "C")
    value = np.maximum(np.maximum(blue, green), red)
    light = np.log(value + DARK_LIGHT)
    chroma = OPPONENTS @ bgr * (1 / (value + DARK_CHROMA))  # complex: the angle is hue, the length saturation
    saturation = abs(chroma)
    lit = weights * (value + 1)  # shadows and creases come and go with the light
    lit /= lit.sum()
    return {
        **_colour(light, chroma, saturation, weights, lit),
        **_texture(cells.mask, outline.where, light, saturation, weights, lit),
        **_layout(light, chroma, weights, outline),
    }


def _colour(
    light: np.ndarray, chroma: np.ndarray, saturation: np.ndarray, weights: np.ndarray, lit: np.ndarray
) -> Parts:
    mean = weights @ chroma
    tint = mean / math.hypot(abs(mean), PALE)  # the stronger the colour, the more its hue counts over its strength
    departure = chroma - mean  # a cast shifts all colours alike, so it leaves this as it is
    # The object's own bright, pale cells tell the colour of the light.
    bright = weights * np.exp(2 * light)
    pale = bright * np.exp(-((saturation / PALE) ** 2))
    cast = pale @ chroma / (pale.sum() + FEW_PALE * bright.sum())
    balanced = chroma - cast * (1 - saturation)
    return {
        "tint": np.array([tint.real, tint.imag]),
        "vivid": wheel(np.angle(chroma), weights * np.maximum(saturation - VIVID, 0), 24),
        "hues": wheel(np.angle(balanced), weights * np.maximum(abs(balanced) - GREY, 0), 16),
        "accents": wheel(np.angle(departure), lit * abs(departure), 8),
        "saturation": line(saturation, weights, 6),
        "lightness": np.array([(weights @ light - BLACK) / (WHITE - BLACK)]),
    }


def _texture(
    mask: np.ndarray, where: np.ndarray, light: np.ndarray, saturation: np.ndarray, weights: np.ndarray, lit: np.ndarray
) -> Parts:
    """Local contrast in log lightness, which exposure does not change."""
    layers = np.zeros((mask.size, 2), np.float32)  # blurring the mask too keeps the background out of the means
    layers[where, 0], layers[:, 1] = light, mask.ravel()
    blurs = (cv2.sepFilter2D(layers.reshape(*mask.shape, 2), -1, kernel, kernel) for kernel in (FINE, BROAD))
    fine, broad = (np.divide(*blur.reshape(-1, 2).take(where, 0).T) for blur in blurs)
    detail = abs(light - fine)
    contrast = np.arcsinh(detail / FAINT) / STRONGEST
    return {
        "pattern": table(contrast, saturation, lit, 4, 3),
        "contrast": np.array([weights @ contrast]),
        "grain": np.array([math.log((weights @ detail + FAINT / 6) / (weights @ abs(fine - broad) + FAINT / 6))]),
    }


def _layout(light: np.ndarray, chroma: np.ndarray, weights: np.ndarray, outline: Outline) -> Parts:
    """Where the colours lie: from top to bottom, which a turn leaves alone, and sideways, which it does not."""
    colours = np.array([light * LIGHT_AS_CHROMA, chroma.real, chroma.imag])
    colours -= (colours @ weights)[:, None]
    colours *= weights
    bands = np.maximum(1 - abs(outline.level * (BANDS - 1) - np.arange(BANDS)[:, None]), 0)
    x, y = outline.x, outline.y
    return {"bands": (bands @ colours.T).ravel(), "layout": (np.array([x, x * x, x * y]) @ colours.T).ravel()}
