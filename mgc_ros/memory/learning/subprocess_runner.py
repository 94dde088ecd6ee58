"""Run slow jobs in a child process. In a thread they would hold the GIL, and the labels would wait."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from subprocess import PIPE
from typing import Any, Protocol, TypeVar

from mgc_ros.errors import InputError
from mgc_ros.support import process_tuning

Result = TypeVar("Result")
NICENESS = 15  # a low priority, so that labelling frames comes first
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
    """Runs module-level functions, for one thread at a time. The process starts with the first job.

    After `linger` seconds with no job it ends, and so frees its RAM; the next job starts another.
    It is not `multiprocessing`, which would import the user's script again, and leave the process behind after a kill.
    """

    def __init__(self, linger: float | None = None) -> None:
        self._linger = linger
        self._process: subprocess.Popen[bytes] | None = None
        self._countdown: threading.Timer | None = None
        self._closed = False

    def call(self, job: Callable[..., Result], *arguments: Any) -> Result:
        self._stop_countdown()
        process = self._process = self._process or _start()
        assert process.stdin and process.stdout
        if self._closed:  # checked after the start, or `close` on another thread could miss the new process
            self._end()
            raise InputError("the memory is closed")
        try:
            pickle.dump((job, arguments), process.stdin, pickle.HIGHEST_PROTOCOL)
            process.stdin.flush()
            result, error = pickle.load(process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError) as cause:
            self._end()
            raise InputError(f"the memory's worker process ended with status {process.wait()}") from cause
        if self._linger is not None:
            countdown = threading.Timer(self._linger, self._end)
            countdown.daemon = True
            countdown.start()
            self._countdown = countdown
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
    os.nice(NICENESS)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not get among the replies
    process_tuning.load_numba_without_scipy()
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
