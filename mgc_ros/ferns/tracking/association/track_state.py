"""What is known of one track, whether it is in sight or not."""

import math

import numpy as np

from mgc_ros.ferns.tracking.association.appearance import Appearance
from mgc_ros.ferns.tracking.association.ego_motion import ROOM

ESTABLISHED = 3  # sightings before a track is waited for; a flicker, or an object in a single still, is not
SETTLED = 8  # whole sightings, after which a track is no longer tested for being an older one come back
DRIFT = 0.05  # metres in the first second; it grows with the square root of the time unseen
COAST = 0.7  # seconds in which an unseen object's speed dies away


class Thing:
    """Places are in the level frame, in metres."""

    def __init__(self, id: int, appearance: Appearance, place: np.ndarray, extent: float, seconds: float) -> None:
        self.id, self.appearance = id, appearance
        self.extent = extent  # the diagonal of its 3-D box
        self.place = place
        self.last_whole_place = place
        self.velocity = np.zeros(3)
        self.doubt = 0.0  # by how much `place` may be off
        self.born = self.last_seen = seconds
        self.sightings = self.whole_sightings = 0
        self.missed = 0  # frames since the last sighting
        self.gone = False  # it is not known to have stayed, so it may turn up anywhere

    @property
    def established(self) -> bool:
        return self.sightings >= ESTABLISHED

    @property
    def settled(self) -> bool:
        return self.whole_sightings >= SETTLED

    def coast(self, elapsed: float) -> None:
        fade = math.exp(-elapsed / COAST)
        step = self.velocity * (COAST * (1 - fade))
        self.place, self.velocity = self.place + step, self.velocity * fade
        self.doubt = min(math.sqrt(self.doubt**2 + DRIFT**2 * elapsed) + math.hypot(*step.tolist()) / 2, ROOM / 3)

    def sight(self, place: np.ndarray, doubt: float, whole: bool, seconds: float) -> None:
        """The centre of a part moves as more is covered, so only a whole sighting tells the speed."""
        if self.missed:
            self.velocity = np.zeros(3)
        elif whole:
            self.velocity = self.velocity + (place - self.place) / (seconds - self.last_seen + COAST / 4)
        if whole:
            self.last_whole_place = place
        self.place, self.doubt, self.last_seen, self.missed, self.gone = place, doubt, seconds, 0, False
        self.sightings += 1
        self.whole_sightings += whole
