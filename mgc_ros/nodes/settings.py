"""Settings that only nodes have, and which groups of settings each node takes as parameters."""

import os
from dataclasses import dataclass
from pathlib import Path

from mgc_ros.clustering.settings import ClusteringSettings
from mgc_ros.features.settings import FeatureSettings
from mgc_ros.ferns.tracking.settings import TrackerSettings
from mgc_ros.memory.settings import MemorySettings
from mgc_ros.segmentation.settings import SegmentationSettings
from mgc_ros.sources.settings import InputSettings
from mgc_ros.support.settings import Settings, setting

NAMESPACE = "/mgc"
PLAYER = "player"  # the node of `mgc play`
NO_FILE = "none"


def _default_folder() -> Path:
    return Path(os.environ.get("ROS_HOME") or "~/.ros", "mgc_ros").expanduser()


@dataclass(frozen=True)
class FrameSettings(Settings):
    max_pixels: int = setting(
        2_500_000,
        "A live camera's images are halved until they have no more than this",
        "pixels",
        (50_000, 100_000_000),
    )


@dataclass(frozen=True)
class TableSettings(Settings):
    table_frame: str = setting("", "Publish the table as a TF frame of this name, with z up; the launch files set it")


@dataclass(frozen=True)
class LearningSettings(Settings):
    learning: bool = setting(True, "Learn from new views; when off, recognise only and leave the file as it is")


@dataclass(frozen=True)
class MoveItSettings(Settings):
    moveit: bool = setting(False, "Keep the map's instances and supports in MoveIt's planning scene")


@dataclass(frozen=True)
class ClusteringNodeSettings(Settings):
    memory: str = setting(
        "", "The memory's file, or `none`; if empty, mgc_ros/memory.db in the ROS home, but none under simulated time"
    )
    sources: str = setting("", "Namespaces of the trackers to serve, as a list or with commas; if empty, its own")
    report: str = setting("", "The file that `~/write_report` writes; if empty, one beside the memory")
    object_frames: bool = setting(False, "Publish a TF frame for each object")
    moveit_namespace: str = setting("", "The namespace of MoveIt's move_group; if empty, the root")

    def path(self, simulated_time: bool) -> Path | None:
        """The memory's file, or None for no file. Under simulated time there is none unless the user names one.

        That keeps what a bag or a simulator shows out of the robot's default memory.
        """
        if self.memory.lower() == NO_FILE or (simulated_time and not self.memory):
            return None
        return Path(self.memory).expanduser() if self.memory else _default_folder() / "memory.db"

    def report_path(self, memory: Path | None) -> Path:
        if self.report:
            return Path(self.report).expanduser()
        return memory.with_suffix(".html") if memory else _default_folder() / "report.html"

    def namespaces(self) -> list[str]:
        return [name.strip() for name in self.sources.split(",") if name.strip()] or [""]


@dataclass(frozen=True)
class PlaybackSettings(Settings):
    speed: float = setting(1.0, "Play this many times as fast", limits=(0.001, 1000.0))
    paused: bool = setting(False, "Hold playback, until the parameter `paused` of the player is set to false")


PARAMETERS: dict[str, tuple[type[Settings], ...]] = {
    "segmentation": (InputSettings, FrameSettings, SegmentationSettings, TableSettings),
    "features": (FeatureSettings,),
    "tracker": (TrackerSettings,),
    "clustering": (
        ClusteringNodeSettings,
        LearningSettings,
        MoveItSettings,
        FeatureSettings,
        ClusteringSettings,
        MemorySettings,
    ),
}
GROUPS = tuple(dict.fromkeys(group for groups in PARAMETERS.values() for group in groups))
