"""The thread that does a node's work, so that its intake never stops taking messages."""

import threading
import time
from collections import deque
from collections.abc import Callable, Hashable

Job = Callable[[], None]
WAITING = 4  # frames in one lane; a few, so that a hiccup costs none
STALE = 0.12  # seconds; a frame that has waited longer gives way to a newer one
BACKLOG = 0.4  # seconds; a queue that has not emptied in this time is no hiccup, and only its newest frame is kept


class Worker:
    """Runs chores in order, all of them, and then frames: from each lane in turn, and under overload the newest."""

    def __init__(self, name: str, on_drop: Job) -> None:
        self._on_drop = on_drop
        self._chores: deque[Job] = deque()
        self._lanes: dict[Hashable, deque[tuple[float, Job]]] = {}
        self._behind: dict[Hashable, float] = {}  # since when a lane has not been empty
        self._changed = threading.Condition()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def do(self, chore: Job) -> None:
        with self._changed:
            self._chores.append(chore)
            self._changed.notify()

    def offer(self, frame: Job, lane: Hashable = None) -> None:
        with self._changed:
            waiting = self._lanes.setdefault(lane, deque(maxlen=WAITING))
            if len(waiting) == WAITING:
                self._on_drop()
            waiting.append((time.monotonic(), frame))
            self._changed.notify()

    def stop(self, patience: float) -> bool:
        """Whether the job at hand, if any, ended within `patience` seconds. Those that wait are not run."""
        with self._changed:
            self._stopping = True
            self._changed.notify()
        if self._thread.is_alive():
            self._thread.join(patience)
        return not self._thread.is_alive()

    def _run(self) -> None:
        while job := self._next():
            job()

    def _next(self) -> Job | None:
        with self._changed:
            self._changed.wait_for(lambda: self._stopping or self._chores or self._lanes)
            if self._stopping:
                return None
            if self._chores:
                return self._chores.popleft()
            lane = next(iter(self._lanes))
            waiting = self._lanes.pop(lane)
            arrival, frame = waiting.popleft()
            now = time.monotonic()
            behind = self._behind.pop(lane, now)
            while waiting and (now - arrival > STALE or now - behind > BACKLOG):
                self._on_drop()
                arrival, frame = waiting.popleft()
            if waiting:
                self._lanes[lane] = waiting  # after the other lanes
                self._behind[lane] = behind
            return frame
