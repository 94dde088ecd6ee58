"""Generates config/mgc.yaml from the settings: python -m mgc_ros.nodes.parameter_file > config/mgc.yaml"""

import json
import textwrap

from mgc_ros.nodes.settings import PARAMETERS
from mgc_ros.support.settings import Declaration

INTRODUCTION = """\
# Every parameter of the four nodes, with its default. Copy this file, keep what you change, and give it to
#   ros2 launch mgc_ros mgc.launch.py params_file:=my.yaml
#   mgc live --ros-args --params-file my.yaml
# `method` must be the same for all nodes. Classes cannot be named here, since their ids belong to one memory.
# Made by `python -m mgc_ros.nodes.parameter_file`."""
INDENT = " " * 4


def comment(declared: Declaration) -> str:
    text = declared.help
    if declared.choices:
        text += f". One of {', '.join(declared.choices)}"
    if declared.limits:
        text += f". From {declared.limits[0]:.10g} to {declared.limits[1]:.10g}"
    if declared.unit:
        text += f" ({declared.unit})"
    return textwrap.fill(f"{text}.", 120, initial_indent=f"{INDENT}# ", subsequent_indent=f"{INDENT}# ")


def parameter_file() -> str:
    lines = [INTRODUCTION]
    for node, groups in PARAMETERS.items():
        lines += ["", f"/**/{node}:", "  ros__parameters:"]
        for name, declared in {name: item for group in groups for name, item in group.declarations().items()}.items():
            lines += [comment(declared), f"{INDENT}{name}: {json.dumps(declared.default)}"]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(parameter_file(), end="")
