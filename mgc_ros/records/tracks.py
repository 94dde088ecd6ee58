"""What the features, tracker and clustering stages give for each object."""

from dataclasses import dataclass

import numpy as np

from mgc_ros.records import UNKNOWN
from mgc_ros.records.scene import Crop, Segment


@dataclass(frozen=True, eq=False)
class Observation:
    """A segment and its signature."""

    segment: Segment
    signature: np.ndarray  # (n,) float32


@dataclass(frozen=True, eq=False)
class Track:
    """One tracked thing, as seen in this frame."""

    id: int  # from 1, and never used again by the same tracker
    segment: Segment
    signature: np.ndarray
    patch: np.ndarray  # (32, 32, 3) uint8: the small picture that the view ferns read
    confidence: float = 1.0  # from 0 to 1: how sure the tracker is that this is the thing it followed before


@dataclass(frozen=True, eq=False)
class View:
    """A track's picture with a margin, sent only when its appearance has changed."""

    track: Track
    crop: Crop


@dataclass(frozen=True, eq=False)
class Tracking:
    """The tracker's result for one frame."""

    stamp: int  # nanoseconds
    tracks: tuple[Track, ...] = ()
    views: tuple[View, ...] = ()


@dataclass(frozen=True)
class Label:
    """What the memory says of a track or a crop. An id is `UNKNOWN` (-1) where it has no answer."""

    class_id: int = UNKNOWN
    view: int = UNKNOWN  # the view cluster within the class: which side is showing
    kind: int = UNKNOWN
    score: float = 0.0  # from 0 to 1: the estimated probability that the class is right
    name: str = ""  # the class's name, if a person gave it one
    kind_name: str = ""
    ignored: bool = False  # a person has no interest in its class. It reads as unknown, and is left out of results
