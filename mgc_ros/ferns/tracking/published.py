"""The paper's tracker (§2.1): detect with the ferns in every image, and learn from the detection."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
from scipy.special import expit

from mgc_ros.ferns.tracking.association.links import Link, best_pairs
from mgc_ros.ferns.tracking.boxes import centred, overlap
from mgc_ros.ferns.tracking.pyramid import Pyramid
from mgc_ros.ferns.tracking.settings import TargetSettings, TrackerSettings
from mgc_ros.ferns.tracking.single_target.detector import FernDetector
from mgc_ros.ferns.tracking.single_target.scan_schedule import Sweep
from mgc_ros.records.scene import Scene, Segment

SCALES = (1.0, 1 / 1.1, 1.1)
SCALE_RANGE = 2.5  # either way from the first box
FIRST_SAMPLES, FIRST_SCANS = 50, 4
SAMPLES = 5
HARD_NEGATIVES = 20
FOUND = 0.4  # the classifier's threshold β
SURE = 0.8  # it learns only from detections above this, or it would drift
SLOPE = 3.0  # of the confidence against the score
LEAST_OVERLAP = 0.3  # of a detection with its segment
MOST_MISSING = 8  # each costs a scan of the whole image in every frame


class PublishedFollower:
    """Ferns on grey values and nothing else: no motion model and no other cue."""

    def __init__(self, image: Pyramid, box: np.ndarray, settings: TargetSettings) -> None:
        self.box = box
        self._detector = FernDetector(box, settings.tracker_ferns, np.random.default_rng(settings.seed))
        self._detector.learn_target(image, box, FIRST_SAMPLES)
        self._sweep, self._first_width, self._lost = Sweep(self._detector), box[2], False
        for _ in range(FIRST_SCANS):
            self._detector.learn_background(self._sweep.scan(image, box), box, HARD_NEGATIVES)

    def update(self, image: Pyramid) -> tuple[bool, float]:
        """Whether the target was found, at `box`, and the confidence."""
        if self._lost:
            scans = [self._sweep.scan(image, self.box)]
        else:
            scans = [self._detector.scan(image, self.box * (1, 1, scale, scale)) for scale in SCALES]
        best = max(scans, key=lambda scan: scan.scores.max())
        corners, (score,) = best.peaks(1)
        box = best.boxes(corners)[0]
        self._lost = bool(score < FOUND or not 1 / SCALE_RANGE < box[2] / self._first_width < SCALE_RANGE)
        if not self._lost:
            self.box = box
            if score > SURE:
                self._detector.learn_target(image, box, SAMPLES)
                for scan in scans:
                    self._detector.learn_background(scan, box, HARD_NEGATIVES)
        return not self._lost, float(expit(SLOPE * (score - SURE))) * (not self._lost)


class PublishedLinker:
    """One of the paper's trackers for each object, started from its first segment."""

    def __init__(self, settings: TrackerSettings, ids: Iterator[int]) -> None:
        self._settings, self._ids = settings, ids
        self._followers: dict[int, PublishedFollower] = {}
        self._last_seen: dict[int, float] = {}

    @property
    def alive(self) -> Collection[int]:
        return self._followers.keys()

    def link(self, scene: Scene, segments: Sequence[Segment], patches: np.ndarray, seconds: float) -> list[Link]:
        """Give each segment to the tracker whose detection overlaps it, or else to a new one."""
        image = Pyramid(scene.frame.colour)
        boxes = np.array([centred(segment.box) for segment in segments]).reshape(-1, 4)
        results = {id: follower.update(image) for id, follower in self._followers.items()}
        found = [id for id, (is_found, _) in results.items() if is_found]
        overlaps = overlap(boxes[:, None], np.array([self._followers[id].box for id in found]).reshape(-1, 4))
        owners = {row: found[column] for row, column in best_pairs(overlaps - LEAST_OVERLAP)}
        links = [
            Link(owners[row], results[owners[row]][1]) if row in owners else Link(next(self._ids))
            for row in range(len(boxes))
        ]
        for link, box in zip(links, boxes, strict=True):
            self._last_seen[link.id] = seconds
            if link.id not in self._followers:
                self._followers[link.id] = PublishedFollower(image, box, self._settings)
        missing = sorted(
            (id for id, last in self._last_seen.items() if last < seconds), key=self._last_seen.__getitem__
        )
        for rank, id in enumerate(reversed(missing)):
            if rank >= MOST_MISSING or seconds - self._last_seen[id] > self._settings.forget_after:
                del self._followers[id], self._last_seen[id]
        return links
