"""The default single-target tracker: a correlation filter follows the box, and ferns verify and re-detect it."""

from dataclasses import dataclass

import numpy as np

from mgc_ros.ferns.tracking.boxes import overlap, share_inside, within_limits
from mgc_ros.ferns.tracking.pyramid import Pyramid
from mgc_ros.ferns.tracking.settings import TargetSettings
from mgc_ros.ferns.tracking.single_target.correlation import CorrelationFilter, FilterResponse
from mgc_ros.ferns.tracking.single_target.detector import FernDetector, Scan, ScanSchedule
from mgc_ros.ferns.tracking.single_target.scale import ScaleFilter

# A quality is a mix of the filter's and the ferns' scores, each divided by its running mean for this target.
LOST_QUALITY, FOUND_QUALITY, CONFIDENT_QUALITY = 0.33, 0.55, 0.65
MIN_LONG_TERM_QUALITY = 0.33  # a frame is confident only if the long-term filter agrees this well
LONG_TERM_WEIGHT = 0.3  # how much a lower long-term quality counts; the short-term filter soon adapts to an occluder
FERN_WEIGHT = 0.25
MAX_RELATIVE_SCORE = 1.2
RUNNING_MEAN_RATES = np.array([0.03, 0.01, 0.01])  # of the filter's peak, the long-term filter's, and the ferns' score
MIN_RUNNING_MEAN = np.array([0.15, 0.15, 0.7])  # without a minimum, the means could sink until background scored well
INITIAL_MEAN_SHARE = 0.8  # the means start below the first image's scores, since the filters were trained on it

MIN_VISIBLE_SHARE, WHOLLY_VISIBLE_SHARE = 0.4, 0.85  # shares of the box
DISJOINT_IOU, SAME_BOX_IOU = 0.1, 0.7  # overlaps of a detection with the followed box
# A detection replaces a box that is not lost only if its long-term peak is this many times higher.
SWITCH_RATIO, DISJOINT_SWITCH_RATIO = 1.3, 1.5
# Extra quality needed by a detection: per unit of log size change, and if it is disjoint from the box.
RESIZE_COST, MOVE_COST = 0.2, 0.03
# A detection whose peak is below this share of the running mean is dropped before scale fitting.
MIN_RELATIVE_PEAK = 0.33

INITIAL_POSITIVES, INITIAL_SCANS = 40, 3
POSITIVES_PER_UPDATE, HARD_NEGATIVES = 3, 12
FERN_MEMORY_SAMPLES = 1000  # samples in the ferns' counts
SCAN_PERIOD_FRAMES = 3  # while the tracker is confident; otherwise it scans every frame
DETECTIONS_PER_SCAN = 2


@dataclass(frozen=True, eq=False)
class Candidate:
    """A box where the target may be, with its scores."""

    match: FilterResponse
    scores: np.ndarray  # the filter's peak, the long-term filter's, and the ferns' score
    quality: float  # by the filter and the ferns, mainly
    long_term_quality: float  # by the long-term filter and the ferns


