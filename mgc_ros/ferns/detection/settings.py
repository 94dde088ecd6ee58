"""The settings of `mgc learn` and `mgc detect`."""

from dataclasses import dataclass

from mgc_ros.ferns.tracking.settings import TargetSettings
from mgc_ros.support.settings import Settings, setting

MIN_DETECTOR_FERNS = 16


@dataclass(frozen=True)
class LearnSettings(TargetSettings):
    detector_ferns: int = setting(
        384, "Rounds of boosting, which is the ferns in the detector", limits=(MIN_DETECTOR_FERNS, 2048)
    )
    views: int = setting(
        0, "Number of view clusters; 0 chooses it from how much the object's appearance varies", limits=(0, 64)
    )


@dataclass(frozen=True)
class DetectSettings(Settings):
    min_score: float = setting(
        0.0, "Least score of a box: 0 is the learned threshold, 1 a typical training sample", limits=(-0.25, 2.0)
    )
