"""The state that the memory keeps for each track and its tracklets.

A track is cut into tracklets wherever its signature jumps. Only the views of one tracklet are taken to show one object,
since the tracker may have switched ids or been given a bad segment.
"""

from dataclasses import dataclass, field

import numpy as np

from mgc_ros.memory.recognition.matching import ClassMatch
from mgc_ros.records.tracks import UNKNOWN, View


@dataclass(eq=False)
class Tracklet:
    """The recogniser owns it. The ingest and embedder threads write only the fields marked for them."""

    signature: np.ndarray  # its latest signature
    class_id: int = UNKNOWN  # settled: recognised in several frames, or created (ingest)
    guess: int = UNKNOWN  # what the latest frame looked like, while no class is settled
    competing_class: int = UNKNOWN  # another class that it has looked more like of late
    streak: int = 0  # frames in a row that have supported the guess, or the competitor
    frames: int = 0  # in which it was seen whole
    frames_unassigned: int = 0  # such frames since it last had a class, or asked for one
    score: float = 0.0  # as last told, with its settled class
    moving: bool = False  # it moves against the other things, or floats above the table
    centres: dict[int, np.ndarray] = field(default_factory=dict)  # of whole tracks, at its last motion check
    held: list[View] = field(default_factory=list)  # views that wait for its class to be settled
    stored: list[int] = field(default_factory=list)  # ids of the latest stored views that show it (ingest)
    number: int = 0  # its id in the file, once it has a view there (ingest)
    kind: int = UNKNOWN  # what it is like, for as long as its class has no kind (ingest)
    asked: bool = False  # its embedding has been asked for
    embedding_match: ClassMatch | None = None  # by its embedding (embedder)


@dataclass(eq=False)
class TrackHistory:
    """One track."""

    tracklets: list[Tracklet] = field(default_factory=list)  # the current one is last
    class_id: int = UNKNOWN  # as last told
    view: int = UNKNOWN
    score: float = 0.0
    absent: int = 0  # frames since it was seen; -1 in the frame that it comes
    partial_signature: np.ndarray | None = None  # its largest cut-off signature, while it has never been whole
    partial_area: int = 0
