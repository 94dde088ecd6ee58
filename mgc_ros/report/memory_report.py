"""Writes the report of a memory from its file alone."""

from contextlib import closing
from pathlib import Path

from mgc_ros.errors import InputError
from mgc_ros.memory.editing.rebuilding import describer_of
from mgc_ros.memory.memory import Memory
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.report.page import write_report


def report_memory(memory: Path | str, page: Path | str) -> int:
    """Write the classes of the file `memory` to the HTML file `page`, and return how many there are.

    The memory is only read, so a node may be learning into it. `page` is replaced if it exists.
    """
    memory, page = Path(memory), Path(page)
    with closing(MemoryFile(memory)) as file:
        features = describer_of(file).settings
    if page.is_dir() or (page.exists() and page.samefile(memory)):
        raise InputError(f"{page} is {'a folder' if page.is_dir() else 'the memory'}: name a page, such as report.html")
    with Memory(memory, feature_settings=features, learning=False) as opened:
        classes = opened.summaries()
    write_report(page, classes, f"Classes in {memory.name}")
    return len(classes)
