"""The process that does the memory's slow jobs."""

import os
import signal
import time
from contextlib import closing

import psutil
import pytest

from mgc_ros.errors import InputError
from mgc_ros.memory.learning.subprocess_runner import Worker


def test_an_idle_worker_ends_and_the_next_job_starts_another():
    with closing(Worker(linger=0.01)) as worker:
        first, deadline = worker.call(os.getpid), time.monotonic() + 60
        while psutil.pid_exists(first):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        assert worker.call(os.getpid) not in (first, os.getpid())


def test_a_worker_outlives_ctrl_c_and_a_failed_job_but_not_its_closing():
    with closing(Worker()) as worker:
        pid = worker.call(os.getpid)
        os.kill(pid, signal.SIGINT)
        with pytest.raises(ValueError, match="mug"):
            worker.call(int, "mug")
        assert worker.call(os.getpid) == pid
    assert not psutil.pid_exists(pid)
    with pytest.raises(InputError, match="closed"):
        worker.call(os.getpid)
