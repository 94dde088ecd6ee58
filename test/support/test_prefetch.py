import threading
from itertools import count, islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mgc_ros.support.prefetch import AHEAD, ahead, side_by_side


@given(st.lists(st.integers()))
def test_results_keep_their_order(items):
    assert list(side_by_side(abs, items)) == list(map(abs, items))
    assert list(ahead(items)) == items


def test_jobs_run_two_at_a_time():
    meeting = threading.Barrier(2, timeout=10)
    assert sorted(side_by_side(lambda _: meeting.wait(), "ab")) == [0, 1]


def test_only_a_few_items_are_drawn_early():
    numbers = count()
    assert list(islice(side_by_side(abs, numbers), 3)) == [0, 1, 2]
    assert next(numbers) <= 3 + AHEAD


def test_an_error_comes_after_the_results_before_it():
    results = side_by_side(lambda number: 1 / number, [1, 0, 2])
    assert next(results) == 1
    with pytest.raises(ZeroDivisionError):
        next(results)
