"""What the memory knows of a track.

A track is cut into strands wherever its look jumps. The views of one strand are taken to be of one thing; the tracker's
word alone is not, since it may have switched ids or been handed a bad segment.
"""

from dataclasses import dataclass, field

import numpy as np

from mgc_ros.memory.recognition.matching import Match
from mgc_ros.records.tracks import UNKNOWN, View


@dataclass(eq=False)
class Strand:
    """The frame path owns it. The keeper and the embedder write only the fields marked for them."""

    look: np.ndarray  # its latest signature
    class_id: int = UNKNOWN  # settled: recognised in several frames, or founded (keeper)
    guess: int = UNKNOWN  # what the latest frame looked like, while no class is settled
    rival: int = UNKNOWN  # another class that it has looked more like of late
    streak: int = 0  # frames in a row that have supported the guess, or the rival
    frames: int = 0  # in which it was seen whole
    unclaimed: int = 0  # such frames since it last had a class, or asked for one
    score: float = 0.0  # as last told, with its settled class
    restless: bool = False  # it moves against the other things, or floats above the table
    places: dict[int, np.ndarray] = field(default_factory=dict)  # of all whole tracks, when its rest was last checked
    held: list[View] = field(default_factory=list)  # views that wait for its class to be settled
    stored: list[int] = field(default_factory=list)  # ids of the latest stored views that show it (keeper)
    number: int = 0  # its id in the file, once it has a view there (keeper)
    kind: int = UNKNOWN  # what it is like, for as long as its class has no kind (keeper)
    asked: bool = False  # its embedding has been asked for
    verdict: Match | None = None  # by its embedding (embedder)


@dataclass(eq=False)
class Followed:
    """One track."""

    strands: list[Strand] = field(default_factory=list)  # the current one is last
    class_id: int = UNKNOWN  # as last told
    view: int = UNKNOWN
    score: float = 0.0
    absent: int = 0  # frames since it was seen; -1 in the frame that it comes
    glimpse: np.ndarray | None = None  # its largest cut-off look, while it has never been whole
    glimpse_area: int = 0
