"""Forget classes, and delete the reports beside the memory that show them."""

import os
import re
from base64 import b64encode
from collections.abc import Iterable
from pathlib import Path

from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.storage.map import map_classes
from mgc_ros.memory.storage.user_edits import decisions
from mgc_ros.support.private_files import is_report

PICTURE = re.compile(rb"base64,([\w+/=]+)")


def forget(file: MemoryFile, class_ids: Iterable[int]) -> list[Path]:
    """Gives the reports that it has deleted."""
    with map_classes.erasing_forgotten(file):
        pictures = {b64encode(thumbnail) for thumbnail in decisions.forget(file, class_ids)}
    if file.path is None:
        return []
    deleted = []
    for memory in dict.fromkeys([file.path.absolute(), file.path.resolve()]):
        # The memory's own reports go in any case, as they may show views that have been thinned away since.
        own = {memory.with_suffix(".html"), *([memory.with_name("report.html")] if memory.name == "memory.db" else [])}
        pages = [page for page in sorted(memory.parent.glob("*.html")) if page.is_file() and os.access(page, os.R_OK)]
        for page in pages:
            if (
                page.exists()
                and is_report(page)
                and (page in own or pictures & set(PICTURE.findall(page.read_bytes())))
            ):
                page.resolve().unlink()
                deleted.append(page)
    return deleted
