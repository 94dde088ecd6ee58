"""Colour and depth images are paired by stamp, despite skew, delay and loss."""

import drivers
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings import PERIOD, SECOND

from mgc_ros.sources.bags.message_types import TYPES
from mgc_ros.sources.camera.approximate_sync import MAX_WAITING_IMAGES, ApproximateSync

MILLISECOND = 10**6


def feed(sync, events, flush=True):
    """Events are (time of arrival, stream name, stamp, number). Gives the numbers of each pair's colour and depth."""
    pairs = []
    for received, stream_name, stamp, number in sorted(events):
        message = TYPES.Image(header=drivers.header(TYPES, int(stamp), ""), width=number)
        pairs += getattr(sync, f"add_{stream_name}")(message, int(received))
    return [(pair.colour.width, pair.depth.width) for pair in pairs + (sync.flush() if flush else [])]


def stream(stream_name, numbers, skew=0, delay=0, period=PERIOD):
    return [(SECOND + n * period + skew + delay, stream_name, SECOND + n * period + skew, n) for n in numbers]


@given(st.integers(-7, 7), st.integers(-200, 200), st.integers(0, 999))
def test_each_image_finds_its_partner_through_skew_delay_and_loss(skew, delay, seed):
    colours, depths = (
        {0, 1, 2, *np.flatnonzero(row).tolist()} for row in np.random.default_rng(seed).random((2, 40)) > 0.1
    )
    events = stream("colour", colours) + stream("depth", depths, skew * MILLISECOND, delay * MILLISECOND)
    assert feed(ApproximateSync(), events) == [(n, n) for n in sorted(colours & depths)]


@pytest.mark.parametrize("skew", [0, 4, 16])
def test_a_pair_is_given_as_soon_as_it_is_there(skew):
    events = stream("colour", range(5)) + stream("depth", range(5), skew * MILLISECOND)
    assert feed(ApproximateSync(), events, flush=False) == [(n, n) for n in range(5)]


def test_a_slow_stream_takes_the_nearest_of_a_fast_one():
    events = stream("colour", range(30)) + stream("depth", range(5), 3 * MILLISECOND, period=6 * PERIOD)
    assert feed(ApproximateSync(), events) == [(6 * n, n) for n in range(5)]


def test_colour_with_no_stamp_pairs_by_arrival():
    colours = [
        (received, stream_name, 0, n) for received, stream_name, _, n in stream("colour", range(9), delay=MILLISECOND)
    ]
    assert feed(ApproximateSync(), colours + stream("depth", range(1, 9))) == [(n, n) for n in range(1, 9)]


def test_with_no_stamp_at_all_a_pair_is_stamped_with_its_arrival():
    sync = ApproximateSync()
    sync.add_colour(TYPES.Image(), 77)
    assert [pair.stamp for pair in sync.add_depth(TYPES.Image(), 78)] == [77]


def test_a_looped_bag_does_not_starve_the_queue():
    lap = stream("colour", range(10)) + stream("depth", range(8), delay=MILLISECOND)
    again = [(received + SECOND, *rest) for received, *rest in lap]
    assert feed(ApproximateSync(), lap + again) == [(n, n) for n in range(8)] * 2


def test_stamps_that_never_pair_are_explained_until_an_option_is_given():
    events = stream("colour", range(4), period=SECOND) + stream("depth", range(4), 300 * MILLISECOND, period=SECOND)
    sync = ApproximateSync()
    assert feed(sync, events) == []
    assert "0.300 s apart" in sync.why_unpaired() and "--max-skew 0.33" in sync.why_unpaired()
    assert len(feed(ApproximateSync(0.33), events)) == 4


def test_a_lone_stream_is_explained_and_does_not_pile_up():
    sync = ApproximateSync()
    feed(sync, stream("colour", range(100)))
    assert sync.why_unpaired() == "no depth image has arrived" and sync.unpaired == 100 - MAX_WAITING_IMAGES
