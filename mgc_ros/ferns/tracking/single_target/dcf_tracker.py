"""The default tracker of one target: correlation from frame to frame, and ferns to judge it and to find it again."""

from dataclasses import dataclass

import numpy as np

from mgc_ros.ferns.tracking.boxes import overlap, share_inside, within_limits
from mgc_ros.ferns.tracking.pyramid import Pyramid
from mgc_ros.ferns.tracking.settings import TargetSettings
from mgc_ros.ferns.tracking.single_target.correlation import CorrelationFilter, Match
from mgc_ros.ferns.tracking.single_target.detector import FernDetector, Scan
from mgc_ros.ferns.tracking.single_target.scale import ScaleFilter
from mgc_ros.ferns.tracking.single_target.scan_schedule import Sweep

# A quality is a mix of the filter's and the ferns' scores, each as a share of what is usual for this target.
LOST, FOUND, SURE = 0.33, 0.55, 0.65
FAMILIAR = 0.33  # the least lasting quality of a sure frame
CAUTION = 0.3  # the weight of a lower lasting quality; the filter alone would soon be content with an occluder
FERN_WEIGHT = 0.25
BEST_SHARE = 1.2
USUAL_RATES = np.array([0.03, 0.01, 0.01])  # of the filter's peak, the lasting filter's, and the ferns' score
LEAST_USUAL = np.array([0.15, 0.15, 0.7])  # or mere background would come to look usual
FIRST_SHARE = 0.8  # of the scores on the picture that was learned from, which no later one reaches

IN_VIEW, WHOLLY_IN_VIEW = 0.4, 0.85  # shares of the box
ELSEWHERE, SAME_PLACE = 0.1, 0.7  # overlaps of a detection with the followed box
BETTER, BETTER_ELSEWHERE = 1.3, 1.5  # how far a detection must outdo a box that is not lost
RESIZE_COST, MOVE_COST = 0.2, 0.03  # more quality asked of a detection: per log of its change of size; if elsewhere
PROMISING = 0.33  # the share of a usual peak from which a detection is worth fitting to size

FIRST_SAMPLES, FIRST_SCANS = 40, 3
SAMPLES, HARD_NEGATIVES = 3, 12
MEMORY = 1000  # samples in the ferns' counts
SCAN_PERIOD = 3  # frames between scans, while it is sure
DETECTIONS = 2  # examined in each scan


@dataclass(frozen=True, eq=False)
class Candidate:
    """A place where the target may be."""

    match: Match
    scores: np.ndarray  # the filter's peak, the lasting filter's, and the ferns' score
    quality: float  # by the filter and the ferns, mainly
    lasting_quality: float  # by the lasting filter and the ferns


class Follower:
    def __init__(self, image: Pyramid, box: np.ndarray, settings: TargetSettings) -> None:
        self.box = box
        self._filter, self._scale = CorrelationFilter(image, box), ScaleFilter(image, box)
        rng = np.random.default_rng(settings.seed)
        self._detector = FernDetector(box, settings.tracker_ferns, rng, colour=True, memory=MEMORY)
        self._sweep = Sweep(self._detector)
        self._detector.learn_target(image, box, FIRST_SAMPLES)
        for _ in range(FIRST_SCANS):
            self._detector.learn_background(self._sweep.scan(image, box), box, HARD_NEGATIVES)
        self._usual = np.maximum(FIRST_SHARE * self._scores(image, self._filter.find(image, box)), LEAST_USUAL)
        self._lost, self._frames = False, 0

    def update(self, image: Pyramid) -> tuple[bool, float]:
        """Whether the target was found, at `box`, and the confidence."""
        self._frames += 1
        best = self._judge(image, self._filter.find(image, self.box))
        quality, scan = best.quality, None
        self._lost = quality < (FOUND if self._lost else LOST)
        if quality < SURE or self._frames % SCAN_PERIOD == 0:
            scan = self._sweep.scan(image, self.box)
            if detection := self._detect(image, scan, best):
                best, quality, self._lost = detection, max(detection.quality, detection.lasting_quality), False
                self._filter.recall()
        if not self._lost:
            self._accept(image, best, quality, scan)
        return not self._lost, float(np.interp(quality, (0, SURE, 1), (0, 0.5, 1)))

    def _scores(self, image: Pyramid, match: Match) -> np.ndarray:
        return np.array([match.peak, match.lasting_peak, self._detector.score(image, match.box)])

    def _judge(self, image: Pyramid, match: Match) -> Candidate:
        scores = self._scores(image, match)
        shares = np.clip(scores / self._usual, 0, BEST_SHARE) * (share_inside(match.box, image.shape) > IN_VIEW)
        quality, lasting_quality = (1 - FERN_WEIGHT) * shares[:2] + FERN_WEIGHT * shares[2]
        quality += CAUTION * min(lasting_quality - quality, 0)
        return Candidate(match, scores, quality, lasting_quality)

    def _detect(self, image: Pyramid, scan: Scan, followed: Candidate) -> Candidate | None:
        """The first of the ferns' detections that the filters confirm, and prefer to the followed box."""
        corners, scores = scan.peaks(DETECTIONS)
        for box, score in zip(scan.boxes(corners), scores, strict=True):
            shared = overlap(box, followed.match.box)
            # A target that is plainly still in its place is not left for a twin.
            settled = min(followed.quality, followed.lasting_quality) > FOUND and not ELSEWHERE < shared < SAME_PLACE
            if settled or score < (0 if self._lost else followed.scores[2] / 2):
                continue
            match = self._filter.find(image, box, lasting=True)
            if max(match.peak / self._usual[0], match.lasting_peak / self._usual[1]) < PROMISING:
                continue
            fitted = within_limits(self._scale.resized(image, match.box), image.shape)
            rival = self._judge(image, self._filter.find(image, fitted, lasting=True))
            margin = BETTER if shared > ELSEWHERE else BETTER_ELSEWHERE
            needed = FOUND + RESIZE_COST * abs(np.log(fitted[2] / self.box[2])) + MOVE_COST * (shared < ELSEWHERE)
            outdoes = rival.lasting_quality > needed and rival.match.lasting_peak > margin * followed.match.lasting_peak
            if outdoes or (self._lost and max(rival.quality, rival.lasting_quality) > needed):
                return rival
        return None

    def _accept(self, image: Pyramid, best: Candidate, quality: float, scan: Scan | None) -> None:
        """Move the box, and learn. Only a sure frame reaches the ferns and the lasting filter."""
        whole = share_inside(best.match.box, image.shape) > WHOLLY_IN_VIEW
        # A turning or half-covered target seems to shrink, so its size changes only as far as the match is good.
        trust = min(quality, 1.0) ** 2 * whole
        self.box = within_limits(self._scale.resized(image, best.match.box, trust, learn=whole), image.shape)
        if whole or quality > SURE:
            self._filter.learn(best.match)
        sure = whole and quality > SURE and best.lasting_quality > FAMILIAR
        rates = np.maximum(USUAL_RATES, 1 / (self._frames + 4)) * (1, sure, sure)
        self._usual += rates * (np.maximum(best.scores, LEAST_USUAL) - self._usual)
        if sure:
            self._filter.keep()
        if sure and scan:
            self._detector.learn_target(image, self.box, SAMPLES)
            self._detector.learn_background(scan, self.box, HARD_NEGATIVES)
