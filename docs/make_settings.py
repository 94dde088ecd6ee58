"""Print settings.md from the settings' declarations. `make docs` runs it."""

from mgc_ros.ferns.detection.settings import DetectSettings, LearnSettings
from mgc_ros.nodes import settings as nodes
from mgc_ros.support.settings import Declaration, StageSettings

INTRODUCTION = """# Settings

A setting is a ROS parameter and launch argument (`min_size`), a command-line option (`--min-size`), and a keyword of
its settings class in Python. `Pipeline` takes those of the stages. A value outside its range is refused. On the
command line, write a list as `1,2,3`. `make docs` writes this page from the declarations."""
SECTIONS = {
    "Every stage": [StageSettings],
    "Input": [nodes.InputSettings],
    "Segmentation": [nodes.SegmentationSettings],
    "Features": [nodes.FeatureSettings],
    "Tracker": [nodes.TrackerSettings],
    "Clustering": [nodes.ClusteringSettings],
    "Memory": [nodes.MemorySettings],
    "Nodes only": [
        nodes.FrameSettings,
        nodes.TableSettings,
        nodes.LearningSettings,
        nodes.ClusteringNodeSettings,
        nodes.MoveItSettings,
    ],
    "The player": [nodes.PlaybackSettings],
    "`mgc learn` and `mgc detect`": [LearnSettings, DetectSettings],
}


def row(name: str, declared: Declaration) -> str:
    default = list(declared.default) if isinstance(declared.default, tuple) else declared.default
    limits = "{:,} to {:,}".format(*declared.limits) if declared.limits else ", ".join(declared.choices)
    return f"| `{name}` | `{default!r}` | {declared.unit} | {limits} | {declared.help} |"


print(INTRODUCTION)
shown: set[str] = set()
for title, groups in SECTIONS.items():
    print(f"\n## {title}\n\n| Name | Default | Unit | Values | Meaning |\n|---|---|---|---|---|")
    for group in groups:
        for name, declared in group.declarations().items():
            if name not in shown:
                shown.add(name)
                print(row(name, declared))
