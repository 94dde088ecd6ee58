"""The state of one track, seen or not: its position, velocity, uncertainty and age."""

import math

import numpy as np

from mgc_ros.ferns.tracking.association.appearance import TrackAppearance
from mgc_ros.ferns.tracking.association.continuity import Continuity
from mgc_ros.ferns.tracking.association.ego_motion import UNRELATED_DISTANCE_METRES
from mgc_ros.ferns.tracking.association.reidentification import TrackViews

CONFIRMED_SIGHTINGS = 3  # only a confirmed track is kept for long while it is missing
MATURE_SIGHTINGS = 8  # whole sightings, after which a track is taken for an object and no passing fragment
DRIFT_METRES = 0.05  # the uncertainty gained in one second unseen; it grows with the square root of time
VELOCITY_DECAY_SECONDS = 0.7  # the time constant with which an unseen object is assumed to stop


class TrackState:
    """One track. Positions are in metres in the gravity-aligned frame, and times are in seconds."""

    def __init__(
        self,
        id: int,
        appearance: TrackAppearance,
        continuity: Continuity,
        position: np.ndarray,
        extent: float,
        seconds: float,
    ) -> None:
        self.id, self.appearance, self.continuity = id, appearance, continuity
        self.views = TrackViews()
        self.extent = extent  # the diagonal of its 3-D box
        self.position = position
        self.last_whole_position = position
        self.velocity = np.zeros(3)
        self.position_sigma = 0.0  # by how much `position` may be off
        self.first_seen = self.last_seen = seconds
        self.sightings = self.whole_sightings = 0
        self.missed = 0  # frames since the last sighting
        self.gone = False  # it is not known to have stayed, so it may turn up anywhere
        self.at_border = False  # it was last seen at the image's edge, so it may have moved on out of view
        self.has_twin = False  # it was seen beside something that looks the same

    @property
    def confirmed(self) -> bool:
        return self.sightings >= CONFIRMED_SIGHTINGS

    @property
    def mature(self) -> bool:
        return self.whole_sightings >= MATURE_SIGHTINGS

    def predict(self, elapsed: float) -> None:
        fade = math.exp(-elapsed / VELOCITY_DECAY_SECONDS)
        step = self.velocity * (VELOCITY_DECAY_SECONDS * (1 - fade))
        self.position, self.velocity = self.position + step, self.velocity * fade
        self.position_sigma = min(
            math.sqrt(self.position_sigma**2 + DRIFT_METRES**2 * elapsed) + math.hypot(*step.tolist()) / 2,
            UNRELATED_DISTANCE_METRES / 3,
        )

    def correct(self, position: np.ndarray, position_sigma: float, whole: bool, seconds: float) -> None:
        """Record a sighting. Only a whole one updates the velocity, since occlusion shifts a segment's centre."""
        if self.missed:
            self.velocity = np.zeros(3)
        elif whole:
            self.velocity = self.velocity + (position - self.position) / (
                seconds - self.last_seen + VELOCITY_DECAY_SECONDS / 4
            )
        if whole:
            self.last_whole_position = position
        self.position, self.position_sigma, self.last_seen, self.missed, self.gone = (
            position,
            position_sigma,
            seconds,
            0,
            False,
        )
        self.sightings += 1
        self.whole_sightings += whole
