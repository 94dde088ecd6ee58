"""The state of one track, seen or not, but for its place: how it looks, its age, and what has become of it."""

from mgc_ros.ferns.tracking.association.appearance import TrackAppearance
from mgc_ros.ferns.tracking.association.continuity import Continuity
from mgc_ros.ferns.tracking.association.reidentification import TrackViews

CONFIRMED_SIGHTINGS = 3  # only a confirmed track is kept for long while it is missing
MATURE_SIGHTINGS = 8  # whole sightings, after which a track is taken for an object and no passing fragment


class TrackState:
    """One track. Times are in seconds."""

    def __init__(
        self,
        id: int,
        appearance: TrackAppearance,
        continuity: Continuity,
        views: TrackViews,
        extent: float,
        seconds: float,
    ) -> None:
        self.id, self.appearance, self.continuity, self.views = id, appearance, continuity, views
        self.extent = extent  # the diagonal of its 3-D box, in metres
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

    def count_sighting(self, whole: bool, seconds: float) -> None:
        self.last_seen, self.missed, self.gone = seconds, 0, False
        self.sightings += 1
        self.whole_sightings += whole
