"""Print settings.md from the settings' declarations. `make docs` runs it."""

from mgc_ros.pipeline import SETTINGS
from mgc_ros.settings import Declaration, StageSettings
from mgc_ros.sources.settings import InputSettings

INTRODUCTION = """# Settings

Each setting is a ROS parameter (`max_range`), a command-line option (`--max-range`) and a keyword of `Pipeline` or of
its stage's settings class. A value outside its range is refused. On the command line, write a list as `1,2,3`.
`make docs` writes this page."""


def row(name: str, declared: Declaration) -> str:
    default = list(declared.default) if isinstance(declared.default, tuple) else declared.default
    limits = "{:g} to {:g}".format(*declared.limits) if declared.limits else ", ".join(declared.choices)
    return f"| `{name}` | `{default!r}` | {declared.unit} | {limits} | {declared.help} |"


print(INTRODUCTION)
for group in (StageSettings, InputSettings, *SETTINGS):
    print(f"\n## {'Every stage' if group is StageSettings else group.__name__.removesuffix('Settings')}\n")
    print("| Name | Default | Unit | Values | Meaning |\n|---|---|---|---|---|")
    for name, declared in group.declarations().items():
        if group is StageSettings or name not in StageSettings.declarations():
            print(row(name, declared))
