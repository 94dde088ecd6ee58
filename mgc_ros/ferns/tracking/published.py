"""The fern paper's tracker (§2.1), for `--method published`: detect in every image, and learn from the detection."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from mgc_ros.ferns.tracking.association.associator import Assignment
from mgc_ros.ferns.tracking.association.pairing import best_pairs
from mgc_ros.ferns.tracking.boxes import centred, overlap
from mgc_ros.ferns.tracking.pyramid import Pyramid
from mgc_ros.ferns.tracking.settings import TargetSettings, TrackerSettings
from mgc_ros.ferns.tracking.single_target.detector import FernDetector, ScanSchedule
from mgc_ros.identity.model import probability_of
from mgc_ros.records.scene import Scene
from mgc_ros.records.tracks import Observation

SCALES = (1.0, 1 / 1.1, 1.1)
MAX_SCALE_RATIO = 2.5  # how many times larger or smaller than the first box the target may become
INITIAL_POSITIVES, INITIAL_SCANS = 50, 4
POSITIVES_PER_UPDATE = 5
HARD_NEGATIVES = 20
MIN_FOUND_SCORE = 0.4  # the classifier's threshold β
MIN_LEARNING_SCORE = 0.8  # it learns only from detections above this, or it would drift
CONFIDENCE_SLOPE = 3.0  # of the confidence against the score
MIN_SEGMENT_IOU = 0.3  # of a detection with its segment
MAX_MISSING_TRACKS = 8  # each costs a scan of the whole image in every frame


class PublishedTracker:
    """Ferns on grey values and nothing else: no motion model and no other cue."""

    def __init__(self, image: Pyramid, box: np.ndarray, settings: TargetSettings) -> None:
        self.box = box
        self._detector = FernDetector(box, settings.tracker_ferns, np.random.default_rng(settings.seed))
        self._detector.learn_target(image, box, INITIAL_POSITIVES)
        self._schedule, self._first_width, self._lost = ScanSchedule(self._detector), box[2], False
        for _ in range(INITIAL_SCANS):
            self._detector.learn_background(self._schedule.scan(image, box), box, HARD_NEGATIVES)

    def update(self, image: Pyramid) -> tuple[bool, float]:
        """Whether the target was found, at `box`, and the confidence."""
        if self._lost:
            scans = [self._schedule.scan(image, self.box)]
        else:
            scans = [self._detector.scan(image, self.box * (1, 1, scale, scale)) for scale in SCALES]
        best = max(scans, key=lambda scan: scan.scores.max())
        corners, (score,) = best.peaks(1)
        box = best.boxes(corners)[0]
        self._lost = bool(
            score < MIN_FOUND_SCORE or not 1 / MAX_SCALE_RATIO < box[2] / self._first_width < MAX_SCALE_RATIO
        )
        if not self._lost:
            self.box = box
            if score > MIN_LEARNING_SCORE:
                self._detector.learn_target(image, box, POSITIVES_PER_UPDATE)
                for scan in scans:
                    self._detector.learn_background(scan, box, HARD_NEGATIVES)
        return not self._lost, probability_of(CONFIDENCE_SLOPE * (score - MIN_LEARNING_SCORE)) * (not self._lost)


class PublishedAssociator:
    """One of the paper's trackers for each object, started from its first segment."""

    def __init__(self, settings: TrackerSettings, ids: Iterator[int]) -> None:
        self._settings, self._ids = settings, ids
        self._trackers: dict[int, PublishedTracker] = {}
        self._last_seen: dict[int, float] = {}

    @property
    def alive(self) -> Collection[int]:
        return self._trackers.keys()

    def assign(
        self, scene: Scene, observations: Sequence[Observation], patches: np.ndarray, seconds: float
    ) -> list[Assignment]:
        """Give each segment to the tracker whose detection overlaps it, or else to a new one."""
        image = Pyramid(scene.frame.colour)
        boxes = np.array([centred(o.segment.box) for o in observations]).reshape(-1, 4)
        results = {id: tracker.update(image) for id, tracker in self._trackers.items()}
        found = [id for id, (is_found, _) in results.items() if is_found]
        overlaps = overlap(boxes[:, None], np.array([self._trackers[id].box for id in found]).reshape(-1, 4))
        owners = {row: found[column] for row, column in best_pairs(overlaps - MIN_SEGMENT_IOU)}
        assignments = [
            Assignment(owners[row], results[owners[row]][1]) if row in owners else Assignment(next(self._ids))
            for row in range(len(boxes))
        ]
        for assignment, box in zip(assignments, boxes, strict=True):
            self._last_seen[assignment.id] = seconds
            if assignment.id not in self._trackers:
                self._trackers[assignment.id] = PublishedTracker(image, box, self._settings)
        missing = sorted(
            (id for id, last in self._last_seen.items() if last < seconds), key=self._last_seen.__getitem__
        )
        for rank, id in enumerate(reversed(missing)):
            if rank >= MAX_MISSING_TRACKS or seconds - self._last_seen[id] > self._settings.forget_after:
                del self._trackers[id], self._last_seen[id]
        return assignments
