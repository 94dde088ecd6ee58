"""List a folder's files in natural order, and say which of them are pictures."""

import logging
import re
from collections.abc import Iterable
from pathlib import Path

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".ppm", ".pgm", ".webp", ".heic", ".heif")
UNREAD_PICTURE_SUFFIXES = (".avif", ".gif", ".jxl", ".jp2", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf")
log = logging.getLogger(__name__)


def files_in(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """The visible files with these suffixes, in natural order: 2 comes before 10."""
    files = [path for path in folder.iterdir() if path.suffix.lower() in suffixes and not path.name.startswith(".")]
    return sorted(files, key=lambda path: (natural(path.stem), path.name))


def natural(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(24), name)


def readable_pictures(paths: Iterable[Path]) -> list[Path]:
    """The pictures that can be read, with one warning for all those in other formats."""
    paths = list(paths)
    if unread := [path for path in paths if path.suffix.lower() in UNREAD_PICTURE_SUFFIXES]:
        log.warning("skipped %d pictures such as %s; save them as JPEG or PNG", len(unread), min(unread))
    return [path for path in paths if path.suffix.lower() in PICTURE_SUFFIXES]
