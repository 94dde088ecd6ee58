"""Estimate by how many pixels depth is shifted from colour, by matching depth edges to colour edges.

`kinect_ros2` ships one Kinect's calibration for all of them, and units differ by ten pixels and more.
"""

import math

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

MAX_SHIFT_PIXELS = 28  # in each direction
MIN_RELATIVE_JUMP = 0.015  # the smallest depth step that is an edge, as a share of the depth
MAX_SHADOW_PIXELS = 20  # the width of missing depth that may lie between an edge's two sides
MAX_EDGE_POINTS = 700  # along rows, and again along columns
MIN_EDGE_POINTS = 40
MAX_GRADIENT = 70  # 3×3 Sobel responses are clipped here, so that print does not outweigh outlines
EDGE_SIGMA_PIXELS = 1.5  # how far depth edges stray from the true outline
BACKGROUND_SIGMA_PIXELS = 6.0  # a shift is scored against the average of the shifts this near to it
MIN_PEAK_RATIO = 1.25  # a new shift must score this many times the current shift, and the second peak
PEAK_RADIUS_PIXELS = 6  # the second peak is looked for outside this
MAX_MOTION_PIXELS = 4.0  # between two frames, for the camera to count as still
MOTION_STRIDE_PIXELS = 4  # motion is measured on a subsampled image
UPDATE_INTERVAL_FRAMES = 15  # twice a second at 30 Hz
SCORE_DECAY = 0.9  # the share of the accumulated scores that each update keeps


class EdgeAlignment:
    """Accumulates a score for each possible shift over frames, and changes `shift` only for a clear winner."""

    def __init__(self) -> None:
        self.shift = (0, 0)  # pixels to move depth by, right and down
        self._scores = np.zeros((2 * MAX_SHIFT_PIXELS + 1,) * 2, np.float32)
        self._wait = 0
        self._previous: np.ndarray | None = None
        self._provisional = False

    def update(self, colour: np.ndarray, depth: np.ndarray, applied: tuple[int, int] = (0, 0)) -> bool:
        """Take in a frame whose depth is already shifted by `applied`. Returns whether `shift` has changed."""
        previous, self._previous = self._previous, colour
        self._wait -= 1
        if min(depth.shape) <= 2 * MAX_SHIFT_PIXELS or (self._wait > 0 and not self._provisional):
            return False
        # Colour and depth are not taken at one instant, so a turning camera adds a false shift.
        # One frame cannot show motion, so the first frame's result is provisional until the second arrives.
        was_provisional, self._provisional = self._provisional, previous is None
        if previous is not None and _motion(previous, colour) > MAX_MOTION_PIXELS:
            if was_provisional:
                self.shift, self._scores[:] = (0, 0), 0
            self._wait = UPDATE_INTERVAL_FRAMES // 4
            return was_provisional
        self._wait = UPDATE_INTERVAL_FRAMES
        across = _agreement(_gradient(colour, 1, 0), depth, applied)
        down = _agreement(_gradient(colour, 0, 1).T, depth.T, applied[::-1]).T
        self._scores = SCORE_DECAY * self._scores + across + down
        scores = cv2.GaussianBlur(self._scores, (0, 0), EDGE_SIGMA_PIXELS) - cv2.GaussianBlur(
            self._scores, (0, 0), BACKGROUND_SIGMA_PIXELS
        )
        _, best, _, (x, y) = cv2.minMaxLoc(scores)
        current = scores[self.shift[1] + MAX_SHIFT_PIXELS, self.shift[0] + MAX_SHIFT_PIXELS]
        second_peak = cv2.circle(scores, (x, y), PEAK_RADIUS_PIXELS, (0,), -1).max()
        if best <= MIN_PEAK_RATIO * max(current, second_peak):
            return False
        self.shift = x - MAX_SHIFT_PIXELS, y - MAX_SHIFT_PIXELS
        return True


def _motion(before: np.ndarray, after: np.ndarray) -> float:
    """How far the image has moved, in pixels."""
    if before.shape != after.shape:
        return np.inf
    small = (image[::MOTION_STRIDE_PIXELS, ::MOTION_STRIDE_PIXELS, 1].astype(np.float32) for image in (before, after))
    return MOTION_STRIDE_PIXELS * math.hypot(*cv2.phaseCorrelate(*small)[0])


def _gradient(colour: np.ndarray, dx: int, dy: int) -> np.ndarray:
    blue, green, red = cv2.split(cv2.convertScaleAbs(cv2.Sobel(colour, cv2.CV_16S, dx, dy)))
    return np.minimum(cv2.max(cv2.max(blue, green), red), MAX_GRADIENT)


def _agreement(gradient: np.ndarray, depth: np.ndarray, shift: tuple[int, ...]) -> np.ndarray:
    """For each shift, the colour gradient under the points where depth jumps along a row."""
    rows, columns = np.nonzero(depth > 0)
    z = depth[rows, columns]
    gaps, rises = np.diff(columns), np.diff(z)
    # Across a gap a slanted surface rises too, but by far less than a jump for each pixel.
    jumps = np.flatnonzero(
        (gaps > 0) & (gaps <= MAX_SHADOW_PIXELS) & (np.abs(rises) > MIN_RELATIVE_JUMP * z[1:] * (1 + gaps / 8))
    )
    nearer = jumps + (rises[jumps] < 0)
    top, left = rows[nearer] - shift[1] - MAX_SHIFT_PIXELS, columns[nearer] - shift[0] - MAX_SHIFT_PIXELS
    side = 2 * MAX_SHIFT_PIXELS + 1
    inside = np.flatnonzero((top >= 0) & (left >= 0) & (top <= depth.shape[0] - side) & (left <= depth.shape[1] - side))
    if len(inside) < MIN_EDGE_POINTS:
        return np.zeros((side, side), np.float32)
    chosen = inside[:: len(inside) // MAX_EDGE_POINTS + 1]
    windows = sliding_window_view(np.ascontiguousarray(gradient), (side, side))
    return windows[top[chosen], left[chosen]].sum(axis=0, dtype=np.float32)
