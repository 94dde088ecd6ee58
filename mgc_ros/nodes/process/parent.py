"""Ties a process's life to the program that started it, so that no node is left behind holding the memory."""

import os
import threading
from pathlib import Path

VARIABLE = "MGC_PARENT_PID"
POLL_SECONDS = 0.5


def child_environment() -> dict[str, str]:
    """What to add to a child's environment so that it stops when this process ends, in whatever way."""
    return {VARIABLE: str(os.getpid())}


def stop_with_parent(stop: threading.Event) -> None:
    """Set `stop` once the process that gave us `child_environment` is gone."""
    parent = os.environ.pop(VARIABLE, "")
    # The id is given, not asked for: the parent may be gone already, or a prefix such as gdb may stand between.
    entry = Path("/proc", parent)

    def watch() -> None:
        while entry.exists() and not stop.wait(POLL_SECONDS):
            pass
        stop.set()

    if parent and entry.parent.is_dir():
        threading.Thread(target=watch, name="parent", daemon=True).start()
