"""The settings of all four stages. Nothing heavy is imported, so that `mgc run --help` answers at once."""

from mgc_ros.clustering.settings import ClusteringSettings
from mgc_ros.features.settings import FeatureSettings
from mgc_ros.ferns.tracking.settings import TrackerSettings
from mgc_ros.memory.settings import MemorySettings
from mgc_ros.segmentation.settings import SegmentationSettings

SETTINGS = (SegmentationSettings, FeatureSettings, TrackerSettings, ClusteringSettings, MemorySettings)
SETTING_NAMES = frozenset(name for group in SETTINGS for name in group.declarations())
