"""Use the surface under an object as a white reference, and show the object as it would look under another light."""

import math
from dataclasses import replace

import cv2
import numpy as np

from mgc_ros.records.scene import Crop

SAMPLES_PER_SIDE, MIN_SAMPLES = 24, 12
# Limits on the logarithms of the gains. Beyond them it is another surface, not another light.
MAX_EXPOSURE, MAX_WARMTH, MAX_GREENNESS = 0.8, 0.5, 0.1
MIN_CHANGE = 0.05  # a smaller one hardly moves a signature; exposure moves it a third as much as a cast


def surface_colour(crop: Crop) -> np.ndarray | None:
    """The median BGR of what surrounds the object's lower half, or None if the crop shows too little of it."""
    step = 1 + max(crop.mask.shape) // SAMPLES_PER_SIDE
    lower = np.s_[len(crop.mask) // 2 :: step, ::step]
    pixels = crop.colour[lower][~crop.mask[lower]]
    return np.median(pixels, axis=0) + 1 if len(pixels) >= MIN_SAMPLES else None


def gains_between(seen: np.ndarray | None, wanted: np.ndarray | None) -> np.ndarray | None:
    """The BGR factors that turn one surface colour into another; None unless a change of lamp would explain them."""
    if seen is None or wanted is None:
        return None
    blue, green, red = np.log(wanted / seen)
    exposure, warmth, greenness = (blue + green + red) / 3, (red - blue) / 2, (2 * green - blue - red) / 3
    plausible = abs(exposure) < MAX_EXPOSURE and abs(warmth) < MAX_WARMTH and abs(greenness) < MAX_GREENNESS
    return wanted / seen if plausible and math.hypot(exposure / 3, warmth, greenness) > MIN_CHANGE else None


def relit(crop: Crop, gains: np.ndarray) -> Crop:
    return replace(crop, colour=cv2.transform(crop.colour, np.diag(gains)))
