"""Queues of jobs. In the background each has a thread; otherwise a job runs as it is put in."""

import queue
import threading
from collections.abc import Callable
from contextlib import suppress

Job = Callable[[], object]
TICK_SECONDS = 0.1
BACKLOG = 512  # jobs; past this, new ones are dropped, as the tracker sends its views again


class Lane:
    """Runs jobs at once."""

    def put(self, job: Job) -> None:
        job()

    def wait(self) -> None:
        """Until the jobs put in so far are done."""

    def close(self) -> None:
        pass


class ThreadLane(Lane):
    """Runs jobs in order, and `tick` after each and whenever it is idle. Errors go to `fail`."""

    def __init__(self, name: str, tick: Job, fail: Callable[[Exception], None]) -> None:
        self._tick, self._fail = tick, fail
        self._jobs: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, name=f"memory {name}", daemon=True)
        self._thread.start()

    def put(self, job: Job) -> None:
        if self._jobs.qsize() < BACKLOG:
            self._jobs.put(job)

    def wait(self) -> None:
        done = threading.Event()
        self._jobs.put(done.set)
        while self._thread.is_alive() and not done.wait(TICK_SECONDS):
            pass

    def close(self) -> None:
        self._jobs.put(None)
        self._thread.join()

    def _work(self) -> None:
        while True:
            try:
                with suppress(queue.Empty):
                    if (job := self._jobs.get(timeout=TICK_SECONDS)) is None:
                        return
                    job()
                self._tick()
            except Exception as error:
                self._fail(error)
