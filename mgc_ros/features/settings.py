"""The settings of the features stage."""

from dataclasses import dataclass

from mgc_ros.support.settings import StageSettings, setting


@dataclass(frozen=True)
class FeatureSettings(StageSettings):
    """The settings of a `Describer`, and the pretrained model that embeds stored views, if there is one."""

    embedding: str = setting(
        "", "Pretrained image model for stored views: a hub name such as facebook/dinov2-small, or a folder"
    )
