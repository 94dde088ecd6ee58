"""The job queue that nodes and the memory share, and the exact-time synchroniser."""

import threading
from functools import partial
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mgc_ros.nodes.base.exact_time_sync import MAX_HELD_FRAMES, ExactTimeSynchroniser
from mgc_ros.support import job_queue


def worked(frames, jobs=()):
    done, dropped, finished = [], [], threading.Event()
    queue = job_queue.ThreadedQueue("test", on_drop=partial(dropped.append, 1))
    for source, item in frames:
        queue.put_frame(partial(done.append, item), source)
    for item in jobs:
        queue.put(partial(done.append, item))
    queue.put_frame(
        partial(queue.put_frame, partial(queue.put_frame, partial(queue.put_frame, finished.set, "end"), "end"), "end"),
        "end",
    )
    queue.start()
    assert finished.wait(60) and queue.stop(60)
    return done, len(dropped)


def test_a_busy_source_does_not_starve_another(monkeypatch):
    monkeypatch.setattr(job_queue, "MAX_FRAME_AGE_SECONDS", 1e9)
    monkeypatch.setattr(job_queue, "OVERLOAD_SECONDS", 1e9)
    done, dropped = worked([*(("busy", i) for i in range(10)), ("calm", "a"), ("calm", "b")], ["job"])
    assert done == ["job", 6, "a", 7, "b", 8, 9] and dropped == 6


@pytest.mark.parametrize("limit", ["MAX_FRAME_AGE_SECONDS", "OVERLOAD_SECONDS"])
def test_old_frames_give_way_but_the_newest_is_kept(monkeypatch, limit):
    monkeypatch.setattr(job_queue, limit, -1)
    assert worked([(None, i) for i in range(3)]) == ([2], 2)


def test_closing_finishes_the_jobs_that_fitted_and_an_error_does_not_end_the_thread():
    done, errors = [], []
    queue = job_queue.ThreadedQueue("test", tick=partial(done.append, "tick"), on_error=errors.append, max_jobs=3)
    for job in partial(done.append, 1), lambda: 1 / 0, partial(done.append, 2), partial(done.append, "discarded"):
        queue.put(job)
    queue.start()
    queue.close()
    assert done[:4] == [1, "tick", 2, "tick"] and "discarded" not in done
    assert [type(error) for error in errors] == [ZeroDivisionError]


def test_an_idle_queue_ticks():
    ticked = threading.Event()
    queue = job_queue.ThreadedQueue("test", tick=ticked.set)
    queue.start()
    assert ticked.wait(60) and queue.stop(60)


def message(seconds):
    return SimpleNamespace(header=SimpleNamespace(stamp=SimpleNamespace(sec=seconds, nanosec=0)), data=b"")


@given(
    st.lists(st.tuples(st.integers(0, 10**6), st.booleans()), unique_by=lambda one: one[0]),
    st.integers(0, MAX_HELD_FRAMES - 1),
)
def test_each_complete_frame_is_delivered_whatever_its_stamp_and_lag(frames, lag):
    whole = []
    synchroniser = ExactTimeSynchroniser(
        "ab", lambda parts: whole.append({one.header.stamp.sec for one in parts.values()}), lambda: None
    )
    for index in range(len(frames) + lag):
        if index < len(frames):
            synchroniser.add("a", message(frames[index][0]))
        if index >= lag and frames[index - lag][1]:
            synchroniser.add("b", message(frames[index - lag][0]))
    assert whole == [{stamp} for stamp, complete in frames if complete]


def test_frames_that_never_complete_do_not_pile_up():
    dropped = []
    synchroniser = ExactTimeSynchroniser("ab", None, partial(dropped.append, 1))
    for stamp in range(MAX_HELD_FRAMES + 50):
        synchroniser.add("a", message(stamp))
    assert len(dropped) == 50
