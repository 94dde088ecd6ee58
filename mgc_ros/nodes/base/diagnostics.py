"""A node's reports on itself: problems in the log, and rates, drops and latency on /diagnostics."""

import re
import threading
import time
from collections import deque
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

LOG_REPEAT_SECONDS = 15.0  # until a lasting problem is logged again
WINDOW_SECONDS = 3.0  # rates and latency are averaged over this time, and a problem stays listed for as long
MAX_LOGGED_PROBLEMS = 20  # distinct ones in LOG_REPEAT_SECONDS, so that random bytes cannot flood the log
NUMBER = re.compile(r"\d+")


class Diagnostics:
    """Counts a node's frames and keeps its latest problem. It may be called from any thread."""

    def __init__(self, logger: Any) -> None:
        self._logger = logger
        self._lock = threading.Lock()
        self._counts = dict.fromkeys(("frames_in", "frames_out", "dropped", "bad"), 0)
        self._arrivals: deque[float] = deque(maxlen=1000)
        self._outputs: deque[tuple[float, float, float]] = deque(maxlen=1000)  # when, seconds of work, latency
        self._logged: dict[str, float] = {}
        self._problem = ("", -WINDOW_SECONDS)

    def arrived(self) -> None:
        with self._lock:
            self._counts["frames_in"] += 1
            self._arrivals.append(time.monotonic())

    def dropped(self, count: int = 1) -> None:
        with self._lock:
            self._counts["dropped"] += count

    def published(self, work: float, latency: float) -> None:
        """Count a finished frame. `work` is its processing time and `latency` its age, both in seconds."""
        with self._lock:
            self._counts["frames_out"] += 1
            self._outputs.append((time.monotonic(), work, latency))

    def refused(self, reason: str) -> None:
        """Count and log a frame that could not be used."""
        with self._lock:
            self._counts["bad"] += 1
        self.warn_throttled(f"skipped a frame: {reason}")

    def warn_throttled(self, problem: str) -> None:
        """Log a problem, unless the same text, ignoring its numbers, was logged recently."""
        now, key = time.monotonic(), NUMBER.sub("", problem)
        with self._lock:
            self._problem = (problem, now)
            self._logged = {old: when for old, when in self._logged.items() if now - when < LOG_REPEAT_SECONDS}
            if key in self._logged or len(self._logged) >= MAX_LOGGED_PROBLEMS:
                return
            self._logged[key] = now
        self._logger.warning(problem)

    def status(self, name: str, waiting: str, more_values: dict[str, Any]) -> DiagnosticStatus:
        """The present status. `waiting` is its message when there is neither output nor a problem."""
        since = time.monotonic() - WINDOW_SECONDS
        with self._lock:
            arrivals = [when for when in self._arrivals if when > since]
            outputs = [output for output in self._outputs if output[0] > since]
            values = self._counts | more_values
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
    return f"{(len(times) - 1) / (times[-1] - times[0]) if len(times) > 1 else len(times) / WINDOW_SECONDS:.1f}"
