"""Find by how many pixels depth is off from colour, by laying its edges on colour's.

`kinect_ros2` ships one Kinect's calibration for all of them, and units differ by ten pixels and more.
"""

import math

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

REACH = 28  # pixels, each way
JUMP = 0.015  # the least step that is an edge, as a share of the depth
SHADOW = 20  # pixels of missing depth that may lie between an edge's two sides
EDGE_POINTS = 700  # in each direction
FEWEST_POINTS = 40
STRONG_GRADIENT = 70  # of a 3×3 Sobel filter; a stronger one counts no more, so that print does not outvote outlines
RAGGEDNESS = 1.5  # pixels by which depth edges stray
SURROUNDINGS = 6.0  # pixels; an edge counts by how much it stands out from these
CLEAR_LEAD = 1.25  # how much better than any rival a shift must score
RIVAL_DISTANCE = 6  # pixels
STILL = 4.0  # pixels a frame
THINNING = 4
EVERY = 15  # frames between looks
KEPT = 0.9  # the share of the evidence that survives each look


class EdgeAlignment:
    """Gathers evidence over frames, and moves `shift` only when that is clear."""

    def __init__(self) -> None:
        self.shift = (0, 0)  # pixels to move depth by, right and down
        self._scores = np.zeros((2 * REACH + 1,) * 2, np.float32)
        self._wait = 0
        self._previous: np.ndarray | None = None
        self._provisional = False

    def look(self, colour: np.ndarray, depth: np.ndarray, applied: tuple[int, int] = (0, 0)) -> bool:
        """`applied` is what `depth` has been moved by already. Says whether `shift` has changed."""
        previous, self._previous = self._previous, colour
        self._wait -= 1
        if min(depth.shape) <= 2 * REACH or (self._wait > 0 and not self._provisional):
            return False
        # Colour and depth are not taken at one instant, so a turning camera adds a shift that is not the unit's.
        # The very first frame cannot show that: it is believed until the second does.
        doubted, self._provisional = self._provisional, previous is None
        if previous is not None and _motion(previous, colour) > STILL:
            if doubted:
                self.shift, self._scores[:] = (0, 0), 0
            self._wait = EVERY // 4
            return doubted
        self._wait = EVERY
        across = _agreement(_gradient(colour, 1, 0), depth, applied)
        down = _agreement(_gradient(colour, 0, 1).T, depth.T, applied[::-1]).T
        self._scores = KEPT * self._scores + across + down
        scores = cv2.GaussianBlur(self._scores, (0, 0), RAGGEDNESS) - cv2.GaussianBlur(
            self._scores, (0, 0), SURROUNDINGS
        )
        _, best, _, (x, y) = cv2.minMaxLoc(scores)
        present = scores[self.shift[1] + REACH, self.shift[0] + REACH]
        rival = cv2.circle(scores, (x, y), RIVAL_DISTANCE, (0,), -1).max()
        if best <= CLEAR_LEAD * max(present, rival):
            return False
        self.shift = x - REACH, y - REACH
        return True


def _motion(before: np.ndarray, after: np.ndarray) -> float:
    """Pixels."""
    if before.shape != after.shape:
        return np.inf
    small = (image[::THINNING, ::THINNING, 1].astype(np.float32) for image in (before, after))
    return THINNING * math.hypot(*cv2.phaseCorrelate(*small)[0])


def _gradient(colour: np.ndarray, dx: int, dy: int) -> np.ndarray:
    blue, green, red = cv2.split(cv2.convertScaleAbs(cv2.Sobel(colour, cv2.CV_16S, dx, dy)))
    return np.minimum(cv2.max(cv2.max(blue, green), red), STRONG_GRADIENT)


def _agreement(gradient: np.ndarray, depth: np.ndarray, shift: tuple[int, ...]) -> np.ndarray:
    """For each shift, the colour gradient under the points where depth jumps along a row."""
    rows, columns = np.nonzero(depth > 0)
    z = depth[rows, columns]
    gaps, rises = np.diff(columns), np.diff(z)
    # Across a gap a slanted surface rises too, but by far less than a jump for each pixel.
    jumps = np.flatnonzero((gaps > 0) & (gaps <= SHADOW) & (np.abs(rises) > JUMP * z[1:] * (1 + gaps / 8)))
    nearer = jumps + (rises[jumps] < 0)
    top, left = rows[nearer] - shift[1] - REACH, columns[nearer] - shift[0] - REACH
    side = 2 * REACH + 1
    inside = np.flatnonzero((top >= 0) & (left >= 0) & (top <= depth.shape[0] - side) & (left <= depth.shape[1] - side))
    if len(inside) < FEWEST_POINTS:
        return np.zeros((side, side), np.float32)
    chosen = inside[:: len(inside) // EDGE_POINTS + 1]
    windows = sliding_window_view(np.ascontiguousarray(gradient), (side, side))
    return windows[top[chosen], left[chosen]].sum(axis=0, dtype=np.float32)
