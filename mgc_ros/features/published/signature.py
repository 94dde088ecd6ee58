"""The thesis's signature (§4.4.1): VFH, an RGB histogram and PHOG, 1,040 bins."""

import math

import numpy as np

from mgc_ros.features.histograms import turn
from mgc_ros.features.published.vfh import VFH_BINS, vfh
from mgc_ros.features.surface import surface_of
from mgc_ros.records.scene import Crop
from mgc_ros.support.jit import kernel

RGB_LEVELS = 64  # of each channel in the RGB histogram
DIRECTIONS = 36
PYRAMID_CELLS = 1 + 4  # the whole box, then its quarters
MAX_POINTS = 4000  # more only repeat what the sensor has already smoothed
SIZES = {"vfh": VFH_BINS, "rgb": 3 * RGB_LEVELS, "phog": 3 * PYRAMID_CELLS * DIRECTIONS}


def published_signature(crop: Crop) -> np.ndarray:
    """Each block sums to 1, or to 0 where the crop has nothing for it. The crop must be cut to its mask's box."""
    blocks = vfh(*surface_of(crop, MAX_POINTS)), rgb_histogram(crop.colour, crop.mask), phog(crop.colour, crop.mask)
    return np.concatenate([block.ravel() / (block.sum() or 1) for block in blocks], dtype=np.float32)


@kernel()
def rgb_histogram(colour: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Counts, (3, RGB_LEVELS): red, green, blue."""
    counts = np.zeros((3, RGB_LEVELS))
    for v in range(mask.shape[0]):
        for u in range(mask.shape[1]):
            if mask[v, u]:
                for channel in range(3):
                    counts[2 - channel, colour[v, u, channel] // (256 // RGB_LEVELS)] += 1
    return counts


@kernel()
def phog(colour: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The pyramid histogram of oriented gradients, (3, PYRAMID_CELLS, DIRECTIONS).

    The channels are red, green and blue. The cells are the whole box, then its quarters by rows. The directions run
    from +x towards +y.
    """
    height, width = mask.shape
    strength = np.zeros((3, PYRAMID_CELLS, DIRECTIONS))
    for v in range(1, height - 1):
        for u in range(1, width - 1):
            if mask[v, u]:
                quarter = 1 + 2 * (2 * v >= height) + (2 * u >= width)
                for channel in range(3):
                    dx = float(colour[v, u + 1, channel]) - float(colour[v, u - 1, channel])
                    dy = float(colour[v + 1, u, channel]) - float(colour[v - 1, u, channel])
                    direction = int(turn(dx, dy) * DIRECTIONS + 0.5) % DIRECTIONS
                    magnitude = math.sqrt(dx * dx + dy * dy)
                    strength[2 - channel, 0, direction] += magnitude
                    strength[2 - channel, quarter, direction] += magnitude
    return strength
