"""Coarse colour histograms, which tell a held thing from the arm that holds it."""

import cv2
import numpy as np

HUES, SHADES = 16, 4  # bins along each axis of chromaticity, and of brightness
SHADE_BLUR = np.eye(SHADES) + 0.3 * (np.eye(SHADES, k=1) + np.eye(SHADES, k=-1))
DARK = 12.0  # grey levels added to each channel, so that noise in black gives it no colour


def colour_bins(colour: np.ndarray) -> np.ndarray:
    """The bin of each BGR colour in (..., 3). Shading changes only its brightness, which is binned coarsely."""
    blue, green, red = (np.log2(colour[..., channel] + np.float32(DARK)) for channel in range(3))
    first, second = (np.clip((other - green) * 5 + HUES / 2, 0, HUES - 1).astype(int) for other in (blue, red))
    shade = np.clip(np.maximum(np.maximum(blue, green), red) - 4.5, 0, SHADES - 1).astype(int)
    return (first * HUES + second) * SHADES + shade


def histogram(bins: np.ndarray) -> np.ndarray:
    """The share of each bin, smoothed to allow for other light."""
    counts = np.bincount(bins.ravel(), minlength=HUES * HUES * SHADES).astype(np.float32).reshape(HUES, HUES, SHADES)
    smooth = cv2.GaussianBlur(counts, (3, 3), 0) @ SHADE_BLUR
    return smooth.ravel() / max(smooth.sum(), 1e-9)


def overlap(first: np.ndarray, second: np.ndarray) -> float:
    """From 0 for histograms with no colour in common, to 1 for equal ones."""
    return float(np.minimum(first, second).sum())
