"""The results page: which sections it has, and how one of them is replaced. page.md is the text around them."""

import fcntl
import os
import platform
import re
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from benchmarks.tables import Part, Table

# By folder and module: each section's heading, in the page's order. Each module has a function `measure`.
OUTLINE = {
    "on_a_robot": {
        "classes": "Classes",
        "segmentation": "Finding objects",
        "supports": "Trays, bins and shelves",
        "robot": "Leaving the robot out",
        "tracking": "Tracking every object",
        "map": "The object map",
        "picking": "Picking",
        "teaching": "Teaching",
        "importing": "Importing",
        "kinds": "Kinds",
    },
    "speed": {
        "live": "Live",
        "first_run": "First run",
        "recordings": "Recordings",
        "large_inputs": "Large inputs",
        "commands": "Asking and teaching",
        "steps": "Single steps",
    },
    "methods": {
        "signatures": "Signatures",
        "views": "View clusters",
        "video": "One object in a video",
        "clustering": "Clustering tables",
        "cemd": "CEMD",
        "fern_paper": "The fern paper's experiments",
    },
}
LINE_WIDTH = 120


class Section(NamedTuple):
    folder: str
    heading: str

    @property
    def timed(self) -> bool:
        return self.folder == "speed"


SECTIONS = {name: Section(folder, heading) for folder, some in OUTLINE.items() for name, heading in some.items()}


def markdown_of(part: Part) -> str:
    if isinstance(part, Table):
        return str(part)
    return textwrap.fill(" ".join(part.split()), LINE_WIDTH, break_long_words=False, break_on_hyphens=False)


def processor() -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{len(os.sched_getaffinity(0))} cores of {models[0] if models else platform.machine()}"


def rewrite(path: Path, name: str, parts: Iterable[Part]) -> None:
    """Replace one section, and keep the others as they are. Several processes may do so at once."""
    command = f"`python -m benchmarks {name}`" + (f", on {processor()}" if SECTIONS[name].timed else "")
    body = "\n\n".join([command, *map(markdown_of, parts)])
    with path.open("a+", encoding="utf-8") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        text = assembled(bodies_in(file.read()) | {SECTIONS[name].heading: body})
        file.truncate(0)
        file.write(text)


def bodies_in(text: str) -> dict[str, str]:
    """The text of each section, by its heading."""
    return {heading: body.strip() for heading, body in re.findall(r"(?ms)^### (.*?)$(.*?)(?=^##+ |\Z)", text)}


def assembled(bodies: dict[str, str]) -> str:
    def section(name: str, heading: str) -> str:
        return f"### {heading}\n\n" + bodies.get(heading, f"Not measured yet: run `python -m benchmarks {name}`.")

    groups = {folder: "\n\n".join(section(*item) for item in some.items()) for folder, some in OUTLINE.items()}
    return Path(__file__).with_name("page.md").read_text("utf-8").format(**groups)
