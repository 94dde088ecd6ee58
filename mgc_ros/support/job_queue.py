"""Job queues: one that runs its jobs on a thread of its own, and one that runs them in the caller's."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable

Job = Callable[[], object]
IDLE_TICK_SECONDS = 0.1
MAX_WAITING_FRAMES = 4  # from one source; enough that a short delay drops none
MAX_FRAME_AGE_SECONDS = 0.12  # a frame that has waited longer is dropped if there is a newer one
OVERLOAD_SECONDS = 0.4  # when a source has had frames waiting for this long, only its newest is kept


class InlineQueue:
    """Runs each job as it is put in, so that offline runs are repeatable."""

    def put(self, job: Job) -> None:
        job()

    def wait(self) -> None:
        """Nothing is ever left waiting."""

    def close(self) -> None:
        """There is no thread to end."""


class ThreadedQueue:
    """Runs jobs one at a time on its own thread, once `start` has been called.

    Ordinary jobs (`put`) come first, in order. Jobs for camera frames (`put_frame`) are taken from each source in
    turn, and under overload the older ones are dropped, so that latency stays bounded.

    `tick` runs after each job, and every `IDLE_TICK_SECONDS` while there is none. `on_error` gets what a job or `tick`
    raises; without it, an error ends the thread. While `max_jobs` ordinary jobs are waiting, new ones are dropped.
    `on_drop` is called for each dropped job or frame.
    """

    def __init__(
        self,
        name: str,
        *,
        tick: Job | None = None,
        on_error: Callable[[Exception], None] | None = None,
        on_drop: Job = lambda: None,
        max_jobs: float = math.inf,
    ) -> None:
        self._tick, self._on_error, self._on_drop, self._max_jobs = tick, on_error, on_drop, max_jobs
        self._jobs: deque[Job] = deque()
        self._frames: dict[Hashable, deque[tuple[float, Job]]] = {}  # by source, each with its time of arrival
        self._behind_since: dict[Hashable, float] = {}  # since when each source has had frames waiting
        self._changed = threading.Condition()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def put(self, job: Job) -> None:
        if len(self._jobs) < self._max_jobs:
            self._append(job)
        else:
            self._on_drop()

    def put_frame(self, job: Job, source: Hashable = None) -> None:
        with self._changed:
            waiting = self._frames.setdefault(source, deque(maxlen=MAX_WAITING_FRAMES))
            if len(waiting) == MAX_WAITING_FRAMES:
                self._on_drop()
            waiting.append((time.monotonic(), job))
            self._changed.notify()

    def wait(self) -> None:
        """Block until the ordinary jobs put in so far are done, or the thread has ended."""
        done = threading.Event()
        self._append(done.set)
        while self._thread.is_alive() and not done.wait(IDLE_TICK_SECONDS):
            pass

    def close(self) -> None:
        """Finish the ordinary jobs put in so far, and end the thread."""
        self._append(self._request_stop)
        self._thread.join()

    def stop(self, timeout: float) -> bool:
        """End the thread without running the jobs that wait. Returns whether it ended within `timeout` seconds."""
        self._request_stop()
        if self._thread.is_alive():
            self._thread.join(timeout)
        return not self._thread.is_alive()

    def _append(self, job: Job) -> None:
        with self._changed:
            self._jobs.append(job)
            self._changed.notify()

    def _request_stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()

    def _run(self) -> None:
        while not self._stopping:
            try:
                if job := self._next():
                    job()
                if self._tick and not self._stopping:
                    self._tick()
            except Exception as error:
                if self._on_error is None:
                    raise
                self._on_error(error)

    def _next(self) -> Job | None:
        """Wait for a job. Returns None when it is time to tick or to stop."""
        with self._changed:
            timeout = IDLE_TICK_SECONDS if self._tick else None
            self._changed.wait_for(lambda: self._stopping or self._jobs or self._frames, timeout)
            if self._stopping:
                return None
            if self._jobs:
                return self._jobs.popleft()
            return self._next_frame() if self._frames else None

    def _next_frame(self) -> Job:
        source = next(iter(self._frames))
        waiting = self._frames.pop(source)
        arrival, job = waiting.popleft()
        now = time.monotonic()
        behind_since = self._behind_since.pop(source, now)
        while waiting and (now - arrival > MAX_FRAME_AGE_SECONDS or now - behind_since > OVERLOAD_SECONDS):
            self._on_drop()
            arrival, job = waiting.popleft()
        if waiting:
            self._frames[source] = waiting  # inserted last, so the other sources have their turn first
            self._behind_since[source] = behind_since
        return job
