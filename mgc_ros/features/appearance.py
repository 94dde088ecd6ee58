"""The parts of the default signature that come from colour."""

import math

import cv2
import numpy as np

from mgc_ros.features.histograms import line, table, wheel
from mgc_ros.records.scene import Crop

Parts = dict[str, np.ndarray]

RIM = 3  # cells. Those nearer the outline count less: colour and depth are never quite registered
DARK_CHROMA, DARK_LIGHT = 20, 12  # grey levels added before dividing and before the logarithm, to quieten dark noise
BLACK, WHITE = math.log(10 + DARK_LIGHT), math.log(255 + DARK_LIGHT)
OPPONENTS = np.array([-0.5 - 0.866j, -0.5 + 0.866j, 1])  # blue, green and red on the colour wheel
PALE = 0.25  # the saturation up to which a colour may be white under a cast
FEW_PALE = 0.03  # of the object; with less, the cast is not trusted
GREY = 0.1  # the saturation under which a hue means nothing
FAINT = 0.03  # the contrast, in log lightness, of sensor noise and gentle shading
FINE, BROAD = 1.0, 2.5  # cells: the two scales of texture


def appearance(cells: Crop, x: np.ndarray, y: np.ndarray) -> Parts:
    """`x` and `y` place each cell of the mask, with mean 0 and in units of the object's radius."""
    mask = cells.mask
    inset = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 3)[mask]
    weights = np.minimum(inset, RIM, dtype=float) ** 1.5
    weights /= weights.sum()
    blue, green, red = bgr = cells.colour[mask].T.astype(float)
    value = np.maximum(np.maximum(blue, green), red)
    light = np.log(value + DARK_LIGHT)
    chroma = OPPONENTS @ bgr / (value + DARK_CHROMA)  # complex: the angle is hue, the length saturation
    saturation = abs(chroma)
    return {
        **_colour(light, chroma, saturation, weights),
        **_texture(mask, light, saturation, weights),
        **_layout(light, chroma, weights, x, y),
    }


def _colour(light: np.ndarray, chroma: np.ndarray, saturation: np.ndarray, weights: np.ndarray) -> Parts:
    mean = weights @ chroma
    tint = mean / math.hypot(abs(mean), PALE)  # the stronger the colour, the more its hue counts over its strength
    # The object's own bright, pale cells tell the colour of the light.
    pale = weights * np.exp(2 * (light - light.max()) - (saturation / PALE) ** 2)
    cast = pale @ chroma / (pale.sum() + FEW_PALE * (weights @ np.exp(2 * (light - light.max()))))
    balanced = chroma - cast * (1 - saturation)
    departure = chroma - mean  # a cast shifts all colours alike, so it leaves this as it is
    lightness = (light - BLACK) / (WHITE - BLACK)
    return {
        "tint": np.array([tint.real, tint.imag]),
        "hues": wheel(np.angle(balanced), weights * np.maximum(abs(balanced) - GREY, 0), 16),
        "accents": wheel(np.angle(departure), weights * abs(departure), 8),
        "saturation": line(saturation, weights, 6),
        "lightness": line(lightness, weights, 5),
    }


def _texture(mask: np.ndarray, light: np.ndarray, saturation: np.ndarray, weights: np.ndarray) -> Parts:
    """Local contrast in log lightness, which exposure does not change."""
    cover, picture = mask.astype(np.float32), np.zeros(mask.shape, np.float32)
    picture[mask] = light
    fine, broad = (
        cv2.GaussianBlur(picture, (side, side), scale)[mask] / cv2.GaussianBlur(cover, (side, side), scale)[mask]
        for scale, side in ((FINE, 5), (BROAD, 13))
    )
    detail = abs(light - fine)
    contrast = np.arcsinh(detail / FAINT) / 3.3
    return {
        "pattern": table(contrast, saturation, weights, 4, 3),
        "grain": np.array([math.log((weights @ detail + FAINT / 6) / (weights @ abs(fine - broad) + FAINT / 6))]),
    }


def _layout(light: np.ndarray, chroma: np.ndarray, weights: np.ndarray, x: np.ndarray, y: np.ndarray) -> Parts:
    """Where the colours lie: their moments against x, y and the products of those."""
    basis = np.array([x, y, x * x, x * y, y * y]) * weights
    colours = basis @ (chroma - weights @ chroma)
    return {"layout": np.concatenate([basis @ (light - weights @ light) * 0.4, colours.real, colours.imag])}
