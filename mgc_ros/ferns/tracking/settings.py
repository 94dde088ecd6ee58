"""The tracker's settings."""

from dataclasses import dataclass

from mgc_ros.support.settings import StageSettings, setting


@dataclass(frozen=True)
class TargetSettings(StageSettings):
    """Settings of single-target tracking."""

    tracker_ferns: int = setting(48, "Random ferns in each online classifier", limits=(8, 512))


@dataclass(frozen=True)
class TrackerSettings(TargetSettings):
    """Settings of multi-object tracking."""

    forget_after: float = setting(30.0, "How long a missing object keeps its track id", "s", (0.0, 3600.0))
    view_change: float = setting(
        0.028, "How much an object's picture must change before a new view is sent, as a share of white", limits=(0, 1)
    )