class DcfTracker:
    def __init__(self, image: Pyramid, box: np.ndarray, settings: TargetSettings) -> None:
        self.box = box
        self._filter, self._scale = CorrelationFilter(image, box), ScaleFilter(image, box)
        rng = np.random.default_rng(settings.seed)
        self._detector = FernDetector(box, settings.tracker_ferns, rng, colour=True, memory=FERN_MEMORY_SAMPLES)
        self._schedule = ScanSchedule(self._detector)
        self._detector.learn_target(image, box, INITIAL_POSITIVES)
        for _ in range(INITIAL_SCANS):
            self._detector.learn_background(self._schedule.scan(image, box), box, HARD_NEGATIVES)
        self._running_mean = np.maximum(
            INITIAL_MEAN_SHARE * self._scores(image, self._filter.find(image, box)), MIN_RUNNING_MEAN
        )
        self._lost, self._frames = False, 0

    def update(self, image: Pyramid) -> tuple[bool, float]:
        """Whether the target was found, at `box`, and the confidence."""
        self._frames += 1
        best = self._rate(image, self._filter.find(image, self.box))
        quality, scan = best.quality, None
        self._lost = quality < (FOUND_QUALITY if self._lost else LOST_QUALITY)
        if quality < CONFIDENT_QUALITY or self._frames % SCAN_PERIOD_FRAMES == 0:
            scan = self._schedule.scan(image, self.box)
            if detection := self._detect(image, scan, best):
                best, quality, self._lost = detection, max(detection.quality, detection.long_term_quality), False
                self._filter.revert_to_long_term()
        if not self._lost:
            self._accept(image, best, quality, scan)
        return not self._lost, float(np.interp(quality, (0, CONFIDENT_QUALITY, 1), (0, 0.5, 1)))

    def _scores(self, image: Pyramid, match: FilterResponse) -> np.ndarray:
        return np.array([match.peak, match.long_term_peak, self._detector.score(image, match.box)])

    def _rate(self, image: Pyramid, match: FilterResponse) -> Candidate:
        scores = self._scores(image, match)
        shares = np.clip(scores / self._running_mean, 0, MAX_RELATIVE_SCORE) * (
            share_inside(match.box, image.shape) > MIN_VISIBLE_SHARE
        )
        quality, long_term_quality = (1 - FERN_WEIGHT) * shares[:2] + FERN_WEIGHT * shares[2]
        quality += LONG_TERM_WEIGHT * min(long_term_quality - quality, 0)
        return Candidate(match, scores, quality, long_term_quality)

    def _detect(self, image: Pyramid, scan: Scan, followed: Candidate) -> Candidate | None:
        """The first of the ferns' detections that the filters confirm, and prefer to the followed box."""
        corners, scores = scan.peaks(DETECTIONS_PER_SCAN)
        for box, score in zip(scan.boxes(corners), scores, strict=True):
            iou = overlap(box, followed.match.box)
            # A target that is still tracked well is not given up for an identical object.
            settled = (
                min(followed.quality, followed.long_term_quality) > FOUND_QUALITY
                and not DISJOINT_IOU < iou < SAME_BOX_IOU
            )
            if settled or score < (0 if self._lost else followed.scores[2] / 2):
                continue
            match = self._filter.find(image, box, long_term=True)
            if (
                max(match.peak / self._running_mean[0], match.long_term_peak / self._running_mean[1])
                < MIN_RELATIVE_PEAK
            ):
                continue
            fitted = within_limits(self._scale.resized(image, match.box), image.shape)
            candidate = self._rate(image, self._filter.find(image, fitted, long_term=True))
            margin = SWITCH_RATIO if iou > DISJOINT_IOU else DISJOINT_SWITCH_RATIO
            needed = (
                FOUND_QUALITY + RESIZE_COST * abs(np.log(fitted[2] / self.box[2])) + MOVE_COST * (iou < DISJOINT_IOU)
            )
            outdoes = (
                candidate.long_term_quality > needed
                and candidate.match.long_term_peak > margin * followed.match.long_term_peak
            )
            if outdoes or (self._lost and max(candidate.quality, candidate.long_term_quality) > needed):
                return candidate
        return None

    def _accept(self, image: Pyramid, best: Candidate, quality: float, scan: Scan | None) -> None:
        """Move the box, and learn. Only a confident frame reaches the ferns and the long-term filter."""
        whole = share_inside(best.match.box, image.shape) > WHOLLY_VISIBLE_SHARE
        # A turning or half-covered target seems to shrink, so its size changes only as far as the match is good.
        trust = min(quality, 1.0) ** 2 * whole
        self.box = within_limits(self._scale.resized(image, best.match.box, trust, learn=whole), image.shape)
        if whole or quality > CONFIDENT_QUALITY:
            self._filter.learn(best.match)
        confident = whole and quality > CONFIDENT_QUALITY and best.long_term_quality > MIN_LONG_TERM_QUALITY
        rates = np.maximum(RUNNING_MEAN_RATES, 1 / (self._frames + 4)) * (1, confident, confident)
        self._running_mean += rates * (np.maximum(best.scores, MIN_RUNNING_MEAN) - self._running_mean)
        if confident:
            self._filter.update_long_term()
        if confident and scan:
            self._detector.learn_target(image, self.box, POSITIVES_PER_UPDATE)
            self._detector.learn_background(scan, self.box, HARD_NEGATIVES)
