"""The state that the memory keeps for each track and its tracklets.

A track is cut into tracklets wherever it may have passed to another thing. Only the views of one tracklet are taken to
show one object, since the tracker may have switched ids or been given a bad segment.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from mgc_ros.ferns.patch import sketches_of
from mgc_ros.identity.nearness import nearest_row
from mgc_ros.identity.views import Views
from mgc_ros.memory.view_spacing import MIN_VIEW_GAP, DistanceScale
from mgc_ros.records.tracks import UNKNOWN, Label, Track, View

MAX_APPEARANCES = 48  # of one tracklet; the oldest give way
MAX_FUSED_FRAMES = 16  # in one appearance
Centres = dict[int, list[float]]  # of a frame's whole tracks, by id


class Appearances:
    """How the tracks of one frame look. Each array has a row for each."""

    def __init__(self, tracks: Sequence[Track], scale: DistanceScale) -> None:
        self.tracks = tracks
        self.signatures = np.array([track.signature for track in tracks], np.float32)
        self.patches = np.array([track.patch for track in tracks])
        self.points = scale.with_sketch(self.signatures, sketches_of(self.patches)) if tracks else self.signatures


@dataclass(eq=False)
class Presence:
    """The evidence that a tracklet with no class is an object that stays."""

    seconds: float = 0.0  # for which it has been seen whole
    centres: Centres = field(default_factory=dict)  # when it was first seen
    newcomer: bool = False  # it appeared in a scene that was already in view
    shift: float = 0.0  # metres against the other things since then
    moved: bool = False  # far, in this tracklet or an earlier one of its track
    clearance: float = 0.0  # metres between it and its support
    measured: View | None = None  # the view that gave `clearance`


@dataclass(eq=False)
class Tracklet:
    """The recogniser owns it. The ingest and embedder threads write only the fields marked for them."""

    seen: Views  # its appearances: those that differ from each other, the latest last. It is replaced, never changed
    points: np.ndarray  # their signatures joined with their sketches
    first_stamp: int
    last_stamp: int
    partial: bool = False  # it has only been seen cut off or covered, and is never learned from
    after_jump: bool = False  # its track had a class before it, so it may be no more than a bad segment
    frames: int = 0
    fused: list[int] = field(default_factory=lambda: [1])  # the frames whose signatures each appearance averages
    showing: int = 1  # which of all its appearances so far the latest frame showed
    changes: int = 1  # appearances so far, also those that have given way
    changes_when_asked: int = 0
    edits_when_asked: int = 0  # by people, as the store counts them
    presence: Presence = field(default_factory=Presence)
    held: list[View] = field(default_factory=list)  # views that wait for its class
    views_received: int = 0
    samples: tuple[View, ...] = ()  # a few of its views, to try under another light

    class_id: int = UNKNOWN  # (ingest)
    score: float = 0.0  # the probability that this class is right (ingest)
    gains: np.ndarray | None = None  # that bring it into its class's light, if it has needed any (ingest)
    surface_gains: np.ndarray | None = None  # that its surface last suggested, while it had no class (ingest)
    founded: int = UNKNOWN  # the class that was created for it (ingest)
    companions: frozenset[int] = frozenset()  # the classes of things that were in a frame with it (ingest)
    stored: list[int] = field(default_factory=list)  # ids of the latest stored views that show it (ingest)
    number: int = 0  # its id in the file, once it has a view there (ingest)
    kind: int = UNKNOWN  # what it is like, for as long as its class has no kind (ingest)
    embeddings: np.ndarray | None = None  # of a few of its views (embedder)
    embedded_anew: bool = False  # since it was last identified (embedder)

    @classmethod
    def of(cls, frame: Appearances, row: int, stamp: int, partial: bool = False) -> "Tracklet":
        seen = Views(frame.signatures[row, None].copy(), frame.patches[row, None].copy())
        return cls(seen, frame.points[row, None].copy(), stamp, stamp, partial)

    def add(self, frame: Appearances, row: int) -> None:
        kept, seen = np.s_[1 - MAX_APPEARANCES :], self.seen
        assert seen.patches is not None
        self.seen = Views(
            np.concatenate([seen.signatures[kept], frame.signatures[row, None]]),
            np.concatenate([seen.patches[kept], frame.patches[row, None]]),
        )
        self.points = np.concatenate([self.points[kept], frame.points[row, None]])
        self.fused = [*self.fused[kept], 1]
        self.showing = self.changes = self.changes + 1

    def resembles(self, frame: Appearances, row: int, farthest: float) -> bool:
        return bool(nearest_row(self.seen.signatures, frame.signatures, row)[1] <= farthest)

    def fuse_if_duplicate(self, frame: Appearances, row: int) -> bool:
        """If it has shown this before, average the two signatures, which lowers their noise."""
        nearest, gap = nearest_row(self.points, frame.points, row)
        if gap > MIN_VIEW_GAP:
            return False
        self.showing = self.changes - len(self.fused) + nearest + 1
        if self.fused[nearest] < MAX_FUSED_FRAMES:
            self.fused[nearest] += 1
            signatures = self.seen.signatures.copy()
            signatures[nearest] += (frame.signatures[row] - signatures[nearest]) / self.fused[nearest]
            self.seen = Views(signatures, self.seen.patches)
        return True

    def views(self, most: int = MAX_APPEARANCES) -> Views:
        seen = self.seen
        assert seen.patches is not None
        step = -(-len(seen) // most)
        return Views(seen.signatures[::step].copy(), seen.patches[::step].copy(), self.embeddings, self.partial)


@dataclass(eq=False)
class TrackHistory:
    """One track."""

    tracklets: list[Tracklet] = field(default_factory=list)  # the current one is last
    earlier: tuple[list[Tracklet], ...] = ()  # those from before each change of scene, which showed other things
    returned: bool = False  # it has been gone, and has not been seen whole since
    class_id: int = UNKNOWN  # as last told
    view: int = UNKNOWN
    viewed: tuple[object, ...] = ()  # the class model and the appearance that gave `view`
    label: Label = field(default_factory=Label)  # the last one
    labelled: tuple[object, ...] = ()  # all that `label` was made from
    absent: int = 0  # frames since it was seen; -1 in the frame that it comes
    partial_area: int = 0  # of its largest box, while it has never been whole
