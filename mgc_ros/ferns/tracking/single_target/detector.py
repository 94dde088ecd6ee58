"""A sliding-window detector of one target, with ferns that learn online, and the schedule of its scans."""

from dataclasses import dataclass

import cv2
import numpy as np

from mgc_ros.ferns.tracking.boxes import overlap, within_limits
from mgc_ros.ferns.tracking.online_ferns import Ferns, LeafCounts, at_leaves, log_ratio
from mgc_ros.ferns.tracking.pyramid import Pyramid, grid_for

WINDOW_AREA = 256  # pixels that the target is shrunk to
GREY = ((0, 0),)
GREY_AND_COLOUR = ((0, 0), (0, 0), (0, 0), (0, 0), (1, 1), (2, 2))
JITTER_SIGMAS = np.array([0.03, 0.03, 0.05, 0.05, 0.08])  # of a training sample: x, y, width, height as shares; radians
MAX_NEGATIVE_IOU = 0.25  # a window that overlaps the target less than this is a negative
NOISE_GREY_LEVELS = 2
RANDOM_NEGATIVES = 60
MAX_WINDOWS_PER_SIDE = 160  # along each side of one scan
# Multiples of the last known size, the likelier ones more often. Their count is odd, so that each is tried
# both round the box and elsewhere.
SCAN_SCALES = (1.0, 1.25, 0.8, 1.0, 1.56, 0.64, 1.0, 1.25, 0.8, 1.0, 2.0, 0.5, 1.0, 2.6, 0.4)
R2_SEQUENCE_STEP = np.array([0.7548776662, 0.5698402910])  # multiples of these, modulo 1, cover a square evenly


@dataclass(frozen=True, eq=False)
class Scan:
    """The scores of all windows of one size in a region of an image."""

    planes: np.ndarray
    scores: np.ndarray
    first: np.ndarray  # the box of the window at row 0, column 0
    step: np.ndarray  # image pixels from one window to the next, in x and y

    def boxes(self, corners: np.ndarray) -> np.ndarray:
        boxes = np.tile(self.first, (len(corners), 1))
        boxes[:, :2] += corners * self.step
        return boxes

    def peaks(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The corners (x, y) and scores of the best local maxima, best first."""
        places = np.flatnonzero(self.scores >= cv2.dilate(self.scores, np.ones((7, 7), np.uint8)))
        rows, columns = np.divmod(places, self.scores.shape[1])
        scores = self.scores[rows, columns]
        best = np.argsort(-scores, kind="stable")[:count]
        return np.column_stack([columns[best], rows[best]]), scores[best]


class FernDetector:
    """Scores are mean log-likelihood ratios of target to background: above 0 the ferns vote for the target."""

    def __init__(
        self, box: np.ndarray, count: int, rng: np.random.Generator, colour: bool = False, memory: float = np.inf
    ) -> None:
        self._rng = rng
        self._ferns = Ferns(
            rng, count, grid_for(box, WINDOW_AREA, 6), *((GREY_AND_COLOUR, NOISE_GREY_LEVELS) if colour else (GREY, 0))
        )
        self._target, self._background = LeafCounts(count, memory), LeafCounts(count, 10 * memory)
        self._weights = log_ratio(self._target.shares, self._background.shares)

    @property
    def window(self) -> tuple[int, int]:
        return self._ferns.window

    def score(self, image: Pyramid, box: np.ndarray) -> float:
        leaves = self._ferns.leaves_of_stack(_planes(_smooth(image, box, self.window)))
        return float(at_leaves(self._weights, leaves).sum())

    def scan(self, image: Pyramid, box: np.ndarray) -> Scan:
        """Score the windows of the box's size: all over the image or, if those are too many, round the box."""
        size, full = within_limits(box, image.shape)[2:], np.array(image.shape[::-1])
        step = size / self.window
        sides = np.minimum(full, MAX_WINDOWS_PER_SIDE * step)
        centre, places = np.clip(box[:2], sides / 2, full - sides / 2), np.ceil(sides / step)
        width, height = (places + self.window - 1).astype(int).tolist()
        planes = _planes(_smooth(image, np.array([*centre, *(step * (width, height))]), (width, height)))
        first = np.array([*(centre - (places - 1) / 2 * step), *size])
        return Scan(planes, self._ferns.scan(planes, self._weights), first, step)

    def learn_target(self, image: Pyramid, box: np.ndarray, samples: int) -> None:
        """Count the box, slightly shifted, stretched and turned, as the target."""
        noise = self._rng.normal(size=(samples, 5)) * JITTER_SIGMAS
        boxes = box + noise[:, :4] * np.tile(box[2:], 2)
        stack = np.vstack([_smooth(image, b, self.window, a) for b, a in zip(boxes, noise[:, 4], strict=True)])
        self._target.add(self._ferns.leaves_of_stack(_planes(stack)))
        self._weights = log_ratio(self._target.shares, self._background.shares)

    def learn_background(self, scan: Scan, box: np.ndarray, hard: int = 0) -> None:
        """Count random windows away from the box as background, and the `hard` ones that look most like the target."""
        corners = self._rng.integers(scan.scores.shape[::-1], size=(RANDOM_NEGATIVES, 2))
        if hard:
            corners = np.vstack([corners, scan.peaks(hard)[0]])
        corners = corners[overlap(scan.boxes(corners), box) < MAX_NEGATIVE_IOU]
        self._background.add(self._ferns.leaves(scan.planes, corners))
        self._weights = log_ratio(self._target.shares, self._background.shares)


def _smooth(image: Pyramid, box: np.ndarray, size: tuple[int, int], angle: float = 0.0) -> np.ndarray:
    """Sampled at twice the size and averaged: a comparison of two single pixels is otherwise mostly noise."""
    return cv2.resize(image.sample(box, (2 * size[0], 2 * size[1]), angle), size, interpolation=cv2.INTER_AREA)


def _planes(colour: np.ndarray) -> np.ndarray:
    return np.array(cv2.split(cv2.cvtColor(colour, cv2.COLOR_BGR2YCrCb)))


class ScanSchedule:
    """Chooses the region and the scale of each scan, so that no single frame costs much."""

    def __init__(self, detector: FernDetector) -> None:
        self._detector, self._count = detector, 0

    def scan(self, image: Pyramid, box: np.ndarray) -> Scan:
        """Scan at the next scale. If one scan cannot cover the image, alternate between the box and other regions."""
        scale = SCAN_SCALES[self._count % len(SCAN_SCALES)]
        centre = self._count // 2 * R2_SEQUENCE_STEP % 1 * image.shape[::-1] if self._count % 2 else box[:2]
        self._count += 1
        return self._detector.scan(image, np.array([*centre, *(scale * box[2:])]))
