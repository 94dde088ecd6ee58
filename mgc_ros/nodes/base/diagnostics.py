"""What a node says of itself: problems in the log, and rates, drops and latency as diagnostics."""

import re
import threading
import time
from collections import deque
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

REPEAT_AFTER = 15.0  # seconds before a lasting problem is logged again
WINDOW = 3.0  # seconds over which rates and latency are taken, and for which a problem shows in the diagnostics
MOST_PROBLEMS = 20  # distinct ones logged in REPEAT_AFTER seconds, so that random bytes cannot flood the log
NUMBER = re.compile(r"\d+")


class Diagnostics:
    """May be called from any thread."""

    def __init__(self, logger: Any) -> None:
        self._logger = logger
        self._lock = threading.Lock()
        self._counts = dict.fromkeys(("frames_in", "frames_out", "dropped", "bad"), 0)
        self._arrivals: deque[float] = deque(maxlen=1000)
        self._outputs: deque[tuple[float, float, float]] = deque(maxlen=1000)  # when, seconds of work, latency
        self._logged: dict[str, float] = {}
        self._problem = ("", -WINDOW)

    def arrived(self) -> None:
        with self._lock:
            self._counts["frames_in"] += 1
            self._arrivals.append(time.monotonic())

    def dropped(self, count: int = 1) -> None:
        with self._lock:
            self._counts["dropped"] += count

    def published(self, work: float, latency: float) -> None:
        with self._lock:
            self._counts["frames_out"] += 1
            self._outputs.append((time.monotonic(), work, latency))

    def refused(self, reason: str) -> None:
        with self._lock:
            self._counts["bad"] += 1
        self.warn_throttled(f"skipped a frame: {reason}")

    def warn_throttled(self, problem: str) -> None:
        """Log a problem, unless it was logged just now with at most other numbers in it."""
        now, key = time.monotonic(), NUMBER.sub("", problem)
        with self._lock:
            self._problem = (problem, now)
            self._logged = {old: when for old, when in self._logged.items() if now - when < REPEAT_AFTER}
            if key in self._logged or len(self._logged) >= MOST_PROBLEMS:
                return
            self._logged[key] = now
        self._logger.warning(problem)

    def status(self, name: str, waiting: str, extras: dict[str, Any]) -> DiagnosticStatus:
        """`waiting` is what to say if there is neither output nor a problem."""
        since = time.monotonic() - WINDOW
        with self._lock:
            arrivals = [when for when in self._arrivals if when > since]
            outputs = [output for output in self._outputs if output[0] > since]
            values = self._counts | extras
            problem = self._problem[0].splitlines()[0] if self._problem[1] > since else ""
        values |= {"input_rate_hz": _rate(arrivals), "output_rate_hz": _rate([output[0] for output in outputs])}
        if outputs:
            _, work, latency = zip(*outputs, strict=True)
            values["work_ms"] = f"{1e3 * sum(work) / len(work):.1f}"
            values["latency_ms"] = f"{1e3 * sum(latency) / len(latency):.1f}"
            values["worst_latency_ms"] = f"{1e3 * max(latency):.1f}"
        if problem:
            level = DiagnosticStatus.WARN if outputs else DiagnosticStatus.ERROR
        else:
            level = DiagnosticStatus.OK if outputs else DiagnosticStatus.WARN
        return DiagnosticStatus(
            level=level,
            name=name,
            hardware_id="none",
            message=problem or ("running" if outputs else waiting),
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )


def _rate(times: list[float]) -> str:
    return f"{(len(times) - 1) / (times[-1] - times[0]) if len(times) > 1 else len(times) / WINDOW:.1f}"
