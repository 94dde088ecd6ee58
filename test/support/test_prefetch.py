import threading
from itertools import count, islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mgc_ros.support.prefetch import MAX_PREFETCHED, parallel_map, prefetch


@given(st.lists(st.integers()))
def test_results_keep_their_order(items):
    assert list(parallel_map(abs, items)) == list(map(abs, items))
    assert list(prefetch(items)) == items


def test_jobs_run_two_at_a_time():
    meeting = threading.Barrier(2, timeout=10)
    assert sorted(parallel_map(lambda _: meeting.wait(), "ab")) == [0, 1]


def test_only_a_few_items_are_drawn_early():
    numbers = count()
    assert list(islice(parallel_map(abs, numbers), 3)) == [0, 1, 2]
    assert next(numbers) <= 3 + MAX_PREFETCHED


def test_an_error_comes_after_the_results_before_it():
    results = parallel_map(lambda number: 1 / number, [1, 0, 2])
    assert next(results) == 1
    with pytest.raises(ZeroDivisionError):
        next(results)
