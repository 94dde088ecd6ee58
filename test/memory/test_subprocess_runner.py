"""The process that does the memory's slow jobs."""

import os
import signal
import time
from contextlib import closing

import psutil
import pytest

from mgc_ros.errors import InputError
from mgc_ros.memory.learning.subprocess_runner import SubprocessRunner


def test_an_idle_worker_ends_and_the_next_job_starts_another():
    with closing(SubprocessRunner(linger=0.01)) as runner:
        first, deadline = runner.call(os.getpid), time.monotonic() + 60
        while psutil.pid_exists(first):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        assert runner.call(os.getpid) not in (first, os.getpid())


def test_a_worker_outlives_ctrl_c_and_a_failed_job_but_not_its_closing():
    with closing(SubprocessRunner()) as runner:
        pid = runner.call(os.getpid)
        os.kill(pid, signal.SIGINT)
        with pytest.raises(ValueError, match="mug"):
            runner.call(int, "mug")
        assert runner.call(os.getpid) == pid
    assert not psutil.pid_exists(pid)
    with pytest.raises(InputError, match="closed"):
        runner.call(os.getpid)
