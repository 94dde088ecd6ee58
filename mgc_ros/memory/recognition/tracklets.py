"""The state that the memory keeps for each track and its tracklets.

A track is cut into tracklets wherever it may have passed to another thing. Only the views of one tracklet are taken to
show one object, since the tracker may have switched ids or been given a bad segment.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mgc_ros.identity.views import Views
from mgc_ros.records.tracks import UNKNOWN, View

MAX_APPEARANCES = 48  # of one tracklet; the oldest give way
MAX_FUSED_FRAMES = 16  # in one appearance


class Appearance(NamedTuple):
    """A track in one frame, and in the later ones in which it looks the same."""

    signature: np.ndarray
    patch: np.ndarray
    point: np.ndarray  # the signature joined with the patch's sketch
    confidence: float  # the tracker's, that it is the thing that it followed before
    frames: int = 1  # whose signatures have been averaged


@dataclass(eq=False)
class Tracklet:
    """The recogniser owns it. The ingest and embedder threads write only the fields marked for them."""

    appearances: tuple[Appearance, ...]  # those that differ from each other, the latest last
    first_stamp: int
    last_stamp: int
    partial: bool = False  # it has only been seen cut off or covered, and is never learned from
    after_jump: bool = False  # its track had a class before it, so it may be no more than a bad segment
    frames: int = 0
    changes: int = 1  # appearances so far, also those that have given way
    changes_when_asked: int = 0
    edits_when_asked: int = 0  # by people, as the store counts them
    presence: float = 0.0  # the evidence that it is an object that stays, while it has no class
    motion: float = 0.0  # 1 when it has just moved against the other things, and fading after that
    floating: bool = False  # above its support, in its latest view
    centres: dict[int, np.ndarray] = field(default_factory=dict)  # of whole tracks, when it last moved
    held: list[View] = field(default_factory=list)  # views that wait for its class
    views_received: int = 0
    samples: tuple[View, ...] = ()  # a few of its views, to try under another light

    class_id: int = UNKNOWN  # (ingest)
    score: float = 0.0  # the probability that this class is right (ingest)
    gains: np.ndarray | None = None  # that bring it into its class's light, if it has needed any (ingest)
    founded: int = UNKNOWN  # the class that was created for it (ingest)
    companions: frozenset[int] = frozenset()  # the classes of things that were in a frame with it (ingest)
    stored: list[int] = field(default_factory=list)  # ids of the latest stored views that show it (ingest)
    number: int = 0  # its id in the file, once it has a view there (ingest)
    kind: int = UNKNOWN  # what it is like, for as long as its class has no kind (ingest)
    embeddings: np.ndarray | None = None  # of a few of its views (embedder)
    embedded_anew: bool = False  # since it was last identified (embedder)

    def views(self, most: int = MAX_APPEARANCES) -> Views:
        step = -(-len(self.appearances) // most)
        signatures, patches, *_ = zip(*self.appearances[::step], strict=True)
        return Views(np.array(signatures), np.array(patches), self.embeddings, self.partial)


@dataclass(eq=False)
class TrackHistory:
    """One track."""

    tracklets: list[Tracklet] = field(default_factory=list)  # the current one is last
    returned: bool = False  # it has been gone, and has not been seen whole since
    class_id: int = UNKNOWN  # as last told
    view: int = UNKNOWN
    absent: int = 0  # frames since it was seen; -1 in the frame that it comes
    partial_area: int = 0  # of its largest box, while it has never been whole
