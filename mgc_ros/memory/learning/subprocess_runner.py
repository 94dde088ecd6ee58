"""Run slow jobs in a child process. In a thread they would hold the GIL, and the labels would wait."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from subprocess import PIPE
from typing import Any, Protocol, TypeVar

from mgc_ros.errors import InputError
from mgc_ros.support import process_tuning

Result = TypeVar("Result")
NICENESS = 15  # a low priority, so that labelling frames comes first
TIMEOUT_SECONDS = 900.0  # far longer than a job takes at that priority, even one that compiles or fetches a model
# The child is given the parent's module search path.
CHILD_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


class Runner(Protocol):
    """Calls a function, in this process or in another, and waits for its result."""

    def call(self, job: Callable[..., Result], *arguments: Any) -> Result: ...

    def close(self) -> None: ...


class InlineRunner:
    """Runs jobs where they are asked for."""

    def call(self, job: Callable[..., Result], *arguments: Any) -> Result:
        return job(*arguments)

    def close(self) -> None:
        pass


class SubprocessRunner:
    """Runs module-level functions, one at a time, for any thread. The process starts with the first job.

    After `linger` seconds with no job it ends, and so frees its RAM; the next job starts another. It is also
    ended if a job takes longer than `timeout` seconds.
    It is not `multiprocessing`, which would import the user's script again, and leave the process behind after a kill.
    """

    def __init__(self, linger: float | None = None, timeout: float = TIMEOUT_SECONDS) -> None:
        self._linger, self._timeout = linger, timeout
        self._pipe_lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._countdown: threading.Timer | None = None
        self._closed = False

    def call(self, job: Callable[..., Result], *arguments: Any) -> Result:
        with self._pipe_lock:
            return self._call(job, arguments)

    def _call(self, job: Callable[..., Result], arguments: tuple[Any, ...]) -> Result:
        self._stop_countdown()
        process = self._process = self._process or _start()
        assert process.stdin and process.stdout
        if self._closed:  # checked after the start, or `close` on another thread could miss the new process
            self._end()
            raise InputError("the memory is closed")
        start, watchdog = time.monotonic(), _timer(self._timeout, process.kill)
        try:
            pickle.dump((job, arguments), process.stdin, pickle.HIGHEST_PROTOCOL)
            process.stdin.flush()
            result, error = pickle.load(process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError) as cause:
            self._end()
            late = time.monotonic() - start >= self._timeout
            fate = f"gave no answer in {self._timeout:g} s" if late else f"ended with status {process.wait()}"
            raise InputError(f"the memory's worker process {fate}") from cause
        finally:
            watchdog.cancel()
        if self._linger is not None:
            self._countdown = _timer(self._linger, self._end)
        if error:
            raise error
        return result

    def close(self) -> None:
        self._closed = True
        self._stop_countdown()
        self._end()

    def _stop_countdown(self) -> None:
        if countdown := self._countdown:
            countdown.cancel()
            countdown.join()

    def _end(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            with suppress(OSError), process:
                pass


def _timer(seconds: float, action: Callable[[], None]) -> threading.Timer:
    timer = threading.Timer(seconds, action)
    timer.daemon = True
    timer.start()
    return timer


def _start() -> subprocess.Popen[bytes]:
    """The child starts with SIGINT blocked: Ctrl-C is for the parent, which then ends the child."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        command = [sys.executable, "-c", CHILD_PROGRAM, *sys.path]
        return subprocess.Popen(command, stdin=PIPE, stdout=PIPE, env=os.environ | process_tuning.ONE_THREAD)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def serve() -> None:
    """Answer jobs until the parent's end of the pipe closes."""
    process_tuning.hide_module("coverage")  # Numba would import it: 4 MB
    from mgc_ros.support.compilation.loading import load_lightly  # the parent may do without Numba

    os.nice(NICENESS)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not get among the replies
    load_lightly()
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError), replies:
        while True:
            pickle.dump(_outcome(*pickle.load(sys.stdin.buffer)), replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()
            process_tuning.release_freed_memory()


def _outcome(job: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[Any, Exception | None]:
    try:
        return job(*arguments), None
    except Exception as error:
        return None, error
