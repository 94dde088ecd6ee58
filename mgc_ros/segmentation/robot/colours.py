"""Coarse colour histograms, which tell a held thing from the arm that holds it."""

import cv2
import numpy as np

HUES, SHADES = 16, 4  # bins along each axis of chromaticity, and of brightness
SHADE_BLUR = np.eye(SHADES) + 0.3 * (np.eye(SHADES, k=1) + np.eye(SHADES, k=-1))
DARK = 12.0  # grey levels added to each channel, so that noise in black gives it no colour
LOGS = np.log2(np.arange(256, dtype=np.float32) + np.float32(DARK))  # of each grey level
HUE_BINS = np.clip((LOGS[:, None] - LOGS) * 5 + HUES / 2, 0, HUES - 1).astype(np.int16)  # by blue or red, and green
SHADE_BINS = np.clip(LOGS - 4.5, 0, SHADES - 1).astype(np.int16)  # by the brightest channel


def colour_bins(colour: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The bin of each masked pixel of a BGR image. Shading changes only its brightness, which is binned coarsely."""
    blue, green, red = colour.reshape(-1, 3).compress(mask.ravel(), axis=0).T.astype(int, order="C")
    hue = HUE_BINS.take(256 * blue + green) * HUES + HUE_BINS.take(256 * red + green)
    return hue * SHADES + SHADE_BINS.take(np.maximum(np.maximum(blue, green), red))


def histogram(bins: np.ndarray) -> np.ndarray:
    """The share of each bin, smoothed to allow for other light."""
    counts = np.bincount(bins.ravel(), minlength=HUES * HUES * SHADES).astype(np.float32).reshape(HUES, HUES, SHADES)
    smooth = cv2.GaussianBlur(counts, (3, 3), 0) @ SHADE_BLUR
    return smooth.ravel() / max(smooth.sum(), 1e-9)


def overlap(first: np.ndarray, second: np.ndarray) -> float:
    """From 0 for histograms with no colour in common, to 1 for equal ones."""
    return float(np.minimum(first, second).sum())
