"""The paper's tracker (§2.1): detect with the ferns in every image, and learn from the detection."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
from scipy.special import expit

from mgc_ros.ferns.tracking.boxes import SMALLEST_SIDE, centred, overlap
from mgc_ros.ferns.tracking.detector import FernDetector, whole
from mgc_ros.ferns.tracking.links import Link, best_pairs
from mgc_ros.ferns.tracking.pyramid import Pyramid
from mgc_ros.ferns.tracking.settings import TargetSettings, TrackerSettings
from mgc_ros.records.scene import Scene, Segment

SCALES = (1.0, 1 / 1.1, 1.1)
FIRST_SAMPLES = 50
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
        self._detector.learn_background(self._detector.scan(image, box[2:], whole(image)), box, HARD_NEGATIVES)

    def update(self, image: Pyramid) -> tuple[bool, float]:
        """Whether the target was found, at `box`, and the confidence."""
        sizes = [np.clip(self.box[2:] * scale, SMALLEST_SIDE, image.shape[::-1]) for scale in SCALES]
        scans = [self._detector.scan(image, size, whole(image)) for size in sizes]
        scan = max(scans, key=lambda scan: scan.scores.max())
        corners, scores = scan.peaks(1)
        if scores[0] > FOUND:
            self.box = scan.boxes(corners)[0]
        if scores[0] > SURE:
            self._detector.learn_target(image, self.box, SAMPLES)
            self._detector.learn_background(scan, self.box, HARD_NEGATIVES)
        return bool(scores[0] > FOUND), float(expit(SLOPE * (scores[0] - SURE)))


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
