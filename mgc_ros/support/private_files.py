"""Keep files that show someone's home to their owner, and tell which files are reports."""

from contextlib import suppress
from pathlib import Path

OWNER_ONLY, OWNER_ONLY_FOLDER = 0o600, 0o700
REPORT_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"  # every version's report starts with it
HEAD_BYTES = 256


def write_private(path: Path, text: str) -> None:
    """Write a UTF-8 file that only its owner can read, with any missing folders."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        path.touch(OWNER_ONLY)
    make_private(path)
    path.write_text(text, encoding="utf-8", errors="replace")


def make_private(path: Path) -> None:
    """Take away the access of the group and of others, if this is a file and they have any."""
    if path.is_file() and (mode := path.stat().st_mode) & 0o077:
        with suppress(PermissionError):  # another user's file, or a disk with no permissions
            path.chmod(mode & OWNER_ONLY)


def holds_data(path: Path) -> bool:
    """False for a missing or empty file, and for a device or pipe: writing to those loses nothing."""
    return path.is_file() and path.stat().st_size > 0


def is_report(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    return head.startswith(b"<!doctype html>") and REPORT_POLICY.encode() in head
