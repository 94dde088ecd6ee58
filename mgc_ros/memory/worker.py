"""A second process for slow jobs. In a thread they would hold the interpreter's lock, and the labels would wait."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from subprocess import PIPE
from typing import Any, TypeVar

from mgc_ros.errors import InputError

Result = TypeVar("Result")
NICENESS = 15  # it takes what the frame path leaves
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")
# It finds modules just where the parent does. Ctrl-C is for the parent, which then ends it.
START = f"""
import sys
sys.path[:] = sys.argv[1:]
import signal
signal.signal(signal.SIGINT, signal.SIG_IGN)
from {__name__} import serve
serve()
"""


class Inline:
    """Runs jobs where they are asked for."""

    def call(self, job: Callable[..., Result], *arguments: Any) -> Result:
        return job(*arguments)

    def close(self) -> None:
        pass


class Worker(Inline):
    """Runs module-level functions, for one thread at a time. The process starts with the first job.

    It is not `multiprocessing`, which would import the user's script again, and leave the process behind after a kill.
    """

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False

    def call(self, job: Callable[..., Result], *arguments: Any) -> Result:
        if self._closed:
            raise InputError("the memory is closed")
        if self._process is None:
            command = [sys.executable, "-c", START, *sys.path]
            self._process = subprocess.Popen(command, stdin=PIPE, stdout=PIPE, env=os.environ | ONE_THREAD)
        process = self._process
        assert process.stdin and process.stdout
        try:
            pickle.dump((job, arguments), process.stdin, pickle.HIGHEST_PROTOCOL)
            process.stdin.flush()
            result, error = pickle.load(process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError) as cause:
            self._end()
            raise InputError(f"the memory's worker process ended with status {process.wait()}") from cause
        if error:
            raise error
        return result

    def close(self) -> None:
        self._closed = True
        self._end()

    def _end(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            with suppress(OSError), process:
                pass


def serve() -> None:
    """Answer jobs until the parent's end of the pipe closes."""
    os.nice(NICENESS)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not get among the replies
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError), replies:
        while True:
            job, arguments = pickle.load(sys.stdin.buffer)
            try:
                reply: tuple[Any, Exception | None] = job(*arguments), None
            except Exception as error:
                reply = None, error
            pickle.dump(reply, replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()
