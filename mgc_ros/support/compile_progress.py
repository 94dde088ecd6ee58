"""Report how far the first run's compilation has come. No kernel imports this, so editing it recompiles nothing."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any

REPORT_SECONDS = 5.0
_only_once = threading.Lock()


def report_to(say: Callable[[str], object]) -> None:
    """Have `say` called every few seconds while kernels are being compiled. Only the first call counts."""
    if not _only_once.acquire(blocking=False):
        return
    from numba.core import event  # slow to import, and many commands do without

    class Progress(event.Listener):
        compiled, said_at = 0, 0.0

        def on_start(self, compiling: Any) -> None:
            self.said_at = self.said_at or time.monotonic()

        def on_end(self, compiling: Any) -> None:
            if compiling.data["dispatcher"].py_func.__module__.startswith("mgc_ros"):
                self.compiled += 1
                if time.monotonic() - (self.said_at or time.monotonic()) >= REPORT_SECONDS:
                    self.said_at = time.monotonic()
                    say(f"kernels compiled so far: {self.compiled}")

    event.register("numba:compile", Progress())


def log_once_begun() -> None:
    """Log the progress after the notice that compilation has begun. Until then, Numba need not be imported."""
    logging.getLogger("mgc_ros.support.jit").addFilter(_begin)


def _begin(notice: logging.LogRecord) -> bool:
    report_to(logging.getLogger(__name__).info)
    return True
