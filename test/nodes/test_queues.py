"""The worker's lanes and the joiner."""

import threading
from functools import partial
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mgc_ros.nodes.base import worker
from mgc_ros.nodes.base.exact_time_sync import HELD_FRAMES, Joiner


def worked(offers, chores=()):
    done, dropped, finished = [], [], threading.Event()
    one = worker.Worker("test", partial(dropped.append, 1))
    for lane, item in offers:
        one.offer(partial(done.append, item), lane)
    for item in chores:
        one.do(partial(done.append, item))
    one.offer(partial(one.offer, partial(one.offer, partial(one.offer, finished.set, "end"), "end"), "end"), "end")
    one.start()
    assert finished.wait(60) and one.stop(60)
    return done, len(dropped)


def test_a_busy_source_does_not_starve_another(monkeypatch):
    monkeypatch.setattr(worker, "STALE", 1e9)
    monkeypatch.setattr(worker, "BACKLOG", 1e9)
    done, dropped = worked([*(("busy", i) for i in range(10)), ("calm", "a"), ("calm", "b")], ["chore"])
    assert done == ["chore", 6, "a", 7, "b", 8, 9] and dropped == 6


@pytest.mark.parametrize("limit", ["STALE", "BACKLOG"])
def test_old_frames_give_way_but_the_newest_is_kept(monkeypatch, limit):
    monkeypatch.setattr(worker, limit, -1)
    assert worked([(None, i) for i in range(3)]) == ([2], 2)


def message(seconds):
    return SimpleNamespace(header=SimpleNamespace(stamp=SimpleNamespace(sec=seconds, nanosec=0)), data=b"")


@given(
    st.lists(st.tuples(st.integers(0, 10**6), st.booleans()), unique_by=lambda one: one[0]),
    st.integers(0, HELD_FRAMES - 1),
)
def test_each_whole_frame_is_joined_whatever_its_stamp_and_lag(frames, lag):
    whole = []
    joiner = Joiner("ab", lambda parts: whole.append({one.header.stamp.sec for one in parts.values()}), lambda: None)
    for index in range(len(frames) + lag):
        if index < len(frames):
            joiner.add("a", message(frames[index][0]))
        if index >= lag and frames[index - lag][1]:
            joiner.add("b", message(frames[index - lag][0]))
    assert whole == [{stamp} for stamp, complete in frames if complete]


def test_frames_that_never_complete_do_not_pile_up():
    dropped = []
    joiner = Joiner("ab", None, partial(dropped.append, 1))
    for stamp in range(HELD_FRAMES + 50):
        joiner.add("a", message(stamp))
    assert len(dropped) == 50
